"""A separator without weights."""

from dataclasses import dataclass

import numpy as np

from vocalflows_data.audio import VOICE_RATE, Samples
from vocalflows_data.separation.chunks import ChunkedSeparator, Chunking


@dataclass(frozen=True)
class SpectralSettings:
    chunking: Chunking = Chunking(30, 2)
    window: int = 2048
    lowest_hz: tuple[float, float] = (80.0, 200.0)
    floor: float = 0.1


def spectral_vocals(stereo: Samples, settings: SpectralSettings = SpectralSettings()) -> Samples:
    from scipy.signal import istft, stft

    padded = np.pad(stereo, ((0, 0), (0, settings.window)))
    frequencies, _, (left, right) = stft(padded, VOICE_RATE, nperseg=settings.window)
    mid, side = (left + right) / 2, (left - right) / 2
    mask = np.clip(1 - np.abs(side) / (np.abs(mid) + 1e-9), settings.floor, 1)
    mask *= np.interp(frequencies, settings.lowest_hz, (0, 1))[:, None]
    return np.asarray(istft(mid * mask)[1][: stereo.shape[1]], np.float32)


def load_spectral(settings: SpectralSettings = SpectralSettings()) -> ChunkedSeparator:
    return ChunkedSeparator(lambda stereo: spectral_vocals(stereo, settings), VOICE_RATE, settings.chunking)
