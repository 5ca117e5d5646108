import csv
import re
import zipfile
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from vocalflows_data.lyrics import detect_language, parse_lyrics, read_lyrics
from vocalflows_data.songs.folder import find_songs


def test_plain_lyrics_and_charts_give_the_reference_words(shared):
    songs, problems = find_songs(shared / "songs")
    assert (len(songs), problems) == (13, [])
    for song in songs:
        with (shared / "reference/words" / f"{song.lyrics.stem}.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        plain, chart = read_lyrics(song.lyrics), read_lyrics(shared / "reference/charts" / song.lyrics.name)
        for lyrics in (plain, chart):
            words = [token.text for line in lyrics.lines for token in line.tokens]
            assert words == [row["word"].split()[0] for row in rows]
        assert chart.lines[-1].end == pytest.approx(float(rows[-1]["end"]), abs=0.002)
        assert detect_language(plain) == "en"


def written(lyrics):
    return [token.text for line in lyrics.lines for token in line.tokens]


def test_no_word_of_jamendolyrics_is_lost(shared):
    paths = sorted((shared / "jamendolyrics/lyrics").glob("*.words.txt"))
    assert len(paths) == 6
    for path in paths:
        lyrics = read_lyrics(path.with_name(path.name.replace(".words", "")))
        assert written(lyrics) == path.read_text("utf-8").split()


def verses_of(score):
    """The words of each verse in a compressed MusicXML file, less any with a number, label or hyphen."""
    with zipfile.ZipFile(score) as archive:
        name = next(name for name in archive.namelist() if re.match(r"(?!META).*xml$", name))
        root = ElementTree.fromstring(archive.read(name))
    verses = defaultdict(str)
    for lyric in root.iter("lyric"):
        is_last = lyric.findtext("syllabic") not in ("begin", "middle")
        verses[lyric.get("number")] += (lyric.findtext("text") or "").strip() + " " * is_last
    is_plain = re.compile(r"(?!(?:He|She):|Chorus)'?[A-Za-z][A-Za-z']*[,.;:!?]?").fullmatch
    return [list(filter(is_plain, verse.split())) for verse in verses.values()]


def test_no_word_of_a_score_is_lost(shared):
    for score in sorted(shared.glob("melodies/*/*.mxl"))[::4]:
        verses = verses_of(score)
        rows = [[" ".join(words[at : at + 7]) for at in range(0, len(words), 7)] for words in verses]
        text = "\n\n".join("\n".join(own) for own in rows)
        assert written(parse_lyrics(text)) == text.split(), score.name
