"""How hard a melody is to sing and to follow."""

from collections.abc import Sequence

import numpy as np

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music import cost
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.notes import Melody, notes_of
from vocalflows_ga.music.prosody import Syllable, syllables_of

# The summed terms of random notes at random times come to about this much a syllable.
BAD_MELODY = 2.0


def singability(words: Sequence[Word], melody: Melody, arrangement: Arrangement, line: int) -> float:
    """A cost for each syllable: 0 is ideal, and about 1 is a bad melody."""
    total = _rhythm_cost(syllables_of(words), melody, arrangement) + _pitch_cost(melody, arrangement, line)
    return total / (BAD_MELODY * len(melody))


def _rhythm_cost(syllables: Sequence[Syllable], melody: Melody, arrangement: Arrangement) -> float:
    onsets = np.array([[notes[0].onset] for notes in melody])
    ends = np.array([[notes[-1].end] for notes in melody])
    gaps = np.concatenate([onsets[1:], ends[-1:]]) - onsets
    return float(
        cost.placement_cost(syllables, onsets, arrangement).sum()
        + cost.pace_cost(syllables, gaps, ends - onsets, arrangement).sum()
        + cost.release_cost(ends[-1], arrangement.style).sum()
    )


def _pitch_cost(melody: Melody, arrangement: Arrangement, line: int) -> float:
    style, notes = arrangement.style, notes_of(melody)
    pitches = np.array([note.midi for note in notes])
    intervals = np.diff(pitches)
    span = min(style.span, 1.5 * len(intervals), arrangement.high - arrangement.low)
    return float(
        cost.interval_cost(intervals, style).sum()
        + cost.turn_cost(intervals[:-1], intervals[1:], style).sum()
        + cost.register_cost(pitches, arrangement).sum()
        + cost.harmony_cost(notes, arrangement, line)[np.arange(len(notes)), pitches % 12].sum()
        + cost.WEIGHTS.narrow * max(0, span - np.ptp(pitches))
    )
