import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pysubs2
import pytest
from praatio.utilities.textgrid_io import parseTextgridStr

from tests.data.alignments import ALIGNMENT, line, random_alignment, without_phonemes, word
from vocalflows_data.alignment.formats import formatted
from vocalflows_data.licenses import SongInfo

MARKUP = r"{\an8}up a\Nb\h <i>it</i> 00:00:01,000 --> 00:00:02,000 end\ "


def one_line(text, start=1):
    words = [word(each, ("AA", 1, start + n, start + n + 1)) for n, each in enumerate(text.split())]
    return replace(ALIGNMENT, lines=(line(text, *words),))


def test_json_has_a_row_for_each_word_as_written():
    text = formatted(ALIGNMENT, "json")
    assert '    {"text": "café", "start": 1.25, "end": 2.07, "confidence": 0.9, "doubtful": false},\n' in text
    stored = json.loads(text)
    assert list(stored.items())[:3] == [("format_version", 1), ("language", "en"), ("duration", 61)]
    assert [(each["flag"], each["word_count"]) for each in stored["lines"]][:3] == [
        ("foreign", 0),
        (None, 2),
        ("unsung", 1),
    ]
    assert stored["words"][2] == {
        "text": "never",
        "start": 2.07,
        "end": 2.07,
        "confidence": 0,
        "doubtful": True,
    }
    assert json.loads(formatted(replace(ALIGNMENT, lines=()), "json"))["words"] == []


def test_srt_has_a_cue_for_each_sung_line():
    cues = pysubs2.SSAFile.from_string(formatted(ALIGNMENT, "srt"))
    assert [(cue.start, cue.end, cue.text) for cue in cues] == [
        (500, 2070, '"Oh" - café'),
        (2070, 3000, "[I]"),
        (59996, 61010, "a"),
    ]
    assert formatted(one_line("late", 3599.9996), "srt") == "1\n01:00:00,000 --> 01:00:01,000\nlate\n\n"


def test_ass_gives_a_pause_a_tag_of_its_own():
    cues = pysubs2.SSAFile.from_string(formatted(ALIGNMENT, "ass", SongInfo("Ann\nLee", "Blue")))
    assert cues.info["Title"] == "Ann Lee - Blue" and cues.styles["Default"].fontsize == 52
    assert (cues[0].start, cues[0].end, cues[0].text) == (500, 2070, r'{\k50}"Oh" - {\k25}{\k82}café')


@pytest.mark.parametrize("seed", range(10))
def test_karaoke_tags_do_not_drift(seed):
    alignment, lit = random_alignment(seed), []
    for cue in pysubs2.SSAFile.from_string(formatted(alignment, "ass")):
        now = cue.start
        for length, text in re.findall(r"\{\\k(\d+)\}([^{]*)", cue.text):
            start, now = now, now + 10 * int(length)
            lit += [start / 1000, now / 1000] if text else []
        assert now == cue.end
    assert lit == pytest.approx([t for w in alignment.words() for t in (w.start, w.end)], abs=0.00501)


@pytest.mark.parametrize("format", ["srt", "ass"])
@pytest.mark.parametrize("reader", ["pysubs2", "ffmpeg"])
def test_lyrics_stay_text_in_subtitles(format, reader):
    text = formatted(one_line(MARKUP), format)
    if reader == "ffmpeg":
        if not shutil.which("ffmpeg"):
            pytest.skip("there is no ffmpeg on PATH")
        command = ["ffmpeg", "-v", "error", "-f", format, "-i", "-", "-f", "ass", "-"]
        text = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    (cue,) = pysubs2.SSAFile.from_string(text)
    assert cue.plaintext.replace("\u2060", "") == MARKUP.strip().replace("{", "(").replace("}", ")")


def test_csv_has_a_row_for_each_word_and_no_formula():
    rows = list(csv.reader(io.StringIO(formatted(ALIGNMENT, "csv"))))
    assert rows[:2] == [
        ["text", "start", "end", "confidence", "doubtful", "line"],
        ['"Oh"', "0.5", "1.0", "0.9", "0", "2"],
    ]
    assert rows[3] == ["never", "2.07", "2.07", "0.0", "1", "3"]
    text = formatted(one_line("=1+1 -ah @x 'cause a;=b"), "csv")
    assert [row["text"] for row in csv.DictReader(io.StringIO(text))] == [
        "'=1+1",
        "'-ah",
        "'@x",
        "'cause",
        "a;=b",
    ]
    assert all(len(row) == 1 for row in csv.reader(io.StringIO(text), delimiter=";"))


def test_words_without_phonemes_are_not_labelled_as_silence():
    french = without_phonemes(ALIGNMENT, "fr")
    assert formatted(french, "lab").splitlines()[:3] == [
        "0 5000000 sil",
        "5000000 10000000 spn",
        "10000000 12500000 sil",
    ]
    tiers = parseTextgridStr(formatted(french, "textgrid"))["tiers"]
    assert [len(list(tier["entries"])) for tier in tiers] == [3, 4, 0]
