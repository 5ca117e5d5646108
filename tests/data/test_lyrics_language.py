import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import detect_language, language_code, parse_lyrics, song_language
from vocalflows_data.songs.table import read_table, table_bytes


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


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("shoo bee doo wop\nbop shoo wadda wadda", "en"),
        ("ytterbium and gadolinium", "en"),
        (
            "Osmium and radium and yttrium and barium\n"
            "erbium, terbium, holmium, thulium, cerium, ytterbium, lutetium",
            "en",
        ),
        ("Frère Jacques, dormez-vous\nsonnez les matines", "fr"),
        ("Cuando llega la noche quiero cantar contigo\nbajo la luna de mi pueblo", "es"),
    ],
)
def test_a_song_is_english_unless_there_is_enough_to_tell(text, language):
    assert song_language(parse_lyrics(text)) == language


def test_a_language_is_a_code_or_a_name():
    names = ["fr", " French ", "FRA", "pt-BR", "Norwegian", "gl"]
    assert list(map(language_code, names)) == ["fr", "fr", "fr", "pt", "no", "gl"]
    for name in ("", "jp", "Elvish", "en,fr"):
        with pytest.raises(VocalFlowsError, match="not a known language"):
            language_code(name)


def test_the_tables_language_is_checked_and_written_back(tmp_path):
    (table := tmp_path / "songs.csv").write_text("file,language\na.mp3,Spanish\nb.mp3,")
    rows = {row.file: row.details for row in read_table(table)}
    table.write_bytes(table_bytes(rows))
    assert [row.details.language for row in read_table(table)] == ["es", ""]
    table.write_text("file,language\na.mp3,sp")
    with pytest.raises(VocalFlowsError, match=r"Line 2 of songs\.csv: 'sp' is not a known language"):
        read_table(table)
