"""Chord symbols."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.keys import Key, best_key
from vocalflows_ga.music.notes import NAME_PATTERN, capitalised, pitch_class, plain_accidentals

# Semitones above the root.
QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "5": (0, 7),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "m7": (0, 3, 7, 10),
    "mmaj7": (0, 3, 7, 11),
    "9": (0, 4, 7, 10, 14),
    "maj9": (0, 4, 7, 11, 14),
    "m9": (0, 3, 7, 10, 14),
    "11": (0, 4, 7, 10, 14, 17),
    "m11": (0, 3, 7, 10, 14, 17),
    "13": (0, 4, 7, 10, 14, 21),
    "add9": (0, 4, 7, 14),
    "madd9": (0, 3, 7, 14),
    "sus2": (0, 2, 7),
    "sus4": (0, 5, 7),
    "7sus4": (0, 5, 7, 10),
    "dim": (0, 3, 6),
    "dim7": (0, 3, 6, 9),
    "m7b5": (0, 3, 6, 10),
    "aug": (0, 4, 8),
}
QUALITY_ALIASES = {
    "": ("M", "maj", "major"),
    "m": ("min", "minor", "-"),
    "maj7": ("M7", "Δ", "Δ7"),
    "maj9": ("M9",),
    "m7": ("min7", "-7"),
    "m6": ("min6",),
    "m9": ("min9",),
    "mmaj7": ("mM7",),
    "add9": ("add2", "2"),
    "sus4": ("sus",),
    "7sus4": ("7sus",),
    "dim": ("°", "o"),
    "dim7": ("°7", "o7"),
    "m7b5": ("ø", "ø7", "min7b5"),
    "aug": ("+",),
}
_QUALITY_OF = {alias: name for name in QUALITIES for alias in (name, *QUALITY_ALIASES.get(name, ()))}


@dataclass(frozen=True)
class Chord:
    root: str
    quality: str = ""
    bass: str | None = None

    def __str__(self) -> str:
        return self.root + self.quality + (f"/{self.bass}" if self.bass else "")

    @property
    def pitch_classes(self) -> tuple[int, ...]:
        """The chord tones, root first. The bass of a slash chord is left to the accompaniment."""
        return tuple((pitch_class(self.root) + step) % 12 for step in QUALITIES[self.quality])


def parse_chords(text: str) -> tuple[Chord, ...]:
    """Chords from symbols with spaces, commas, dashes or bar lines between them."""
    symbols = re.split(r"(?:[\s,|]|[-–](?=[\sA-G]))+", plain_accidentals(text))
    chords = tuple(_parse_chord(symbol) for symbol in symbols if symbol)
    if not chords:
        raise VocalFlowsError(f'There is no chord in "{text}": give one for each bar, such as "Am F C G".')
    return chords


def _parse_chord(symbol: str) -> Chord:
    match = re.fullmatch(rf"({NAME_PATTERN})([^/]*)(?:/({NAME_PATTERN}))?", re.sub("[()]", "", symbol))
    if match:
        quality = _QUALITY_OF.get(match[2], _QUALITY_OF.get(match[2].lower()))
        if quality is not None:
            return Chord(capitalised(match[1]), quality, capitalised(match[3]) if match[3] else None)
    raise VocalFlowsError(
        f'Unknown chord "{symbol}": write chords like C, F#m, G7, Bbmaj7, Dsus4, Bdim or C/E.'
    )


def key_of_chords(chords: Sequence[Chord]) -> Key:
    weights = [float(sum(degree in chord.pitch_classes for chord in chords)) for degree in range(12)]
    return best_key(weights, [chords[0].pitch_classes, chords[-1].pitch_classes])
