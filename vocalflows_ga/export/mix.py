"""Mixes a take over its accompaniment."""

from dataclasses import dataclass

import numpy as np

from vocalflows_data.audio import Samples
from vocalflows_ga.export.accompaniment import looped, synthesised
from vocalflows_ga.music import Arrangement


@dataclass(frozen=True)
class Balance:
    """The accompaniment's loudness and peak, each at most this share of the voice's."""

    loudness: float = 0.3
    peak: float = 0.5
    ceiling: float = 0.97
    # Loudness is measured over the frames that reach this share of the loudest, so rests do not count.
    sounding_share: float = 0.1
    frame_seconds: float = 0.05


BALANCE = Balance()


def preview(voice: Samples, rate: int, arrangement: Arrangement, backing: Samples | None = None) -> Samples:
    """The dry mono `voice` over the `backing` loop (mono, same rate), else the chords, else a click."""
    if backing is not None and backing.any():
        under = looped(backing, len(voice), rate, arrangement)
    else:
        under = synthesised(arrangement, rate)[: len(voice)]
    mix = voice.astype(np.float32)
    mix[: len(under)] += _gain(under, voice, rate) * under
    return mix * np.float32(BALANCE.ceiling / max(_peak(mix), BALANCE.ceiling))


def _gain(under: Samples, voice: Samples, rate: int) -> float:
    if not under.any():
        return 0.0
    if not voice.any():
        return BALANCE.peak / _peak(under)
    return min(
        BALANCE.loudness * _loudness(voice, rate) / _loudness(under, rate),
        BALANCE.peak * _peak(voice) / _peak(under),
    )


def _peak(sound: Samples) -> float:
    return float(np.abs(sound).max(initial=0))


def _loudness(sound: Samples, rate: int) -> float:
    frame = round(BALANCE.frame_seconds * rate)
    power = np.add.reduceat(np.square(sound, dtype=np.float64), np.arange(0, len(sound), frame)) / frame
    return float(np.sqrt(power[power >= BALANCE.sounding_share**2 * power.max()].mean()))
