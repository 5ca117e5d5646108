import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocalflows_bench.normalizer import normalize


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("Oh, oh, OH!", "oh oh oh"),
        ("runnin' runnin Running nothin chillin’", "running running running nothing chilling"),
        ("sin thin cabin martin 'within'", "sin thin cabin martin within"),
        ("2 hearts\nin 1999", "two hearts in nineteen ninety nine"),
        ("go (go on) [now] x2", "go go on now x two"),
        ("[Music] go [MUSIC PLAYING] on [Applause]", "go on"),
        ("[BLANK_AUDIO] go (upbeat music) *laughs* on <unk> [door slams]", "go on"),
        ("♪ [Musique] ♪ go [ Música ] <|nospeech|>", "go"),
        ("(sweet music) (I hear music) [MESSAGE REDACTED]", "sweet music i hear music message redacted"),
        ("beau-ti-ful ba-a-by, w-w-wait", "beautiful baby wait"),
        ("well-known", "well known"),
        ("f**k F*** f*ck **** [ __ ] <3", "f** f** f** *** ***"),
        ("Don’t we're were", "don't we're were"),
        ("'Cause cuz 'em 'til", "cause cause em till"),
        ("rock 'n' roll & rock'n'roll", "rock and roll and rock and roll"),
        ("DNA D.N.A. d-n-a", "d n a d n a d n a"),
        ("looove, woah-ohh", "love whoa oh"),
        ("OK, alright", "okay all right"),
        ("Привет, 東京、love", "привет 東京 love"),
        ("♪ ... ♪", ""),
    ],
)
def test_normalize(text, normal):
    assert normalize(text) == normal


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text(max_size=20) | st.text("aoinmrgstd'.-2 夜*[]()", max_size=20))
def test_normalizing_twice_changes_nothing(text):
    assert normalize(normalize(text)) == normalize(text)
