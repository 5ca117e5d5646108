"""MIDI and MusicXML, read back by music21, and the piano roll."""

import io
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import music21
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.export import midi_bytes, musicxml_bytes, piano_roll_png
from vocalflows_ga.export.musicxml import CHORD_KINDS
from vocalflows_ga.export.notation import note_values
from vocalflows_ga.music import MusicOptions, Note, arrange, compose, notes_of, parse_chords, parse_meter
from vocalflows_ga.music.chords import QUALITIES

MELODY = (
    (Note(24, 18, 58),),
    (Note(42, 42, 60),),
    (Note(84, 12, 62), Note(96, 8, 63), Note(104, 16, 62)),
)


def take_of(*texts, **options):
    lines, rng = [pronounce_line(text) for text in texts], np.random.default_rng(0)
    arrangement = arrange(lines, MusicOptions(**options), 57.0, rng)
    return lines, compose(lines, arrangement, 1, rng)[0], arrangement


@pytest.fixture
def take():
    lines, _, arrangement = take_of("hello moon", key="Gm", bpm=90, meter="3/4", bars=3, chords="Gm F7/A")
    return lines, [MELODY], arrangement


def read_score(data):
    return music21.converter.parseData(data.decode(), format="musicxml")


def sung_notes(score):
    notes = score.stripTies().flatten().getElementsByClass(music21.note.Note)
    return [Note(round(24 * note.offset), round(24 * note.quarterLength), note.pitch.midi) for note in notes]


def test_midi_reads_back(take):
    file = music21.midi.MidiFile()
    file.readstr(midi_bytes(*take))
    events = {}
    for track in file.tracks:
        for tick, event in music21.midi.translate.getTimeForEvents(track):
            content = event.pitch if event.type.name.startswith("NOTE") else event.data
            events.setdefault(event.type.name, []).append((24 * tick / file.ticksPerQuarterNote, content))
    assert events["SET_TEMPO"] == [(0, (666_667).to_bytes(3))]
    assert events["TIME_SIGNATURE"] == [(0, bytes([3, 2, 24, 8]))]
    assert events["KEY_SIGNATURE"] == [(0, bytes([254, 1]))]
    assert events["LYRIC"] == [(24, b"hel-"), (42, b"lo"), (84, b"moon")]
    assert b"Voice" in dict(events["SEQUENCE_TRACK_NAME"]).values()
    assert events["NOTE_ON"] == [(24, 58), (42, 60), (84, 62), (96, 63), (104, 62)]
    assert events["NOTE_OFF"] == [(42, 58), (84, 60), (96, 62), (104, 63), (120, 62)]
    assert [tick for tick, _ in events["END_OF_TRACK"]] == [216, 216]


def test_musicxml_reads_back(take):
    data = musicxml_bytes(*take, title="Moon")
    score = read_score(data)
    assert score.parts[0].partName == "Voice"
    flat = score.flatten()
    notes = list(flat.getElementsByClass(music21.note.Note))
    assert sung_notes(score) == notes_of(MELODY)
    assert (notes[0].nameWithOctave, notes[-2].nameWithOctave) == ("B-3", "E-4")
    assert notes[-2].quarterLength == Fraction(1, 3)
    lyrics = [(lyric.text, lyric.syllabic) for note in notes for lyric in note.lyrics]
    assert lyrics == [("hel", "begin"), ("lo", "end"), ("moon", "single")]
    assert data.count(b"<extend") == 1
    assert flat[music21.key.Key].first().name == "G minor"
    assert flat[music21.tempo.MetronomeMark].first().number == 90
    assert isinstance(flat[music21.clef.Clef].first(), music21.clef.Treble8vbClef)
    assert [chord.figure for chord in flat[music21.harmony.ChordSymbol]] == ["Gm", "F7/A", "Gm"]
    assert [bar.quarterLength for bar in score[music21.stream.Measure]] == [3, 3, 3]


@pytest.mark.parametrize(("meter", "style", "key"), [("4/4", "rap", "F#"), ("6/8", "ballad", "D dorian")])
def test_a_composed_verse_reads_back(meter, style, key):
    take = take_of("every window turns to gold", "with a story never told", meter=meter, style=style, key=key)
    expected = [note for melody in take[1] for note in notes_of(melody)]
    assert sung_notes(read_score(musicxml_bytes(*take, title=""))) == expected
    assert sung_notes(music21.converter.parseData(midi_bytes(*take), format="midi")) == expected


def test_every_chord_quality_has_a_kind():
    assert CHORD_KINDS.keys() == QUALITIES.keys()


def test_a_title_stays_text(take):
    data = musicxml_bytes(*take, title='<b>Rock & "Roll"</b>\x00 é')
    assert ElementTree.fromstring(data).findtext("work/work-title") == '<b>Rock & "Roll"</b> é'


@pytest.mark.parametrize(
    ("meter", "start", "end", "ticks"),
    [
        ("4/4", 0, 36, [36]),
        ("4/4", 12, 36, [24]),
        ("4/4", 36, 72, [12, 24]),
        ("4/4", 72, 126, [24, 24, 6]),
        ("6/8", 0, 60, [36, 24]),
        ("9/8", 0, 108, [72, 36]),
    ],
)
def test_note_values(meter, start, end, ticks):
    assert [value.ticks for _, value in note_values(start, end, parse_meter(meter), is_rest=False)] == ticks


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(["4/4", "6/8", "7/8", "3/2"]), st.integers(0, 200), st.integers(1, 300), st.booleans())
def test_note_values_fill_any_span_within_bars(meter, start, length, is_rest):
    meter = parse_meter(meter)
    pieces = note_values(start, start + length, meter, is_rest=is_rest)
    assert sum(value.ticks for _, value in pieces) == length
    assert all(onset % meter.bar_ticks + value.ticks <= meter.bar_ticks for onset, value in pieces)


def test_the_piano_roll_wraps_a_verse_and_shows_its_chords():
    word = Image.open(io.BytesIO(piano_roll_png(*take_of("go"), title="")))
    lines, melodies, arrangement = take_of(*["every window turns to gold"] * 8)
    plain = piano_roll_png(lines, melodies, arrangement, title="é 歌\n" * 200)
    verse = Image.open(io.BytesIO(plain))
    assert word.width == verse.width == 1000 and verse.height > 3 * word.height
    with_chords = replace(arrangement, chords=parse_chords("Am F"))
    assert piano_roll_png(lines, melodies, with_chords, title="é 歌\n" * 200) != plain
