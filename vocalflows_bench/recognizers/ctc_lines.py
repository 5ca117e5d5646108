"""A CTC model's letters as timed lines."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vocalflows_bench.recognizers.protocol import HeardLine
from vocalflows_data.activity import runs
from vocalflows_data.audio import Seconds
from vocalflows_data.ctc import CtcModel, LogProbs


@dataclass(frozen=True)
class LineSettings:
    """A line ends at a `pause` between words. A piece is sung if its `surest_letters` have a mean probability
    of `least_certainty`, or else if it has `least_variety`, in different pairs of letters a second."""

    pause: Seconds = 0.7
    surest_letters: int = 3
    least_certainty: float = 0.85
    least_variety: float = 0.7


def _is_sung(log_probs: LogProbs, model: CtcModel, settings: LineSettings) -> bool:
    """Instruments draw the same few letters from a model over and over, and it is sure of none."""
    best, chances = log_probs.argmax(axis=1), np.exp(log_probs.max(axis=1))
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    is_letter = ~np.isin(np.array(model.alphabet.symbols)[best[starts]], ["", " "])
    surest = np.sort(np.maximum.reduceat(chances, starts)[is_letter])[-settings.surest_letters :]
    if len(surest) and surest.mean() >= settings.least_certainty:
        return True
    pairs = set(pairwise(model.alphabet.decode(log_probs)))
    return len(pairs) >= settings.least_variety * len(log_probs) * model.frame_seconds


def heard_lines(
    log_probs: LogProbs, model: CtcModel, settings: LineSettings = LineSettings()
) -> list[HeardLine]:
    if not _is_sung(log_probs, model, settings):
        return []
    symbols = np.array(model.alphabet.symbols)[log_probs.argmax(axis=1)]
    spans: list[list[int]] = []
    for start, end in runs(symbols != " "):
        if len(letters := start + np.flatnonzero(symbols[start:end] != "")):
            if not spans or (letters[0] - spans[-1][1]) * model.frame_seconds > settings.pause:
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
