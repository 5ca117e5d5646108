import json

import pytest

import vocalflows
from tests.dummies import LINES, ScriptedRecognizer, lyrics_of, write_song
from vocalflows.cli import main
from vocalflows_bench.recognizers import load_recognizer
from vocalflows_data.errors import VocalFlowsError


@pytest.fixture(autouse=True)
def song(tmp_path, monkeypatch):
    write_song(tmp_path, "song", [0, 1], stem=False)
    monkeypatch.chdir(tmp_path)


def starts(aligned):
    return [word.start for word in aligned.words]


def test_json_is_printed_with_every_word_as_written(capsys):
    assert main(["align", "song.flac", "song.txt"]) == 0
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    assert [word["text"] for word in found["words"]] == lyrics_of([0, 1]).split()
    assert [line["text"] for line in found["lines"]] == LINES[:2]
    assert (
        found["words"][0]["start"] == pytest.approx(0.6, abs=0.15) and found["words"][0]["confidence"] > 0.9
    )
    assert printed.err == "Language: en. Words: 13, doubtful: 0, not found: 0.\n"


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("a.lrc", b"[00:00."),
        ("a.SRT", b" --> "),
        ("a.ass", b"{\\k"),
        ("a.csv", b"\xef\xbb\xbf"),
        ("a.TextGrid", b"ooText"),
        ("a", b'"words"'),
    ],
)
def test_the_format_follows_the_files_extension(tmp_path, capsys, name, mark):
    assert main(["align", "song.flac", "song.txt", "--out", f"new/{name}"]) == 0
    assert mark in (tmp_path / "new" / name).read_bytes() and not capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": "song.txt", "force": True}, "song's own files"),
        ({"out": "song.flac", "force": True}, "song's own files"),
        ({"out": "old.srt"}, "exists"),
        ({"out": "."}, "is a folder"),
        ({"out": "a.srt", "format": "lrc"}, "end its name in .lrc"),
        ({"format": "lab"}, "needs a stem"),
        ({"format": "midi"}, "format"),
        ({"language": "Klingon"}, "not a known language"),
    ],
)
def test_nothing_is_lost_to_a_bad_option(tmp_path, options, cause):
    (tmp_path / "old.srt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(VocalFlowsError, match=cause):
        vocalflows.align("song.flac", "song.txt", **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_stem_beside_the_song_gives_phonemes(tmp_path):
    plain = vocalflows.align("song.flac", "song.txt")
    write_song(tmp_path, "song", [0, 1])
    aligned = vocalflows.align("song.flac", "song.txt")
    assert all(word.phonemes for word in aligned.words) and not any(word.phonemes for word in plain.words)
    assert starts(aligned) == pytest.approx(starts(plain), abs=0.2)


@pytest.mark.parametrize(
    ("name", "lyrics"), [("song.json", "song.txt"), ("song.TextGrid", "song.txt"), ("song.lrc", "song.lrc")]
)
def test_an_edited_time_sticks(tmp_path, name, lyrics):
    own = vocalflows.align("song.flac", "song.txt", out=name)
    old, new = own.lines[1].start, round(own.lines[1].start - 0.25, 2)
    spelled = (lambda time: f"00:{time:05.2f}") if name.endswith("lrc") else str
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(spelled(old), spelled(new)))
    assert starts(vocalflows.align("song.flac", lyrics)) == [new if at == old else at for at in starts(own)]


@pytest.mark.parametrize("name", ["song.json", "song.TextGrid"])
def test_the_output_may_be_redirected_beside_the_song(tmp_path, name):
    (tmp_path / name).touch()
    assert not vocalflows.align("song.flac", "song.txt").alignment.guided


def test_without_lyrics_it_transcribes_and_says_so(caplog):
    aligned = vocalflows.align("song.flac", recognizer=ScriptedRecognizer(lyrics_of([0, 1])))
    assert aligned.transcribed and "scripted is transcribing" in caplog.text
    assert starts(aligned) == starts(vocalflows.align("song.flac", "song.txt"))
    with pytest.raises(VocalFlowsError, match="No singing was found"):
        vocalflows.align("song.flac", recognizer=ScriptedRecognizer(""))


def test_whisper_finds_the_language_or_is_told_it():
    aligned = vocalflows.align("song.flac", recognizer="openai/whisper-tiny")
    assert (
        aligned.language == "en"
        and vocalflows.wer(lyrics_of([0, 1]), " ".join(w.text for w in aligned.words)) < 0.5
    )
    with pytest.raises(VocalFlowsError, match="cannot transcribe the language zu"):
        load_recognizer("openai/whisper-tiny").in_language("zu")
