"""Picking, redoing, rewording and transposing saved takes, and singing over a backing track."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ga.synthetic_music import loop
from tests.ga.test_music_composer import VERSE, assert_valid, composed
from vocalflows import VocalFlowsError, refine, suggest
from vocalflows.cli import main
from vocalflows_bench.takes import read_takes
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.music import notes_of
from vocalflows_ga.music.editing import joined, reworded

LYRIC = "the lamp is low\nI wait for you\n[Chorus]\nsing to me\nsing to me"


@pytest.fixture(scope="module")
def song(mock_ctc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("song")
    return suggest(
        LYRIC, chords="Am F C E7/G#", takes=5, seed=0, generations=1, recognizer=mock_ctc, out=folder
    ), folder


@pytest.fixture
def edit(song, mock_ctc):
    return partial(refine, song[1], seed=0, generations=1, recognizer=mock_ctc)


def sung(take, line):
    """All but the length of the last note, which may give way to the next line."""
    genome = take.genomes[line]
    return genome.segments, [(note.onset, note.midi) for note in notes_of(genome.melody)]


def repeats_its_hook(take):
    first, again = take.genomes[2:]
    return again == (first.segments, take.renderer.arrangement.repeated(first.melody, 2, 3))


def test_a_hook_stays_the_same_through_the_search_and_through_breeding(song, edit):
    bred = edit([1, 2], stray=0.8, takes=4)
    assert all(map(repeats_its_hook, [*song[0], *bred]))
    for take in (*song[0], *bred, *edit([1, 2], keep="lamp", takes=4)):
        assert_valid(
            [line.words for line in take.renderer.lines],
            [g.melody for g in take.genomes],
            take.renderer.arrangement,
        )


@pytest.mark.parametrize("pick", ["1:2 3:5", ["1:2,", "3:5"], {1: 2, 3: 5}])
def test_picked_lines_make_one_take(song, edit, pick):
    (take,) = edit(4, pick=pick)
    assert [sung(take, line) for line in range(4)] == [
        sung(song[0][n - 1], line) for line, n in enumerate([2, 4, 5, 5])
    ]


def test_a_repeat_may_be_picked_apart(song, edit, tmp_path):
    edit(pick="3:2 4:3", out=tmp_path)
    assert read_takes(tmp_path).arrangement.repeats == ()


@pytest.mark.parametrize("options", [{}, {"stray": 0.5}])
def test_a_redone_line_changes_and_the_others_do_not(song, edit, options):
    takes, old = edit(2, redo=2, takes=4, **options), song[0][1]
    assert all(take.genomes[line] == old.genomes[line] for take in takes for line in (0, 2, 3))
    assert len({tuple(note.midi for note in notes_of(take.genomes[1].melody)) for take in (old, *takes)}) == 5


def test_a_redone_hook_changes_wherever_it_comes(song, edit):
    assert all(
        repeats_its_hook(take) and sung(take, 2) != sung(song[0][0], 2) for take in edit(redo=4, takes=2)
    )


def test_new_words_keep_the_tune_the_chords_and_the_other_words_sounds(song, edit, tmp_path):
    lyric = LYRIC.replace("lamp", "moon").replace("wait", "listen")
    takes = edit(lyric=lyric, out=tmp_path)
    record = read_takes(tmp_path)
    assert (record.lyric, record.arrangement.chords, len(takes)) == (lyric, "Am F C E7/G#", 5)
    for new, old in zip(takes, song[0], strict=True):
        assert new.genomes[0].melody == old.genomes[0].melody and new.genomes[2:] == old.genomes[2:]
        assert len(new.genomes[1].melody) == 5 and set(sung(old, 1)[1]) <= set(sung(new, 1)[1])
        assert [s for s in new.segments if s.word not in (1, 5)] == [
            s for s in old.segments if s.word not in (1, 5)
        ]
        assert [s.phoneme for s in new.segments if s.word == 1] == ["M", "UW", "N"]
    assert len(refine(tmp_path, 1, takes=1, generations=0)) == 1


def test_a_rap_line_whose_notes_cannot_be_split_gets_a_new_rhythm(mock_ctc, tmp_path):
    lyric = "I got change\nand every window held a piece of night"
    options = {"seed": 0, "generations": 0, "recognizer": mock_ctc}
    suggest(lyric, style="rap", bars=1, feel="straight", takes=4, out=tmp_path, **options)
    takes = refine(
        tmp_path, lyric=lyric.replace("I got change", "I got a pocket full of paper money"), **options
    )
    assert "Line 1 gets a new rhythm" in " ".join(takes.notices)
    for take in takes:
        assert_valid(
            [line.words for line in take.renderer.lines],
            [g.melody for g in take.genomes],
            take.renderer.arrangement,
        )


def test_a_line_whose_tune_cannot_be_redone_says_so(song, mock_ctc, tmp_path):
    options = {"takes": 1, "generations": 0, "recognizer": mock_ctc}
    suggest(LYRIC, melody=song[1] / "take-01.mid", out=tmp_path, **options)
    assert "Line 2 has new sounds only" in " ".join(refine(tmp_path, redo=2, **options).notices)


def test_edits_combine_on_the_command_line(song, tmp_path):
    edits = ["--pick", "1:2", "3:5", "--redo", "2", "--lyric", LYRIC.replace("wait", "long")]
    assert (
        main(["refine", str(song[1]), *edits, "--takes", "2", "--generations", "0", "--out", str(tmp_path)])
        == 0
    )
    takes = read_takes(tmp_path).takes
    assert len({take.ticks[1] for take in takes}) == 2
    for line, source in ((0, song[0][1]), (2, song[0][4])):
        assert all(
            [(n[0], n[2]) for own in take.ticks[line] for n in own] == sung(source, line)[1] for take in takes
        )


def test_transposing_moves_the_notes_the_key_and_the_chords(song, tmp_path, capsys):
    assert main(["refine", str(song[1]), "--like", "2", "--transpose", "-3", "--out", str(tmp_path)]) == 0
    record = read_takes(tmp_path)
    assert (record.arrangement.key, record.arrangement.chords) == ("F# minor", "F#m D A C#7/F")
    assert [replace(note, midi=note.midi + 3) for note in record.takes[0].notes] == song[0][1].notes
    assert list(record.takes[0].segments) == song[0][1].segments


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a favourite"),
        ({"pick": "1-2"}, "as in 1:2"),
        ({"pick": "5:1"}, "picked line.*1 to 4"),
        ({"pick": "1:6"}, "picked take.*1 to 5"),
        ({"pick": "1:1 1:2"}, "two takes"),
        ({"pick": "1:1", "like": [1, 2]}, "the one take"),
        ({"redo": 0}, "line to redo"),
        ({"redo": 1, "keep": "the lamp is low"}, "Every word is kept"),
        ({"lyric": "the moon is low"}, "1 line.* have 4"),
        ({"lyric": LYRIC.replace("low", "la " * 37)}, "Line 1 now has more syllables"),
        ({"transpose": 25}, "transposition"),
        ({"transpose": 2, "stray": 0.5}, "apply to new takes"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(edit, options, message):
    with pytest.raises(VocalFlowsError, match=message):
        edit(**options)


WORDS = st.lists(
    st.sampled_from(["the", "river", "gold", "beautiful", "oh", "away", "strength"]), min_size=1, max_size=6
)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(WORDS, WORDS, st.sampled_from(["ballad", "pop", "rap"]), st.integers(0, 9))
def test_any_words_are_sung_on_the_old_pitches_in_the_old_time(old, new, style, seed):
    (words,), arrangement, [(melody,)] = composed(" ".join(old), count=1, style=style, seed=seed)
    other = pronounce_line(" ".join(new))
    if not (fitted := reworded(words, other, melody, arrangement)):
        assert sum(len(word.syllables) for word in other) > len(notes_of(melody))
        return
    before, after = notes_of(melody), notes_of(fitted)
    assert len(fitted) == sum(len(word.syllables) for word in other)
    assert (after[0].onset, after[-1].end) == (before[0].onset, before[-1].end)
    assert all(0 < first.length <= second.onset - first.onset for first, second in itertools.pairwise(after))
    for notes, others in ((before, after), (after, before)):
        assert all(note.midi == [own for own in others if own.onset <= note.onset][-1].midi for note in notes)


@pytest.mark.parametrize("style", ["ballad", "pop", "rap"])
def test_lines_of_any_takes_can_be_joined(style):
    lines, arrangement, takes = composed(*VERSE, style=style)
    rng = np.random.default_rng(0)
    for _ in range(40):
        picked = [takes[take][line] for line, take in enumerate(rng.integers(10, size=4))]
        fitted = joined(lines, picked, arrangement, rng)
        assert all(first[-1][-1].end <= second[0][0].onset for first, second in itertools.pairwise(fitted))
        assert fitted[-1] == picked[-1]


@pytest.fixture(scope="module")
def backing(tmp_path_factory):
    path = tmp_path_factory.mktemp("backing") / "loop.wav"
    path.write_bytes(encode_audio(loop(160, "E B C#m A", bars=8), 22_050, "wav"))
    return path


def test_a_backing_gives_its_tempo_and_key_and_is_played_whole(backing, mock_ctc, tmp_path):
    takes = suggest(
        "sing to me", backing=backing, start_bar=3, takes=1, generations=0, recognizer=mock_ctc, out=tmp_path
    )
    assert (takes.settings["bpm"], takes.settings["key"]) == (160, "E major")
    assert takes.notices == (
        "The backing has 160 bpm, with its first downbeat at 0.00 s, and is in E major.",
    )
    assert abs(takes[0].notes[0].start - 3.0) <= 0.75
    assert len(read_audio(tmp_path / "preview-01.wav", 8000)) == 12 * 8000


def test_a_tempo_and_key_that_do_not_suit_the_backing_are_kept_with_notices(backing, edit, mock_ctc):
    typed = suggest("go", backing=backing, bpm=100, key="G", takes=1, generations=0, recognizer=mock_ctc)
    assert (typed.settings["bpm"], typed.settings["key"]) == (100, "G major")
    for takes in (typed, edit(1, transpose=0, backing=backing)):
        assert "out of time" in " ".join(takes.notices) and "may clash" in " ".join(takes.notices)
