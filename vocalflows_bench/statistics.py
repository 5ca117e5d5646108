"""Intervals and tests over groups (songs, singers, listeners), whose members are not independent.

Both are seeded, and neither depends on the order of the groups: the same figures give the same answer.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
_RESAMPLES = 10_000
_MAX_EXACT_GROUPS = 16
_DRAWS_AT_ONCE = 1_000_000


def _draws(choices: int, groups: int) -> Iterator[NDArray[np.int64]]:
    """A row of `groups` random numbers below `choices` for each resample, in blocks that bound memory."""
    rng, rows = np.random.default_rng(0), max(1, _DRAWS_AT_ONCE // groups)
    for done in range(0, _RESAMPLES, rows):
        yield rng.integers(choices, size=(min(rows, _RESAMPLES - done), groups))


def interval(numerators: Sequence[float], denominators: Sequence[float]) -> tuple[float, float] | None:
    """The 95% percentile bootstrap interval of sum(numerators) / sum(denominators), one of each a group.

    None with fewer than two groups, or with nothing to divide by. With a handful of groups it is too narrow.
    """
    groups = np.array(sorted(zip(numerators, denominators, strict=True)), float)
    if len(groups) < 2 or not groups[:, 1].any():
        return None
    # With the resamples innermost, numpy adds whole rows at a time.
    sums = np.concatenate([groups.take(drawn.T, axis=0).sum(0) for drawn in _draws(len(groups), len(groups))])
    sums = sums[sums[:, 1] != 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def paired_p(differences: Sequence[float]) -> float:
    """The two-sided p of a sign-flip permutation test of the sum of one difference a group.

    It is exact for up to 16 groups that differ, and is never below `smallest_p`.
    """
    values = np.array(sorted(abs(value) for value in differences if value), float)
    reached = abs(sum(differences)) - 1e-9 * values.sum()  # a tie must not be lost to rounding
    if len(values) <= _MAX_EXACT_GROUPS:
        signs = (np.arange(2 ** len(values))[:, None] >> np.arange(len(values)) & 1) * 2 - 1
        return float(np.mean(np.abs(signs @ values) >= reached))
    hits = sum(np.sum(np.abs((2 * drawn - 1) @ values) >= reached) for drawn in _draws(2, len(values)))
    return float((hits + 1) / (_RESAMPLES + 1))


def smallest_p(groups: int) -> float:
    """The lowest p that so many groups can give, even if all of them agree: 0.25 for three."""
    return min(1.0, 2.0 ** (1 - groups))
