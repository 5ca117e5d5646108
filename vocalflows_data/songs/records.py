"""What a songs folder is read into."""

from dataclasses import dataclass
from pathlib import Path

UNKNOWN_LICENSE = "unknown"


@dataclass(frozen=True)
class Song:
    """A recording with its lyrics. `artist` and `source` are "" when unknown; `vocals` is a ready stem."""

    id: str
    artist: str
    title: str
    license: str
    source: str
    mix: Path
    vocals: Path | None
    lyrics: Path


@dataclass(frozen=True)
class Problem:
    """Something in a songs folder that could not be used: its path inside the folder, and why."""

    name: str
    cause: str


@dataclass(frozen=True)
class Credits:
    """What one place (a table row, a chart, tags, a file name) says about a song; "" where it is silent."""

    artist: str = ""
    title: str = ""
    license: str = ""
    source: str = ""

    def over(self, fallback: "Credits") -> "Credits":
        return Credits(
            self.artist or fallback.artist,
            self.title or fallback.title,
            self.license or fallback.license,
            self.source or fallback.source,
        )
