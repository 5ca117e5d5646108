"""Keys, chords, meters and ranges, as users type them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music import parse_chords, parse_key, parse_meter, parse_range
from vocalflows_ga.music.chords import key_of_chords
from vocalflows_ga.music.harmony import MODE_SHARPS

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
NATURALS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}


@pytest.mark.parametrize(
    ("typed", "name", "sharps", "scale"),
    [
        ("A minor", "A minor", 0, (9, 11, 0, 2, 4, 5, 7)),
        ("Am", "A minor", 0, (9, 11, 0, 2, 4, 5, 7)),
        ("f# major", "F# major", 6, (6, 8, 10, 11, 1, 3, 5)),
        ("Bb", "Bb major", -2, (10, 0, 2, 3, 5, 7, 9)),
        ("bm", "B minor", 2, (11, 1, 2, 4, 6, 7, 9)),
        (" D Dorian ", "D dorian", 0, (2, 4, 5, 7, 9, 11, 0)),
        ("E flat minor", "Eb minor", -6, (3, 5, 6, 8, 10, 11, 1)),
        ("D♯", "Eb major", -3, (3, 5, 7, 8, 10, 0, 2)),
    ],
)
def test_keys(typed, name, sharps, scale):
    key = parse_key(typed)
    assert (str(key), key.sharps, key.pitch_classes) == (name, sharps, scale)


@pytest.mark.parametrize(
    ("key", "midi", "name"),
    [("F", 58, "Bb3"), ("B", 58, "A#3"), ("Gb", 59, "Cb4"), ("C#", 60, "B#3"), ("Am", 56, "G#3")],
)
def test_notes_are_spelled_for_the_key(key, midi, name):
    assert parse_key(key).note_name(midi) == name


@quick
@given(st.sampled_from("ABCDEFG"), st.sampled_from(["", "#", "b"]), st.sampled_from(list(MODE_SHARPS)))
def test_every_key_reads_back_and_spells_every_pitch(letter, accidental, mode):
    key = parse_key(f"{letter}{accidental} {mode}")
    assert parse_key(str(key)) == key
    assert key.pitch_classes[0] == (NATURALS[letter] + {"": 0, "#": 1, "b": -1}[accidental]) % 12
    assert len({key.spell(midi)[0][0] for midi in key.pitches(48, 59)}) == 7
    for midi in range(48, 60):
        name, octave = key.spell(midi)
        assert 12 * (octave + 1) + NATURALS[name[0]] + name.count("#") - name.count("b") == midi


@pytest.mark.parametrize(
    "typed", ["Am F C G", "Am, F, C, G", "| Am | F | C | G |", "Am-F-C-G", "amin - f - C - G"]
)
def test_chords_may_be_parted_in_many_ways(typed):
    assert [str(chord) for chord in parse_chords(typed)] == ["Am", "F", "C", "G"]


@pytest.mark.parametrize(
    ("symbol", "tones"),
    [
        ("G7", (7, 11, 2, 5)),
        ("BbM7", (10, 2, 5, 9)),
        ("F#m7b5", (6, 9, 0, 4)),
        ("Dsus", (2, 7, 9)),
        ("Asus2", (9, 11, 4)),
        ("Bdim", (11, 2, 5)),
        ("C/E", (0, 4, 7)),
        ("C(add9)", (0, 4, 7, 2)),
    ],
)
def test_chord_tones(symbol, tones):
    assert parse_chords(symbol)[0].pitch_classes == tones


@pytest.mark.parametrize(
    ("chords", "key"),
    [
        ("Am F C G", "A minor"),
        ("C G Am F", "C major"),
        ("Dm7 G7 Cmaj7", "C major"),
        ("Am Dm E7", "A minor"),
        ("Am G F E", "A minor"),
        ("Eb Bb Cm Ab", "Eb major"),
        ("Em", "E minor"),
    ],
)
def test_the_key_of_chords(chords, key):
    assert str(key_of_chords(parse_chords(chords))) == key


@pytest.mark.parametrize(
    ("typed", "ticks", "beats", "strong"),
    [
        ("4/4", 96, [0, 24, 48, 72], [0, 48]),
        ("3/4", 72, [0, 24, 48], [0]),
        ("6/8", 72, [0, 36], [0]),
        ("7/8", 84, [0, 24, 48], [0]),
        ("5/4", 120, [0, 24, 48, 72, 96], [0, 72]),
    ],
)
def test_meters(typed, ticks, beats, strong):
    meter = parse_meter(typed)
    assert (str(meter), meter.bar_ticks) == (typed, ticks)
    assert (list(meter.beats), list(meter.strong_beats)) == (beats, strong)


def test_ranges():
    assert parse_range("A2-E4") == (45, 64)
    assert parse_range("bb2 to Cb4") == (46, 59)


@quick
@given(st.text("AaBbCGH#♭mdisujor0234789/-|, ²", max_size=9))
def test_any_text_is_read_or_refused_plainly(text):
    for parse in (parse_key, parse_chords, parse_meter, parse_range):
        try:
            parse(text)
        except VocalFlowsError as error:
            assert str(error).endswith(".")
