"""Finds the beat: in the onset strength of a track, or in the onsets of sung notes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import Seconds
from vocalflows_ga.music.notes import EIGHTH, FASTEST_BPM, SIXTEENTH, SLOWEST_BPM, TICKS_PER_QUARTER, Meter

Floats = NDArray[np.float64]
PHASES = 48  # that a beat is cut into
_TICK_AT_ONE_BPM = 60 / TICKS_PER_QUARTER  # seconds


@dataclass(frozen=True)
class PulseSettings:
    # People tap at about this many beats a minute, give or take so many octaves.
    likeliest_tap: float = 115.0
    tap_octaves: float = 0.8
    # Offbeats are beats if they, and their own halves, repeat by these shares of what the beats do.
    offbeat_share: float = 0.85
    sixteenth_share: float = 0.2
    fastest_tap: float = 182.0
    # A pulse needs this mean autocorrelation, and this much over the root of its seconds to beat chance.
    least_repetition: float = 0.06
    chance_repetition: float = 0.4
    whole_bars_weight: float = 1.4  # for a tempo at which a loop has 1, 2, 4 or 8 bars
    slip_cost: float = 0.5  # of moving the beat by one phase, in deviations of the onset strength
    # For a voice: the error of an onset, and the share by which the tempo wanders in a second.
    onset_error: Seconds = 0.03
    wander: float = 0.009
    # A rhythm fits double its tempo about as well, so the prior counts once for every few notes.
    prior_per_note: float = 0.25
    # The shares by which a singer miscounts a note, and a rest besides.
    note_error: float = 0.035
    rest_error: float = 0.04
    given_tempo_error: float = 0.04
    # How common each distance between notes is, from one sixteenth up; then any longer one.
    distances: tuple[float, ...] = (
        0.25,
        1.0,
        0.1,
        0.8,
        0.015,
        0.15,
        0.015,
        0.2,
        0.01,
        0.04,
        0.01,
        0.08,
        0.03,
    )
    # How much each `Accent` draws a note, and draws one that is longer than the note before.
    accents: tuple[float, ...] = (0.25, 0.45, 0.8, 1.0)
    long_note_accents: tuple[float, ...] = (0.5, 0.6, 0.9, 2.0)
    downbeat_weight: float = 1.3  # for such a long note
    opening_weights: tuple[float, float] = (
        6.0,
        3.0,
    )  # for a first note on the downbeat, or in the beat before


SETTINGS = PulseSettings()


def beat_ticks(meter: Meter) -> int:
    """The longest beat of which a bar has a whole number."""
    return math.gcd(meter.bar_ticks, meter.beats.step)


def _log_prior(bpm: Floats, meter: Meter) -> Floats:
    taps = bpm * TICKS_PER_QUARTER / meter.beats.step
    return -0.5 * (np.log2(taps / SETTINGS.likeliest_tap) / SETTINGS.tap_octaves) ** 2


def rough_tempo(strength: Floats, frame: Seconds, meter: Meter) -> float | None:
    """The tempo at whose metrical levels the onset strength best repeats (Davies and Plumbley, 2007)."""
    count, seconds = len(strength), len(strength) * frame
    spectrum = np.abs(np.fft.rfft(strength, 2 * count)) ** 2
    sums = np.fft.irfft(spectrum)[:count] / (np.sum(strength**2) + 1e-12)
    tempos = np.geomspace(SLOWEST_BPM, FASTEST_BPM, 1700)
    beat, bar = meter.beats.step, meter.bar_ticks
    levels = [EIGHTH, beat, 2 * beat if bar % (2 * beat) == 0 else bar, bar, 2 * bar]
    lags = np.outer(levels, _TICK_AT_ONE_BPM / tempos / frame)
    # In a short loop, the long lags have few frames to compare, or none.
    overlaps = np.maximum(1, np.clip(1 - lags / count, 0, None).sum(axis=0))
    scores = np.interp(lags, np.arange(count), sums, right=0).sum(axis=0) / overlaps
    if scores.max() < max(SETTINGS.least_repetition, SETTINGS.chance_repetition / math.sqrt(seconds)):
        return None
    bars = seconds * tempos / _TICK_AT_ONE_BPM / bar
    scores[np.abs(bars[:, None] / [1, 2, 4, 8] - 1).min(axis=1) < 0.002] *= SETTINGS.whole_bars_weight
    bpm = float(tempos[np.argmax(scores * np.exp(_log_prior(tempos, meter)))])
    lag = beat * _TICK_AT_ONE_BPM / bpm / frame
    whole, half, quarter = np.interp([lag, lag / 2, lag / 4], np.arange(count), sums)
    is_halved = half > SETTINGS.offbeat_share * whole and quarter > SETTINGS.sixteenth_share * whole
    return 2 * bpm if is_halved and not meter.is_compound and 2 * bpm < SETTINGS.fastest_tap else bpm


def tracked_beats(strength: Floats, frame: Seconds, period: Seconds, parts: int) -> Floats:
    """A time in each beat, at the same phase of all, as the beat drifts from `period`.

    The `parts` of a beat count alike, so that nothing is gained by slipping from one to another.
    """
    starts = np.arange(0, len(strength) * frame, period)
    times = starts[:, None] + np.arange(PHASES) * period / PHASES
    heard = np.interp(times / frame, np.arange(len(strength)), strength / (strength.std() + 1e-9), right=0)
    phases, moves = np.arange(PHASES), np.array([0, -1, 1, -2, 2, -3, 3])
    gains = np.sum([np.roll(heard, part * PHASES // parts, axis=1) for part in range(parts)], axis=0)
    best, chosen = np.zeros(PHASES), []
    for gain in gains:
        options = best[(phases - moves[:, None]) % PHASES] - SETTINGS.slip_cost * moves[:, None] ** 2
        chosen.append(moves[options.argmax(axis=0)])
        best = options.max(axis=0) + gain
    path = [int(best.argmax())]
    for move in chosen[:0:-1]:
        path.append(path[-1] - move[path[-1] % PHASES])
    offsets = np.array(path[::-1])
    return starts + (offsets - offsets[0] // PHASES * PHASES) * period / PHASES


def exact_period(strength: Floats, frame: Seconds, period: Seconds) -> Seconds:
    """The period near this one whose harmonics hold most of the strength, over all of a steady track."""
    size = 1 << (16 * len(strength)).bit_length()
    power = np.abs(np.fft.rfft(strength, size)) ** 2
    periods = period * (1 + np.linspace(-1, 1, 401) * min(0.03, 0.06 / (len(strength) * frame)))
    harmonics = np.outer(np.arange(1, 13), size * frame / periods)
    return float(periods[np.interp(harmonics, np.arange(len(power)), power, right=0).sum(axis=0).argmax()])


def sung_rhythm(starts: Floats, ends: Floats, meter: Meter, bpm: float | None) -> tuple[Floats, float]:
    """The likeliest tick of each note, on sixteenths from a bar line, and the singer's usual tempo.

    A Kalman filter follows the tempo along each reading of the rhythm (Cemgil and Kappen, 2003). For each
    opening tempo, only the best reading that ends at each place in the bar is kept.
    """
    tempos = np.array([bpm]) if bpm else np.geomspace(SLOWEST_BPM * 1.25, FASTEST_BPM / 1.1, 24)
    size = meter.bar_ticks // SIXTEENTH
    places, accents = np.arange(size), meter.accents(np.arange(size) * SIXTEENTH)
    distances, draws = np.array([0, *SETTINGS.distances]), np.array(SETTINGS.accents)[accents]
    ahead = np.arange(1, 2 * len(distances))
    totals = draws[(places[:, None] + ahead) % size] @ distances[np.minimum(ahead, len(distances) - 1)]
    stresses = np.array(SETTINGS.long_note_accents)[accents] * np.where(places, 1, SETTINGS.downbeat_weight)
    stresses = np.log(stresses / np.average(stresses, weights=draws))
    gaps = np.diff(starts, append=ends[-1])
    is_long = gaps > 1.4 * np.append(np.inf, gaps[:-1])

    # Of shape (tempos, places, 1): the time of the last note, a sixteenth, and their covariances.
    zeros = np.zeros((len(tempos), size, 1))
    time, unit = zeros + starts[0], zeros + 15 / tempos[:, None, None]
    noise = SETTINGS.onset_error**2
    of_time, of_both, of_unit = zeros + noise, zeros, (SETTINGS.given_tempo_error * unit) ** 2
    openings = np.select([places == 0, places * SIXTEENTH >= meter.beats[-1]], SETTINGS.opening_weights, 1.0)
    prior = (1 + SETTINGS.prior_per_note * len(starts)) * _log_prior(tempos, meter)
    score = prior[:, None, None] + np.log(draws * openings)[:, None]
    least = (places - places[:, None] - 1) % size + 1
    history = []
    for index, start in enumerate(starts[1:], start=1):
        steps = least + size * np.maximum(0, np.rint(((start - time) / unit - least) / size)).astype(int)
        loose = (SETTINGS.note_error * gaps[index - 1] + SETTINGS.rest_error * (start - ends[index - 1])) ** 2
        new_unit = of_unit + (SETTINGS.wander * unit) ** 2 * min(gaps[index - 1], 4.0)
        new_both = of_both + steps * of_unit
        new_time = of_time + steps * (of_both + new_both) + loose
        error, spread = start - time - steps * unit, new_time + noise
        likelihood = distances[np.minimum(steps, len(distances) - 1)] * draws / totals[:, None]
        # Student's t, since some onsets are plain wrong; they move the tempo less, too.
        surprise = 1 + error**2 / spread / 5
        options = score + np.log(likelihood / np.sqrt(spread) / surprise**3) + is_long[index] * stresses
        spread = new_time + noise * surprise
        before = options.argmax(axis=1)[:, None]
        steps, score, time, unit, of_time, of_both, of_unit = (
            np.take_along_axis(values, before, axis=1).transpose(0, 2, 1)
            for values in (
                steps,
                options,
                start - error * (1 - new_time / spread),
                unit * np.exp(np.clip(error * new_both / spread / unit, -0.1, 0.1)),
                new_time * (1 - new_time / spread),
                new_both * (1 - new_time / spread),
                new_unit - new_both**2 / spread,
            )
        )
        history.append(steps[..., 0].astype(np.int32))
    tempo, place, _ = np.unravel_index(score.argmax(), score.shape)
    path = [int(place)]
    for taken in reversed(history):
        path.append(path[-1] - taken[tempo, path[-1] % size])
    sixteenths = np.array(path[::-1], float) - path[-1] // size * size
    return sixteenths * SIXTEENTH, bpm or _usual_tempo(sixteenths, starts)


def _usual_tempo(sixteenths: Floats, starts: Floats) -> float:
    if len(starts) < 2:
        return SETTINGS.likeliest_tap
    apart = min(8, len(starts) - 1)
    tempos = 15 * (sixteenths[apart:] - sixteenths[:-apart]) / (starts[apart:] - starts[:-apart])
    return float(np.clip(np.rint(np.median(tempos)), SLOWEST_BPM, FASTEST_BPM))
