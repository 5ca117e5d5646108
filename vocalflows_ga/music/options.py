"""The musical options, as the user typed them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class MusicOptions:
    """`bpm` counts quarter notes in every meter, `bars` is for each line, and `melody` is a MIDI file."""

    key: str | None = None
    bpm: float | None = None
    meter: str | None = None
    bars: int | None = None
    range: str | None = None
    style: str = "pop"
    chords: str | None = None
    melody: Path | None = None
