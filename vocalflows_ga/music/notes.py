"""Notes, melodies and the names of pitches."""

import re
from dataclasses import dataclass

from vocalflows_data.errors import VocalFlowsError

TICKS_PER_QUARTER = 24
SIXTEENTH = TICKS_PER_QUARTER // 4
EIGHTH = TICKS_PER_QUARTER // 2

LETTERS_BY_FIFTHS = "FCGDAEB"
NAME_PATTERN = "[A-Ga-g][#b]?"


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
