import pytest

from vocalflows_data.lyrics import detect_language, parse_lyrics


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("la la la\nla la laaa", "en"),
        ("hello", "en"),
        ("I walk the road that leads to you\n夜の歌をうたう\nand every stone is singing too", "en"),
        ("Je marche seul dans la nuit\nles étoiles me parlent de toi\net mon cœur ne veut plus dormir", "fr"),
        ("Camino solo por la noche\nlas estrellas me hablan de ti\ny mi corazón no quiere dormir", "es"),
        (
            "Ich gehe allein durch die Nacht\ndie Sterne erzählen von dir\nund mein Herz will nicht schlafen",
            "de",
        ),
        ("夜の歌をうたう\nあなたのために\noh baby", "ja"),
        ("", "und"),
    ],
)
def test_language(text, language):
    assert detect_language(parse_lyrics(text)) == language
