"""Notes, melodies, the names of pitches, and meters."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vocalflows_data.errors import VocalFlowsError

Integers = NDArray[np.int64]

TICKS_PER_QUARTER = 24
SIXTEENTH = TICKS_PER_QUARTER // 4
EIGHTH = TICKS_PER_QUARTER // 2
SLOWEST_BPM, FASTEST_BPM = 40.0, 220.0

LETTERS_BY_FIFTHS = "FCGDAEB"
NAME_PATTERN = "[A-Ga-g][#b]?"
_METER_UNITS = (2, 4, 8)
_MAX_METER_COUNT = 12


@dataclass(frozen=True)
class Note:
    """A sung note, in ticks from the start of the take. Its vowel lands on `onset`."""

    onset: int
    length: int
    midi: int

    @property
    def end(self) -> int:
        return self.onset + self.length


# One line: for each syllable, its one or more contiguous notes.
Melody = tuple[tuple[Note, ...], ...]


def notes_of(melody: Melody) -> list[Note]:
    return [note for syllable in melody for note in syllable]


def moved(melody: Melody, *, ticks: int = 0, semitones: int = 0) -> Melody:
    return tuple(
        tuple(Note(n.onset + ticks, n.length, n.midi + semitones) for n in notes) for notes in melody
    )


def plain_accidentals(text: str) -> str:
    return text.replace("♯", "#").replace("♭", "b").strip()


def capitalised(name: str) -> str:
    return name[0].upper() + name[1:].lower()


def alteration(name: str) -> int:
    """Semitones by which a name such as "Bb" lies above its letter."""
    return name[1:].count("#") - name[1:].count("b")


def fifths_from_c(name: str) -> int:
    return LETTERS_BY_FIFTHS.index(name[0].upper()) - 1 + 7 * alteration(name)


def name_at_fifths(fifths: int) -> str:
    sharps, letter = divmod(fifths + 1, 7)
    return LETTERS_BY_FIFTHS[letter] + "#" * sharps + "b" * -sharps


def pitch_class(name: str) -> int:
    return 7 * fifths_from_c(name) % 12


def parse_range(text: str) -> tuple[int, int]:
    """The lowest and highest MIDI pitch of a range such as "A2-E4". Middle C is C4."""
    pitch = rf"({NAME_PATTERN})([0-7])"
    match = re.fullmatch(rf"{pitch}\s*(?:-|–|:|\.\.|to|\s)\s*{pitch}", plain_accidentals(text))
    if not match:
        raise VocalFlowsError(f'Unknown range "{text}": give two notes, low to high, such as "A2-E4".')
    low, high = (
        pitch_class(name[0]) + alteration(name) + 12 * (int(octave) + 1)
        for name, octave in (match.group(1, 2), match.group(3, 4))
    )
    if high - low < 2:
        raise VocalFlowsError(f'The range "{text}" must rise by at least a whole tone, as "A2-E4" does.')
    return low, high


class Accent(IntEnum):
    SIXTEENTH = 0
    OFFBEAT = 1
    BEAT = 2
    STRONG_BEAT = 3


@dataclass(frozen=True)
class Meter:
    count: int = 4
    unit: int = 4

    def __str__(self) -> str:
        return f"{self.count}/{self.unit}"

    @property
    def bar_ticks(self) -> int:
        return self.count * 4 * TICKS_PER_QUARTER // self.unit

    @property
    def is_compound(self) -> bool:
        return self.unit == 8 and self.count % 3 == 0

    @property
    def beats(self) -> range:
        """The ticks in a bar that one taps: 6/8 has two, and 7/8 goes 2 + 2 + 3."""
        step = 3 * EIGHTH if self.is_compound else TICKS_PER_QUARTER
        return range(0, self.bar_ticks - step + 1, step)

    @property
    def strong_beats(self) -> range:
        """The downbeat, and the first of each later group of two or three beats."""
        if len(self.beats) < 4:
            return self.beats[:1]
        return self.beats[:-1:2] if len(self.beats) in (4, 8) else self.beats[:-1:3]

    def accents(self, ticks: ArrayLike) -> Integers:
        """The `Accent` of each tick."""
        in_bar = np.full(self.bar_ticks, Accent.SIXTEENTH.value, dtype=np.int64)
        in_bar[::EIGHTH] = Accent.OFFBEAT
        in_bar[list(self.beats)] = Accent.BEAT
        in_bar[list(self.strong_beats)] = Accent.STRONG_BEAT
        return in_bar[np.asarray(ticks) % self.bar_ticks]


def parse_meter(text: str) -> Meter:
    match = re.fullmatch(r"\s*([0-9]{1,2})\s*/\s*([0-9])\s*", text)
    if not match or not 2 <= int(match[1]) <= _MAX_METER_COUNT or int(match[2]) not in _METER_UNITS:
        raise VocalFlowsError(
            f'Unknown meter "{text}": give 2 to {_MAX_METER_COUNT} over 2, 4 or 8, such as "3/4" or "6/8".'
        )
    return Meter(int(match[1]), int(match[2]))
