"""Chooses melodies that are singable and unlike each other."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vocalflows_ga.music.notes import Melody, notes_of


@dataclass(frozen=True)
class Variety:
    # The share of the takes that must each bring a rhythm of their own.
    own_rhythm_share: float = 0.7
    # Two contours are alike unless this share of their syllables, and at least two, differ in pitch.
    differing_share: float = 0.34
    # Added to the singability cost: for moving just like a chosen melody, and for reusing its rhythm.
    likeness_cost: float = 0.25
    reused_rhythm_cost: float = 0.03


VARIETY = Variety()


def tune_of(melody: Melody) -> tuple[int, ...]:
    return tuple(note.midi for note in notes_of(melody))


def rhythm_of(melody: Melody) -> tuple[int, ...]:
    """The ticks between onsets, so that a later start is no new rhythm."""
    return tuple(second.onset - first.onset for first, second in pairwise(notes_of(melody)))


def rhythms_wanted(count: int) -> int:
    return math.ceil(VARIETY.own_rhythm_share * count)


def is_varied(melodies: Sequence[Melody]) -> bool:
    tunes, rhythms = set(map(tune_of, melodies)), set(map(rhythm_of, melodies))
    return len(tunes) == len(melodies) and len(rhythms) >= rhythms_wanted(len(melodies))


def contours_of(melodies: Sequence[Melody]) -> NDArray[np.int64]:
    """(melody, syllable): the pitch on which each syllable starts."""
    return np.array([[notes[0].midi for notes in melody] for melody in melodies])


def are_alike(contours: NDArray[np.int64], contour: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which of `contours` are `contour` with a note or so changed, or merely transposed."""
    syllables = len(contour)
    if syllables < 4:
        return np.zeros(len(contours), dtype=bool)
    offsets = contours - contour
    few_changes = (offsets != 0).sum(axis=1) < max(2, VARIETY.differing_share * syllables)
    return few_changes | (np.ptp(offsets, axis=1) == 0)


def select(costs: Mapping[Melody, float], count: int) -> list[Melody]:
    """`count` melodies, the cheapest first. A tune comes twice only when the pool has no other."""
    pool = list(costs)
    own_costs = np.array(list(costs.values()))
    tunes, rhythms = _numbered(list(map(tune_of, pool))), _numbered(list(map(rhythm_of, pool)))
    contours = contours_of(pool)
    directions = np.sign(np.diff(contours))
    tune_uses, rhythm_uses, likeness = np.zeros((3, len(pool)))
    alike = np.zeros(len(pool), dtype=bool)
    chosen: list[int] = []
    for _ in range(count):
        needs_rhythm = len(set(rhythms[chosen])) < rhythms_wanted(count)
        price = own_costs + VARIETY.likeness_cost * likeness + VARIETY.reused_rhythm_cost * rhythm_uses
        # The last key counts most.
        best = int(np.lexsort((price, alike, needs_rhythm & (rhythm_uses > 0), tune_uses))[0])
        chosen.append(best)
        tune_uses += tunes == tunes[best]
        rhythm_uses += rhythms == rhythms[best]
        alike |= are_alike(contours, contours[best])
        likeness = np.maximum(likeness, (directions == directions[best]).sum(axis=1) / contours.shape[1])
    return [pool[index] for index in chosen]


def _numbered(patterns: Sequence[tuple[int, ...]]) -> NDArray[np.int64]:
    numbers = {pattern: number for number, pattern in enumerate(patterns)}
    return np.array([numbers[pattern] for pattern in patterns])
