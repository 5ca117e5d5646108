"""Places a song's words, in two passes over the `Probabilities` of letters.

The states are CTC's own (a letter, a blank, a letter ...) with a *gap* between lines. A gap may hold singing
that the lyrics leave out. The first pass, Viterbi, may step over a line that is never sung. The second,
forward-backward, weighs all the paths near that one: a word starts at their median, and their spread tells
how sure that is.

The first pass's cost grows with the square of a recording's length, so a long one is searched in bands. The
model's own transcript is matched to the lyrics as text, which tells roughly which words each minute holds.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from vocalflows_data.alignment.confidence import Indices, Placement
from vocalflows_data.alignment.letters import FRAME_SECONDS, HOLD, REST, Probabilities
from vocalflows_data.alignment.result import TOLERANCE
from vocalflows_data.alignment.scores import (
    GAP,
    IN_LINE,
    IN_WORD,
    INITIAL,
    LOOSE,
    OUTER_GAP,
    SYMBOLS,
    WordSettings,
    score_table,
)
from vocalflows_data.alignment.viterbi import (
    Band,
    Chain,
    Scores,
    best_path_within,
    entry_scores,
    frames_by_label,
)
from vocalflows_data.audio import Seconds

_WHOLE_SONG_FRAMES = 20_000  # up to this length, the first pass searches everything
_BAND_FRAMES, _UNANCHORED_FRAMES = 3000, 30_000
_MARGIN_STATES = 2500  # about 300 words
_ANCHOR_LETTERS = 5  # that the transcript and the lyrics must share in a row
_NEAR_FRAMES, _BLOCK_FRAMES = 400, 100  # how far the second pass may move a word, and its bands' length
_FAR: Seconds = 4.0  # beyond this a line's stamp is simply wrong, and costs no more
_REST_FRAMES = 9  # a shorter rest does not end a word
_SHORTEST_FRAMES = 5  # of a word, where the next leaves room
_STRAY_LETTERS = 4.0  # this many frames of letters after a line are no longer its held last word
_EVENNESS = 0.25  # the power that lets unlikely paths count, since the model is too sure of itself
_LONG_LINE = 20  # words
_WORDLESS = re.compile("[aeou]+h")  # ah, oh, ooh


@dataclass(frozen=True)
class WordToAlign:
    """It costs `pull` a frame for each second that the word lies before `earliest` or after `latest`.

    The line of a word that `is_sung` for certain is never stepped over.
    """

    letters: str
    earliest: Seconds = -np.inf
    latest: Seconds = np.inf
    pull: float = 0.0
    is_sung: bool = False


@dataclass(frozen=True)
class WordSpan:
    start: Seconds
    end: Seconds
    confidence: float


class _States:
    """`word` counts over the song, and is -1 for a blank. `firsts` are the states that begin the words."""

    def __init__(self, lines: Sequence[Sequence[WordToAlign]], settings: WordSettings) -> None:
        self.words = [word for line in lines for word in line]
        states, numbers = [(GAP, -1)], iter(range(len(self.words)))
        for line in lines:
            for word, number in zip(line, numbers, strict=False):
                if states[-1][0] == IN_LINE and (len(line) > _LONG_LINE or _WORDLESS.fullmatch(word.letters)):
                    states[-1] = (LOOSE, -1)
                for place, letter in enumerate(word.letters):
                    states += [(SYMBOLS.index(letter) + INITIAL * (place == 0), number), (IN_WORD, -1)]
                states[-1] = (IN_LINE, -1)
            states[-1] = (GAP, -1)
        self.column, self.word = np.array(states, np.intp).T.copy()
        self.firsts = np.flatnonzero((self.column >= INITIAL) & (self.column < IN_WORD))
        gaps = np.flatnonzero(self.column == GAP)
        self.column[[0, -1]] = OUTER_GAP
        tolls = [
            settings.line_skip_cost + sum(settings.skip_cost * len(w.letters) + 1e7 * w.is_sung for w in line)
            for line in lines
        ]
        self.chain = Chain(np.where(self.word >= 0, 0, np.inf), gaps, np.cumsum([0.0, *tolls]))
        # The last row is for the blanks, which are free.
        limits = [*((word.earliest, word.latest, word.pull) for word in self.words), (-np.inf, np.inf, 0)]
        self._limits = np.array(limits)[self.word].T if any(word.pull for word in self.words) else None

    def scores(self, table: Probabilities, states: slice, frames: int | Indices) -> Scores:
        scores = table[frames].take(self.column[states], axis=-1)
        if self._limits is None:
            return scores
        earliest, latest, pull = self._limits[:, states]
        now = np.multiply(frames, FRAME_SECONDS)[..., None]
        return scores - pull * np.clip(np.maximum(earliest - now, now - latest), 0, _FAR)


def _wide_bands(states: _States, table: Probabilities) -> list[Band]:
    frames, size, gaps = len(table), len(states.word), states.chain.gaps
    if frames <= _WHOLE_SONG_FRAMES:
        return [Band(range(frames), slice(0, size))]
    from rapidfuzz.distance import Levenshtein

    best = table[:, :INITIAL].argmax(axis=1)
    sounding = np.flatnonzero(table[np.arange(frames), best] > table[:, GAP])
    sounding = sounding[np.diff(best[sounding], prepend=-1) != 0]
    letters = np.flatnonzero(states.word >= 0)
    edits = Levenshtein.editops(best[sounding].tolist(), (states.column[letters] % INITIAL).tolist())
    matches = [match for match in edits.as_matching_blocks() if match.size >= _ANCHOR_LETTERS]
    anchor_frames = np.concatenate([[-1], sounding[[match.a for match in matches]], [frames + 1]])
    anchor_states = np.concatenate([[0], letters[[match.b for match in matches]], [size - 1]])
    # Where nothing matches for many minutes, the lyrics are taken to pass evenly.
    marks = np.union1d(anchor_frames, np.arange(0, frames, _UNANCHORED_FRAMES))
    anchor_states = np.interp(marks, anchor_frames, anchor_states).astype(int)
    bands = []
    for first in range(0, frames, _BAND_FRAMES):
        last = min(frames, first + _BAND_FRAMES)
        # From the last match before these frames to the first one after them.
        low = anchor_states[np.searchsorted(marks, first) - 1] - _MARGIN_STATES
        high = anchor_states[np.searchsorted(marks, last, "right")] + _MARGIN_STATES
        start = gaps[np.searchsorted(gaps, max(low, 0), "right") - 1]
        end = gaps[np.searchsorted(gaps, min(high, size - 1))]
        bands.append(Band(range(first, last), slice(int(start), int(end) + 1)))
    return bands


def _onsets(
    states: _States, table: Probabilities, path: Indices, settings: WordSettings
) -> tuple[Indices, Scores]:
    """Each word's median first frame, and its `Placement.shares`."""
    bands = []
    for first in range(0, len(path), _BLOCK_FRAMES):
        frames = range(first, min(len(path), first + _BLOCK_FRAMES))
        low = path[first - _NEAR_FRAMES] if first >= _NEAR_FRAMES else 0
        high = path[at] + 1 if (at := frames.stop + _NEAR_FRAMES) < len(path) else len(states.word)
        bands.append(Band(frames, slice(int(low), int(high))))

    def emissions(band: Band) -> Scores:
        return settings.sharpness * states.scores(table, band.states, np.array(band.frames)).astype(float)

    pieces: list[list[tuple[int, Scores]]] = [[] for _ in states.words]
    for band, (words, scores) in zip(
        bands, entry_scores(states.chain.leap_cost, emissions, bands, states.firsts), strict=True
    ):
        for word, column in zip(words, scores.T, strict=True):
            pieces[word].append((band.frames.start, column))
    onsets, shares, reach = [], [], round(TOLERANCE / FRAME_SECONDS)
    for own in pieces:
        scores = np.concatenate([column for _, column in own])
        weights = np.exp(scores - scores.max())
        median = int(np.searchsorted(np.cumsum(weights), weights.sum() / 2))
        onsets.append(own[0][0] + median)
        near = slice(max(0, median - reach), median + reach + 1)
        shares.append([each[near].sum() / each.sum() for each in (weights, weights**_EVENNESS)])
    return np.array(onsets), np.array(shares)


def _ends(states: _States, probabilities: Probabilities, path: Indices, onsets: Indices) -> Indices:
    """A word lasts until the voice rests, the next word begins, or other words are sung."""
    last_letters = np.append(states.firsts[1:], len(states.word)) - 2
    spelled = np.searchsorted(path, last_letters, "right")
    rests = np.flatnonzero(uniform_filter1d(probabilities[:, REST], _REST_FRAMES) > 0.5)
    ends = np.append(rests, len(path))[np.searchsorted(rests, spelled)]
    letters_so_far = np.cumsum(probabilities[:, :HOLD].sum(axis=1) > 0.5)
    strays = np.searchsorted(letters_so_far, letters_so_far[spelled - 1] + _STRAY_LETTERS)
    ends = np.where(states.column[last_letters + 1] >= GAP, np.minimum(ends, strays), ends)
    return np.minimum(np.maximum(ends, onsets + _SHORTEST_FRAMES), np.append(onsets[1:], len(path)))


def place_words(
    lines: Sequence[Sequence[WordToAlign]],
    probabilities: Probabilities,
    settings: WordSettings = WordSettings(),
) -> tuple[NDArray[np.bool_], Placement | None]:
    """Whether each word's line is sung, and if any is, where the words of those lines are."""
    states, table = _States(lines, settings), score_table(probabilities, settings)
    path = best_path_within(states.chain, partial(states.scores, table), _wide_bands(states, table))
    gaps, line_sizes = states.chain.gaps, np.array([len(line) for line in lines])
    is_sung = np.isin(gaps[:-1] + 1, path)
    by_word = np.repeat(is_sung, line_sizes)
    if not is_sung.any():
        return by_word, None
    # The same path, through the states of the sung lines alone.
    path = (np.cumsum([True, *np.repeat(is_sung, np.diff(gaps))]) - 1)[path]
    states = _States(list(compress(lines, is_sung)), settings)
    starts, shares = _onsets(states, table, path, settings)
    return by_word, Placement(
        probabilities,
        starts,
        _ends(states, probabilities, path, starts),
        shares,
        frames_by_label(np.where(states.word[path] >= 0, path, -1)),
        states.column[states.word >= 0] % INITIAL,
        np.array([len(word.letters) for word in states.words]),
        line_sizes[is_sung],
    )


def align_words(
    lines: Sequence[Sequence[WordToAlign]], probabilities: Probabilities
) -> list[WordSpan | None]:
    """An entry for each word of `lines`, which is None if its line is not sung."""
    is_sung, found = place_words(lines, probabilities)
    columns = (found.starts * FRAME_SECONDS, found.ends * FRAME_SECONDS, found.confidences()) if found else ()
    spans = (WordSpan(*row) for row in np.round(columns, 3).T.tolist())
    return [next(spans) if sung else None for sung in is_sung]
