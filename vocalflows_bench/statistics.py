"""Intervals and tests over groups (songs, singers, listeners), whose members are not independent.

Both are seeded, and neither depends on the order of the groups: the same figures give the same answer.
"""

from collections.abc import Sequence

import numpy as np

CONFIDENCE = 0.95
_RESAMPLES = 10_000
_MAX_EXACT_GROUPS = 16


def interval(numerators: Sequence[float], denominators: Sequence[float]) -> tuple[float, float] | None:
    """The 95% percentile bootstrap interval of sum(numerators) / sum(denominators), one of each a group.

    None with fewer than two groups, or with nothing to divide by. With a handful of groups it is too narrow.
    """
    groups = np.array(sorted(zip(numerators, denominators, strict=True)), float)
    if len(groups) < 2 or not groups[:, 1].any():
        return None
    rng = np.random.default_rng(0)
    sums = np.array([groups[rng.integers(len(groups), size=len(groups))].sum(0) for _ in range(_RESAMPLES)])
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
    rng = np.random.default_rng(0)
    hits = sum(abs(rng.choice((-1, 1), len(values)) @ values) >= reached for _ in range(_RESAMPLES))
    return float((hits + 1) / (_RESAMPLES + 1))


def smallest_p(groups: int) -> float:
    """The lowest p that so many groups can give, even if all of them agree: 0.25 for three."""
    return min(1.0, 2.0 ** (1 - groups))
