"""The paper's voice separation (section 3.1), which returns the music without the voice."""

import numpy as np
from scipy import fft

from vocalflows_data.audio import MIX_RATE, Samples, decibels
from vocalflows_data.errors import VocalFlowsError

# The paper gives no scale. These are of the unnormalised FFT of a whole song, in -1..1 at `MIX_RATE`:
# there a song's bins lie on both sides of them, which they do not with 16-bit integers or a normalised FFT.
LEFT_ABOVE, RIGHT_BELOW = 100, 400
STOP_BAND_HZ = (900, 14_000)
_MONO_DECIBELS = 60  # a codec may leave this little difference between two equal channels


def paper_accompaniment(stereo: Samples) -> Samples:
    """Mono samples from those of shape (2, samples), both at `MIX_RATE`."""
    if decibels(stereo[0] - stereo[1]) <= max(decibels(stereo) - _MONO_DECIBELS, -90):
        raise VocalFlowsError(
            "The mix is mono, and the paper's separator subtracts the right channel from the left: "
            "use a stereo recording, or --separator build."
        )
    count = stereo.shape[1]
    size = fft.next_fast_len(count)
    left, right = fft.rfft(stereo, size)
    hertz = fft.rfftfreq(size, 1 / MIX_RATE)
    is_voice = (np.abs(left) > LEFT_ABOVE) & (np.abs(right) < RIGHT_BELOW)
    is_stopped = (hertz >= STOP_BAND_HZ[0]) & (hertz <= STOP_BAND_HZ[1])
    return np.asarray(fft.irfft(np.where(is_voice | is_stopped, 0, left - right), size)[:count], np.float32)
