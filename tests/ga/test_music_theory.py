"""Keys, chords, meters and ranges, as users type them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music import parse_chords, parse_key, parse_meter, parse_range
from vocalflows_ga.music.chords import (
    CHANGES,
    QUALITIES,
    Chord,
    changes_in,
    chords_text,
    key_of_chords,
    parse_chart,
)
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
    assert len({key.spell(midi)[0][0] for midi in key.pitch_classes}) == 7
    for midi in range(48, 60):
        name, octave = key.spell(midi)
        assert 12 * (octave + 1) + NATURALS[name[0]] + name.count("#") - name.count("b") == midi


@pytest.mark.parametrize(
    "typed",
    [
        "Am F C G",
        "Am, F, C, G",
        "| Am | F | C | G |",
        "Am-F-C-G",
        "amin - f - C - G",
        "am-f-c-g",
        "Am- F- C- G",
        "Am – F – C – G",
    ],
)
def test_chords_may_be_parted_in_many_ways(typed):
    assert chords_text(parse_chords(typed)) == "Am F C G"


@pytest.mark.parametrize(
    ("typed", "bars"),
    [
        ("C G/B | Am F | C | F G", ["C G/B", "Am F", "C", "F G"]),
        ("|C|%|N.C.|nc G7||", ["C", "C", "N.C.", "N.C. G7"]),
        ("C G | %\nF | G", ["C G", "C G", "F", "G"]),
        ("C % F", ["C", "C", "F"]),
        ("C / / G | . Am", ["C C C G", "G Am"]),
        ("|: C | G :| F", ["C", "G", "C", "G", "F"]),
        ("C - - G | Am - F | C - G -", ["C C C G", "Am F", "C C G G"]),
        ("(Am F) (N.C.) CO7 CMIN7B5 Cmaj11", ["Am", "F", "N.C.", "Cdim7", "Cm7b5", "Cmaj11"]),
        ("C- F-", ["Cm", "Fm"]),
        ("C-7 F- | Bb-/F", ["Cm7 Fm", "Bbm/F"]),
        ("D-7-G7-C", ["Dm7", "G7", "C"]),
        ("a-b-b7-bb", ["A", "B", "B7", "Bb"]),
        ("E7(#9, b13) C6/9/E A7-9", ["E7#9b13", "C6/9/E", "A7b9"]),
        (
            "CM7 Cm7 CMaj7 CMIN7 Cm(maj7) CmM7 CΔ C-Δ7",
            ["Cmaj7", "Cm7"] * 2 + ["Cmmaj7"] * 2 + ["Cmaj7", "Cmmaj7"],
        ),
        (
            "CM Cmajor Cminor C2 Cadd2 Cmadd9 C7sus Cø7 C°7 C+ C+7",
            ["C", "C", "Cm", "Cadd9", "Cadd9", "Cmadd9", "C7sus4", "Cm7b5", "Cdim7", "Caug", "C7#5"],
        ),
    ],
)
def test_bars_as_musicians_write_them(typed, bars):
    assert [chords_text([bar]).strip("| ") for bar in parse_chords(typed)] == bars


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("% C", "none comes before"),
        ("C / / / G", "mark the bars"),
        ("| |", "no chord"),
        ("C x2", 'Unknown chord "x2"'),
    ],
)
def test_unclear_bars_are_refused(typed, message):
    with pytest.raises(VocalFlowsError, match=message):
        parse_chords(typed)


@pytest.mark.parametrize(
    ("meter", "typed", "ticks"),
    [
        ("4/4", "C G", [0, 48]),
        ("4/4", "C F G", [0, 48, 72]),
        ("3/4", "C G", [0, 48]),
        ("4/4", "C / / G", [0, 72]),
        ("6/8", "C F G", [0, 24, 48]),
    ],
)
def test_chords_share_their_bar_by_beats(meter, typed, ticks):
    (bar,) = parse_chords(f"| {typed} |")
    assert [tick for tick, _ in changes_in(bar, parse_meter(meter))] == ticks


@pytest.mark.parametrize(
    "typed", ["G; Verse 2: Am F; Pre-chorus: C | D", "G\n[Verse 2]\nAm F\n[Pre-chorus] C | D"]
)
def test_sections_may_have_their_own_chords(typed):
    chart = {name: chords_text(bars) for name, bars in parse_chart(typed).items()}
    assert chart == {"": "G", "Verse 2": "Am F", "Pre-chorus": "C D"}


@pytest.mark.parametrize(
    ("typed", "bars"), [("|: G7 | Cmaj7 :|", "G7 Cmaj7 G7 Cmaj7"), ("[Am][F] [Gsus4]", "Am F Gsus4")]
)
def test_a_chord_is_never_taken_for_a_label(typed, bars):
    assert parse_chart(typed) == {"": parse_chords(bars)}


def test_a_section_has_one_set_of_chords():
    with pytest.raises(VocalFlowsError, match="given twice"):
        parse_chart("Verse: Am F; verse: Dm")


CHORDS = st.builds(
    Chord,
    st.sampled_from(["C", "Bb", "F#", "B"]),
    st.sampled_from(list(QUALITIES)),
    st.sampled_from([None, "Eb"]),
    st.lists(st.sampled_from(list(CHANGES)), max_size=2, unique=True).map(tuple),
)


@quick
@given(st.lists(st.lists(st.none() | CHORDS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_written_chords_read_back(bars):
    def tones(bars):
        return [[chord and (chord.root, chord.bass, {*chord.pitch_classes}) for chord in bar] for bar in bars]

    assert tones(parse_chords(chords_text(bars))) == tones(bars)


@pytest.mark.parametrize(
    ("symbol", "tones"),
    [
        ("G7", (7, 11, 2, 5)),
        ("BbM7", (10, 2, 5, 9)),
        ("F#m7b5", (6, 9, 0, 4)),
        ("Dsus", (2, 7, 9)),
        ("Asus2", (9, 11, 4)),
        ("Bdim", (11, 2, 5)),
        ("E7#9", (4, 8, 11, 2, 7)),
        ("C6/9", (0, 4, 7, 9, 2)),
        ("G7sus4", (7, 0, 2, 5)),
        ("C/E", (0, 4, 7)),
        ("C(add9)", (0, 4, 7, 2)),
    ],
)
def test_chord_tones(symbol, tones):
    assert parse_chords(symbol)[0][0].pitch_classes == tones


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
    assert str(key_of_chords([chord for (chord,) in parse_chords(chords)])) == key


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
@given(st.text("AaBbCGH#♭mdisujor0234789/-|, ²%:.()[];", max_size=9))
def test_any_text_is_read_or_refused_plainly(text):
    for parse in (parse_key, parse_chart, parse_meter, parse_range):
        try:
            parse(text)
        except VocalFlowsError as error:
            assert str(error).endswith(".")
