"""Which weights a model is, and which songs it has heard."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.corpora.records import CorpusSong
from vocalflows_data.files import file_digest, read_versioned, text_digest
from vocalflows_data.songs.identity import name_key

TRAINING_RECORD = "training.json"
TRAINING_VERSION = 1


@dataclass(frozen=True)
class HeardSong:
    """A row of `songs` in a model's training record: a song that it was trained or validated on."""

    id: str
    artist: str
    title: str
    license: str
    recording: str


@dataclass(frozen=True)
class Provenance:
    """`name` holds no local path. `heard` is None where the model does not say what it was trained on.

    `precision` is the number format that it runs in, which moves its output a little.
    """

    name: str
    revision: str
    precision: str = ""
    heard: tuple[HeardSong, ...] | None = None

    def heard_among(self, songs: Iterable[CorpusSong]) -> list[str]:
        """The ids of those it has heard, as the same file or as another copy of the same song."""
        recordings = {song.recording for song in self.heard or ()}
        names = {name_key(song.artist, song.title) for song in self.heard or () if song.title}
        return [s.id for s in songs if s.recording in recordings or name_key(s.artist, s.title) in names]


def heard_songs(folder: Path) -> tuple[HeardSong, ...] | None:
    if not (folder / TRAINING_RECORD).is_file():
        return None
    return tuple(
        HeardSong(**song) for song in read_versioned(folder / TRAINING_RECORD, TRAINING_VERSION)["songs"]
    )


def model_provenance(name: str, folder: Path, precision: str) -> Provenance:
    """The revision is the commit of a Hub model, and a digest of the weights of one in a folder."""
    if not Path(name).is_dir():
        return Provenance(name, folder.name, precision, heard_songs(folder))
    weights = text_digest([file_digest(path) for path in sorted(folder.glob("*.safetensors"))])
    return Provenance(folder.resolve().name, f"sha256:{weights[:40]}", precision, heard_songs(folder))
