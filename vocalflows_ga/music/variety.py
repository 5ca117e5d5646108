"""Tells whether the takes' melodies for a line are unlike each other."""

import math
from collections.abc import Sequence
from itertools import pairwise

from vocalflows_ga.music.notes import Melody, notes_of

_OWN_RHYTHM_SHARE = 0.7  # of the takes must each bring a rhythm of their own
# Two melodies are alike unless this share of their syllables, and at least two, start on other pitches.
_DIFFERING_SHARE = 0.34
_FEWEST_SYLLABLES_OF_A_SHAPE = 4


def tune_of(melody: Melody) -> tuple[int, ...]:
    return tuple(note.midi for note in notes_of(melody))


def rhythm_of(melody: Melody) -> tuple[int, ...]:
    """The ticks between onsets, so that a later start is no new rhythm."""
    return tuple(second.onset - first.onset for first, second in pairwise(notes_of(melody)))


def rhythms_wanted(count: int) -> int:
    return math.ceil(_OWN_RHYTHM_SHARE * count)


def reuses_rhythm(melody: Melody, rivals: Sequence[Melody], count: int) -> bool:
    """Whether it has the rhythm of one of those chosen so far, when `count` takes can afford no more such."""
    rhythms = set(map(rhythm_of, rivals))
    return rhythm_of(melody) in rhythms and len(rivals) - len(rhythms) >= count - rhythms_wanted(count)


def is_dull(melody: Melody, rivals: Sequence[Melody]) -> bool:
    """Whether it keeps to one pitch, or is nearly a rival's."""
    return len(melody) >= _FEWEST_SYLLABLES_OF_A_SHAPE and (
        len(set(tune_of(melody))) == 1 or any(_are_alike(melody, rival) for rival in rivals)
    )


def _are_alike(first: Melody, second: Melody) -> bool:
    """Whether one is the other with a note or so changed, or merely transposed."""
    offsets = [own[0].midi - other[0].midi for own, other in zip(first, second, strict=True)]
    return len(set(offsets)) == 1 or sum(map(bool, offsets)) < max(2, _DIFFERING_SHARE * len(offsets))
