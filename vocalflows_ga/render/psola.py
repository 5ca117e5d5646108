"""Pitch-synchronous overlap-add: a clip's own cycles, laid down again at another rate.

Each cycle keeps its waveform, so formants stay put whatever the pitch and the length.
"""

from dataclasses import dataclass

import numpy as np
import soxr

from vocalflows_data.audio import Samples
from vocalflows_ga.render.clips import Clip, Positions

_OVERSAMPLING = 4  # cycles begin between samples, and rounding them to one is heard as hiss


@dataclass(frozen=True)
class Stretch:
    """`count` samples to make from a clip.

    Output positions count from the first of them. `pulses` are the cycles to be sung there, one beyond
    each end included, and `warp` maps output positions to the clip's. `pitched`: it has no noisy parts.
    """

    count: int
    pulses: Positions
    warp: tuple[Positions, Positions]
    pitched: bool

    def source(self, positions: Positions) -> Positions:
        """Beyond the ends of `warp`, the song goes on at its own speed."""
        inside = np.clip(positions, self.warp[0][0], self.warp[0][-1])
        return np.asarray(np.interp(inside, *self.warp) + positions - inside)


def psola(clip: Clip, stretch: Stretch) -> Samples:
    pulses = stretch.pulses
    centres = stretch.source(pulses)
    periods = np.full(len(pulses), np.inf)
    if clip.pitch.any() and len(clip.pulses) > 1:
        voiced = clip.is_voiced(centres) | stretch.pitched
        nearest = np.rint(np.interp(centres, clip.pulses, np.arange(len(clip.pulses)))).astype(int)
        periods[voiced] = 1 / np.interp(centres, np.arange(len(clip.samples)), clip.frequency)[voiced]
        centres = np.where(voiced, clip.pulses[nearest], centres)

    fine = soxr.resample(clip.samples, 1, _OVERSAMPLING, "MQ")
    positions = np.arange(stretch.count)
    before = np.searchsorted(pulses, positions, "right") - 1
    spacing = np.diff(pulses)[before]
    result = np.zeros(stretch.count)
    for grain in (before, before + 1):
        offset = positions - pulses[grain]
        # A grain reaches to the next pulse, its own or the output's: any further brings the old pitch along.
        reach = np.minimum(np.abs(offset) / np.minimum(spacing, periods[grain]), 1)
        picks = np.rint((centres[grain] + offset) * _OVERSAMPLING).astype(int)
        result += np.cos(np.pi / 2 * reach) ** 2 * fine.take(picks, mode="clip")
    return result.astype(np.float32)
