"""Backing loops and hummed tunes whose every note is known."""

import numpy as np

from vocalflows_data.audio.pitch import hertz
from vocalflows_ga.music.harmony import parse_key
from vocalflows_ga.music.notes import TICKS_PER_QUARTER, Meter


def loop(
    bpm, chords="Am F C G", bars=4, rate=22_050, *, meter=Meter(), drums=True, cents=0.0, speeding=0.0, seed=0
):
    """Exactly `bars` bars with a major or minor triad in each, cut on the bar line. No `chords`: only drums.

    `speeding` is the share by which the tempo rises from the first bar to the last.
    """
    rng = np.random.default_rng(seed)
    ticks = np.arange(bars * meter.bar_ticks + 1)
    tempos = bpm * (1 + speeding * (ticks / ticks[-1] - 0.5))
    places = np.rint(np.cumsum([0, *(60 * rate / TICKS_PER_QUARTER / tempos[:-1])])).astype(int)
    samples = np.zeros(places[-1])
    time = np.arange(rate // 2) / rate
    harmony = [parse_key(name).triad for name in (chords or "").split()]

    def add(tick, sound):
        # What rings past the end is heard at the start, as in a loop that has been round once.
        np.add.at(samples, (places[tick] + np.arange(len(sound))) % len(samples), sound)

    def plucked(midi):
        phase = 2 * np.pi * hertz(midi + cents / 100) * time
        partials = sum(np.sin(number * phase + rng.uniform(0, 6)) / number**1.5 for number in range(1, 6))
        return partials * np.exp(-6 * time) * np.minimum(1, np.minimum(time, time[::-1]) / 0.004)

    for tick in ticks[:-1:12]:
        bar, in_bar = divmod(tick, meter.bar_ticks)
        is_strong = in_bar in meter.strong_beats
        if drums:
            add(tick, 0.08 * np.diff(rng.normal(size=len(time) + 1)) * np.exp(-80 * time))
            if is_strong:
                add(tick, np.sin(2 * np.pi * (50 * time - 2 * np.exp(-40 * time) + 2)) * np.exp(-25 * time))
            elif in_bar in meter.beats:
                add(tick, 0.35 * rng.normal(size=len(time)) * np.exp(-30 * time))
        if harmony and in_bar in meter.beats:
            tones = harmony[bar % len(harmony)]
            add(tick, 0.15 * sum(plucked(55 + (tone - 55) % 12) for tone in tones))
            if is_strong:
                add(tick, 0.3 * plucked(36 + tones[0]))
    return (0.8 * samples / np.abs(samples).max()).astype(np.float32)


def hum(
    notes,
    bpm,
    rate=16_000,
    *,
    lead=0.3,
    cents=0.0,
    vibrato=0.3,
    scoop=1.0,
    dip_db=12.0,
    timing_error=0.0,
    pitch_error=0.0,
    speeding=0.0,
    seed=0,
):
    """`Note`s on one closed vowel, with tick 0 at `lead` seconds. Pitch glides from each note to the next.

    Only a dip in loudness parts two notes on one pitch. `vibrato`, `scoop` and `pitch_error` are semitones,
    `timing_error` is seconds, and `speeding` the share by which the tempo rises over the tune.
    """
    rng = np.random.default_rng(seed)
    ticks = np.arange(notes[-1].end + 1)
    tempos = bpm * (1 + speeding * (ticks / ticks[-1] - 0.5))
    seconds = lead + np.cumsum([0, *(60 / TICKS_PER_QUARTER / tempos[:-1])])
    seconds += timing_error * rng.normal(size=len(ticks)).clip(-2, 2)
    time = np.arange(round((seconds[-1] + 0.3) * rate)) / rate
    pitch, level = np.full(len(time), float(notes[0].midi)), np.zeros(len(time))
    for before, note in zip([None, *notes], notes, strict=False):
        first, last = np.searchsorted(time, seconds[[note.onset, note.end]])
        since = time[first:] - seconds[note.onset]
        is_slurred = before and before.end == note.onset and before.midi != note.midi
        held = note.midi + cents / 100 + pitch_error * rng.normal()
        pitch[first:] = held - (0 if is_slurred else scoop) * np.exp(-since / 0.04)
        since = since[: last - first]
        pitch[first:last] += vibrato * np.sin(2 * np.pi * 5.5 * since) * np.minimum(1, since / 0.3)
        level[first:last] = rng.uniform(0.8, 1)
        if before and not is_slurred:
            level[max(0, first - rate // 20) : first] *= 10 ** (-dip_db / 20)
    pitch, level = _smoothed(pitch, rate // 20), _smoothed(level, rate // 50)
    phase = 2 * np.pi * np.cumsum(hertz(pitch)) / rate
    voice = sum(np.sin(number * phase) / number**2 for number in range(1, 7))
    return (0.4 * level * voice + 0.001 * rng.normal(size=len(time))).astype(np.float32)


def _smoothed(values, width):
    sums = np.cumsum(np.pad(values, (width // 2 + 1, width - width // 2 - 1), "edge"))
    return (sums[width:] - sums[:-width]) / width
