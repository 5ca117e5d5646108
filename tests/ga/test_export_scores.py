"""MIDI and MusicXML, read back by music21, and the piano roll."""

import io
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import mido
import music21
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.export import midi_bytes, musicxml_bytes, piano_roll_png, ustx_bytes
from vocalflows_ga.export.musicxml import CHORD_KINDS, DEGREES
from vocalflows_ga.export.notation import note_values
from vocalflows_ga.music import MusicOptions, Note, arrange, compose, notes_of, parse_chords, parse_meter
from vocalflows_ga.music.chords import CHANGES, QUALITIES

MELODY = (
    (Note(24, 18, 58),),
    (Note(42, 42, 60),),
    (Note(84, 12, 62), Note(96, 8, 63), Note(104, 16, 62)),
)


def take_of(*texts, sections=None, **options):
    if sections is None:
        sections = {}
    lines, rng = [pronounce_line(text) for text in texts], np.random.default_rng(0)
    arrangement = arrange(lines, MusicOptions(**options), 57.0, rng, sections=sections)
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
    for track in file.tracks[:2]:
        for tick, event in music21.midi.translate.getTimeForEvents(track):
            content = event.pitch if event.type.name.startswith("NOTE") else event.data
            events.setdefault(event.type.name, []).append((24 * tick / file.ticksPerQuarterNote, content))
    assert events["SET_TEMPO"] == [(0, (666_667).to_bytes(3))]
    assert events["TIME_SIGNATURE"] == [(0, bytes([3, 2, 24, 8]))]
    assert events["KEY_SIGNATURE"] == [(0, bytes([254, 1]))]
    assert events["LYRIC"] == [(24, b"hel-"), (42, b"lo"), (84, b"moon"), (96, b"-"), (104, b"-")]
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
    assert [slur.get("type") for slur in ElementTree.fromstring(data).iter("slur")] == [
        "start",
        "continue",
        "stop",
    ]
    assert flat[music21.key.Key].first().name == "G minor"
    assert flat[music21.tempo.MetronomeMark].first().number == 90
    assert isinstance(flat[music21.clef.Clef].first(), music21.clef.Treble8vbClef)
    assert [chord.figure for chord in flat[music21.harmony.ChordSymbol]] == ["Gm", "F7/A", "Gm"]
    assert [bar.quarterLength for bar in score[music21.stream.Measure]] == [3, 3, 3]


@pytest.mark.parametrize(
    "options",
    [
        *({"style": "rap", "key": "F#", "feel": feel} for feel in ("straight", "swing", "triplet")),
        {"meter": "6/8", "style": "ballad", "key": "D dorian"},
    ],
)
def test_a_composed_verse_reads_back(options):
    take = take_of("every window turns to gold", "with a story never told", **options)
    expected = [note for melody in take[1] for note in notes_of(melody)]
    assert sung_notes(read_score(musicxml_bytes(*take, title=""))) == expected
    midi = music21.converter.parseData(midi_bytes(*take), format="midi", quarterLengthDivisors=(24,))
    assert sung_notes(midi) == expected


@pytest.fixture
def song():
    chords = "verse: Am E7#9 | N.C.; chorus: Fm | C6/9"
    return take_of(
        "hello moon", "hello sun", sections={0: "Verse", 1: "Chorus"}, chords=chords, key="Am", bars=2
    )


def test_midi_has_the_sections_and_a_track_of_chords(song):
    conductor, _, chords = mido.MidiFile(file=io.BytesIO(midi_bytes(*song))).tracks

    def timed(track, kind):
        return [
            (now // 20, m)
            for now, m in zip(np.cumsum([m.time for m in track]), track, strict=True)
            if m.type == kind
        ]

    assert [(tick, message.text) for tick, message in timed(conductor, "marker")] == [
        (0, "Verse"),
        (192, "Chorus"),
    ]
    assert [(tick, m.text) for tick, m in timed(chords, "text")] == [
        (0, "Am"),
        (48, "E7#9"),
        (192, "Fm"),
        (288, "C6/9"),
    ]
    assert {m.note % 12 for tick, m in timed(chords, "note_on") if tick == 48} == {4, 8, 11, 2, 7}
    assert {tick for tick, _ in timed(chords, "note_off")} == {48, 96, 288, 384}


def test_a_lead_sheet_has_its_sections_and_each_chord_on_its_beat(song):
    flat = read_score(musicxml_bytes(*song, title="")).flatten()
    assert [(mark.offset, mark.content) for mark in flat[music21.expressions.RehearsalMark]] == [
        (0, "Verse"),
        (8, "Chorus"),
    ]
    assert [(chord.offset, {*chord.pitchClasses}) for chord in flat[music21.harmony.ChordSymbol]] == [
        (0, {9, 0, 4}),
        (2, {4, 8, 11, 2, 7}),
        (4, set()),
        (8, {5, 8, 0}),
        (12, {0, 4, 7, 9, 2}),
    ]
    assert [song[2].spell(56, tick) for tick in (48, 192)] == [("G#", 3), ("Ab", 3)]


def test_an_openutau_project_has_whole_words_and_marks_what_follows(take):
    data = ustx_bytes(*take, title="no: #1 é")
    project = yaml.safe_load(data)
    assert data.startswith(b"ustx_version:") and project["name"] == "no: #1 é"
    assert project["tempos"] == [{"position": 0, "bpm": 90}]
    assert project["time_signatures"] == [{"bar_position": 0, "beat_per_bar": 3, "beat_unit": 4}]
    (part,) = project["voice_parts"]
    assert [note["lyric"] for note in part["notes"]] == ["hello", "+", "moon", "+~", "+~"]
    assert [Note(n["position"] / 20, n["duration"] / 20, n["tone"]) for n in part["notes"]] == notes_of(
        MELODY
    )
    assert all(note["pitch"]["data"] and "vibrato" in note for note in part["notes"])


def test_words_that_yaml_could_misread_stay_words():
    (part,) = yaml.safe_load(ustx_bytes(*take_of("no yes on null"), title=""))["voice_parts"]
    assert [note["lyric"] for note in part["notes"] if note["lyric"] != "+~"] == ["no", "yes", "on", "null"]


def test_every_chord_quality_has_a_kind():
    assert CHORD_KINDS.keys() == QUALITIES.keys() and DEGREES.keys() == CHANGES.keys()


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
