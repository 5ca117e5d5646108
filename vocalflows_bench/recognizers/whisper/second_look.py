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
_LONG_GAP: Seconds = 9.0  # without a word, in a piece that seems sung
_OVERLAP: Seconds = 1.0
_FEWEST_SKIPPED = 3  # words; fewer in a gap are the end of a held note, or made up
_BEFORE, _AFTER = 1.5, 3.5  # seconds of a span that are kept around its words
_LEEWAY: Seconds = 3.0  # of a new cut, around the middle of a piece
_SHORTEST_HALVED: Seconds = 15.0
_SAME_TIME: Seconds = 1.2  # for one word in two looks
_NEAR: Seconds = 1.0  # a look with no word so near to a time has nothing to say of it
_TRUST_IN_NOTHING = 0.4  # a word at such a time needs more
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
            yield max(start, last - WINDOW), last
        start = following if ends_passage else start


def gaps_in(piece: Span, words: Sequence[Word]) -> Iterator[Span]:
    """Most are instrumentals, but Whisper may have skipped a verse. A long one is halved, to be new to it."""
    times = [piece[0], *(word.time for word in words if piece[0] < word.time < piece[1]), piece[1]]
    for before, after in pairwise(times):
        if after - before > _LONG_GAP:
            cuts = np.linspace(before, after, 2 + (after - before > 2 * _LONG_GAP)).tolist()
            yield from ((max(0, a - _OVERLAP), min(piece[1], b + _OVERLAP)) for a, b in pairwise(cuts))


def filled(words: Sequence[Word], second: Sequence[Word]) -> list[Word]:
    """The song's words, and any that a `second` look at a gap found there."""
    new = [word for word in second if _is_alone(word, words)]
    is_sung = len(new) >= _FEWEST_SKIPPED and np.mean([word.trust for word in new]) > _TRUST_IN_NOTHING
    return sorted([*words, *new], key=lambda word: word.time) if is_sung else [*words]


def _is_alone(word: Word, other_look: Sequence[Word]) -> bool:
    return all(abs(word.time - other.time) > _NEAR for other in other_look)


def doubtful_spans(pieces: Sequence[Span], words: Sequence[Word], gaps: Sequence[Span]) -> list[Span]:
    """Those to look at again, in order, after the `pieces` gave the `words`. The `gaps` come first."""
    doubts = {}
    for start, end in _across_cuts(pieces, words):
        own = [word for word in words if start <= word.time < end]
        if (doubt := sum(1 - word.trust for word in own)) >= _LEAST_DOUBT:
            doubts[max(start, own[0].time - _BEFORE), min(end, own[-1].time + _AFTER)] = doubt
    chosen = []
    left = _SHARE * sum(end - start for start, end in pieces) - sum(end - start for start, end in gaps)
    for start, end in sorted(doubts, key=lambda span: -doubts[span] / (span[1] - span[0])):
        if (end - start) / 2 < left:
            chosen.append((start, end))
            left -= end - start
    return sorted(chosen)


class Votes:
    """What the rest of a song has after the same tokens. A chorus is seldom masked alike each time."""

    def __init__(self, words: Sequence[Word], key: Callable[[int], str]) -> None:
        self._key, self._leads = key, dict[Span, list[str]]()
        self._sung = [(key(s.token), math.exp(s.log_prob), word.time) for word in words for s in word.steps]
        self._places = defaultdict[tuple[str, ...], list[int]](list)
        for at in range(len(self._sung)):
            for length in range(1, min(at, len(_VOTES)) + 1):
                self._places[tuple(key for key, _, _ in self._sung[at - length : at])].append(at)

    def revised(self, span: Span, tokens: Tokens, choices: Choices) -> Choices:
        """Only the choice among words changes, so that votes never make a line go on."""
        if span not in self._leads:
            self._leads[span] = [key for key, _, time in self._sung if time < span[0]][-len(_VOTES) :]
        context = (*self._leads[span], *filter(None, map(self._key, tokens)))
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


def _worth(words: Sequence[Word], other_look: Sequence[Word]) -> float:
    """Their log likelihood. Leaving a time unexplained is not free, or the look that skipped it would win."""
    alone = sum(_is_alone(word, other_look) for word in words)
    return sum(math.log(word.trust + 0.01) for word in words) - alone * math.log(_TRUST_IN_NOTHING)


def combined(words: Sequence[Word], second: Sequence[Word], span: Span) -> list[Word]:
    """The song's words. Wherever the `second` look, at `span`, differs, the more trusted words are kept."""
    inside = [at for at, word in enumerate(words) if span[0] - _SAME_TIME / 4 <= word.time <= span[1]]
    start = inside[0] if inside else sum(word.time < span[0] for word in words)
    first = words[start : inside[-1] + 1 if inside else start]
    result = [*words[:start]]
    for (row, column), (last_row, last_column) in pairwise(
        [(-1, -1), *_agreements(first, second), (len(first), len(second))]
    ):
        # Each ends with a word that they agree on, whose probability holds that of leaving a word out.
        old, new = first[row + 1 : last_row + 1], second[column + 1 : last_column + 1]
        result += new if _worth(new, first) > _worth(old, second) else old
    return [*result, *words[start + len(first) :]]
