"""Hears the tempo, first downbeat and key of a loop or an instrumental track."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, frame_levels, peak_of, resample, shifted
from vocalflows_data.audio.pitch import hertz
from vocalflows_ga.music.harmony import COMMON_KEYS, Key
from vocalflows_ga.music.notes import EIGHTH, FASTEST_BPM, SLOWEST_BPM, TICKS_PER_QUARTER, Meter
from vocalflows_ga.music.pulse import PHASES, Floats, beat_ticks, exact_period, rough_tempo, tracked_beats

_HOP, _WINDOW, _CHROMA_HOP, _CHROMA_WINDOW = 80, 512, 1024, 4096
_FRAME, _CHROMA_FRAME = _HOP / SPEECH_RATE, _CHROMA_HOP / SPEECH_RATE
_SECOND = SPEECH_RATE // _HOP  # frames
_LEAD = 4  # frames before the first sample, so that an onset there is heard whole
_RELATED_TEMPOS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 2, 3, 4)
_FINE = 10  # bins to a semitone, until the tuning is known


@dataclass(frozen=True)
class BackingSettings:
    shortest: Seconds = 0.5
    quiet_db: float = 35.0  # below the loudest moment, the music has not begun
    least_onset: float = 0.08  # the mean rise in log magnitude; a held chord's beating stays below it
    bass_hz: float = 160.0
    audible_drift: Seconds = 0.05
    # A loop's length or a round tempo is taken, if it puts the last beat this near to the one heard.
    longest_loop: int = 32  # bars
    length_error: Seconds = 0.02
    rounding_error: Seconds = 0.012
    padding: Seconds = 0.12  # that an MP3 encoder may add, up to half of it at the start
    # A bar line's evidence: onsets, bass and new chords, on its beats and on itself; and the music's start.
    beat_weights: tuple[float, float, float] = (1.0, 0.5, 0.5)
    bar_weights: tuple[float, float, float] = (0.2, 0.3, 1.0)
    start_weight: float = 2.0
    loop_start_weight: float = 5.0
    pitches: tuple[int, int] = (36, 88)
    peak_ratio: float = 3.0  # of a partial to the spectrum around it
    least_pitched: float = 0.04  # the partials' share of the spectrum, times their agreement in tuning
    # Temperley's profiles. Each degree's third partial, a fifth up, is added to them.
    major: tuple[float, ...] = (5.0, 2.0, 3.5, 2.0, 4.5, 4.0, 2.0, 4.5, 2.0, 3.5, 1.5, 4.0)
    minor: tuple[float, ...] = (5.0, 2.0, 3.5, 4.5, 2.0, 4.0, 2.0, 4.5, 3.5, 2.0, 1.5, 4.0)
    fifth_partial: float = 0.2
    opening: Seconds = 1.5
    opening_weight: float = 0.5


SETTINGS = BackingSettings()


@dataclass(frozen=True)
class Heard:
    """`bpm` counts quarter notes, and `downbeat` is the time of the first bar line in the music.

    Audio with no pulse has no `bpm`, and audio with no pitch no `key`. If one constant grid drifts
    audibly from the beats, it is not steady.
    """

    bpm: float | None
    downbeat: Seconds
    key: Key | None
    is_steady: bool


def hear_backing(samples: Samples, rate: int, *, meter: Meter = Meter(), bpm: float | None = None) -> Heard:
    """Listens to mono audio. A given `bpm` is kept, and only the bar line is looked for."""
    seconds = len(samples) / rate
    if seconds < SETTINGS.shortest or not peak_of(samples) > 1e-5:
        return Heard(bpm, 0.0, None, True)
    audio = resample(samples, rate, SPEECH_RATE) / np.float32(peak_of(samples))
    levels = frame_levels(audio, _HOP // 2)
    start = int(np.argmax(levels > levels.max() - SETTINGS.quiet_db)) * _FRAME / 2
    chroma, is_pitched = _chroma(audio)
    key = _key(chroma, start) if is_pitched else None
    strength, bass, has_onsets = _onsets(audio)
    rough = rough_tempo(strength[2 * _LEAD :], _FRAME, meter) if has_onsets else None
    if rough is None:
        return Heard(bpm, 0.0, key, True)

    beat, bar = (60 * ticks / TICKS_PER_QUARTER for ticks in (beat_ticks(meter), meter.bar_ticks))  # at 1 bpm
    beats = tracked_beats(strength, _FRAME, beat / (bpm or rough), beat_ticks(meter) // EIGHTH)
    counts = np.arange(len(beats))
    # Beats in silence are only guesses.
    weights = np.interp(beats / _FRAME, np.arange(len(strength)), _smooth(abs(strength), _SECOND)).clip(1e-9)
    if bpm is None:
        period = np.polyfit(counts, beats, 1, w=weights)[0] if len(beats) > 3 else beat / rough
        if _drift(beats - counts * period, weights)[1] < SETTINGS.audible_drift:
            period = exact_period(strength, _FRAME, period)
        bpm = min(max(_tidy(beat / period, seconds, start, bar), SLOWEST_BPM), FASTEST_BPM)
    first, drift = _drift(beats - counts * beat / bpm, weights)
    # At a given tempo that is far from any of the music's, there is no beat to drift from.
    is_related = any(abs(bpm / rough / ratio - 1) < 0.04 for ratio in _RELATED_TEMPOS)
    is_steady = is_related and drift < SETTINGS.audible_drift
    beats = (first + counts * beat / bpm if is_steady else beats) - _LEAD * _FRAME
    spare = seconds - round(seconds * bpm / bar) * bar / bpm
    is_loop = start < SETTINGS.padding / 2 and -SETTINGS.length_error < spare < SETTINGS.padding
    cues = (strength[_LEAD:], _FRAME), (bass[_LEAD:], _FRAME), (_changes(chroma) * is_pitched, _CHROMA_FRAME)
    return Heard(bpm, _downbeat(cues, beats, beat / bpm, meter, start, is_loop), key, is_steady)


def _spectra(audio: Samples, window: int, hop: int, lead: int = 0) -> Iterator[Samples]:
    """Magnitudes of shape (frames, bins), a few at a time. Frame `i` is centred on `i - lead` hops."""
    from scipy.fft import rfft

    taper = (np.hanning(window) * 4 / window).astype(np.float32)
    count, step = len(audio) // hop + lead, 2**18 // window
    for first in range(0, count, step):
        length = (min(step, count - first) - 1) * hop + window
        piece = shifted(audio, (first - lead) * hop - window // 2, length)
        yield np.abs(rfft(sliding_window_view(piece, window)[::hop] * taper))


def _smooth(values: Floats, width: int) -> Floats:
    from scipy.ndimage import uniform_filter1d

    return uniform_filter1d(values, width, axis=0)


def _onsets(audio: Samples) -> tuple[Floats, Floats, bool]:
    """Log spectral flux of all bands and of the bass, less its local mean, and whether anything is struck."""
    edges = np.unique(np.geomspace(1, _WINDOW // 2, 48).round().astype(int))[:-1]
    bands = np.concatenate(
        [np.add.reduceat(block**2, edges, axis=1) for block in _spectra(audio, _WINDOW, _HOP, _LEAD)]
    )
    bands = np.log1p(np.sqrt(bands / (bands.mean() + 1e-12)) * 10)
    # A rise counts only beyond the band's recent peak, so that partials that beat are not onsets.
    padded = np.pad(bands, ((6, 0), (0, 0)))
    rises = np.maximum(0, bands - np.maximum.reduce([padded[at : at + len(bands)] for at in range(5)]))
    rises[-_LEAD:] = 0  # the cut at the end is a click
    is_bass = edges * SPEECH_RATE / _WINDOW < SETTINGS.bass_hz
    whole, bass = (
        _smooth(_smooth(part.mean(axis=1, dtype=float), 3), 3) for part in (rises, rises[:, is_bass])
    )
    # The first sound, which rises out of nothing, must not outweigh the rest.
    ceiling = np.sort(whole)[-12]
    whole = np.minimum(whole, 1.5 * ceiling)
    return (
        whole - _smooth(whole, _SECOND),
        bass - _smooth(bass, _SECOND),
        bool(ceiling > SETTINGS.least_onset),
    )


def _chroma(audio: Samples) -> tuple[Floats, bool]:
    """Each frame's twelve pitch classes in the track's own tuning, and whether it has pitch at all."""
    from scipy.ndimage import uniform_filter1d

    low, high = SETTINGS.pitches
    heard = slice(*(round(hz * _CHROMA_WINDOW / SPEECH_RATE) for hz in hertz(SETTINGS.pitches)))
    blocks, energy, pitched = [], 0.0, 0.0
    for block in _spectra(audio, _CHROMA_WINDOW, _CHROMA_HOP):
        block = block[:, : _CHROMA_WINDOW // 8] + 1e-9
        logs = np.log(block)
        floor = SETTINGS.peak_ratio * np.exp(uniform_filter1d(logs, 21, axis=1))
        is_peak = (block > np.roll(block, 1, 1)) & (block >= np.roll(block, -1, 1)) & (block > floor)
        frames, bins = np.nonzero(is_peak[:, 1:-1])
        # A parabola through three bins places a partial finely enough to name a bass note.
        left, top, right = (logs[frames, bins + side].astype(float) for side in range(3))
        places = bins + 1 + 0.5 * (left - right) / (left - 2 * top + right - 1e-9)
        midi = 69 + 12 * np.log2(places * SPEECH_RATE / _CHROMA_WINDOW / 440)
        weights = np.exp(top / 2) * (midi > low - 0.5) * (midi < high + 0.5)
        cells = frames * 12 * _FINE + np.rint(midi * _FINE).astype(int) % (12 * _FINE)
        blocks.append(np.bincount(cells, weights, len(block) * 12 * _FINE).reshape(len(block), -1))
        energy, pitched = energy + block[:, heard].sum(), pitched + 2 * np.sum(weights**2)
    fine = np.concatenate(blocks)
    turns = np.exp(2j * np.pi * np.arange(12 * _FINE) / _FINE)
    tuning = fine.sum(axis=0) @ turns / (fine.sum() + 1e-12)
    offsets = np.arange(12 * _FINE)[:, None] / _FINE - np.angle(tuning) / (2 * np.pi) - np.arange(12)
    chroma = fine @ np.cos(np.pi * np.minimum(0.5, np.abs((offsets + 6) % 12 - 6))) ** 2
    # Drums ring too, but not on one set of semitones.
    return chroma, bool(pitched / energy * abs(tuning) > SETTINGS.least_pitched)


def _key(chroma: Floats, start: Seconds) -> Key:
    """The scale by the best profile; then major or minor by which tonic chord is heard more, and first."""
    first = int(start / _CHROMA_FRAME)
    whole, opening = (
        chroma.sum(axis=0),
        chroma[first : first + round(SETTINGS.opening / _CHROMA_FRAME)].sum(axis=0),
    )

    def likeness(heard: Floats, degrees: Floats) -> float:
        model = degrees + SETTINGS.fifth_partial * np.roll(degrees, 7)
        return float(np.mean((heard - heard.mean()) * model) / (heard.std() * model.std() + 1e-12))

    def fit(key: Key) -> float:
        return likeness(
            whole, np.roll(SETTINGS.major if key.mode == "major" else SETTINGS.minor, key.triad[0])
        )

    def at_home(key: Key) -> float:
        triad = np.isin(np.arange(12), key.triad).astype(float)
        return likeness(whole, triad) + SETTINGS.opening_weight * likeness(opening, triad)

    sharps = max(COMMON_KEYS, key=fit).sharps
    return max((key for key in COMMON_KEYS if key.sharps == sharps), key=at_home)


def _changes(chroma: Floats) -> Floats:
    """How unlike the half second after each frame is to the half second before."""
    means = _smooth(np.pad(chroma, ((4, 4), (0, 0)), "wrap"), 7)
    means /= np.linalg.norm(means, axis=1, keepdims=True) + 0.05 * np.abs(means).mean() + 1e-12
    changes = np.linalg.norm(means[8:] - means[:-8], axis=1)
    return changes - changes.mean()


def _drift(offsets: Floats, weights: Floats) -> tuple[Seconds, Seconds]:
    """The usual offset of the beats from a grid, and how far from it all but a few lie."""
    usual = np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf")
    return float(usual), float(np.quantile(abs(offsets - usual), 0.9, weights=weights, method="inverted_cdf"))


def _tidy(bpm: float, seconds: Seconds, start: Seconds, bar: Seconds) -> float:
    """The tempo at which a loop has whole bars, or else the roundest that cannot be told from this one."""
    error, bars = SETTINGS.rounding_error, round(seconds * bpm / bar)
    # An MP3 encoder's padding shows as silence at the start, and the length then says little.
    if (
        0 < bars <= SETTINGS.longest_loop
        and start < 0.02
        and abs(bars * bar / bpm - seconds) < SETTINGS.length_error
    ):
        bpm, error = bars * bar / seconds, 1e-4
    rounded = (round(bpm * scale) / scale for scale in (1, 2, 10, 100, 1000, 10_000))
    return float(next((near for near in rounded if abs(near / bpm - 1) * seconds < error), bpm))


def _downbeat(
    cues: tuple[tuple[Floats, Seconds], ...],
    beats: Floats,
    period: Seconds,
    meter: Meter,
    start: Seconds,
    is_loop: bool,
) -> Seconds:
    """Tries each phase of the bar as the bar line. `cues` are onsets, bass and changes of chord."""
    count = meter.bar_ticks // beat_ticks(meter)
    beats = np.pad(beats, count, "linear_ramp", end_values=beats[[0, -1]] + [-count * period, count * period])
    times = np.interp(np.arange((len(beats) - 1) * PHASES) / PHASES, np.arange(len(beats)), beats)
    places = np.arange(len(times)) % (count * PHASES)
    scores = np.zeros(count * PHASES)
    for (cue, frame), on_beat, on_bar in zip(cues, SETTINGS.beat_weights, SETTINGS.bar_weights, strict=True):
        sums = np.bincount(places, np.interp(times / frame, np.arange(len(cue)), cue, 0, 0))
        in_bar = sums / (sums.std() + 1e-9)
        scores += on_beat * np.tile(in_bar.reshape(count, PHASES).mean(axis=0), count)
        scores += on_bar * in_bar.clip(-1, 3)
    weight = SETTINGS.loop_start_weight if is_loop else SETTINGS.start_weight
    scores[places[np.abs(times - start) < 0.04]] += weight
    # A phase lasts about 10 ms, and the onsets tell the time more finely.
    (strength, frame), nudges = cues[0], np.linspace(-0.015, 0.015, 31)
    near = times[scores.argmax() % PHASES :: PHASES] + nudges[:, None]
    nudge = nudges[np.interp(near / frame, np.arange(len(strength)), strength, 0, 0).sum(axis=1).argmax()]
    first = times[(places == scores.argmax()) & (times > start - 0.1)][0] + nudge
    if is_loop and abs(first - start) < 0.05:
        first = start
    return 0.0 if first < 0.012 else round(float(first), 3)
