"""Reads UltraStar karaoke charts as scores. They mark no beats or bars, so those are inferred."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.melody.scores import Song, SungWord, song_of
from vocalflows_data.lyrics import read_lyrics_text
from vocalflows_data.lyrics.ultrastar import chart_headers
from vocalflows_ga.music import Meter, notes_of
from vocalflows_ga.music.notes import EIGHTH, SIXTEENTH, moved
from vocalflows_ga.music.tune import Played, key_of_notes, quantised

_NOTE = re.compile(r"[:*]\s*(-?\d+)\s+(\d+)\s+(-?\d+)\s(.*)")  # freestyle and rap rows have no pitch
_EIGHTH_SECONDS = np.arange(0.15, 0.34, 0.00002)
_GRIDS = ((EIGHTH, 0.0), (SIXTEENTH, 3.0))  # the charts were tapped by hand


def read_chart(path: Path) -> Song:
    text = read_lyrics_text(path)
    unit = 15 / float(chart_headers(text)["BPM"].replace(",", "."))
    rows = [
        (line, note) for line, part in enumerate(re.split(r"(?m)^-", text)) for note in _NOTE.findall(part)
    ]
    starts, lengths, pitches = np.array([note[:3] for _, note in rows], int).T
    # The eighth note is the period to which the onsets keep best.
    fits = np.exp(2j * np.pi * unit * starts / _EIGHTH_SECONDS[:, None]).mean(axis=1)
    eighth, phase = (
        _EIGHTH_SECONDS[np.abs(fits).argmax()],
        np.angle(fits[np.abs(fits).argmax()]) / (2 * np.pi),
    )
    ticks = EIGHTH * (unit * np.array([starts, starts + lengths]) / eighth - phase + 8)
    notes = quantised([Played(*each) for each in zip(*ticks, (60 + pitches).tolist(), strict=True)], _GRIDS)
    lines: dict[int, list[SungWord]] = {}
    for note, (line, (*_, written)), (_, (*_, before)) in zip(notes, rows, [rows[0], *rows], strict=False):
        words, letters = lines.setdefault(line, []), written.strip().replace("~", "")
        if not words or written.startswith(" ") or before.endswith(" "):
            words.append(SungWord(letters, ((note,),)))
        elif "~" in written or not re.search("[aeiouy]", letters, re.IGNORECASE):
            *earlier, own = words[-1].syllables
            end = replace(
                own[-1], length=(note.end if note.midi == own[-1].midi else note.onset) - own[-1].onset
            )
            own = (*own[:-1], end, *[note] * (note.midi != end.midi))
            words[-1] = SungWord(words[-1].written + letters, (*earlier, own))
        else:
            words[-1] = SungWord(words[-1].written + letters, (*words[-1].syllables, (note,)))
    song = song_of(path.stem, key_of_notes(notes), Meter(), list(lines.values()))
    return with_inferred_bars(replace(song, bpm=round(30 / eighth, 1)))


def with_inferred_bars(song: Song) -> Song:
    """Moved by the eighths that put most notes on beats and on strong beats, where long ones count more."""
    notes = [note for melody in song.melodies for note in notes_of(melody)]
    onsets, bar = np.array([note.onset for note in notes]), song.meter.bar_ticks
    weights = np.sqrt(np.minimum(np.diff(onsets, append=notes[-1].end), bar / 2))

    def fit(delay: int) -> float:
        return float(weights @ (song.meter.accents(onsets + delay) + 0.1 * ((onsets + delay) % bar == 0)))

    delay = max(range(0, bar, EIGHTH), key=fit)
    return replace(song, melodies=tuple(moved(melody, ticks=delay) for melody in song.melodies))
