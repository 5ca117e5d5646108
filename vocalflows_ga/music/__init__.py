"""Melody and rhythm for a lyric: arranging, composing, varying and judging."""

from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.arranger import arrange
from vocalflows_ga.music.chords import Chord, parse_chords
from vocalflows_ga.music.composer import compose
from vocalflows_ga.music.keys import Key, parse_key
from vocalflows_ga.music.meter import Meter, parse_meter
from vocalflows_ga.music.notes import TICKS_PER_QUARTER, Melody, Note, notes_of, parse_range
from vocalflows_ga.music.options import MusicOptions
from vocalflows_ga.music.singability import singability
from vocalflows_ga.music.styles import STYLES, Style
from vocalflows_ga.music.variation import cross, loosen, vary
from vocalflows_ga.music.variety import rhythm_of, tune_of

__all__ = [
    "STYLES",
    "TICKS_PER_QUARTER",
    "Arrangement",
    "Chord",
    "Key",
    "Melody",
    "Meter",
    "MusicOptions",
    "Note",
    "Style",
    "arrange",
    "compose",
    "cross",
    "loosen",
    "notes_of",
    "parse_chords",
    "parse_key",
    "parse_meter",
    "parse_range",
    "rhythm_of",
    "singability",
    "tune_of",
    "vary",
]
