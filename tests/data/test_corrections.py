import json
import unicodedata

import pytest
from praatio.textgrid import IntervalTier, PointTier, Textgrid

from tests.data.alignments import ALIGNMENT, random_alignment
from vocalflows_data.alignment.corrections import MAX_PINS, Corrections, Pin, corrections_for
from vocalflows_data.alignment.formats import formatted
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.text import MAX_TEXT_BYTES

JSON, GRID = formatted(ALIGNMENT, "json"), formatted(ALIGNMENT, "textgrid")


@pytest.fixture
def read(tmp_path):
    """Reads one file, as the only one beside song.mp3."""

    def read(name, text, encoding="utf-8", mix="song.mp3"):
        (path := tmp_path / name).write_bytes(text.encode(encoding))
        try:
            return corrections_for(tmp_path / mix, path if name.endswith((".lrc", ".txt")) else None, "an-id")
        finally:
            path.unlink()

    return read


def times(corrections):
    return [(pin.text, pin.start, pin.end) for pin in corrections.pins]


@pytest.mark.parametrize("seed", range(10))
def test_what_is_written_gives_its_times_back(read, seed):
    alignment = random_alignment(seed)
    words = list(alignment.words())
    pins = tuple(Pin(w.text, w.start, w.end, doubtful=False) for w in words)
    assert read("song.json", formatted(alignment, "json")) == Corrections("song.json", pins)
    pins = tuple(Pin(w.text, w.start, w.end, tuple((p.start, p.end) for p in w.phonemes)) for w in words)
    assert read("song.TextGrid", formatted(alignment, "textgrid")) == Corrections("song.TextGrid", pins)
    lrc = read("song.lrc", formatted(alignment, "lrc"))
    assert not lrc.binding and [pin.text for pin in lrc.pins] == [w.text for w in words]
    assert [pin.start for pin in lrc.pins] == pytest.approx([w.start for w in words], abs=0.00501)
    assert [pin.end for pin in lrc.pins if pin.end] == pytest.approx(
        [each.end for each in alignment.lines], abs=0.00501
    )


@pytest.mark.parametrize(
    ("name", "mix"),
    [
        ("SONG.JSON", "song.mp3"),
        ("an-id.json", "song.mp3"),
        ("a.b.json", "a.b.vocals.wav"),
        (unicodedata.normalize("NFD", "été.json"), "Été.mp3"),
    ],
)
def test_a_file_is_found_by_the_songs_name_or_id(read, name, mix):
    assert read(name, JSON, mix=mix).pins[2] == Pin("never", 2.07, 2.07, doubtful=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("other.json", JSON),
        ("song.json", '{"title": "Blue", "words": 120}'),
        ("song.json", '{"format_version": 1, "lines": [{"text": "a transcript", "start": 1}]}'),
        ("song.json", '{"segments": [{"words": [{"text": "a", "start": 1}]}]}'),
        ("song.json", '{"title": "Bl'),
        ("song.json", "[1]"),
        ("song.json", ""),
        ("song.json", "\0\1\2"),
        ("song.txt", "la la"),
        ("song.lrc", "[00:01.00]la la"),
    ],
    ids=range(10),
)
def test_other_files_are_ignored(read, name, text):
    assert read(name, text) is None


def test_two_rival_files_are_refused_and_either_outranks_the_lyrics(read, tmp_path):
    (tmp_path / "an-id.TextGrid").write_text(GRID, "utf-8")
    assert read("song.lrc", "[00:01]<00:01>la").name == read("song.json", "{}").name == "an-id.TextGrid"
    with pytest.raises(VocalFlowsError, match=r"an-id\.TextGrid, song\.json"):
        read("song.json", JSON)


def test_a_start_moved_earlier_shortens_the_word_before_it_and_passes_unsung_words(read):
    edited = JSON.replace('"[I]", "start": 2.07', '"[I]", "start": 1.9')
    assert times(read("song.json", edited))[1:4] == [
        ("café", 1.25, 1.9),
        ("never", 2.07, 2.07),
        ("[I]", 1.9, 3),
    ]


def test_another_programs_json_needs_only_texts_and_starts(read):
    assert read("song.json", '{"words": [{"start": 1, "text": " la"}]}', "utf-16").pins == (
        Pin("la", 1, None),
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.25", "-1.25", "word 2, 'café', has the time -1.25"),
        ("1.25", "NaN", "'café', has the time nan"),
        ("1.25", "1e999", "'café', has the time inf"),
        ("1.25", "0.2", "'café', starts at 0.2 s, but follows '\"Oh\"'"),
        ("1.25", "2.5", "'café', ends at 2.07 s, before"),
        ("1.25", '"0:01"', "'café', needs numbers"),
        ("1.25", "null", "'café', needs numbers"),
        ("1.25", "1,25", "not valid JSON at line 14 .*café"),
        ('"text": "café"', '"txt": "café"', 'word 2 has no "text"'),
        ("true", '"no"', "'never', needs true or false"),
        ('"words"', '"word"', 'no list of "words"'),
        ('"format_version": 1', '"format_version": 2', "upgrade VocalFlows"),
    ],
)
def test_a_fault_in_json_names_the_file_and_the_word(read, old, new, cause):
    with pytest.raises(VocalFlowsError, match=rf"song\.json.*{cause}"):
        read("song.json", JSON.replace(old, new))


def test_sizes_are_limited(read):
    with pytest.raises(VocalFlowsError, match="larger than the limit"):
        read("song.json", JSON + " " * MAX_TEXT_BYTES)
    assert read("song.json", '{"features": []}' + " " * MAX_TEXT_BYTES) is None
    with pytest.raises(VocalFlowsError, match="more than 100,000 words"):
        read("song.json", json.dumps({"words": [{"text": "a", "start": 0}] * (MAX_PINS + 1)}))
    with pytest.raises(VocalFlowsError, match="more than 100,000 words"):
        read("song.lrc", "[00:01]" * 400 + "<00:01>a " * 400)


@pytest.mark.parametrize("format", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "latin-1"])
def test_textgrids_as_praat_and_other_aligners_save_them(read, tmp_path, format, encoding):
    grid = Textgrid(0, 4)
    grid.addTier(PointTier("words (beats)", [(1, "x")], 0, 4))
    grid.addTier(IntervalTier("notes", [(0, 1, 'item [2]:\nxmin = "3"')], 0, 4))
    grid.addTier(
        IntervalTier("Ann - Word", [(0, 5e-5, "sil"), (5e-5, 2, "café"), (2, 3, "sp"), (3, 4, "on")], 0, 4)
    )
    grid.addTier(
        IntervalTier("phones", [(0, 1.5, "K"), (1.5, 2.01, "EY1"), (2.01, 3, "sp"), (3, 4, "spn")], 0, 4)
    )
    grid.save(str(tmp_path / "saved"), format, includeBlankSpaces=True)
    text = "\ufeff" * ("16" in encoding) + (tmp_path / "saved").read_text("utf-8").strip().replace(
        "\n", "\r\n"
    )
    assert read("song.textgrid", text, encoding).pins == (
        Pin("café", 5e-5, 2, ((5e-5, 1.5), (1.5, 2))),
        Pin("on", 3, 4),
    )


def test_a_word_that_was_moved_without_its_phonemes_has_none(read):
    pins = read("song.TextGrid", GRID.replace("= 1.25", "= 1.1", 2)).pins
    assert pins[:2] == (Pin('"Oh"', 0.5, 1, ((0.5, 1),)), Pin("café", 1.1, 2.07))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRID.replace("xmin = 0.5", "xmin = -0.5"), "'\"Oh\"', has the time -0.5"),
        (GRID.replace("xmin = 1.25", "xmin = nan"), "'café', has the time nan"),
        (GRID.replace("xmin = 1.25", "xmin = 1,25"), "'café' are not numbers"),
        (GRID.replace("xmin = 1.25", "xmin = 0.1"), "'café', starts at 0.1 s, but follows"),
        (GRID.replace('"words"', '"Mary"'), "no interval tier named 'words' .*'Mary'"),
        (GRID.replace('"lines"', '"word"'), "more than one tier of words"),
        (GRID[: GRID.index('"café"')], "cut short or damaged after interval 3 of 'words'"),
        ("la la", "is not a TextGrid"),
    ],
    ids=range(8),
)
def test_a_fault_in_a_textgrid_is_named(read, text, cause):
    with pytest.raises(VocalFlowsError, match=rf"song\.TextGrid.*{cause}"):
        read("song.TextGrid", text)


@pytest.mark.parametrize(
    ("row", "end"),
    [
        ("[00:01]<00:01>Hold <00:02>on <00:03>", None),
        ("[00:00.5] <00:01> Hold <00:02> on <00:03>", None),
        ("[00:01]Hold [00:02]on[00:03]", None),
        ("[00:01]v1: Ho<00:01.2>ld<00:02> on<00:03>", None),
        ("[00:01][Chorus] <00:01>Hold{HH OW1 L D}\n<00:02>on <00:03> (x2)", None),
        ("[00:01]<00:01>Hold<00:01.5> <00:02>on<00:03>", 1.5),
        ("[00:01]<00:01>Hold <00:01.5>- <00:02>on<00:03>", 1.5),
    ],
)
def test_spellings_of_word_stamps(read, row, end):
    assert times(read("song.lrc", row)) == [("Hold", 1, end), ("on", 2, 3)]


def test_word_stamps_follow_the_offset_and_repeat_with_their_line(read):
    text = (
        "[offset:500]\n[00:30][00:10]<00:10>go <00:11>on <00:12>\n[00:20]<00:20.25>stop it\n[00:25]no stamps"
    )
    assert times(read("song.lrc", text)) == [
        ("go", 9.5, None),
        ("on", 10.5, 11.5),
        ("stop", 19.75, None),
        ("go", 29.5, None),
        ("on", 30.5, 31.5),
    ]


def test_a_word_stamp_out_of_order_costs_only_its_own_pin(read):
    text = "[00:01]<00:01>a <09:02>b <00:03>c <00:00>d <00:05>e <00:06>f <00:04>"
    assert times(read("song.lrc", text)) == [("a", 1, None), ("c", 3, None), ("e", 5, None), ("f", 6, None)]
