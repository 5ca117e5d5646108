"""Makes an arrangement from a lyric, the user's options, and the tune or backing track that they give."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vocalflows_data.errors import VocalFlowsError, require_one_of
from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.chords import Bar, changes_in, key_of_chords, parse_chart, plain_name
from vocalflows_ga.music.form import Section, first_uses
from vocalflows_ga.music.grid import FEELS, STRAIGHT, has_feels
from vocalflows_ga.music.harmony import COMMON_KEYS, Key, parse_key
from vocalflows_ga.music.layout import pause_ticks, with_bars
from vocalflows_ga.music.midi_file import is_midi
from vocalflows_ga.music.midi_tune import read_tune
from vocalflows_ga.music.notes import (
    FASTEST_BPM,
    SLOWEST_BPM,
    Note,
    moved,
    notes_of,
    parse_meter,
    parse_range,
)
from vocalflows_ga.music.notices import backing_notices, chord_notices, tune_notices, voice_notices
from vocalflows_ga.music.prosody import DICTION, syllables_of
from vocalflows_ga.music.styles import style_named
from vocalflows_ga.music.track import Track
from vocalflows_ga.music.tune import MAX_MINUTES, Tune, key_of_notes
from vocalflows_ga.music.underlay import underlay, with_enough_notes

_MAX_BARS_PER_LINE = 32
_LATEST_START_BAR = 200
_ROOM_FOR_A_CHORUS = 2  # semitones

_Lines = Sequence[Sequence[Word]]


@dataclass(frozen=True)
class MusicOptions:
    """`bpm` counts quarter notes in every meter, `bars` is for each line, and `melody` is a MIDI file or a
    recording. `start_bar` is the bar of the first line, counted from 1.
    """

    key: str | None = None
    bpm: float | None = None
    meter: str | None = None
    bars: int | None = None
    range: str | None = None
    style: str = "pop"
    chords: str | None = None
    melody: str | Path | None = None
    feel: str | None = None
    start_bar: int = 1


def arrange(
    lines: _Lines,
    options: MusicOptions,
    voice_pitch: float,
    rng: np.random.Generator,
    *,
    sections: Mapping[int, str] = {},
    backing: Track | None = None,
) -> Arrangement:
    """Checks the options and fills in those left out. `voice_pitch` is the voice's median MIDI pitch.

    `sections` has the name of each section, such as "Chorus" or "", by its first line counted from 0.
    """
    if not lines or not all(lines):
        raise VocalFlowsError("There are no words to set to music.")
    _check(options)
    style, chart = style_named(options.style), {} if options.chords is None else parse_chart(options.chords)
    parts = _sections({0: "", **sections}, chart)
    melody = None if options.melody is None else Path(options.melody)
    tune = read_tune(melody) if melody and is_midi(melody) else None
    meter = parse_meter(options.meter if options.meter is not None else tune.meter if tune else "4/4")
    heard = backing.heard(meter) if backing else None
    bpm = options.bpm if options.bpm is not None else heard.bpm if heard else None
    if melody and not tune:
        from vocalflows_ga.music.sung_tune import hear_tune  # loads the audio decoder and the pitch tracker

        tune = hear_tune(melody, bpm=bpm, meter=meter)
    if options.feel not in (None, STRAIGHT) and not has_feels(meter):
        raise VocalFlowsError(f"{meter} already moves in eighths, so it has no {options.feel} feel.")
    loops = dict.fromkeys(section.chords or chart.get("", ()) for section in parts)
    chords = [chord for bars in loops for bar in bars for _, chord in changes_in(bar, meter) if chord]

    if options.range is not None:
        low, high = parse_range(options.range)
    else:
        low, high = round(voice_pitch) - style.below_voice, round(voice_pitch) + style.above_voice
        high += _ROOM_FOR_A_CHORUS * any(section.is_chorus for section in parts)
    if options.key is not None:
        key = parse_key(options.key)
    elif chords:
        key = key_of_chords(chords)
    elif tune:
        key = key_of_notes(tune.notes, heard.key) if heard and heard.key else tune.key
    else:
        key = (heard and heard.key) or _key_around((low + high) // 2, rng)
    if bpm is None:
        bpm = _checked_tempo(tune.bpm, "The tune's tempo") if tune else style.bpm
    arrangement = Arrangement(
        key, float(bpm), meter, style, low, high, chart.get("", ()), 0, (), sections=parts
    )

    notices: list[str] = []
    if tune:
        arrangement, notices = _with_tune(arrangement, lines, tune, options)
    else:
        repeats = tuple((line, first) for line, first in enumerate(first_uses(lines)) if first < line)
        arrangement = replace(arrangement, repeats=repeats, feel=options.feel)
        arrangement = with_bars(arrangement, [*map(syllables_of, lines)], options.bars, options.start_bar)
    if backing:
        notices = [*backing_notices(backing, arrangement), *notices]
    notices += [*chord_notices(arrangement), *voice_notices(arrangement, voice_pitch)]
    return replace(arrangement, notices=tuple(notices))


def _check(options: MusicOptions) -> None:
    if options.bars is not None and not 1 <= options.bars <= _MAX_BARS_PER_LINE:
        raise VocalFlowsError(f"A line can have 1 to {_MAX_BARS_PER_LINE} bars, not {options.bars}.")
    if not 1 <= options.start_bar <= _LATEST_START_BAR:
        raise VocalFlowsError(
            f"The voice can start in bar 1 to {_LATEST_START_BAR}, not {options.start_bar}."
        )
    if options.bpm is not None:
        _checked_tempo(options.bpm, "The tempo")
    if options.feel is not None:
        require_one_of("feel", options.feel, FEELS)


def _checked_tempo(bpm: float, whose: str) -> float:
    if not SLOWEST_BPM <= bpm <= FASTEST_BPM:
        raise VocalFlowsError(f"{whose} must be {SLOWEST_BPM:g} to {FASTEST_BPM:g} bpm, not {bpm:g}.")
    return bpm


def _sections(names: Mapping[int, str], chart: Mapping[str, tuple[Bar, ...]]) -> tuple[Section, ...]:
    """A section takes the chords of its name, such as "Verse 2", or else of its kind.

    The stanzas that have no name count as verses.
    """
    sections = [Section(name, line) for line, name in sorted(names.items())]
    keys = [(plain_name(section.name), section.kind or "verse") for section in sections]
    labelled = {plain_name(label): bars for label, bars in chart.items() if label}
    for label in filter(None, chart):
        if not any(plain_name(label) in own for own in keys):
            raise VocalFlowsError(
                f'There are chords for "{label[:40]}", but no line of the lyric is tagged [{label[:40]}].'
            )
    return tuple(
        replace(section, chords=labelled.get(name) or labelled.get(kind, ()))
        for section, (name, kind) in zip(sections, keys, strict=True)
    )


def _key_around(centre: int, rng: np.random.Generator) -> Key:
    """A key with few accidentals whose first five degrees lie around `centre`."""
    mode = str(rng.choice(["major", "minor"]))
    return next(key for key in COMMON_KEYS if key.mode == mode and (centre - key.triad[0]) % 12 <= 4)


def _with_tune(
    arrangement: Arrangement, lines: _Lines, tune: Tune, options: MusicOptions
) -> tuple[Arrangement, list[str]]:
    syllables, heard = sum(len(word.syllables) for words in lines for word in words), len(tune.notes)
    notes: Sequence[Note] | None = tune.notes
    # A hum runs repeated notes together.
    if tune.is_sung and syllables <= 2 * heard:
        notes = with_enough_notes(tune.notes, syllables, arrangement.grid(STRAIGHT))
    if notes is None or len(notes) < syllables:
        raise VocalFlowsError(f"The tune has too few notes: {heard} for the lyric's {syllables} syllables.")
    if arrangement.seconds(notes[-1].end) > 60 * MAX_MINUTES:
        raise VocalFlowsError(f"The tune is longer than {MAX_MINUTES} minutes.")
    bar = arrangement.meter.bar_ticks
    melodies = underlay(lines, replace(tune, notes=tuple(notes)), arrangement)
    onset = melodies[0][0][0].onset
    added = options.start_bar == 1 and arrangement.seconds(onset) < DICTION.before_first_vowel
    # By default the tune keeps its own bars. A first note late in its bar is a pickup to the next.
    delay = int(added) if options.start_bar == 1 else options.start_bar - 1 - (onset + bar // 2) // bar
    melodies = tuple(moved(melody, ticks=delay * bar) for melody in melodies)
    pitches = [note.midi for melody in melodies for note in notes_of(melody)]
    arrangement = replace(
        arrangement,
        low=min(pitches),
        high=max(pitches),
        bars=math.ceil((melodies[-1][-1][-1].end + pause_ticks(arrangement, is_last=True)) / bar),
        line_bars=tuple(
            range(line[0][0].onset // bar, math.ceil(line[-1][-1].end / bar)) for line in melodies
        ),
        tune=melodies,
        lead_in_bars=int(added or (tune.has_lead_in and options.start_bar == 1)),
    )
    notices = [*tune.notices, *tune_notices(arrangement, lines, tune)]
    if added:
        notices.append(
            "The tune starts too early for the first consonants, so a lead-in bar comes before it."
        )
    if options.bars is not None or options.range is not None or options.feel is not None:
        notices.append("The tune keeps its own bars, range and feel.")
    return arrangement, notices
