"""Makes arranged amplitudes safe to play. The paper has no such step."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from vocalflows_data.audio import Samples, frame_levels

LOUDEST_DECIBELS = -20.0  # the RMS of any `_WINDOW_SECONDS`
PEAK = 0.7
_WINDOW_SECONDS = 0.4
_FADE_SECONDS = 0.02
_LOWEST_HZ = 20


def master(samples: Samples, rate: int) -> Samples:
    """No DC, silent ends, and turned down to the limits. It is never turned up."""
    # The phase shift leaves a ramp as long as the piece, which is DC to a loudspeaker though its mean is 0.
    audible = sosfiltfilt(butter(4, _LOWEST_HZ, "highpass", fs=rate, output="sos"), samples)
    fade = np.sin(np.linspace(0, np.pi / 2, round(_FADE_SECONDS * rate))) ** 2
    envelope = np.concatenate([fade, np.ones(len(samples) - 2 * len(fade)), fade[::-1]])
    faded = ((audible - np.average(audible, weights=envelope)) * envelope).astype(np.float32)
    window = min(len(faded), round(_WINDOW_SECONDS * rate))
    loudest = max(frame_levels(faded, window).max(), frame_levels(faded[-window:], window)[0])
    gain = min(10 ** ((LOUDEST_DECIBELS - loudest) / 20), PEAK / max(PEAK, float(np.abs(faded).max())))
    return faded * np.float32(gain)
