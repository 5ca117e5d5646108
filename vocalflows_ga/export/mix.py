"""Mixes a take over an accompaniment: a backing loop, or synthesised chords and a click."""

import math
from functools import lru_cache

import numpy as np

from vocalflows_data.audio import Samples, Seconds
from vocalflows_ga.export.notation import voicing
from vocalflows_ga.music import Arrangement, Chord

_CLICK_HERTZ, _DOWNBEAT_HERTZ = 1100.0, 1650.0
_CLICK_SECONDS = 0.04
_CLICK_OVER_CHORDS = 0.5
_HARMONICS = (1.0, 0.35, 0.12)
_ATTACK_SECONDS, _DECAY_SECONDS, _RELEASE_SECONDS = 0.02, 2.5, 0.06
# A loop this close to whole bars, as a share of its length, is restarted on the bar.
_LOOP_TOLERANCE = 0.04
_AUDIBLE_SHARE, _LATE_START_SECONDS = 0.05, 0.25
_SEAM_SECONDS = 0.005
# After the voice, a backing plays to its end if that comes this soon, and otherwise fades out.
_LONGEST_OUTRO_SECONDS, _FADE_OUT_SECONDS = 30.0, 2.0
# The accompaniment's loudness and peak are each at most this share of the voice's.
_LOUDNESS_SHARE, _PEAK_SHARE = 0.3, 0.5
_CEILING = 0.97
# Loudness is measured over the frames that reach this share of the loudest, so rests do not count.
_SOUNDING_SHARE, _FRAME_SECONDS = 0.1, 0.05


def preview(
    voice: Samples,
    rate: int,
    arrangement: Arrangement,
    backing: Samples | None = None,
    *,
    downbeat: Seconds | None = None,
) -> Samples:
    """The dry mono `voice` over the `backing` (mono, same rate), else the chords, else a click.

    The backing's first bar, which starts at `downbeat`, falls on the first bar after the lead-in. With a
    `downbeat`, it is known to be in time with the take, and always repeats on a bar line.
    """
    if backing is not None and backing.any():
        under = _looped(backing, downbeat, len(voice), rate, arrangement)
    else:
        under = _synthesised(arrangement, rate)[: len(voice)]
    mix = np.pad(voice.astype(np.float32), (0, max(0, len(under) - len(voice))))
    mix[: len(under)] += _gain(under, voice, rate) * under
    return mix * np.float32(_CEILING / max(_peak(mix), _CEILING))


@lru_cache(maxsize=2)
def _synthesised(arrangement: Arrangement, rate: int) -> Samples:
    """The chords with a light click, or the click alone. Read-only, since all takes share it."""
    meter = arrangement.meter
    track = np.zeros(round(arrangement.duration * rate), dtype=np.float32)
    spans, pad = arrangement.chord_spans(), lru_cache(maxsize=64)(_pad)
    for start, end, chord in spans:
        _add(
            track,
            pad(chord, round(arrangement.seconds(end - start) * rate), rate),
            round(arrangement.seconds(start) * rate),
        )
    level = _CLICK_OVER_CHORDS if spans else 1.0
    downbeat, beat = level * _click(_DOWNBEAT_HERTZ, rate), 0.6 * level * _click(_CLICK_HERTZ, rate)
    for start in range(0, arrangement.ticks, meter.bar_ticks):
        for tick in meter.beats:
            _add(track, beat if tick else downbeat, round(arrangement.seconds(start + tick) * rate))
    track.flags.writeable = False
    return track


def _period(loop: Samples, bar: float, rate: int, *, has_beat: bool) -> float:
    """The samples from the start of one pass to that of the next."""
    whole_bars = max(1, round(len(loop) / bar))
    fits = abs(len(loop) / bar - whole_bars) <= _LOOP_TOLERANCE * whole_bars
    if not has_beat:
        return whole_bars * bar if fits else len(loop)
    sounding = np.flatnonzero(np.abs(loop) >= _AUDIBLE_SHARE * _peak(loop))
    if not fits or sounding[0] > _LATE_START_SECONDS * rate:
        whole_bars = max(1, round((sounding[-1] - sounding[0]) / bar))
    # One bar more than some phrases of four is the last chord dying away, which rings on into the next pass.
    return (whole_bars - (whole_bars > 1 and whole_bars % 4 == 1)) * bar


def _looped(
    loop: Samples, first: Seconds | None, length: int, rate: int, arrangement: Arrangement
) -> Samples:
    """`loop`, whose `first` downbeat may be known, repeated for at least `length` samples."""
    bar, downbeat = arrangement.seconds(arrangement.meter.bar_ticks) * rate, round((first or 0) * rate)
    period = _period(loop, bar, rate, has_beat=first is not None)
    repeat = loop.astype(np.float32)
    _fade(repeat, round(_SEAM_SECONDS * rate), round(_SEAM_SECONDS * rate))
    # A loop's end fills the lead-in, and counts the voice in. A whole track has no such end.
    origin = arrangement.lead_in_bars * bar
    origin -= period * math.ceil(origin / period) * (period <= _LONGEST_OUTRO_SECONDS * rate)
    # Each start is rounded on its own, so that the error does not add up.
    starts = np.arange(origin, length - _SEAM_SECONDS * rate, period) - downbeat
    end = round(starts[-1]) + len(repeat) if len(starts) else length
    plays_out = end - length <= _LONGEST_OUTRO_SECONDS * rate
    track = np.zeros(max(length, end) if plays_out else length + round(_FADE_OUT_SECONDS * rate), np.float32)
    for start in starts:
        _add(track, repeat[max(0, -round(start)) :], max(0, round(start)))
    _fade(track, 0, round((_RELEASE_SECONDS if plays_out else _FADE_OUT_SECONDS) * rate))
    return track


def _add(track: Samples, sound: Samples, start: int) -> None:
    covered = track[start : start + len(sound)]
    covered += sound[: len(covered)]


def _fade(sound: Samples, attack: int, release: int) -> None:
    attack, release = min(attack, len(sound) // 2), min(release, len(sound) // 2)
    sound[:attack] *= np.linspace(0, 1, attack, dtype=np.float32)
    sound[len(sound) - release :] *= np.linspace(1, 0, release, dtype=np.float32)


def _click(hertz: float, rate: int) -> Samples:
    time = np.arange(round(_CLICK_SECONDS * rate)) / rate
    return (np.sin(2 * np.pi * hertz * time) * (1 - time / _CLICK_SECONDS) ** 4).astype(np.float32)


def _pad(chord: Chord, length: int, rate: int) -> Samples:
    pitches = voicing(chord)
    time = np.arange(length, dtype=np.float32) / rate
    pad = np.zeros(length, dtype=np.float32)
    for midi in pitches:
        hertz = 440 * 2 ** ((midi - 69) / 12)
        for harmonic, level in enumerate(_HARMONICS, start=1):
            pad += level / len(pitches) * np.sin(2 * np.pi * harmonic * hertz * time)
    pad *= np.exp(-time / _DECAY_SECONDS)
    _fade(pad, round(_ATTACK_SECONDS * rate), round(_RELEASE_SECONDS * rate))
    return pad


def _gain(under: Samples, voice: Samples, rate: int) -> float:
    if not under.any():
        return 0.0
    if not voice.any():
        return _PEAK_SHARE / _peak(under)
    return min(
        _LOUDNESS_SHARE * _loudness(voice, rate) / _loudness(under, rate),
        _PEAK_SHARE * _peak(voice) / _peak(under),
    )


def _peak(sound: Samples) -> float:
    return float(np.abs(sound).max(initial=0))


def _loudness(sound: Samples, rate: int) -> float:
    frame = round(_FRAME_SECONDS * rate)
    power = np.add.reduceat(np.square(sound, dtype=np.float64), np.arange(0, len(sound), frame)) / frame
    return float(np.sqrt(power[power >= _SOUNDING_SHARE**2 * power.max()].mean()))
