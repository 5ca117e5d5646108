"""A build's folder. Its files are named by their content, and `build.json` says which are current."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_data.alignment import Alignment
from vocalflows_data.audio import Seconds
from vocalflows_data.bank import Segments
from vocalflows_data.bank.store import MANIFEST, bank_files
from vocalflows_data.building.analysis import Analysis, StoredStems
from vocalflows_data.dataset.reader import MARKER
from vocalflows_data.dataset.rows import BuiltSong
from vocalflows_data.dataset.schema import CONFIGS, DATASETS, SPLITS, Table
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.files import array_bytes, text_digest
from vocalflows_data.io.hub import CARD
from vocalflows_data.io.records import VERSION_KEY, NewerFormatError, RecordFormat
from vocalflows_data.output import Output, OutputFolder, OutputKind
from vocalflows_data.songs.folder import BUILD_MANIFEST
from vocalflows_data.songs.song import Problem

BUILD_VERSION = 2
_HALF_KEY = 12
ANALYSES, BANK, REPORT = "analysis", "bank", "report.html"
CARDS = tuple(f"{dataset}/{CARD}" for dataset in DATASETS)


@dataclass(frozen=True)
class Manifest:
    """`build.json`. `skipped` songs are not in Latin script; `failed` ones could not be built by `command`.

    `recordings` has, by song id, the SHA-256 of the file that a song was first built from. A regenerated
    song's mix is another file. Builds of 0.1.0 have none. Those and 0.2.0's lack `stems_checked`.
    """

    command: str
    songs: tuple[BuiltSong, ...] = ()
    skipped: tuple[Problem, ...] = ()
    failed: tuple[Problem, ...] = ()
    recordings: Mapping[str, str] = field(default_factory=dict)
    stems_checked: bool = False

    def __post_init__(self) -> None:
        # A build may be someone else's, and these become file names.
        for name in (name for song in self.songs for name in (song.id, song.key, song.split)):
            if not re.fullmatch(r"[\w-]*", name):
                raise ValueError(f"{name!r} is no id, key or split")


class _ManifestFormat(RecordFormat[Manifest]):
    """A song's fields have defaults, but its files are named by their values, so none may be missing."""

    def from_dict(self, stored: Any, name: object) -> Manifest:
        manifest = super().from_dict(stored, name)
        required = {each.name for each in fields(BuiltSong)} - {"realigned"}
        if stored[VERSION_KEY] == 1:
            required.remove("dataset_version")
        if missing := [key for song in stored.get("songs", ()) for key in required - song.keys()]:
            raise self._damaged(name, f"a song has no {min(missing)}")
        return manifest


@dataclass(frozen=True)
class AnalysisRecord:
    """`alignment.json`. The segments index `words`. `built_with` names the versions that made the times."""

    alignment: Alignment
    words: list[str]
    built_with: str
    stem_offset: Seconds = 0.0


_MANIFEST_FORMAT = _ManifestFormat(
    Manifest, BUILD_VERSION, "Delete it and build again with --force, which keeps the analysed songs."
)
ANALYSIS_FORMAT = RecordFormat(AnalysisRecord, BUILD_VERSION, "Delete its folder, and build again.")
manifest_bytes = _MANIFEST_FORMAT.to_bytes


@dataclass(frozen=True)
class StoredAnalysis:
    """One song's analysis on disk. Once it `is_complete`, it never changes."""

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

    @property
    def files(self) -> list[Path]:
        """The last is absent where the vocals are the whole mix."""
        record, segments = self.folder / "alignment.json", self.folder / "segments.npy"
        return [record, segments, self.pitch, self.vocals, self.accompaniment]

    @property
    def is_complete(self) -> bool:
        return all(path.is_file() for path in self.files[:-1])

    @cached_property
    def record(self) -> AnalysisRecord:
        with self._reading():
            return ANALYSIS_FORMAT.read(self.folder / "alignment.json")

    def alignment(self) -> Alignment:
        return self.record.alignment

    def segments(self) -> Segments:
        with self._reading():
            return np.load(self.folder / "segments.npy")

    def separated(self) -> StoredStems | None:
        """None unless it is complete, and has both stems."""
        if not (self.is_complete and self.accompaniment.is_file()):
            return None
        return StoredStems(self.vocals.read_bytes(), self.accompaniment.read_bytes())

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, EOFError, FileNotFoundError) as error:
            raise VocalFlowsError(f"{self.folder} is damaged: delete it, and build again.") from error


def analysis_key(stems_from: object, aligned_from: object) -> str:
    """Names an analysis by its inputs. Those that have the same stems share the first half of their keys."""
    return text_digest(stems_from)[:_HALF_KEY] + text_digest(BUILD_VERSION, aligned_from)[:_HALF_KEY]


def save_analysis(out: OutputFolder, key: str, analysis: Analysis, built_with: str) -> None:
    record = AnalysisRecord(analysis.alignment, analysis.words, built_with, analysis.stem_offset)
    compact = json.dumps(ANALYSIS_FORMAT.to_dict(record)).encode()
    arrays = array_bytes(analysis.segments), array_bytes(analysis.pitch)
    contents = compact, *arrays, analysis.vocals, analysis.accompaniment
    names = _analysis_files(key)
    for name, content in zip(names, contents, strict=True):
        if content is not None:
            out.write(name, content)
    out.add(last=names[:1])


def _analysis_files(key: str) -> list[str]:
    return [path.as_posix() for path in Build(Path()).entry(key).files]


def song_files(song: BuiltSong) -> list[str]:
    return [*_analysis_files(song.key), *map(song.table, CONFIGS)]


def _earlier_files(out: Output) -> Iterator[str]:
    build = Build(out.fetch(BUILD_MANIFEST).parent)
    songs = build.manifest().songs
    yield BUILD_MANIFEST
    if songs:
        yield from (REPORT, *CARDS, *(name for song in songs for name in song_files(song)))
    try:
        yield from [f"{BANK}/{name}" for name in bank_files(build.folder / BANK)]
    except NewerFormatError:
        raise
    except (OSError, VocalFlowsError):
        pass  # the files of a damaged bank cannot be told from the user's


_BUILD = OutputKind("build", BUILD_MANIFEST, _earlier_files)


@dataclass(frozen=True)
class Build:
    folder: Path

    def entry(self, key: str) -> StoredAnalysis:
        return StoredAnalysis(self.folder / ANALYSES / f"{key}.song")

    def stems_for(self, key: str) -> StoredStems | None:
        """From another analysis that has the same stems, even one of a song that has since failed."""
        folders = sorted((self.folder / ANALYSES).glob(f"{key[:_HALF_KEY]}*.song"))
        return next(filter(None, (StoredAnalysis(folder).separated() for folder in folders)), None)

    def song_value(self, song: BuiltSong, column: str) -> Any:
        """A cell of its row in the config `songs`."""
        return Table(self.folder / song.table("songs")).rows([column])[0][column]

    def recording(self, manifest: Manifest, song: BuiltSong) -> str:
        """The SHA-256 of the file that a song was first built from."""
        known = manifest.recordings.get(song.id)
        return known or hashlib.sha256(self.song_value(song, "mix")["bytes"]).hexdigest()

    def splits(self, songs: Sequence[BuiltSong], config: str) -> list[str]:
        """Those in which a config has rows. `datasets` cannot load an empty split."""

        def has_rows(split: str) -> bool:
            return any(Table(self.folder / s.table(config)).has_rows() for s in songs if s.split == split)

        return list(filter(has_rows, SPLITS))

    def manifest(self) -> Manifest:
        if not (path := self.folder / BUILD_MANIFEST).is_file():
            raise VocalFlowsError(f"{self.folder} is not a build: make one with `vocalflows build`.")
        return _MANIFEST_FORMAT.read(path)

    @contextmanager
    def writing(self, command: str, *, force: bool) -> Iterator[OutputFolder]:
        """Lock the folder for writing. Unless `force`, it must be empty or an earlier build by `command`."""
        here = self.folder.resolve()
        if shared := [folder for folder in (here, *here.parents) if (folder / MARKER).is_file()]:
            raise VocalFlowsError(
                f"{shared[0]} is a published dataset, and a build there could be uploaded with it, "
                "restricted songs and all: give an --out outside it."
            )
        is_build = (self.folder / BUILD_MANIFEST).is_file()
        if is_build and (earlier := self.manifest()).songs and earlier.command != command and not force:
            raise VocalFlowsError(
                f"{self.folder} was made by `vocalflows {earlier.command}`: "
                "choose another folder, or pass --force to replace its songs."
            )
        out = OutputFolder(self.folder, _BUILD, force=force or is_build)
        foreign_cards = (card for card in CARDS if card not in out.written)
        out.require_room([BUILD_MANIFEST, REPORT, f"{BANK}/{MANIFEST}", *foreign_cards])
        with out.writing():
            if not out.has(BUILD_MANIFEST):
                out.write(BUILD_MANIFEST, manifest_bytes(Manifest(command)))
                out.add()
            yield out
