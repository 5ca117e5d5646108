"""A build's folder. Everything in it is named by its content, and `build.json` says what is current."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_data.alignment import Alignment
from vocalflows_data.bank import Segments
from vocalflows_data.building.analysis import Analysis
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import (
    array_bytes,
    keep_only,
    locked,
    read_versioned,
    require_free,
    staged,
    write_json,
)
from vocalflows_data.songs import Problem
from vocalflows_data.songs.finding import BUILD_MANIFEST

BUILD_VERSION = 1


@dataclass(frozen=True)
class BuiltSong:
    """A song's row in `build.json`. `key` names its `Entry`; `mix_format` is its mix's file extension.

    `realigned`: it was regenerated from other lyrics than the published ones, and so has other times.
    """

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
    isrc: str
    built_with: str
    realigned: bool = False


@dataclass(frozen=True)
class Manifest:
    """`skipped` songs are not in English; `failed` ones could not be built. `command` made the build.

    `recordings` has, by song id, the SHA-256 of the file that a song was first built from. A regenerated
    song's mix is another file. Builds of earlier releases have none.
    """

    command: str
    songs: tuple[BuiltSong, ...] = ()
    skipped: tuple[Problem, ...] = ()
    failed: tuple[Problem, ...] = ()
    recordings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """One song's analysis on disk. It appears whole or not at all, and never changes."""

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
        return Alignment.from_record(self._record["alignment"])

    def segments(self) -> tuple[Segments, list[str]]:
        """As `find_segments` returns them."""
        return np.load(self.folder / "segments.npy"), self._record["words"]

    def built_with(self) -> str:
        """The versions that made its times."""
        return str(self._record["built_with"])

    @cached_property
    def _record(self) -> dict[str, Any]:
        return read_versioned(self.folder / "alignment.json", BUILD_VERSION)

    def save(self, analysis: Analysis, built_with: str) -> None:
        record = {
            "format_version": BUILD_VERSION,
            "alignment": asdict(analysis.alignment),
            "words": analysis.words,
            "built_with": built_with,
        }
        with staged(self.folder) as draft:
            draft.mkdir()
            (draft / self.vocals.name).write_bytes(analysis.vocals)
            if analysis.accompaniment is not None:
                (draft / self.accompaniment.name).write_bytes(analysis.accompaniment)
            (draft / self.pitch.name).write_bytes(array_bytes(analysis.pitch))
            (draft / "segments.npy").write_bytes(array_bytes(analysis.segments))
            (draft / "alignment.json").write_text(json.dumps(record), "utf-8")


@dataclass(frozen=True)
class Build:
    folder: Path

    def entry(self, key: str) -> Entry:
        return Entry(self.folder / "analysis" / f"{key}.song")

    def keep_entries(self, songs: Sequence[BuiltSong]) -> None:
        keep_only(self.folder / "analysis", {self.entry(song.key).folder for song in songs}, r"\w+\.song")

    def manifest(self) -> Manifest:
        if not (self.folder / BUILD_MANIFEST).is_file():
            raise VocalFlowsError(f"{self.folder} is not a build: make one with `vocalflows build`.")
        record = read_versioned(self.folder / BUILD_MANIFEST, BUILD_VERSION)
        return Manifest(
            record["command"],
            tuple(BuiltSong(**song) for song in record["songs"]),
            tuple(Problem(**problem) for problem in record["skipped"]),
            tuple(Problem(**problem) for problem in record["failed"]),
            record.get("recordings", {}),
        )

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.folder / BUILD_MANIFEST, {"format_version": BUILD_VERSION} | asdict(manifest))

    @contextmanager
    def writing(self, command: str, *, force: bool) -> Iterator[None]:
        """Claim the folder: it must be empty or made by `command`, and no other run may be writing to it."""
        if (self.folder / BUILD_MANIFEST).is_file():
            earlier = self.manifest()
            if earlier.songs and earlier.command != command and not force:
                raise VocalFlowsError(
                    f"{self.folder} was made by `vocalflows {earlier.command}`: "
                    "choose another folder, or pass --force to replace its songs."
                )
        else:
            require_free(self.folder, force=force)
        with locked(self.folder):
            if not (self.folder / BUILD_MANIFEST).is_file():
                self.write_manifest(Manifest(command))
            yield
