"""Two things in a file's frames that the decoder makes good: gaps on its clock, and an inverted channel."""

import av
import numpy as np
from av.container import InputContainer

from vocalflows_data.audio import Seconds

# Other formats are bare streams, whose frames' times are only counted.
_WITH_CLOCK = ("mov", "matroska", "ogg", "mpegts", "mpeg", "flv", "nut")
_BROADCASTS = ("mpegts", "mpeg")  # their clocks start anywhere, and may leap
_LEAST_GAP: Seconds = 0.1  # an encoder's delay is shorter
_LATEST_START: Seconds = 120.0  # a file that starts later was cut from a stream, and players count from there
_EVERY = 16  # of the frames, one is measured
# The channels of a mix correlate by 0.3 to 1. Near 0 neither sum cancels, and the voice may be in the centre.
_INVERTED_BELOW = -0.25


class Clock:
    """Follows the times of a container's frames."""

    def __init__(self, container: InputContainer) -> None:
        name, start = container.format.name.partition(",")[0], (container.start_time or 0) / av.time_base
        self.is_kept = name in _WITH_CLOCK
        self._longest = _LATEST_START if name in _BROADCASTS else np.inf
        self._now = start if name in _BROADCASTS or start > _LATEST_START else 0.0

    def gap_before(self, frame: av.AudioFrame) -> Seconds:
        gap = frame.time - self._now if self.is_kept and frame.time is not None else 0.0
        if abs(gap) > self._longest:
            self._now, gap = self._now + gap, 0.0
        gap = gap if gap >= _LEAST_GAP else 0.0
        self._now += gap + frame.samples / frame.sample_rate
        return gap


class Polarity:
    """How two channels correlate, over all the frames that were `measured`."""

    def __init__(self) -> None:
        self._products, self._count = np.zeros((2, 2)), 0

    def measured(self, frame: av.AudioFrame) -> av.AudioFrame:
        if frame.layout.nb_channels == 2:
            if self._count % _EVERY == 0 or self._count < _EVERY:
                samples = np.nan_to_num(frame.to_ndarray().astype(float), posinf=0.0, neginf=0.0)
                channels = samples if frame.format.is_planar else samples.reshape(-1, 2).T
                channels -= channels.mean(axis=1, keepdims=True)
                self._products += channels @ channels.T
            self._count += 1
        return frame

    @property
    def is_inverted(self) -> bool:
        """A channel that is nearly silent cancels nothing, so the measure is against their mean energy."""
        return bool(self._products[0, 1] < _INVERTED_BELOW * np.trace(self._products) / 2)
