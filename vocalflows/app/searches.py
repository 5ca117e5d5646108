"""Runs visitors' searches, one at a time, and keeps their takes."""

import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from vocalflows.app.limits import Limits
from vocalflows_bench.recognizers import Recognizer
from vocalflows_bench.takes import read_takes
from vocalflows_data.bank import Bank
from vocalflows_data.errors import VocalFlowsError, require_between
from vocalflows_ga.lyric import read_lyric
from vocalflows_ga.refine import refine
from vocalflows_ga.suggest import suggest
from vocalflows_ga.takes import Suggestion

Search = Callable[..., Suggestion]  # `suggest` or `refine`, with a visitor's arguments
Job = Callable[[Search, Path], str | None]
_SEARCH_SHARE = 0.9  # of the progress bar; the rest is for writing the files


@dataclass(frozen=True)
class TakeStorage:
    """Each entry is a suggestion's folder."""

    folder: Path
    most_bytes: int

    def new_entry(self) -> Path:
        """A path that nobody can guess."""
        return self.folder / secrets.token_hex(16)

    def entry(self, name: str) -> Path:
        if not (self.folder / name).is_dir():
            raise VocalFlowsError("These takes were deleted to make room: sing the lyric again.")
        return self.folder / name

    def trim(self, keep: Path) -> None:
        """Remove the oldest entries until the rest fit. `keep` always stays."""
        entries = sorted(self.folder.iterdir(), key=lambda entry: entry.stat().st_mtime_ns)
        sizes = {entry: sum(file.stat().st_size for file in entry.iterdir()) for entry in entries}
        excess = sum(sizes.values()) - self.most_bytes
        for entry in entries:
            if excess > 0 and entry != keep:
                shutil.rmtree(entry)
                excess -= sizes[entry]


def _require_short(lyric: str, limits: Limits) -> None:
    if len(lyric) > limits.lyric_characters:
        raise VocalFlowsError(
            f"The lyric has {len(lyric):,} characters, and this page takes {limits.lyric_characters}."
        )
    lines = read_lyric(lyric)
    for unit, count, most in (
        ("lines", len(lines), limits.lyric_lines),
        ("syllables", sum(len(line.vowels) for line in lines), limits.lyric_syllables),
    ):
        if count > most:
            raise VocalFlowsError(f"The lyric has {count} {unit}, and this page takes {most}: shorten it.")


class SearchQueue:
    """Each method returns the name of a new suggestion in the `storage`.

    `on_gpu` wraps the search, as `spaces.GPU` does, which runs it in a forked process.
    """

    def __init__(
        self,
        bank: Bank,
        recognizer: Callable[[], Recognizer],
        storage: TakeStorage,
        *,
        limits: Limits = Limits(),
        on_gpu: Callable[[Job], Job] | None = None,
    ) -> None:
        self.storage, self.limits = storage, limits
        self._bank, self._recognizer = bank, recognizer
        self._waiting, self._running = threading.Semaphore(limits.searches), threading.Lock()
        self._job = on_gpu(self._run) if on_gpu else self._run

    def sing(self, lyric: str, takes: int, **music: Any) -> str:
        _require_short(lyric, self.limits)
        require_between("number of takes", takes, 1, self.limits.takes)
        if len(music.get("chords") or "") > self.limits.chord_characters:
            raise VocalFlowsError(f"The chords are longer than {self.limits.chord_characters} characters.")
        return self._make(partial(suggest, lyric, takes=takes, **music))

    def more_like(self, name: str, take: int, keep: Sequence[int], stray: float) -> str:
        folder = self.storage.entry(name)
        takes = len(read_takes(folder).takes)
        return self._make(partial(refine, folder, take, keep=list(keep), stray=stray, takes=takes))

    def baseline(self, name: str) -> str:
        """Random segments, sung in the key, tempo, style and chords of a suggestion."""
        record = read_takes(self.storage.entry(name))
        search = partial(suggest, record.lyric, takes=1, method="random")
        if music := record.arrangement:
            search = partial(search, key=music.key, bpm=music.bpm, style=music.style, chords=music.all_chords)
        return self._make(search)

    def _make(self, search: Search) -> str:
        if not self._waiting.acquire(blocking=False):
            raise VocalFlowsError("Too many lyrics are waiting to be sung: try again in a minute.")
        try:
            gr.Progress()(0, "Waiting in the queue")
            with self._running:
                folder = self.storage.new_entry()
                if failure := self._job(search, folder):
                    raise VocalFlowsError(failure)
                self.storage.trim(keep=folder)
                return folder.name
        finally:
            self._waiting.release()

    def _run(self, search: Search, folder: Path) -> str | None:
        """Returns the message of a failure, since ZeroGPU drops that of an exception."""
        progress = gr.Progress()
        try:
            progress(0, "Loading the recognizer")
            recognizer = self._recognizer()
            progress(0, "Composing")
            suggestion = search(
                bank=self._bank,
                recognizer=recognizer,
                progress=lambda share: progress(share * _SEARCH_SHARE, "Searching"),
            )
        except VocalFlowsError as error:
            return str(error)
        progress(_SEARCH_SHARE, "Writing the takes")
        suggestion.save(folder)
        return None
