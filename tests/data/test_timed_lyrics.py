import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics


def timed(text):
    lyrics = parse_lyrics(text)
    assert lyrics.timed
    return [(line.text, line.start, line.end) for line in lyrics.lines]


def test_lrc_stamps_offset_metadata_and_word_tags():
    text = "[ar:Ann]\n[offset:+500]\n[00:01.23][00:09.00]go\n[00:04.5]<00:04.50>come <00:05.00>home\n[00:07]"
    assert timed(text) == [("go", 0.73, 4.0), ("come home", 4.0, 6.5), ("go", 8.5, None)]


@pytest.mark.parametrize("stamp", ["[01:02.5]", "[1:02,50]", "[01:02:50]", "[01:02.500]", "[00:01:02.50]"])
def test_lrc_stamp_spellings(stamp):
    assert timed(f"{stamp} go") == [("go", 62.5, None)]


def test_lrc_tags_repeats_and_wrapped_lines():
    assert timed("[00:01][Chorus]\n[00:02]go (x2)\n[00:03]come\nhome") == [
        ("go go", 2, 3),
        ("come home", 3, None),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_ultrastar_joins_syllables_into_words(line_end):
    rows = ["#BPM:150,0", "#GAP:1000", ": 0 2 5 Hel", "* 2 2 5 lo", ": 4 2 7 ~", "F 8 2 0  you", "- 12"]
    rows += [": 20 5 1 go ", ": 25 5 1 on", "E", "ignored"]
    assert timed(line_end.join(rows)) == [("Hello you", 1.0, 2.0), ("go on", 3.0, 4.0)]


def test_ultrastar_relative_mode():
    chart = "#BPM:150\n#RELATIVE:yes\n: 0 5 0 up\n- 8 10\n: 0 5 0 down\n- 8 20\n: 5 5 0 out\nE"
    assert timed(chart) == [("up", 0, 0.5), ("down", 1, 1.5), ("out", 3.5, 4)]


def test_ultrastar_duet_is_merged_in_time():
    chart = "#BPM:150\nP1\n: 10 5 0 me\n- 16\n: 20 5 0 us\nP 2\n: 0 5 0 you\n- 16\n: 20 5 4 us\nE"
    assert timed(chart) == [("you", 0, 0.5), ("me", 1, 1.5), ("us", 2, 2.5)]


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("#TITLE:x", "no #BPM"),
        ("#BPM:fast", "not a number"),
        ("#BPM:0", "above zero"),
        ("#BPM:9\n: 1 up", "Line 2"),
    ],
)
def test_ultrastar_faults_are_named(head, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        parse_lyrics(f"{head}\n: 0 5 0 up")
