"""Keeps takes apart: how many segments two of them share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Ledger:
    """The segments that each take has used in earlier phrases of its lyric."""

    earlier: dict[int, Counter[int]] = field(default_factory=dict)

    def record(self, take: int, segments: Sequence[int]) -> None:
        self.earlier.setdefault(take, Counter()).update(segments)

    def added(self, take: int, own: Sequence[int], other: int, others: Sequence[int]) -> int:
        """How many more segments two takes share once each has sung its part of this phrase."""
        return max(self._added(take, own, other, others), self._added(other, others, take, own))

    def _added(self, take: int, own: Sequence[int], other: int, others: Sequence[int]) -> int:
        mine, theirs, new = self.earlier.get(take, Counter()), self.earlier.get(other, Counter()), set(others)
        now = sum(segment in new or segment in theirs for segment in own)
        return now + sum(mine[segment] for segment in new if segment not in theirs)
