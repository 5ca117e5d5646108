"""A CTC model's letters as timed lines."""

from itertools import pairwise

import numpy as np

from vocalflows_bench.recognizers.protocol import HeardLine
from vocalflows_data.activity import runs
from vocalflows_data.ctc import CtcModel, LogProbs

_PAUSE_SECONDS = 0.7
# Instruments draw the same few letters from a model over and over. Even slow singing has more variety.
_FEWEST_LETTER_PAIRS_A_SECOND = 0.7


def heard_lines(log_probs: LogProbs, model: CtcModel) -> list[HeardLine]:
    """A line ends at a pause between words."""
    symbols = np.array(model.alphabet.symbols)[log_probs.argmax(axis=1)]
    seconds = len(symbols) * model.frame_seconds
    if len(set(pairwise(model.alphabet.decode(log_probs)))) < _FEWEST_LETTER_PAIRS_A_SECOND * seconds:
        return []
    spans: list[list[int]] = []
    for start, end in runs(symbols != " "):
        if len(letters := start + np.flatnonzero(symbols[start:end] != "")):
            if not spans or (letters[0] - spans[-1][1]) * model.frame_seconds > _PAUSE_SECONDS:
                spans.append([int(letters[0]), 0])
            spans[-1][1] = int(letters[-1]) + 1
    return [
        HeardLine(
            start * model.frame_seconds,
            end * model.frame_seconds,
            model.alphabet.decode(log_probs[start:end]),
        )
        for start, end in spans
    ]
