"""A build's folder. Everything in it is named by its content, and `build.json` says what is current."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from vocalflows_data.alignment import Alignment
from vocalflows_data.audio import SPEECH_RATE, Samples, read_audio
from vocalflows_data.bank import Segments, find_segments
from vocalflows_data.building.analysis import Analysis
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import array_bytes, keep_only, read_versioned, require_free, staged, write_json
from vocalflows_data.songs import Problem
from vocalflows_data.songs.finding import BUILD_MANIFEST

BUILD_VERSION = 1
_ENTRY_SUFFIX = ".song"


@dataclass(frozen=True)
class BuiltSong:
    """A song's row in `build.json`. `key` names its `Entry`; `mix_format` is its mix's file extension."""

    id: str
    artist: str
    title: str
    license: str
    source: str
    split: str
    language: str
    separator: str
    mix_format: str
    key: str


@dataclass(frozen=True)
class Manifest:
    """`skipped` songs are not in English; `failed` ones could not be built."""

    songs: tuple[BuiltSong, ...] = ()
    skipped: tuple[Problem, ...] = ()
    failed: tuple[Problem, ...] = ()
    aligner: str = ""


@dataclass(frozen=True)
class Entry:
    """One song's analysis on disk. It appears whole or not at all."""

    folder: Path

    @property
    def vocals(self) -> Path:
        return self.folder / "vocals.flac"

    @property
    def accompaniment(self) -> Path:
        return self.folder / "accompaniment.flac"

    @property
    def pitch(self) -> Path:
        return self.folder / "pitch.npy"

    def alignment(self) -> Alignment:
        return Alignment.from_record(self._record()["alignment"])

    def segments(self) -> tuple[Segments, list[str]]:
        """As `find_segments` returns them."""
        return np.load(self.folder / "segments.npy"), self._record()["words"]

    def _record(self) -> dict[str, Any]:
        return read_versioned(self.folder / "alignment.json", BUILD_VERSION)

    def save(self, analysis: Analysis) -> None:
        stored: Samples = read_audio(analysis.vocals, SPEECH_RATE)
        segments, words = find_segments(analysis.alignment, stored, analysis.pitch)
        if not len(segments):
            raise VocalFlowsError("None of its phonemes is sung clearly enough for the bank.")
        record = {"format_version": BUILD_VERSION, "alignment": asdict(analysis.alignment), "words": words}
        with staged(self.folder) as draft:
            draft.mkdir()
            (draft / self.vocals.name).write_bytes(analysis.vocals)
            if analysis.accompaniment is not None:
                (draft / self.accompaniment.name).write_bytes(analysis.accompaniment)
            (draft / self.pitch.name).write_bytes(array_bytes(analysis.pitch))
            (draft / "segments.npy").write_bytes(array_bytes(segments))
            (draft / "alignment.json").write_text(json.dumps(record), "utf-8")


@dataclass(frozen=True)
class Build:
    folder: Path

    def entry(self, key: str) -> Entry:
        return Entry(self.folder / "analysis" / f"{key}{_ENTRY_SUFFIX}")

    def keep_entries(self, songs: Sequence[BuiltSong]) -> None:
        keep_only(self.folder / "analysis", {self.entry(song.key).folder for song in songs}, (_ENTRY_SUFFIX,))

    def manifest(self) -> Manifest:
        if not (self.folder / BUILD_MANIFEST).is_file():
            raise VocalFlowsError(f"{self.folder} is not a build: make one with `vocalflows build`.")
        record = read_versioned(self.folder / BUILD_MANIFEST, BUILD_VERSION)
        return Manifest(
            tuple(BuiltSong(**song) for song in record["songs"]),
            tuple(Problem(**problem) for problem in record["skipped"]),
            tuple(Problem(**problem) for problem in record["failed"]),
            record["aligner"],
        )

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.folder / BUILD_MANIFEST, {"format_version": BUILD_VERSION} | asdict(manifest))

    @contextmanager
    def writing(self, *, force: bool) -> Iterator[None]:
        """Claim the folder: it must be a build, or empty, and no other run may be writing to it."""
        is_build = (self.folder / BUILD_MANIFEST).is_file()
        if is_build:
            self.manifest()
        else:
            require_free(self.folder, force=force)
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock", timeout=0).acquire()
        except Timeout as error:
            raise VocalFlowsError(f"Another run is writing to {self.folder}: wait for it to end.") from error
        with lock:
            if not (self.folder / BUILD_MANIFEST).is_file():
                self.write_manifest(Manifest())
            keep_only(self.folder, (), ())
            yield
