"""A take's notes laid out for the page. The exported picture is too wide to be read on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from vocalflows_data.audio import Seconds
from vocalflows_ga.music import Key
from vocalflows_ga.takes import SungNote

_FEWEST_LANES = 8
_LETTER_PIXELS = 6.5


@dataclass(frozen=True)
class Bar:
    """`left` and `width` are percentages of the line, and `lane` counts semitones down from the top."""

    left: float
    width: float
    lane: int
    pitch: str
    label: str


@dataclass(frozen=True)
class Strip:
    """One line. Below `least_pixels` its syllables would run into one another."""

    start: Seconds
    end: Seconds
    lanes: int
    least_pixels: int
    bars: list[Bar]


def _strip(notes: Sequence[SungNote], syllables: Sequence[str], key: Key, top: int, lanes: int) -> Strip:
    start, end = notes[0].start, notes[-1].end
    scale, waiting, bars = 100 / (end - start), list(syllables), []
    for note in notes:
        # The later notes of a syllable repeat its text, and get no label.
        label = waiting.pop(0) if waiting[:1] == [note.syllable] else ""
        left, width = (note.start - start) * scale, (note.end - note.start) * scale
        bars.append(Bar(round(left, 2), round(width, 2), top - note.midi, key.note_name(note.midi), label))
    labelled = [bar for bar in bars if bar.label]
    needs = [(len(a.label) + 0.5) * _LETTER_PIXELS * 100 / (b.left - a.left) for a, b in pairwise(labelled)]
    return Strip(start, end, lanes, round(max(needs, default=0)), bars)


def strips(notes: Sequence[SungNote], syllables: Sequence[Sequence[str]], key: Key) -> list[Strip]:
    """`syllables` are by line. All lines share one pitch scale."""
    low, high = min(note.midi for note in notes), max(note.midi for note in notes)
    lanes = max(_FEWEST_LANES, high - low + 1)
    top = (high + low + lanes - 1) // 2
    return [
        _strip(list(own), syllables[line], key, top, lanes)
        for line, own in groupby(notes, key=lambda note: note.line)
    ]
