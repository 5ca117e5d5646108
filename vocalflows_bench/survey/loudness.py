"""Equal loudness, so that no clip is liked for being louder."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import sosfilt

from vocalflows_data.audio import Samples, resample
from vocalflows_data.errors import VocalFlowsError

TARGET_LUFS = -23.0
_PEAK = 0.95
_RATE = 48_000  # ITU-R BS.1770 gives its filter for this rate
_K_WEIGHTING = [
    [1.53512485958697, -2.69169618940638, 1.19839281085285, 1.0, -1.69065929318241, 0.73248077421585],
    [1.0, -2.0, 1.0, 1.0, -1.99004745483398, 0.99007225036621],
]
_BLOCK, _HOP = 19_200, 4_800  # 400 ms, every 100 ms
_SILENT_POWER = 10 ** ((-70 + 0.691) / 10)


def lufs(samples: Samples, rate: int) -> float:
    """Integrated loudness after BS.1770. Its gates keep rests from counting."""
    weighted = sosfilt(_K_WEIGHTING, resample(samples, rate, _RATE))
    squares = np.pad(weighted**2, (0, max(0, _BLOCK - len(weighted))))
    powers = sliding_window_view(squares, _BLOCK)[::_HOP].mean(axis=1)
    audible = powers[powers > _SILENT_POWER]
    if not len(audible):
        raise VocalFlowsError("A clip of the study is silent.")
    return float(10 * np.log10(audible[audible > audible.mean() / 10].mean()) - 0.691)


def equally_loud(clips: Sequence[Samples], rate: int) -> list[Samples]:
    """At `TARGET_LUFS`, or all as much lower as the highest peak needs."""
    levelled = [clip * np.float32(10 ** ((TARGET_LUFS - lufs(clip, rate)) / 20)) for clip in clips]
    headroom = min(1.0, _PEAK / max(float(np.abs(clip).max()) for clip in levelled))
    return [clip * np.float32(headroom) for clip in levelled]
