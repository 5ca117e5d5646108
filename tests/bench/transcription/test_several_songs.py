import json

import numpy as np
import pytest

import vocalflows
from tests.dummies import ScriptedRecognizer
from vocalflows.cli import main
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.errors import VocalFlowsError

SOUND = encode_audio(np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32), 16000)


class Multilingual(ScriptedRecognizer):
    def in_language(self, code):
        return ScriptedRecognizer(f"in {code}")


@pytest.fixture(autouse=True)
def songs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in ("song", "files"):
        monkeypatch.setattr(
            f"vocalflows_bench.transcription.{module}.load_recognizer", lambda *_, **__: Multilingual("")
        )
    for name in (
        "a.flac",
        "a.vocals.flac",
        "a.instrumental.flac",
        "._a.flac",
        "live/Mr. B.FLAC",
        "live/a.flac",
    ):
        (tmp_path / "songs" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "songs" / name).write_bytes(SOUND)
    (tmp_path / "songs/a.txt").write_text("my own words")
    return tmp_path / "songs"


def test_a_folder_gives_a_file_for_each_song_with_a_progress_bar(tmp_path, capsys):
    assert main(["transcribe", "songs", "--out", "subs", "--format", "SRT", "--language", "French"]) == 0
    written = {path.relative_to(tmp_path).as_posix(): path.read_text() for path in tmp_path.rglob("*.srt")}
    cue = "1\n00:00:00,000 --> 00:00:01,000\nin fr\n\n"
    assert written == dict.fromkeys(("subs/a.srt", "subs/live/Mr. B.srt", "subs/live/a.srt"), cue)
    out, err = capsys.readouterr()
    assert out == "" and "3/3" in err


def test_several_are_printed_under_their_names_and_a_damaged_one_stops_no_other(songs, capsys):
    (songs / "bad.mp3").write_text("no sound")
    assert main(["transcribe", "songs/bad.mp3", "songs/a.flac"]) == 1
    out, err = capsys.readouterr()
    assert out == "==> songs/a.flac <==\nin None\n\n" and "Skipped songs/bad.mp3: " in err
    assert main(["transcribe", "songs/live", "--format", "json", "--language", "de"]) == 0
    rows = [*map(json.loads, capsys.readouterr().out.splitlines())]
    assert [(row["audio"], row["language"]) for row in rows][1:] == [("songs/live/a.flac", "de")]


def test_a_file_that_is_there_is_kept_unless_forced(songs, caplog):
    done = [each.audio.name for each in vocalflows.transcribe_files("songs", out="songs")]
    assert done == ["Mr. B.FLAC", "a.flac"] and (songs / "a.txt").read_text() == "my own words"
    assert "songs/a.txt" in caplog.text
    assert main(["transcribe", "songs/a.flac", "--out", "songs/a.txt", "--force"]) == 0
    assert (songs / "a.txt").read_text() == "in None\n"


@pytest.mark.parametrize(
    ("audio", "options", "cause"),
    [
        (["songs/a.flac", "songs/live/a.flac"], {"out": "subs"}, "would have one name"),
        ("songs", {"out": "all.srt"}, "give --out a folder"),
        ("songs/a.flac", {"out": "songs/a.flac", "force": True}, "give --out a folder"),
        ("songs/a.flac", {"out": "a.srt", "format": "lrc"}, "end its name in .lrc"),
        ("songs", {"vocals": "songs/a.vocals.flac"}, "stem of one song"),
        ("songs", {"language": "Elvish"}, "not a known language"),
        (["songs", "empty"], {}, "empty holds no audio"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_song(audio, options, cause, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(VocalFlowsError, match=cause):
        next(vocalflows.transcribe_files(audio, **options))
