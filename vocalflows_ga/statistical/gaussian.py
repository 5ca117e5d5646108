"""A song as six parameters and a histogram (sections 3.2 and 3.4), and the way back to amplitudes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import Samples
from vocalflows_data.errors import VocalFlowsError

INTERVALS = 1000
Floats = NDArray[np.float64]
_SILENT_DEVIATION = 1e-4  # three steps of 16-bit audio


class Parameters(NamedTuple):
    """`mean` and `deviation` are the samples'. The others are of the samples after normalising by those two.

    The paper does not define the last two. They are read as means over the samples: of the middle of a
    sample's interval, and of that interval's probability. The mean over intervals would always be 1/1000, and
    the peak's probability would measure only a song's silences.
    """

    mean: float
    deviation: float
    minimum: float
    maximum: float
    mean_interval: float
    mean_probability: float

    @property
    def width(self) -> float:
        return (self.maximum - self.minimum) / INTERVALS

    @property
    def middles(self) -> Floats:
        return self.minimum + self.width * (np.arange(INTERVALS, dtype=np.float64) + 0.5)


@dataclass(frozen=True)
class Histogram:
    """`probabilities` are the shares of the `INTERVALS` from the minimum to the maximum."""

    parameters: Parameters
    probabilities: Floats

    def amplitudes(self, count: int) -> Samples:
        """`count` samples in ascending order, on the song's own scale: each interval's middle, repeated."""
        # Rounding the running total, and not each share, makes the repeats add up to `count`.
        totals = np.cumsum(self.probabilities)
        repeats = np.diff(np.rint(totals / totals[-1] * count).astype(np.int64), prepend=0)
        levels = self.parameters.mean + self.parameters.deviation * self.parameters.middles
        return np.repeat(levels.astype(np.float32), repeats)


def histogram_of(samples: Samples) -> Histogram:
    mean, deviation = float(samples.mean(dtype=np.float64)), float(samples.std(dtype=np.float64))
    if deviation < _SILENT_DEVIATION:
        raise VocalFlowsError("The accompaniment is silent.")
    counts, edges = np.histogram((samples.astype(np.float64) - mean) / deviation, INTERVALS)
    shares = counts / len(samples)
    rest = edges[0], edges[-1], shares @ (edges[:-1] + edges[1:]) / 2, shares @ shares
    return Histogram(Parameters(mean, deviation, *map(float, rest)), shares)


def gaussian_of(parameters: Parameters) -> Histogram:
    """The Gaussian with that mean interval and probability, cut off at the minimum and the maximum."""
    spread = parameters.width / (2 * np.sqrt(np.pi) * parameters.mean_probability)
    exponents = -0.5 * ((parameters.middles - parameters.mean_interval) / spread) ** 2
    # Relative to the highest, so that a narrow peak outside the range does not underflow to nothing.
    heights = np.exp(exponents - exponents.max())
    return Histogram(parameters, heights / heights.sum())
