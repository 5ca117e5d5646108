"""The arrangement, which all the takes of one suggestion share: key, tempo, bars and chords.

`arrange` makes one from a lyric and the user's options.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median

import numpy as np

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.harmony import COMMON_KEYS, Chord, Key, key_of_chords, parse_chords, parse_key
from vocalflows_ga.music.midi_tune import read_tune
from vocalflows_ga.music.notes import SIXTEENTH, TICKS_PER_QUARTER, Melody, Meter, parse_meter, parse_range
from vocalflows_ga.music.prosody import (
    DICTION,
    Syllable,
    comfortable_sixteenths,
    least_sixteenths,
    margins,
    syllables_of,
)
from vocalflows_ga.music.styles import Style, style_named
from vocalflows_ga.music.tune import Tune
from vocalflows_ga.music.underlay import underlay

_SLOWEST_BPM, _FASTEST_BPM = 40, 220
_MAX_BARS_PER_LINE = 32
_MAX_TUNE_MINUTES = 10
# Beyond these the user is told that the words will be less clear.
_MAX_SEMITONES_FROM_VOICE = 7
_MAX_NOTES_PER_SYLLABLE = 3

_Lines = Sequence[Sequence[Syllable]]


@dataclass(frozen=True)
class MusicOptions:
    """`bpm` counts quarter notes in every meter, `bars` is for each line, and `melody` is a MIDI file."""

    key: str | None = None
    bpm: float | None = None
    meter: str | None = None
    bars: int | None = None
    range: str | None = None
    style: str = "pop"
    chords: str | None = None
    melody: str | Path | None = None


@dataclass(frozen=True)
class Arrangement:
    """`line_bars` has each line's bars, counted from 0; lines of a given `tune` may share a bar.

    The chords take a bar each and loop, starting after `lead_in_bars`.
    """

    key: Key
    bpm: float
    meter: Meter
    style: Style
    low: int
    high: int
    chords: tuple[Chord, ...]
    bars: int
    line_bars: tuple[range, ...]
    tune: tuple[Melody, ...] | None = None
    lead_in_bars: int = 0
    notices: tuple[str, ...] = ()

    def seconds(self, ticks: float) -> float:
        return ticks * 60 / (self.bpm * TICKS_PER_QUARTER)

    @property
    def ticks(self) -> int:
        return self.bars * self.meter.bar_ticks

    @property
    def duration(self) -> float:
        return self.seconds(self.ticks)

    def chord_at(self, tick: int) -> Chord | None:
        """None without chords. A lead-in bar has the first chord."""
        if not self.chords:
            return None
        return self.chords[max(0, tick // self.meter.bar_ticks - self.lead_in_bars) % len(self.chords)]


def arrange(
    lines: Sequence[Sequence[Word]], options: MusicOptions, voice_pitch: float, rng: np.random.Generator
) -> Arrangement:
    """Checks the options and fills in those left out. `voice_pitch` is the voice's median MIDI pitch."""
    if not lines or not all(lines):
        raise VocalFlowsError("There are no words to set to music.")
    if options.bars is not None and not 1 <= options.bars <= _MAX_BARS_PER_LINE:
        raise VocalFlowsError(f"A line can have 1 to {_MAX_BARS_PER_LINE} bars, not {options.bars}.")
    tune = read_tune(Path(options.melody)) if options.melody is not None else None
    arrangement = _without_bars(options, tune, voice_pitch, rng)
    syllables = [syllables_of(words) for words in lines]
    if tune:
        arrangement = _with_tune(arrangement, syllables, tune)
        notices = _tune_notices(arrangement, syllables, tune, options)
    else:
        arrangement = _with_bars(arrangement, syllables, options.bars)
        notices = _chord_notices(arrangement)
    return replace(arrangement, notices=(*notices, *_voice_notices(arrangement, tune, voice_pitch)))


def _without_bars(
    options: MusicOptions, tune: Tune | None, voice_pitch: float, rng: np.random.Generator
) -> Arrangement:
    style = style_named(options.style)
    chords = parse_chords(options.chords) if options.chords is not None else ()
    if options.range is not None:
        low, high = parse_range(options.range)
    else:
        low, high = round(voice_pitch) - style.below_voice, round(voice_pitch) + style.above_voice
    if options.key is not None:
        key = parse_key(options.key)
    elif chords:
        key = key_of_chords(chords)
    else:
        key = tune.key if tune else _key_around((low + high) // 2, style, rng)
    meter = parse_meter(options.meter if options.meter is not None else tune.meter if tune else "4/4")
    return Arrangement(key, _tempo(options, tune, style), meter, style, low, high, chords, 0, ())


def _tempo(options: MusicOptions, tune: Tune | None, style: Style) -> float:
    bpm = options.bpm if options.bpm is not None else tune.bpm if tune else style.bpm
    if not _SLOWEST_BPM <= bpm <= _FASTEST_BPM:
        whose = "The tempo" if options.bpm is not None else "The tune's tempo"
        raise VocalFlowsError(f"{whose} must be {_SLOWEST_BPM} to {_FASTEST_BPM} bpm, not {bpm:g}.")
    return float(bpm)


def _key_around(centre: int, style: Style, rng: np.random.Generator) -> Key:
    """A key with few accidentals whose first five degrees lie around `centre`."""
    mode = str(rng.choice(["major", "minor"]))
    below = range(0, min(style.below_voice, 4) + 1)
    return next(key for key in COMMON_KEYS if key.mode == mode and (centre - key.triad[0]) % 12 in below)


def _with_bars(arrangement: Arrangement, lines: _Lines, bars: int | None) -> Arrangement:
    style, bpm, meter = arrangement.style, arrangement.bpm, arrangement.meter
    counts = []
    for index, syllables in enumerate(lines):
        free = sum(margins(bpm, is_first=index == 0, is_last=index == len(lines) - 1))
        fewest = math.ceil(
            (free + SIXTEENTH * sum(least_sixteenths(syllables, style, bpm))) / meter.bar_ticks
        )
        if bars is not None and bars < fewest:
            raise VocalFlowsError(
                f"Line {index + 1} has more syllables ({len(syllables)}) than {bars} "
                f"{'bar' if bars == 1 else 'bars'} of {meter} at {bpm:g} bpm can hold: "
                f"give it at least {fewest} bars, or a slower tempo."
            )
        comfortable = free + SIXTEENTH * comfortable_sixteenths(syllables, style, bpm)
        counts.append(bars or math.ceil(comfortable / meter.bar_ticks))
    line_bars = tuple(range(start, stop) for start, stop in pairwise([0, *accumulate(counts)]))
    return replace(arrangement, bars=sum(counts), line_bars=line_bars)


def _with_tune(arrangement: Arrangement, lines: _Lines, tune: Tune) -> Arrangement:
    syllables = sum(map(len, lines))
    if len(tune.notes) < syllables:
        raise VocalFlowsError(
            f"The tune has too few notes: {len(tune.notes)} for the lyric's {syllables} syllables."
        )
    if arrangement.seconds(tune.notes[-1].end) > 60 * _MAX_TUNE_MINUTES:
        raise VocalFlowsError(f"The tune is longer than {_MAX_TUNE_MINUTES} minutes.")
    bar = arrangement.meter.bar_ticks
    lead_in = int(arrangement.seconds(tune.notes[0].onset) < DICTION.before_first_vowel)
    notes = [replace(note, onset=note.onset + lead_in * bar) for note in tune.notes]
    melodies = underlay(lines, notes, arrangement.meter, arrangement.style, arrangement.bpm)
    _, tail = margins(arrangement.bpm, is_first=False, is_last=True)
    return replace(
        arrangement,
        low=min(note.midi for note in notes),
        high=max(note.midi for note in notes),
        bars=math.ceil((melodies[-1][-1][-1].end + tail) / bar),
        line_bars=tuple(
            range(line[0][0].onset // bar, math.ceil(line[-1][-1].end / bar)) for line in melodies
        ),
        tune=melodies,
        lead_in_bars=lead_in,
    )


def _tune_notices(arrangement: Arrangement, lines: _Lines, tune: Tune, options: MusicOptions) -> list[str]:
    syllables = [syllable for line in lines for syllable in line]
    sung = [notes for melody in arrangement.tune or () for notes in melody]
    rushed = sum(
        arrangement.seconds(notes[-1].end - notes[0].onset) < syllable.least_seconds(arrangement.style)
        for syllable, notes in zip(syllables, sung, strict=True)
    )
    notices = []
    if arrangement.lead_in_bars:
        notices.append(
            "The tune starts too early for the first consonants, so a lead-in bar comes before it."
        )
    if tune.changes_time:
        notices.append(
            f"The tune changes tempo or meter; it is sung in {arrangement.meter} at {arrangement.bpm:g} bpm."
        )
    if options.bars is not None or options.range is not None:
        notices.append("The tune keeps its own bars and range.")
    if rushed:
        notices.append(f"The tune hurries {rushed} of the syllables; a slower tempo would be clearer.")
    if len(tune.notes) > _MAX_NOTES_PER_SYLLABLE * len(syllables):
        notices.append(
            f"The tune has {len(tune.notes)} notes, so the syllables are drawn out over many each."
        )
    return notices


def _chord_notices(arrangement: Arrangement) -> list[str]:
    singable = {midi % 12 for midi in arrangement.key.pitches(arrangement.low, arrangement.high)}
    foreign = {str(chord): None for chord in arrangement.chords if singable.isdisjoint(chord.pitch_classes)}
    if not foreign:
        return []
    return [f"No note of {', '.join(foreign)} is in both {arrangement.key} and the range; it will clash."]


def _voice_notices(arrangement: Arrangement, tune: Tune | None, voice_pitch: float) -> list[str]:
    centre = median(note.midi for note in tune.notes) if tune else (arrangement.low + arrangement.high) / 2
    distance = round(centre - voice_pitch)
    if abs(distance) <= _MAX_SEMITONES_FROM_VOICE:
        return []
    return [
        f"The {'tune' if tune else 'range'} lies {abs(distance)} semitones "
        f"{'above' if distance > 0 else 'below'} the voice, "
        f"which centres on {arrangement.key.note_name(round(voice_pitch))}, "
        "so the words may be harder to understand."
    ]
