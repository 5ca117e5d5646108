"""What each kind of state of the word search scores on each frame, and the search's settings."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from vocalflows_data.alignment.letters import HOLD, LETTERS, ONSET, REST, Probabilities
from vocalflows_data.pronunciation.marks import MASK

# The table's columns are the letters, the same at the start of a word, and five kinds of blank.
SYMBOLS = LETTERS + MASK
INITIAL = len(SYMBOLS)
IN_WORD, IN_LINE, LOOSE, GAP, OUTER_GAP = range(2 * INITIAL, 2 * INITIAL + 5)

# How often each letter, and the held sound, is the truth in the heads' training songs.
_COUNTS = "49 6 13 17 63 7 8 11 35 2 7 19 14 34 30 10 1 26 31 32 15 5 4 1 4 4 1554"
_PRIOR = np.array(_COUNTS.split(), float)
_RISE_FRAMES = 15  # on each side of the frame where a voice sets in


@dataclass(frozen=True)
class WordSettings:
    """Costs are in nats; those of a state are paid on every frame spent in it."""

    prior_weight: float = 0.8  # a rare letter counts for more
    floor: float = 0.04  # the share of a voice's probability that goes to every letter
    rise_bonus: float = 3.0  # for a word that begins where the voice sets in
    pause_cost: float = 0.1  # a rest between two words of a line
    loose_pause_cost: float = 0.005  # the same before an "ooh", or inside a whole verse on one line
    unwritten_cost: float = 1.0  # a letter in a gap
    mask_cost: float = 0.5  # any letter, in a censored word
    outer_cost: float = 0.7  # the same before and after the lyrics, which seldom have talk or a fade-out
    skip_cost: float = 2.0  # for each letter of a line that is stepped over
    line_skip_cost: float = 12.0  # and for the line
    sharpness: float = 0.9  # scales the second pass's scores, since frames are not independent


def _rises(voice: Probabilities) -> Probabilities:
    """How much the voice grows, on the frames where it grows most. A soft start has no letter to show."""
    before, after = (
        uniform_filter1d(voice, _RISE_FRAMES, origin=way * (_RISE_FRAMES // 2)) for way in (1, -1)
    )
    growth = np.maximum(after - before, 0)
    return maximum_filter1d(
        growth * (growth > maximum_filter1d(growth, 2 * _RISE_FRAMES) - 1e-3), 5, origin=-1
    )


def score_table(probabilities: Probabilities, settings: WordSettings) -> Probabilities:
    voice, prior = 1 - probabilities[:, [REST]], _PRIOR / _PRIOR.sum()
    floored = probabilities[:, :REST] + settings.floor * (voice + 0.05) * prior
    sounds = np.log(floored) - settings.prior_weight * np.log(prior)
    letters, hold, rest = sounds[:, :HOLD], sounds[:, HOLD], np.log(probabilities[:, REST] + 1e-3)
    letters = np.column_stack([letters, letters.max(axis=1) - settings.mask_cost])
    onset = np.log(probabilities[:, ONSET] + 0.01)
    initials = letters + (onset + settings.rise_bonus * _rises(voice[:, 0]))[:, None]
    pauses = [np.maximum(hold, rest - cost) for cost in (settings.pause_cost, settings.loose_pause_cost)]
    costs = settings.unwritten_cost, settings.outer_cost
    gaps = [np.maximum(np.maximum(hold, rest), letters.max(axis=1) - cost) for cost in costs]
    return np.column_stack([letters, initials, hold, *pauses, *gaps]).astype(np.float32)
