import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import pronounce_line


def test_punctuation_and_emoji_are_dropped():
    assert [word.text for word in pronounce_line("2 hearts ❤️ — “beatin’”!")] == ["two", "hearts", "beatin'"]
    assert pronounce_line("... 🎵") == ()


def test_spelled_letters_are_said_by_name():
    assert [word.phonemes for word in pronounce_line("a U.S.A.")] == [
        ("AH",),
        ("Y", "UW"),
        ("EH", "S"),
        ("EY",),
    ]


@pytest.mark.parametrize("line", ["I read{R EH1 D} it", "I Read{r eh d}, it", "I read {R EH D} it"])
def test_override(line):
    _, read, _ = pronounce_line(line)
    assert read.text == "read"
    assert [(phone.phoneme, phone.stress) for phone in read.phones] == [("R", None), ("EH", 1), ("D", None)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("read{R EX D}", "'EX' in read"),
        ("read{R EH3 D}", "'EH3' in read"),
        ("read{R D}", "no vowel"),
        ("read{}", "no vowel"),
        ("read{R EH D", "unmatched '{'"),
        ("read R EH D}", "unmatched '}'"),
        ("{R EH D}", "needs a word"),
        ("hello 東京", "東京"),
    ],
)
def test_faults_are_named(line, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        pronounce_line(line)
