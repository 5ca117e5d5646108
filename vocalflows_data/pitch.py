"""The pitch of a voice, by SwiftF0."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vocalflows_data.audio import SPEECH_RATE, Samples

PITCH_FRAME_SECONDS = 0.016  # frame `i` is centred on `i` times this
_LOWEST_HZ, _HIGHEST_HZ = 60, 1100


@cache
def _detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(spin=False)


def track_pitch(samples: Samples) -> Samples:
    """The MIDI pitch of each frame of audio at `SPEECH_RATE`, and 0 where it has none."""
    # The detector takes quiet audio for silence, whatever the level of the rest.
    result = _detector().detect(
        samples / (np.abs(samples).max() + 1e-9), SPEECH_RATE, _LOWEST_HZ, _HIGHEST_HZ
    )
    return np.where(result.confidence >= 0.5, 69 + 12 * np.log2(result.pitch_hz / 440), 0).astype(np.float32)


def hertz(midi: ArrayLike) -> NDArray[np.float64]:
    return 440 * 2 ** ((np.asarray(midi, np.float64) - 69) / 12)
