"""One singing made into many: another pitch, another tempo, and SpecAugment's masks."""

from dataclasses import dataclass

import numpy as np
import soxr
import torch

from vocalflows_data.audio import SPEECH_RATE, Samples, shifted


@dataclass(frozen=True)
class Augmentation:
    """A clip moves by up to `semitones`, and is up to `tempo` times as fast or as slow.

    Masks hide about `time_share` of it, `time_mask` seconds at a time, and two bands of up to
    `band_share` of the channels each.
    """

    semitones: float = 2.0
    tempo: float = 1.15
    time_share: float = 0.05
    time_mask: float = 0.08
    band_share: float = 0.12


NO_AUGMENTATION = Augmentation(0, 1, 0, 0, 0)
_PIECE, _OVERLAP, _SEARCH = 800, 160, 200  # samples: the search spans a period of an 80 Hz voice
_FADE = np.linspace(0, 1, _OVERLAP, dtype=np.float32)


def stretched(samples: Samples, count: int) -> Samples:
    """The same pitch in `count` samples, by WSOLA: each piece is cut where it best continues the last."""
    source = shifted(samples, 0, len(samples) + 2 * _PIECE + _OVERLAP + _SEARCH)
    result = np.empty(count + _PIECE, np.float32)
    result[:_PIECE], follows = source[:_PIECE], _PIECE
    for at in range(_PIECE, count, _PIECE):
        tail = source[follows : follows + _OVERLAP]
        first = max(0, at * len(samples) // count - _SEARCH // 2)
        first += int(np.correlate(source[first : first + _SEARCH + _OVERLAP], tail).argmax())
        result[at : at + _PIECE] = source[first : first + _PIECE]
        result[at : at + _OVERLAP] += (tail - result[at : at + _OVERLAP]) * (1 - _FADE)
        follows = first + _PIECE
    return result[:count]


def resung(samples: Samples, semitones: float, tempo: float) -> Samples:
    """A clip so much higher, formants and all, and so many times as fast."""
    if semitones == 0 and tempo == 1:
        return samples
    moved = soxr.resample(samples, SPEECH_RATE * 2 ** (semitones / 12), SPEECH_RATE, "QQ")
    return stretched(moved, round(len(samples) / tempo))


def masked(features: torch.Tensor, frame_seconds: float, settings: Augmentation) -> torch.Tensor:
    """SpecAugment of (clips, time, channels). It draws from torch's generator, which checkpoints keep."""
    clips, frames, channels = features.shape
    span = max(1, round(settings.time_mask / frame_seconds))
    starts = (torch.rand(clips, frames + span - 1) < settings.time_share / span).unfold(1, span, 1)
    widths = torch.rand(clips, 2, 1) * settings.band_share * channels
    above = torch.arange(channels) - torch.rand(clips, 2, 1) * (channels - widths)
    bands = ((above >= 0) & (above < widths)).any(1).to(features.device)
    return features.masked_fill(starts.any(-1).to(features.device)[..., None] | bands[:, None], 0)
