"""Puts amplitudes in an order: by the paper's phase-shift algorithm (section 3.7), or by a carrier's."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vocalflows_data.audio import Samples
from vocalflows_ga.statistical.gaussian import Floats

BLOCKS = 4096
_MINGLED_BLOCKS = 16
_TIE = 1e-12  # cosines closer than this differ by rounding alone


def angle(first: ArrayLike, second: ArrayLike) -> float:
    """In degrees. A zero vector is at 90 to everything, as its dot product says."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.degrees(np.arccos(np.clip(a @ b / lengths, -1, 1)))) if lengths else 90.0


def _phase_shift_order(ascending: Floats) -> NDArray[np.intp]:
    order, placed = np.zeros(len(ascending), np.intp), ascending.copy()
    gaps, energies = np.diff(ascending), np.cumsum(ascending**2)
    for count, value in enumerate(ascending[1:], 1):
        # Every insertion gives a vector of the same length, so the smallest dot product is nearest to 90
        # degrees. Moving the new value one place on changes that product by one term.
        at_front = value * ascending[0] + placed[:count] @ ascending[1 : count + 1]
        dots = np.abs(np.cumsum(np.append(at_front, (value - placed[:count]) * gaps[:count])))
        place = int(np.argmax(dots <= dots.min() + _TIE * energies[count]))
        for array, new in ((order, count), (placed, value)):
            array[place + 1 : count + 1] = array[place:count]
            array[place] = new
    return order


def phase_shift(values: ArrayLike) -> Floats:
    """The exact form, in quadratic time.

    From the smallest value up, each is inserted where the result is nearest to 90 degrees from the same
    values in ascending order. Of places that tie, as all do in a zero vector, the first is taken.
    """
    ascending = np.sort(np.asarray(values, np.float64))
    return ascending[_phase_shift_order(ascending)]


def phase_shift_blockwise(ascending: Samples, rng: np.random.Generator) -> Samples:
    """An approximation for millions of samples, and the exact form for up to `BLOCKS`.

    The exact form orders the means of `BLOCKS` runs of the values. Its outline does not depend on the length,
    but it alternates high and low values from sample to sample, where whole blocks would make a slow
    staircase. So each block's samples are scattered among those of the blocks that follow it.
    """
    if len(ascending) <= BLOCKS:
        return phase_shift(ascending).astype(np.float32)
    edges = np.arange(BLOCKS + 1) * len(ascending) // BLOCKS
    sizes = np.diff(edges)
    means = np.add.reduceat(ascending, edges[:-1], dtype=np.float64) / sizes
    places = np.argsort(_phase_shift_order(means)).astype(np.float32)
    times = np.repeat(places, sizes) + _MINGLED_BLOCKS * rng.random(len(ascending), np.float32)
    return ascending[np.argsort(times)]


def order_like(ascending: Samples, carrier: Samples) -> Samples:
    """The k-th smallest amplitude goes where the carrier, which is as long, has its k-th smallest sample.

    Equal samples share the mean of their amplitudes: any order among them would make silence a sound.
    """
    _, ranks, counts = np.unique(carrier, return_inverse=True, return_counts=True)
    means = np.add.reduceat(ascending, np.cumsum(counts) - counts, dtype=np.float64) / counts
    return np.asarray(means, np.float32)[ranks]
