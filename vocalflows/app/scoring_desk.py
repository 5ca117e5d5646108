"""Hands out test sets and scores uploaded predictions. An upload is read as data, and is not kept."""

import shutil
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.benchmark import Result, export_items, item_ids, score_predictions
from vocalflows_bench.corpora import Corpus
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import STATE
from vocalflows_data.licenses import terms_of

_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")


def restricted_songs(corpus: Corpus) -> list[str]:
    return [song.title or song.id for song in corpus.songs if not terms_of(song.license).open]


@dataclass(frozen=True)
class Contest:
    """One way to take a test set."""

    corpus: Corpus
    task: str
    audio: str

    @property
    def is_open(self) -> bool:
        return not restricted_songs(self.corpus)

    @property
    def ids(self) -> list[str]:
        return item_ids(self.corpus, self.task)


class ScoringDesk:
    def __init__(self, corpora: Sequence[Corpus], folder: Path, *, uploads: int) -> None:
        self.contests = [
            Contest(c, task, audio) for c in corpora for task in c.tasks for audio in c.audio_kinds
        ]
        self._folder = folder
        self._places, self._packing = threading.Semaphore(uploads), threading.Lock()

    def archive(self, number: int) -> Path:
        """A ZIP of an open contest's audio, ids and credits. It is made when it is first wanted."""
        contest, archive = self.contests[number], self._folder / f"test-set-{number + 1}.zip"
        if not contest.is_open:
            raise VocalFlowsError("This test set holds restricted songs, so it cannot be downloaded.")
        with self._packing, tempfile.TemporaryDirectory(dir=self._folder) as draft:
            if not archive.exists():
                items, songs = Path(draft, "items"), contest.corpus.songs
                export_items(contest.corpus, items, task=contest.task, audio=contest.audio)
                shutil.rmtree(items / STATE)
                credits = dict.fromkeys(
                    f'"{s.title or s.id}" by {s.artist}, licence: {s.license}\n' for s in songs
                )
                (items / "credits.txt").write_text("".join(credits), "utf-8")
                Path(shutil.make_archive(str(items), "zip", items)).replace(archive)
        return archive

    def score(self, number: int, model: str, file_name: str, content: bytes) -> Result:
        contest, given = self.contests[number], Path(file_name)
        if not self._places.acquire(blocking=False):
            raise VocalFlowsError("Too many files are being scored: try again in a minute.")
        try:
            with tempfile.TemporaryDirectory(dir=self._folder) as draft:
                suffix = given.suffix.lower() if given.suffix.lower() in _SUFFIXES else ""
                (path := Path(draft, f"predictions{suffix}")).write_bytes(content)
                name = model.strip() or given.stem
                return score_predictions(
                    contest.corpus, path, name=name, task=contest.task, audio=contest.audio
                )
        except VocalFlowsError as error:
            # A clip is often named by its words.
            if not contest.is_open and any(repr(id[:200]) in str(error) for id in contest.ids):
                raise VocalFlowsError(
                    f"The file needs one text for each of this restricted set's {len(contest.ids):,} ids. "
                    "`vocalflows bench score` names those at fault."
                ) from error
            raise
        finally:
            self._places.release()
