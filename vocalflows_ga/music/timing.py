"""How many sixteenths a line needs, and how many its bars give it."""

import math
from collections.abc import Sequence

from vocalflows_ga.music.notes import SIXTEENTH
from vocalflows_ga.music.prosody import DICTION, Stress, Syllable
from vocalflows_ga.music.styles import Style

# Room beyond a line's usual length, without which all its takes would have much the same rhythm.
SPARE_SIXTEENTHS = 3


def sixteenth_seconds(bpm: float) -> float:
    return 15 / bpm


def sixteenths_covering(seconds: float, bpm: float) -> int:
    return math.ceil(seconds / sixteenth_seconds(bpm) - 1e-9)


def least_sixteenths(syllables: Sequence[Syllable], style: Style, bpm: float) -> list[int]:
    return [sixteenths_covering(syllable.least_seconds(style), bpm) for syllable in syllables]


def usual_seconds(syllables: Sequence[Syllable], style: Style, bpm: float) -> list[float]:
    """The time from each vowel to the next that suits the style, and last the length of the final note."""
    usual = [
        style.stressed_seconds if syllable.stress == Stress.STRONG else style.unstressed_seconds
        for syllable in syllables[:-1]
    ]
    least = least_sixteenths(syllables, style, bpm)
    return [
        max(seconds, sixteenths * sixteenth_seconds(bpm))
        for seconds, sixteenths in zip([*usual, style.final_seconds], least, strict=True)
    ]


def comfortable_sixteenths(syllables: Sequence[Syllable], style: Style, bpm: float) -> int:
    return sixteenths_covering(sum(usual_seconds(syllables, style, bpm)), bpm) + SPARE_SIXTEENTHS


def margins(bpm: float, *, is_first: bool, is_last: bool) -> tuple[int, int]:
    """The ticks that a line leaves free at the start and at the end of its bars."""
    before = DICTION.before_first_vowel if is_first else 0.0
    after = DICTION.after_last_note if is_last else DICTION.breath
    return SIXTEENTH * sixteenths_covering(before, bpm), SIXTEENTH * sixteenths_covering(after, bpm)
