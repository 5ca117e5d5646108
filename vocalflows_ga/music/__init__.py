"""Melody and rhythm for a lyric: arranging, composing, varying and scoring."""

from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.arranging import MusicOptions, arrange
from vocalflows_ga.music.chords import Chord, parse_chords
from vocalflows_ga.music.composer import compose
from vocalflows_ga.music.cost import singability
from vocalflows_ga.music.harmony import Key, parse_key
from vocalflows_ga.music.notes import (
    TICKS_PER_QUARTER,
    Melody,
    Meter,
    Note,
    notes_of,
    parse_meter,
    parse_range,
)
from vocalflows_ga.music.styles import STYLES, Style
from vocalflows_ga.music.variation import cross, loosen, vary
from vocalflows_ga.music.variety import rhythm_of, tune_of
