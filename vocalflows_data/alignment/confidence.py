"""How likely a word is to start where it was put: the chance that its line is right, times its own if so.

Each is a logistic function of what the search found.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import maximum_filter1d
from scipy.special import expit, logit

from vocalflows_data.alignment.letters import HOLD, ONSET, Probabilities

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

# For the columns of `Placement.clues`. `benchmarks/alignment_settings.py` fits them.
WEIGHTS = (0.32, 0.78, 0.61, 1.07, -1.28, 0.12, 2.51, 3.47, 9.16)
_WORD_CLUES = 4  # the others are of its line
# A song's own lyrics have a mean `rank` of -0.9 at worst, and another song's -1.4 at best.
_LEAST_RANK = -1.15
_FLOOR = 0.003
_ONSET_FRAMES, _BESIDE_FRAMES = 7, 100


@dataclass(frozen=True)
class Placement:
    """Where the search put the sung words, in frames of `probabilities`.

    `shares` has, for each word, the share of the paths that start it within `TOLERANCE`, and the same with
    the paths weighed more evenly. `letters` has each letter's frames on the best path, and `columns` its
    column. `word_sizes` counts each word's letters, and `line_sizes` each line's words.
    """

    probabilities: Probabilities
    starts: Indices
    ends: Indices
    shares: Values
    letters: list[Indices]
    columns: Indices
    word_sizes: Indices
    line_sizes: Indices

    def _by_line(self, of_letters: Values) -> Values:
        """For each word, the mean over the letters of its line."""
        return self._for_words(_means(of_letters, np.add.reduceat(self.word_sizes, self._firsts())))

    def _firsts(self) -> Indices:
        return np.cumsum(self.line_sizes) - self.line_sizes

    def _for_words(self, of_lines: Values) -> Values:
        return np.repeat(of_lines, self.line_sizes)

    def _fits(self) -> tuple[Values, Values]:
        """Each letter's highest log probability, and its `rank`: the same against the likeliest letter."""
        frames, sizes = np.concatenate(self.letters), [len(own) for own in self.letters]
        columns, letters = np.repeat(self.columns, sizes), self.probabilities[frames, :HOLD]
        # A censored letter may be any, so it says nothing for or against its line.
        masked = np.where(columns < HOLD, self.probabilities[frames, columns], letters.max(axis=1) / 2)
        own, best = np.log(masked + _FLOOR), np.log(letters.max(axis=1) + _FLOOR)
        firsts = np.cumsum(sizes) - sizes
        return np.maximum.reduceat(own, firsts), np.maximum.reduceat(own - best, firsts)

    def _strays(self) -> Values:
        """The letters that belong to no line, just before each line and just after it."""
        starts, ends = self.starts[self._firsts()], self.ends[np.cumsum(self.line_sizes) - 1]
        letters = self.probabilities[:, :HOLD].sum(axis=1, dtype=float)
        for start, end in zip(starts, ends, strict=True):
            letters[start:end] = 0
        so_far = np.append(0, np.cumsum(letters))
        edges = so_far.take([starts - _BESIDE_FRAMES, starts, ends, ends + _BESIDE_FRAMES], mode="clip")
        return np.log1p(edges[1::2] - edges[::2])

    def clues(self) -> Values:
        """A row for each word. A line's fit counts against its song's, since a loud mix lowers both."""
        (fit, rank), strays = self._fits(), self._strays()
        onset = maximum_filter1d(self.probabilities[:, ONSET], _ONSET_FRAMES)[self.starts]
        return np.column_stack(
            [
                logit(self.shares.clip(0.01, 0.999)),
                np.log(onset + 0.01),
                np.ones(len(onset)),
                self._for_words(strays.max(axis=0)),
                self._for_words(strays.min(axis=0)),
                self._by_line(rank),
                self._by_line(fit) - fit.mean(),
                np.ones(len(onset)),
            ]
        )

    def confidences(self, weights: tuple[float, ...] = WEIGHTS) -> Values:
        """All are 0 if the lyrics as a whole fit no better than another song's would."""
        if self._fits()[1].mean() < _LEAST_RANK:
            return np.zeros(len(self.starts))
        return np.minimum(chances(self.clues(), weights), self.shares[:, 0])


def chances(clues: Values, weights: ArrayLike) -> Values:
    of_word, of_line = np.hsplit(clues * np.asarray(weights, float), [_WORD_CLUES])
    return expit(of_word.sum(axis=1)) * expit(of_line.sum(axis=1))


def _means(values: Values, sizes: Indices) -> Values:
    """Of runs of those sizes."""
    return np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes
