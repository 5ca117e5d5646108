"""What a songs folder is read into."""

from dataclasses import dataclass
from pathlib import Path

from vocalflows_data.io.files import printable
from vocalflows_data.licenses import Credit


@dataclass(frozen=True, kw_only=True)
class SongDetails(Credit):
    """What one place (a table row, a chart, tags, a file name) says of a song. What it lacks is empty."""

    license: str = ""
    split: str = ""
    isrc: str = ""
    language: str = ""

    def completed_by(self, fallback: "SongDetails") -> "SongDetails":
        return SongDetails(**{name: own or getattr(fallback, name) for name, own in vars(self).items()})


@dataclass(frozen=True, kw_only=True)
class Song(Credit):
    """A recording with its lyrics. `artist`, `source` and `isrc` are "" when unknown.

    `vocals` is a ready stem. `listed` is what `songs.csv` says of it, such as a split.
    `lexicons` are those of its folder and the folders above, the nearest last.
    """

    mix: Path
    vocals: Path | None
    lyrics: Path
    isrc: str = ""
    listed: SongDetails = SongDetails()
    lexicons: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Problem:
    """Something in a songs folder that could not be used: its path inside the folder, and why."""

    name: str
    cause: str

    def __post_init__(self) -> None:
        for field, text in vars(self).items():
            object.__setattr__(self, field, printable(text))
