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


@pytest.mark.parametrize(
    ("language", "spellings", "normal"),
    [
        (
            "fr",
            ["J’ai 2 cœurs & peut-être", "j'ai deux coeurs et peut etre [Musique]"],
            "j ai deux coeurs et peut etre",
        ),
        ("fr", ["le matin, le chemin", "Le matiiiin le chemin !"], "le matin le chemin"),
        ("es", ["¿Sólo 15 años?", "solo quince an\u0303os"], "solo quince años"),
        (
            "de",
            ["Wie geht's, Straße? 3 Männer", "wie gehts STRASSE drei Maenner"],
            "wie gehts strasse drei maenner",
        ),
        ("ru", ["Всё ещё", "все еще"], "все еще"),
        ("tr", ["İSTANBUL'DA", "istanbul’da"], "istanbulda"),
        ("ja", ["君が好き、baby", "君が 好き Baby!"], "君 が 好 き baby"),
        ("zu", ["ngi-2 f**k", "Ngi 2 f***"], "ngi 2 f**"),
    ],
)
def test_each_language_has_its_own_rules(language, spellings, normal):
    assert [normalize(text, language) for text in spellings] == [normal] * 2


@given(st.text(max_size=40), st.sampled_from(["fr", "de", "es", "ja", "hi", "tr"]))
@settings(max_examples=150, derandomize=True, deadline=None)
def test_any_text_in_another_language_gives_words_with_single_spaces(text, language):
    normal = normalize(text, language)
    assert normal == " ".join(normal.split()) and not set(normal) & set("'.,-?")
