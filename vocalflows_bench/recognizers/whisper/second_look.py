"""A second look at the doubtful parts of a song: where to take it, what the chorus adds, and which words win.

Whisper's worst errors lie at a cut, or are a whole piece that it took for music. With other cuts they seldom
recur.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from vocalflows_bench.recognizers.base import Span
from vocalflows_bench.recognizers.whisper.search import Choices, Tokens, log_sum
from vocalflows_bench.recognizers.whisper.words import Word
from vocalflows_data.audio import Seconds
from vocalflows_data.models.whisper import WINDOW

_SHARE = 0.4  # of a song's pieces, by length, gets a second look at most
_LEAST_DOUBT = 1.0  # words that are expected to be wrong
_MISSED_A_SECOND = 1.0  # words that are expected in a piece that seems sung and gave none
_BEFORE, _AFTER = 1.5, 3.5  # seconds of a span that are kept around its words
_LEEWAY: Seconds = 3.0  # of a new cut, around the middle of a piece
_SHORTEST_HALVED: Seconds = 15.0
_SAME_TIME: Seconds = 1.2  # for one word in two looks
_TRUST_IN_NOTHING = 0.3  # a word that only one look has needs more
_VOTES = (2.0, 8.0, 16.0, 24.0)  # of a sure token, where one to four tokens before it match too


def _new_cut(words: Sequence[Word], earliest: Seconds, latest: Seconds) -> Seconds:
    """Just before a word that opens a line, follows a pause, and is sure."""
    options = [
        (min(pause, 1.5) + word.opens_line + word.trust / 2, time)
        for before, word in pairwise(words)
        if earliest < (time := word.time - min(0.6, 0.1 + 0.4 * (pause := word.time - before.time))) < latest
    ]
    return max(options)[1] if options else (earliest + latest) / 2


def _across_cuts(spans: Sequence[Span], words: Sequence[Word]) -> Iterator[Span]:
    """Spans from the middle of each piece to that of the next, or to the end of its passage."""
    start = spans[0][0]
    for (first, last), (following, _) in zip(spans, [*spans[1:], (math.inf, 0)], strict=True):
        ends_passage, middle = following - last > _LEEWAY, (first + last) / 2
        is_whole = last - first < _SHORTEST_HALVED and last - start <= WINDOW
        if not is_whole:
            latest = min(middle + _LEEWAY, start + WINDOW, last)
            yield start, (start := _new_cut(words, min(max(middle - _LEEWAY, first), latest), latest))
        if ends_passage and (start, last) != (first, last):
            yield start, last
        start = following if ends_passage else start


def _doubted(span: Span, words: Sequence[Word], missed: Sequence[Span]) -> tuple[Span, float]:
    """The span less any instrumental at its ends, and how many of its words are expected to be wrong."""
    (start, end), own = span, [word for word in words if span[0] <= word.time < span[1]]
    lost = sum(max(0, min(end, last) - max(start, first)) for first, last in missed)
    if own and not lost:
        span = max(start, own[0].time - _BEFORE), min(end, own[-1].time + _AFTER)
    return span, sum(1 - word.trust for word in own) + _MISSED_A_SECOND * lost


def doubtful_spans(spans: Sequence[Span], words: Sequence[Word], missed: Sequence[Span]) -> list[Span]:
    """Those to look at again, in order. The pieces `spans` gave the `words`, and those `missed` gave none."""
    found = (_doubted(span, words, missed) for span in _across_cuts(spans, words))
    doubts = {span: doubt for span, doubt in found if doubt >= _LEAST_DOUBT and span[1] > span[0]}
    left, chosen = _SHARE * sum(end - start for start, end in spans), []
    for start, end in sorted(doubts, key=lambda span: -doubts[span] / (span[1] - span[0])):
        if (end - start) / 2 < left:
            chosen.append((start, end))
            left -= end - start
    return sorted(chosen)


class Votes:
    """What the rest of a song has after the same tokens. A chorus is seldom masked alike each time."""

    def __init__(self, words: Sequence[Word], key: Callable[[int], str]) -> None:
        self._key = key
        self._sung = [(key(s.token), math.exp(s.log_prob), word.time) for word in words for s in word.steps]
        self._places = defaultdict[tuple[str, ...], list[int]](list)
        for at in range(len(self._sung)):
            for length in range(1, min(at, len(_VOTES)) + 1):
                self._places[tuple(key for key, _, _ in self._sung[at - length : at])].append(at)

    def revised(self, span: Span, tokens: Tokens, choices: Choices) -> Choices:
        """Only the choice among words changes, so that votes never make a line go on."""
        earlier = [key for key, _, time in self._sung if time < span[0]][-len(_VOTES) :]
        context = (*earlier, *filter(None, map(self._key, tokens)))
        weights = {
            at: weight
            for length, weight in enumerate(_VOTES[: len(context)], 1)
            for at in self._places.get(context[-length:], ())
        }
        votes = defaultdict[str, float](float)
        for at, weight in weights.items():
            key, probability, time = self._sung[at]
            if not span[0] - _SAME_TIME < time < span[1] + _SAME_TIME:
                votes[key] += weight * probability
        if not votes or not (spelled := [*filter(self._key, choices)]):
            return choices
        before = np.array([choices[token] for token in spelled])
        after = before + np.log1p([votes[self._key(token)] for token in spelled])
        return choices | dict(zip(spelled, (after + log_sum(before) - log_sum(after)).tolist(), strict=True))


def _agreements(first: Sequence[Word], second: Sequence[Word]) -> list[tuple[int, int]]:
    """The most pairs, in order, of the same word at about the same time."""
    scores, keys = np.zeros((len(first) + 1, len(second) + 1)), np.array([word.key for word in second], str)
    for row, word in enumerate(first):
        distances = np.abs([word.time - other.time for other in second])
        gains = np.where((keys == word.key) & (distances < _SAME_TIME), 1 - distances / 5, -np.inf)
        scores[row + 1, 1:] = np.maximum.accumulate(np.maximum(scores[row, 1:], scores[row, :-1] + gains))
    pairs, row, column = [], len(first), len(second)
    while row and column:
        if scores[row, column] == scores[row - 1, column]:
            row -= 1
        elif scores[row, column] == scores[row, column - 1]:
            column -= 1
        else:
            pairs.append((row := row - 1, column := column - 1))
    return pairs[::-1]


def _worth(words: Sequence[Word]) -> float:
    return sum(word.trust - _TRUST_IN_NOTHING for word in words)


def combined(words: Sequence[Word], second: Sequence[Word], span: Span) -> list[Word]:
    """The song's words. Wherever the `second` look, at `span`, differs, the more trusted words are kept."""
    inside = [at for at, word in enumerate(words) if span[0] - _SAME_TIME / 4 <= word.time <= span[1]]
    start = inside[0] if inside else sum(word.time < span[0] for word in words)
    first = words[start : inside[-1] + 1 if inside else start]
    result = [*words[:start]]
    for (row, column), (last_row, last_column) in pairwise(
        [(-1, -1), *_agreements(first, second), (len(first), len(second))]
    ):
        result += max(first[row + 1 : last_row], second[column + 1 : last_column], key=_worth)
        result += max(first[last_row : last_row + 1], second[last_column : last_column + 1], key=_worth)
    return [*result, *words[start + len(first) :]]
