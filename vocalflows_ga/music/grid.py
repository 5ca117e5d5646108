"""The ticks on which notes may start, in each feel, and how the melody model reads them.

The model knows only even notes at a moderate pace. It reads swung eighths as even ones, triplets as 6/8, and
in double time sixteenths as eighths.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vocalflows_ga.music.notes import EIGHTH, SIXTEENTH, TICKS_PER_QUARTER, Integers, Meter

STRAIGHT, SWING, TRIPLET = FEELS = ("straight", "swing", "triplet")


@dataclass(frozen=True)
class Grid:
    """Notes start at `offsets` in each `period`. The model reads them `step` apart, in `meter`."""

    period: int
    offsets: tuple[int, ...]
    step: int
    meter: Meter

    def holds(self, ticks: ArrayLike) -> np.typing.NDArray[np.bool_]:
        return (np.asarray(ticks)[..., None] % self.period == self.offsets).any(axis=-1)

    def first_from(self, tick: int) -> int:
        within = tick % self.period
        return tick - within + next((offset for offset in self.offsets if offset >= within), self.period)

    def places(self, first: int, last: int) -> Integers:
        ticks = np.arange(first, last + 1)
        return ticks[self.holds(ticks)]

    def read(self, ticks: ArrayLike) -> Integers:
        periods, within = np.divmod(ticks, self.period)
        steps = np.interp(within, [*self.offsets, self.period], range(len(self.offsets) + 1))
        return np.asarray(np.rint(self.step * (periods * len(self.offsets) + steps)), np.int64)


def has_feels(meter: Meter) -> bool:
    return meter.unit != 8


def grid_of(feel: str, meter: Meter, *, double_time: bool = False) -> Grid:
    quarters = meter.bar_ticks // TICKS_PER_QUARTER
    if feel == TRIPLET and has_feels(meter):
        return Grid(TICKS_PER_QUARTER, (0, 8, 16), EIGHTH, Meter(3 * quarters if quarters % 2 else 6, 8))
    if double_time and has_feels(meter):
        halved = Meter(4 if quarters % 2 == 0 else 2, 4)
        return Grid(EIGHTH, (0, 8 if feel == SWING else SIXTEENTH), EIGHTH, halved)
    if feel == SWING and has_feels(meter):
        return Grid(TICKS_PER_QUARTER, (0, 16), EIGHTH, meter)
    return Grid(SIXTEENTH, (0,), SIXTEENTH, meter)


def feel_of(onsets: Iterable[int], meter: Meter, *, double_time: bool) -> str:
    """The first feel whose grid has them all."""
    ticks = list(onsets)
    grids = {feel: grid_of(feel, meter, double_time=double_time) for feel in FEELS}
    return next((feel for feel, grid in grids.items() if grid.holds(ticks).all()), STRAIGHT)
