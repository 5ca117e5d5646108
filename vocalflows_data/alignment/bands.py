"""Narrows the word search of a long recording, whose cost would else grow with the square of its length.

The words that the model heard are matched to the lyrics as text. That tells roughly which part of the
lyrics each minute holds, and the search keeps within some hundreds of words of it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.alignment.viterbi import Band
from vocalflows_data.audio import Seconds
from vocalflows_data.ctc import Alphabet, LogProbs

WHOLE_SONG_SECONDS = 600.0  # up to this length, a song is searched in full and in one piece
_BAND_SECONDS = 60.0
_MARGIN_STATES = 2500  # about 300 words


def _heard_words(log_probs: LogProbs, alphabet: Alphabet) -> list[tuple[int, str]]:
    """Each word that the model heard, with the frame at which it ends."""
    ends = [*np.flatnonzero(np.isin(log_probs.argmax(axis=1), alphabet.encode(" "))).tolist(), len(log_probs)]
    texts = (alphabet.decode(log_probs[start:end]) for start, end in zip([0, *ends], ends, strict=False))
    return [(end, text) for end, text in zip(ends, texts, strict=True) if text]


def bands_of(
    words: Sequence[str],
    word_of_state: NDArray[np.intp],
    gaps: NDArray[np.intp],
    log_probs: LogProbs,
    alphabet: Alphabet,
    frame_seconds: Seconds,
) -> list[Band]:
    """`word_of_state` indexes `words`, and is -1 for a state that is no letter."""
    frames, size = len(log_probs), len(word_of_state)
    if frames * frame_seconds <= WHOLE_SONG_SECONDS:
        return [Band(range(frames), slice(0, size))]
    from rapidfuzz.distance import LCSseq

    heard = _heard_words(log_probs, alphabet)
    matches = LCSseq.editops([text for _, text in heard], words).as_matching_blocks()
    pairs = [(heard[match.a + n][0], match.b + n) for match in matches for n in range(match.size)]
    anchor_frames = np.array([frame for frame, _ in pairs])
    first_states = np.searchsorted(np.maximum.accumulate(word_of_state), [word for _, word in pairs])
    anchor_states = np.concatenate([[0], first_states, [size - 1]])
    step, bands = round(_BAND_SECONDS / frame_seconds), []
    for first in range(0, frames, step):
        last = min(frames, first + step)
        # From the last match before these frames to the first one after them.
        low = anchor_states[np.searchsorted(anchor_frames, first)] - _MARGIN_STATES
        high = anchor_states[np.searchsorted(anchor_frames, last, "right") + 1] + _MARGIN_STATES
        start = gaps[np.searchsorted(gaps, max(low, 0), "right") - 1]
        end = gaps[np.searchsorted(gaps, min(high, size - 1))]
        bands.append(Band(range(first, last), slice(int(start), int(end) + 1)))
    return bands
