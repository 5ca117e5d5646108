import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import Line, Token, parse_lyrics


def sung(text):
    """Lyrics with "/" for a line break, in and out."""
    return parse_lyrics(text.replace("/", "\n")).text.replace("\n", "/")


def test_tokens_keep_their_spelling_and_skip_punctuation():
    lyrics = parse_lyrics("2  hearts - (oh!)\n***")
    tokens = (Token("2", ("two",)), Token("hearts", ("hearts",)), Token("(oh!)", ("oh",)))
    assert lyrics.lines == (Line("2 hearts - (oh!)", tokens),)
    assert not lyrics.timed


@pytest.mark.parametrize(
    "tag",
    ["[Verse 1]", "[Verse 1: Ann]", "Verse 1:", "(Chorus)", "CHORUS", "[Ann Lee]", "{Intro}", "Bridge:"],
)
def test_tags_are_dropped(tag):
    assert sung(f"{tag}/go on") == "go on"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Chorus]/up/down//[Verse]/left//[Chorus]", "up/down/left/up/down"),
        ("[Chorus: Ann]/up//left//[Chorus]//right", "up/left/up/right"),
        ("[Chorus]/up//[Chorus]/down", "up/down"),
        ("[Chorus]//up//[Verse]//left//[Chorus]//up//[Chorus]", "up/left/up/up"),
        ("[Pre-Chorus]/wait/[Chorus]/up/[Pre-Chorus]/[Chorus]", "wait/up/wait/up"),
        ("Chorus:/up//left/(Repeat chorus)/right", "up/left/up/right"),
        ("[Verse 1]/left//[Verse 2]//[Instrumental]//right", "left/right"),
        ("up (x2)/down", "up/up/down"),
        ("up x3", "up/up/up"),
        ("up [2x]", "up/up"),
        ("left//up/down/(x2)//right", "left/up/down/up/down/right"),
        ("left//(x2)/up/down", "left/up/down/up/down"),
        ("[Chorus x2]/up/down", "up/down/up/down"),
        ("[Chorus]/up//left//[Chorus] (x2)", "up/left/up/up"),
        ("[Chorus]//up//down//left//right//[Chorus]", "up/down/left/right/up"),
    ],
)
def test_repeats_are_written_out(text, expected):
    assert sung(text) == expected


@pytest.mark.parametrize(
    "line", ["Bridge", "Chorus of birds", "my 4x4", "You might also like me", "(so low)"]
)
def test_words_that_resemble_markup_are_kept(line):
    assert sung(line) == line


def test_brackets_inside_a_stanza_are_sung_only_where_no_section_is_tagged():
    assert sung("up/[so high]/down") == "up/[so high]/down"
    assert sung("up/[Long guitar solo]/[Laughs]/down [?]") == "up/down"
    assert sung("[Verse]/up/[Ann Lee]/down") == "up/down"


@pytest.mark.parametrize(
    "paste",
    [
        "12 ContributorsTranslationsDeutschBlue Lyrics[Verse 1]/go on/You might also like/come home3Embed",
        "1 ContributorBlue LyricsA song about/a colour… Read More /go on/come home1.2KEmbed",
        "Blue Lyricsgo on/See Ann Lee LiveGet tickets as low as $45You might also like/come homeEmbed",
        "go on/come homeYou might also like12Embed",
    ],
)
def test_genius_residue_is_removed(paste):
    assert sung(paste) == "go on/come home"


def test_a_line_in_another_script_is_flagged():
    assert parse_lyrics("go on\n夜の 歌").lines[1] == Line("夜の 歌", (), foreign=True)


def test_a_micro_sign_is_no_foreign_letter():
    assert parse_lyrics("5\u00b5m thin").lines[0].tokens[0].spoken == ("five", "um")
    assert parse_lyrics("\u03bcια").lines[0].foreign


@pytest.mark.parametrize(
    "line",
    ["\x1b[1;31mgo\x1b[0m on", "g\x1b[38:5:9mo\x1b(B\x1b[m on\x1b[K", "\x1b]8;;a.org\x1b\\go on\x1b]8;;\x07"],
)
def test_terminal_codes_are_not_sung(line):
    assert sung(line) == "go on"


@pytest.mark.parametrize("text", ["up (x101)", "[Chorus x100]\n" + "up (x100)\n" * 2, "la " * 4000])
def test_runaway_lyrics_are_refused(text):
    with pytest.raises(VocalFlowsError, match="limit"):
        parse_lyrics(text)


PIECES = [
    "\n",
    "\n\n",
    " ",
    "[",
    "]",
    "(",
    ")",
    ":",
    "Chorus",
    "x2",
    "la",
    "夜",
    "[00:01.5]",
    "Embed",
    "#BPM:9",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_every_line_is_sung_or_foreign(text):
    assert all(bool(line.tokens) != line.foreign for line in parse_lyrics(text).lines)
