"""Words as people type them: in syllables, stuttered, censored, or with no vowel."""

import numpy as np
import pytest

import vocalflows
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics, spoken_words
from vocalflows_data.pronunciation import pronounce, pronounce_line

WORDS = (
    "beautiful little river baby tomorrow remember wonderful forever away alone again carpet season happen "
    "garden morning evening lonely angel heaven hallelujah glory believe together never window yellow "
    "shadow summer winter mountain ocean silver golden water fire power mother father sister lantern "
    "manager story memory melody harmony family everything nothing something tonight today before behind "
    "inside without"
)
COMPOUNDS = (
    "well-known merry-go-round mother-in-law twenty-one no-one hip-hop good-night ice-cream go-on so-called "
    "la-la-la na-na sha-la-la oh-oh-ohh no-no-no bye-bye la-la-land do-re-mi doo-wop uh-huh na-na-nah b-boy "
    "x-ray t-shirt d-i-s-c-o star-crossed one-eyed blue-green a-shearing good-lookin' sea-dogs "
    "do-or-die d-day he-man pa-pa-pa"
)


def sung(text):
    return " ".join(
        word for line in parse_lyrics(text).lines for token in line.tokens for word in token.spoken
    )


@pytest.mark.parametrize(
    ("written", "word"),
    [
        *[("beau-ti-ful", "beautiful"), ("Beau–ti–ful,", "beautiful"), ("beau·ti·ful", "beautiful")],
        *[
            ("beau - ti - ful", "beautiful"),
            ("beau- ti- ful", "beautiful"),
            ("beau -- ti -- ful", "beautiful"),
        ],
        *[
            ("lit-tle", "little"),
            ("lan   -   tern", "lantern"),
            ("run-nin'", "runnin'"),
            ("ba-na-na", "banana"),
        ],
        *[("ba-a-by", "baby"), ("lo-ove", "love"), ("lo-oo-oo-ove", "love"), ("hea-ea-ven", "heaven")],
        *[
            ("to-ni-ight", "tonight"),
            ("me-e", "me"),
            ("fre-e-e", "free"),
            ("lo___ve", "love"),
            ("you-ou", "you"),
        ],
        *[
            ("mem-'ries", "mem'ries"),
            ("wan-der'd", "wander'd"),
            ("dream-less", "dreamless"),
            ("a-far", "afar"),
        ],
        *[("w-w-wait", "wait"), ("Ch-ch-changes", "changes"), ("b-b-ba-by", "baby"), ("th-that's", "that's")],
    ],
)
def test_a_word_in_pieces_is_one_word(written, word):
    (line,) = parse_lyrics(written).lines
    assert [token.spoken for token in line.tokens] == [(word,)]
    assert vocalflows.wer(written, word) == vocalflows.wer(word, written) == 0


@pytest.mark.parametrize("written", COMPOUNDS.split())
def test_a_compound_keeps_its_parts(written):
    assert spoken_words(written) == tuple(written.split("-"))


def test_syllables_inside_a_compound_are_joined():
    assert sung("hap-py-go-luck-y twen-ty-one") == "happy go lucky twenty one"


@pytest.mark.parametrize(
    "text",
    [
        "day_ lights",
        "the sun - Light it up",
        "hello - goodbye",
        "no - not me",
        "let me in - to stay",
        "I - I know",
        "so - low",
    ],
)
def test_a_dash_between_words_stays(text):
    assert parse_lyrics(text).text == text


def test_any_word_cut_at_its_syllables_or_stuttered_reads_as_itself():
    rng = np.random.default_rng(0)
    for word in WORDS.split():
        seam = rng.choice(["-", "-", "‐", "·", "–"])
        assert sung(seam.join(pronounce(word).syllables)) == word
        assert sung(f"{word[0]}-" * rng.integers(2, 5) + word) == word


@pytest.mark.parametrize(
    "word",
    [
        "f**k",
        "F***",
        "sh*t!",
        "b***h",
        "****",
        "f***in'",
        "motherf*cker",
        "f@#k",
        "#$%!",
        "sh!t",
        "f--k",
        "f---",
        "a$$",
        "f∗∗k",
        "**ck",
    ],
)
def test_a_censored_word_is_one_word_that_cannot_be_sung(word):
    (line,) = parse_lyrics(f"what the {word} is this").lines
    assert [token.censored for token in line.tokens] == [False, False, True, False, False]
    assert len(line.tokens[2].spoken) == 1 and not line.tokens[2].guessed
    assert vocalflows.wer(line.text, "what the heck is this") == 0.2
    with pytest.raises(VocalFlowsError, match="censored word"):
        pronounce_line(line.text)


def test_braces_give_a_censored_word_its_phonemes():
    (token,) = parse_lyrics("d**n{D AE1 M}").lines[0].tokens
    assert (token.censored, token.pronounced[0].phonemes) == (False, ("D", "AE", "M"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("**let it go**", "let it go"),
        ("*let* it ***go***", "let it go"),
        ("let it\n* * *\n*****\ngo", "let it go"),
        ("* let it go*", "let it go"),
        ("stop!go rock&roll!", "stop go rock and roll"),
        ("she*nudged me", "she nudged me"),
        ("I <3 you<33 </3 :D xD :-P ;p T_T", "i you"),
        ("a&& b", "a and and b"),
        ("2<30", "two thirty"),
    ],
)
def test_other_signs_are_not_sung(text, words):
    assert sung(text) == words


@pytest.mark.parametrize(
    "noise", ["skrrt", "skrt", "skrrrrt", "brrt", "pfft", "tsk", "hmph", "psh", "bzzt", "grrr", "prrr"]
)
def test_a_noise_is_one_syllable(noise):
    assert len(pronounce(noise).syllables) == 1


def test_a_bleep_is_a_censored_word():
    assert sung("what the [ __ ] is [Bleep]") == "what the * is *"


def test_initials_are_still_spelled_out():
    assert pronounce("skrrt").phonemes == ("S", "K", "ER", "T")
    assert [len(pronounce(each).syllables) for each in ("rnb", "dmx", "brb")] == [3, 3, 3]
