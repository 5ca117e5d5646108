# ruff: noqa: F811  (the imported fixtures)
import json
import os
import shutil
import signal
import sys
from multiprocessing import get_context

import pytest

from tests.data.short_songs import data, songs  # noqa: F401
from tests.dummies import band, files_of, silence, write_song
from vocalflows.cli import main
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.bank import open_bank
from vocalflows_data.building import analysis
from vocalflows_data.building.analysis import BuildSettings
from vocalflows_data.building.own_voice import build_voice
from vocalflows_data.building.pipeline import build
from vocalflows_data.building.store import Build
from vocalflows_data.dataset.reader import config_files
from vocalflows_data.dataset.rows import BuiltSong
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.io.files import locked
from vocalflows_data.io.records import RecordFormat


@pytest.fixture
def aligned(monkeypatch):
    """The first line of each song that is aligned in this process."""
    lines, align = [], analysis.align_song
    monkeypatch.setattr(
        analysis, "align_song", lambda *a, **k: lines.append(a[1].lines[0].text) or align(*a, **k)
    )
    return lines


def test_an_added_song_costs_one_song_and_a_removed_one_leaves_nothing(own_songs, own_data, data, aligned):
    write_song(own_songs, "-Zoë [live] - ../Up".replace("/", "_"), [12])
    assert len(build(own_songs, own_data).songs) == 4
    assert aligned == ["Good things come to foolish boys"]
    for path in own_songs.glob("-Zo*"):
        path.unlink()
    build(own_songs, own_data)
    assert files_of(own_data) == files_of(data)


def test_a_new_licence_needs_no_new_alignment(own_songs, own_data, aligned):
    table = own_songs / "songs.csv"
    table.write_text(table.read_text().replace("All rights reserved", "CC0-1.0"))
    build(own_songs, own_data)
    assert aligned == []
    assert {song.id: song.license for song in open_bank(own_data).songs}["river"] == "CC0-1.0"


def test_bad_songs_are_reported_and_the_rest_go_on(own_songs, own_data, capsys):
    for name in ("empty", "cut", "silent", "band", "crammed", "blank", "japanese"):
        write_song(own_songs, name, [0], stem=False)
    os.truncate(own_songs / "cut.flac", 20_000)
    (own_songs / "band.flac").write_bytes(encode_audio(10 * band(3 * VOICE_RATE, 0), VOICE_RATE))
    (own_songs / "crammed.txt").write_text("word " * 200)
    (own_songs / "empty.flac").write_bytes(b"")
    (own_songs / "silent.flac").write_bytes(encode_audio(silence(4), VOICE_RATE))
    (own_songs / "blank.txt").write_text("[Instrumental]")
    (own_songs / "japanese.txt").write_text("夜の歌をうたう", "utf-8")
    assert main(["build", str(own_songs), "--out", str(own_data), "--separator", "none"]) == 1
    errors = capsys.readouterr().err
    assert "Failed empty.flac: Cannot read empty.flac as audio" in errors
    assert "Failed silent.flac: The audio is silent." in errors
    assert "Failed cut.flac: cut.flac is cut short" in errors
    assert "Failed band.flac: The lyrics were not found in the audio" in errors
    assert "Failed crammed.flac: 200 words cannot be sung" in errors
    assert "Failed blank.flac: blank.txt holds no lyrics." in errors
    assert "Skipped japanese.flac: Its lyrics are mostly not in Latin script (ja)." in errors
    assert [song.id for song in open_bank(own_data).songs] == ["morning", "river", "summer"]
    assert "The audio is silent." in (own_data / "report.html").read_text()


def test_a_run_that_builds_nothing_leaves_the_earlier_build(own_data, data, tmp_path):
    write_song(tmp_path / "bad", "short stem", [0, 1])
    (tmp_path / "bad" / "short stem.vocals.flac").write_bytes(encode_audio(silence(1), VOICE_RATE))
    with pytest.raises(VocalFlowsError, match=r"The stem lasts 1\.0 s"):
        build(tmp_path / "bad", own_data)
    assert files_of(own_data) == files_of(data)


def test_the_separator_is_recorded(tmp_path):
    write_song(tmp_path / "songs", "mixed", [8], stem=False)
    result = build(tmp_path / "songs", tmp_path / "songs" / "data", separator="spectral")
    assert [song.separator for song in result.songs] == ["spectral"]
    assert not build(
        tmp_path / "songs", tmp_path / "songs" / "data", BuildSettings(separator="spectral")
    ).failed


def test_a_separator_that_cannot_run_stops_the_build_at_once(own_songs, tmp_path, aligned):
    write_song(own_songs, "zz", [0], stem=False)
    with pytest.raises(SetupError, match="--separator spectral"):
        build(own_songs, tmp_path / "data", BuildSettings(separator="no-such-program {input} {output}"))
    assert aligned == []


def test_other_peoples_folders_and_busy_builds_are_refused(songs, own_data, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "report.html").write_text("mine")
    with pytest.raises(VocalFlowsError, match="not empty"):
        build(songs, tmp_path / "notes")
    with locked(own_data), pytest.raises(VocalFlowsError, match="Another run"):
        build(songs, own_data)


def test_another_commands_build_needs_force_and_the_users_files_stay(own_songs, own_data):
    (own_data / "bank" / "guitar.flac").write_text("mine")
    with pytest.raises(VocalFlowsError, match="was made by `vocalflows build`"):
        build_voice(own_songs, own_data)
    assert {song.artist for song in build_voice(own_songs, own_data, force=True).songs} == {"Ann", "Bo", "Cy"}
    assert (own_data / "bank" / "guitar.flac").read_text() == "mine"


def test_a_temporary_failure_costs_no_new_alignment(own_songs, own_data, data, aligned):
    lyrics = (own_songs / "river.txt").read_text()
    (own_songs / "river.txt").write_text("")
    assert build(own_songs, own_data).notices == ("No longer in the build: river.",)
    (own_songs / "river.txt").write_text(lyrics)
    build(own_songs, own_data)
    assert aligned == [] and files_of(own_data) == files_of(data)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_that_are_not_utf8(own_songs, own_data):
    for suffix in (".flac", ".vocals.flac", ".txt"):
        shutil.copy(own_songs / f"river{suffix}", own_songs / os.fsdecode(b"caf\xe9" + suffix.encode()))
    (own_songs / os.fsdecode(b"th\xe9.mp3")).touch()
    result = build(own_songs, own_data)
    assert (result.songs[0].title, result.failed[0].name) == ("caf\ufffd", "th?.mp3")


def test_a_later_format_is_refused_by_name(songs, own_data):
    for path, read in (
        (own_data / "build.json", Build(own_data).manifest),
        (own_data / "bank/bank.json", lambda: open_bank(own_data)),
    ):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
        with pytest.raises(VocalFlowsError, match="format version 99"):
            read()


def test_a_stored_songs_tables_keep_their_names():
    """Stored builds find their files by this name, so a new field of BuiltSong must not change it."""
    song = BuiltSong(
        id="a",
        artist="Ann",
        title="A",
        license="own",
        source="",
        split="train",
        language="en",
        separator="none",
        mix_format="mp3",
        key="0" * 24,
        isrc="",
        built_with="0.1.0",
    )
    assert song.table("words") == "songs/words/a-b56c8cf8756e2a24.parquet"


@pytest.mark.parametrize(
    "key", ["id", "artist", "title", "license", "source", "language", "key", "dataset_version"]
)
def test_a_song_in_build_json_needs_every_field_that_names_its_files(data, tmp_path, key):
    record = json.loads((data / "build.json").read_bytes())
    del record["songs"][1][key]
    (tmp_path / "build.json").write_text(json.dumps(record))
    with pytest.raises(VocalFlowsError, match=rf"build\.json is damaged.*{key}"):
        Build(tmp_path).manifest()


def test_a_later_releases_analysis_stops_the_build_and_drops_no_song(songs, own_data):
    path = next(own_data.glob("analysis/*/alignment.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    before = files_of(own_data)
    with pytest.raises(VocalFlowsError, match="format version 99"):
        build(songs, own_data)
    assert files_of(own_data) == before


def test_keywords_override_the_settings_and_a_function_is_told_the_progress(songs, own_data, capsys):
    with pytest.raises(VocalFlowsError, match="number of workers"):
        build(songs, own_data, workers=0)
    with pytest.raises(SetupError, match="no separator 'nothing'"):
        build(songs, own_data, BuildSettings("nothing"), workers=1)
    shares = []
    build(songs, own_data, BuildSettings("nothing"), separator="none", progress=shares.append)
    assert shares == sorted(shares) and {1 / 3, 1.0} <= set(shares)
    build(songs, own_data, progress=None)
    assert capsys.readouterr().err == ""


def test_titles_stay_text_in_the_report_and_the_cards(data):
    assert "&lt;b&gt;Summer&lt;/b&gt;" in (data / "report.html").read_text()
    assert r"\<b\>Summer\</b\>" in (data / "songs" / "README.md").read_text()


def killed_at_rename(left, command):
    def counted(event, paths):
        nonlocal left
        if event == "os.rename" and "__pycache__" not in str(paths[0]) and (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(counted)
    main(command)


def test_a_build_killed_again_and_again_ends_like_an_unbroken_one(songs, data, tmp_path):
    """Each run is killed just before one of its files would appear, a few files later each time."""
    command = ["build", str(songs), "--out", str(tmp_path / "data"), "--device", "cpu"]
    analysis._aligner(BuildSettings.aligner, device="cpu")  # loaded once, for all the forked runs
    for renames in (0, 4, 7, 12, 14):
        run = get_context("fork").Process(target=killed_at_rename, args=(renames, command), daemon=True)
        run.start()
        run.join(300)
        assert run.exitcode == -signal.SIGKILL
    assert main(command) == 0
    assert files_of(tmp_path / "data") == files_of(data)
    assert files_of(tmp_path / "data" / ".vocalflows") == files_of(data / ".vocalflows")


def test_stopping_at_every_file_leaves_the_earlier_build_intact(
    own_songs, own_data, data, tmp_path, monkeypatch
):
    table = own_songs / "songs.csv"
    table.write_text(table.read_text().replace("Morning", "Dawn"))
    unbroken = build(own_songs, shutil.copytree(data, tmp_path / "unbroken")).folder
    replace, stops = os.replace, 0

    def failing(*paths):
        nonlocal left
        if (left := left - 1) < 0:
            raise KeyboardInterrupt
        replace(*paths)

    monkeypatch.setattr(os, "replace", failing)
    monkeypatch.setattr(os, "rename", failing)
    while True:
        left = stops
        shutil.rmtree(own_data)
        try:
            build(own_songs, shutil.copytree(data, own_data))
            break
        except KeyboardInterrupt:
            stops += 1
        assert len(open_bank(own_data).audio(0))
        assert all(sum(map(len, config_files(own_data, c)[1].values())) == 3 for c in ("songs", "phonemes"))
        left = 1000
        assert files_of(build(own_songs, own_data).folder) == files_of(unbroken)
    assert stops > 8


def test_workers_give_the_same_build(songs, data, tmp_path):
    assert files_of(build(songs, tmp_path / "data", workers=2).folder) == files_of(data)


def test_each_alignment_is_parsed_once(songs, own_data, monkeypatch):
    names, read = [], RecordFormat.read
    monkeypatch.setattr(RecordFormat, "read", lambda self, path: names.append(path.name) or read(self, path))
    shutil.rmtree(own_data / "phonemes")
    build(songs, own_data)
    assert names.count("alignment.json") == 3
