import json
from dataclasses import replace

import pytest

from vocalflows_data.collecting import Track, collect, collect_tracks, folder, pipeline
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.io.files import locked
from vocalflows_data.songs.folder import find_songs

RUSSIAN = "чайник поёт а тебя всё нет\nя оставлю у ворот свет"


def counts(result):
    return result.listed, result.matched, result.english, result.downloaded


def reasons(result):
    return [(item.track.title, item.reason) for item in result.left_out]


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if file.name != ".vocalflows"}


@pytest.fixture
def run(world, tmp_path):
    return lambda *tracks, retry=False, **settings: collect_tracks(
        tracks, tmp_path, retry=retry, settings=world.settings(**settings)
    )


def test_the_counts_and_what_a_second_run_repeats(world, run, tmp_path):
    world.lrclib("Ann", "Silent")
    silent = Track("Ann", "Silent", url=world.spotify("Ann", "Silent", says="LookupError: No results")["url"])
    tracks = [
        world.song("Ann", "Blue"),
        Track("ann", "Blue - Remastered"),
        Track("", "Nameless"),
        Track("Ann", "Missing"),
        world.song("Ann", "Hum", plain=None, instrumental=True),
        world.song("Ann", "Svet", plain=RUSSIAN),
        silent,
    ]
    first = run(*tracks)
    assert counts(first) == (7, 3, 2, 1)
    assert [reason for _, reason in reasons(first)] == [
        "duplicate",
        "unnamed",
        "not found",
        "instrumental",
        "not English",
        "failed",
    ]
    assert first.left_out[-1].cause == "spotdl wrote no audio. Its output ended with: LookupError: No results"
    (song,), problems = find_songs(tmp_path)
    assert (song.artist, song.title, song.license, problems) == ("Ann", "Blue", "unknown", [])
    assert (song.source, song.lyrics.read_text()) == (
        "https://open.spotify.com/track/id1",
        world.words + "\n",
    )

    world.requests.clear()
    assert run(*tracks) == first
    assert [request.query["track_name"] for request in world.requests] == ["Silent"]
    assert len(world.calls()) == 3


def test_a_miss_is_looked_up_again_on_request_or_with_a_new_service(world, run):
    tracks = [Track("Ann", title, url=world.spotify("Ann", title)["url"]) for title in ("Blue", "Red")]
    run(*tracks)
    world.lrclib("Ann", "Blue")
    world.genius("Ann", "Red")
    downloads = [
        run(*tracks, **how).downloaded for how in ({}, {"retry": True}, {"genius_token": world.token})
    ]
    assert downloads == [0, 1, 2]


def test_a_blocked_track_is_tried_by_the_next_run(world, run):
    tracks = world.song("Ann", "Blue"), world.song("Ann", "Red")
    world.faults["/api/get"] = [(429, {}, {"Retry-After": "86400"})]
    assert reasons(run(*tracks)) == [("Blue", "blocked"), ("Red", "blocked")]
    assert counts(run(*tracks)) == (2, 2, 2, 2)


@pytest.mark.parametrize(("durations", "suffix"), [([4.9], ".lrc"), ([5.1], ".txt"), ([200, 3], ".lrc")])
def test_synced_lyrics_need_the_audios_duration(world, run, tmp_path, durations, suffix):
    for duration in durations:
        world.lrclib("Ann", "Blue", synced=f"[length:{duration}]\n{world.synced}", duration=duration)
    run(Track("Ann", "Blue", url=world.spotify("Ann", "Blue")["url"]))
    (song,), _ = find_songs(tmp_path)
    assert song.lyrics.suffix == suffix
    assert song.lyrics.read_text().startswith(
        f"[length:{durations[-1]}]" if suffix == ".lrc" else "the kettle"
    )


def test_an_isrc_picks_the_recording_and_the_id_is_kept(world, run, tmp_path):
    world.song("Ann", "Blue")
    world.spotify("Ann", "Blue - Single Version")
    run(Track("Ann", "Blue", isrc="NLA010000001", url="not a Spotify address", id="my-id"))
    (song,), _ = find_songs(tmp_path)
    assert (song.id, song.isrc, song.source) == (
        "my-id",
        "NLA010000001",
        "https://open.spotify.com/track/id1",
    )


@pytest.mark.parametrize(("ids", "cause"), [(["../up"], "has the id '../up'"), (["a", "a"], "2 tracks have")])
def test_bad_ids_are_refused_before_anything_is_written(run, tmp_path, ids, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        run(*(Track("Ann", "Blue", id=id) for id in ids))
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("offer", "cause"),
    [
        ({"name": "Red"}, "It offered Ann - Red instead."),
        ({"name": "Blue - Live"}, "It offered Ann - Blue - Live instead."),
        ({"query": "other"}, "No results found for: Ann - Blue"),
        ({"duration": 200}, "The download lasts 3 s and the track 200 s"),
        ({"audio": b"<html>"}, "id0.flac"),
    ],
)
def test_wrong_audio_is_refused(world, run, tmp_path, offer, cause):
    world.lrclib("Ann", "Blue")
    world.spotify("Ann", "Blue", **offer)
    (item,) = run(Track("Ann", "Blue")).left_out
    assert item.reason == "failed" and cause in item.cause
    assert list(contents(tmp_path)) == ["collect.json"]


@pytest.mark.parametrize(
    "fault",
    [{"says": "HTTP Error 429"}, {"says": "Your application has reached a rate/request limit", "sleeps": 60}],
)
def test_a_rate_limit_on_downloads_stops_them(world, run, fault):
    world.lrclib("Ann", "Blue")
    blue = Track("Ann", "Blue", url=world.spotify("Ann", "Blue", **fault)["url"])
    result = run(blue, world.song("Ann", "Red"), download_timeout=1)
    assert (reasons(result), len(world.calls())) == ([("Blue", "blocked"), ("Red", "blocked")], 1)


def test_a_missing_program_stops_the_run_and_names_the_command(world, run, tmp_path):
    world.lrclib("Ann", "Blue")
    blue = Track("Ann", "Blue", url=world.spotify("Ann", "Blue", says="FFmpeg is not installed.")["url"])
    with pytest.raises(SetupError, match="pipx install spotdl"):
        run(blue, spotdl=str(tmp_path / "absent"))
    assert world.requests == []
    with pytest.raises(SetupError, match="spotdl --download-ffmpeg"):
        run(blue)


def test_a_download_that_needs_deno_names_the_command_and_the_others_go_on(world, run):
    world.lrclib("Ann", "Blue")
    says = "Some YouTube downloads require Deno."
    result = run(
        Track("Ann", "Blue", url=world.spotify("Ann", "Blue", says=says)["url"]), world.song("Bo", "Red")
    )
    assert result.downloaded == 1
    assert "run spotdl --download-deno" in result.left_out[0].cause


def test_names_are_never_options_paths_or_formulas(world, run, tmp_path):
    artist, title = "--output=/", "=album:../x.spotdl"
    world.lrclib(artist, title)
    world.spotify(artist, title, query="output - album x spotdl")
    assert run(Track(artist, title)).downloaded == 1
    assert world.calls()[0]["arguments"][:2] == ["save", "output - album x spotdl"]
    (song,), _ = find_songs(tmp_path)
    assert (song.artist, song.title, song.mix.parent) == (artist, title, tmp_path)
    assert '"\'--output=/","\'=album:' in (tmp_path / "songs.csv").read_text("utf-8")


def test_the_users_edits_survive(world, run, tmp_path):
    blue, red = replace(world.song("Ann", "Blue"), id="blue"), replace(world.song("Ann", "Red"), id="red")
    run(blue)
    edited = "file;license;notes\nblue.flac;CC0;ask Ann\n"
    (tmp_path / "songs.csv").write_text(edited)
    (tmp_path / "blue.txt").write_text("my own words")
    (tmp_path / "blue.flac").unlink()
    assert run(blue, red).downloaded == 2
    songs, _ = find_songs(tmp_path)
    assert sorted(song.license for song in songs) == ["CC0", "unknown"]
    assert (tmp_path / "blue.txt").read_text() == "my own words"
    assert [backup.read_text() for backup in tmp_path.glob("*.bak")] == [edited]


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (folder.SongsFolder, "remember"),
        (pipeline.shutil, "move"),
        (pipeline, "write_bytes"),
        (folder, "write_bytes"),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_folder(world, tmp_path, monkeypatch, owner, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    world.song("Ann", "Blue")
    tracks, settings = [Track("Ann", "Blue")], world.settings()
    collect_tracks(tracks, tmp_path / "whole", settings=settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, step, interrupt)
        collect_tracks(tracks, tmp_path / "broken", settings=settings)
    collect_tracks(tracks, tmp_path / "broken", settings=settings)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_a_playlist_is_collected_up_to_the_limit_and_then_in_full(world, tmp_path):
    world.spotify("Ann", "Missing")
    world.song("Ann", "Blue")
    world.song("Ann", "Red")
    url = "https://open.spotify.com/intl-nl/playlist/public?si=1"
    first = collect(url, tmp_path, limit=1, settings=world.settings())
    assert (counts(first), first.untried) == ((4, 1, 1, 1), 2)
    assert counts(collect("spotify:playlist:public", tmp_path, settings=world.settings())) == (4, 2, 2, 2)
    assert [song.isrc for song in find_songs(tmp_path)[0]] == ["NLA010000001", "NLA010000002"]


@pytest.mark.parametrize(
    ("source", "limit", "cause"),
    [
        ("spotify:playlist:private", None, "listed no tracks.*Exportify.*No results"),
        ("top5000", None, "or a recipe .open-songs, top500"),
        ("open-songs", 0, "at least 1, not 0"),
    ],
)
def test_a_bad_request_makes_no_folder(world, tmp_path, source, limit, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        collect(source, tmp_path / "songs", limit=limit)
    assert not (tmp_path / "songs").exists()


def test_a_foreign_busy_or_newer_folder_is_refused(world, run, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(VocalFlowsError, match="--force"):
        run()
    collect_tracks([], tmp_path, force=True)
    with locked(tmp_path), pytest.raises(VocalFlowsError, match="Another run"):
        run()
    (tmp_path / "collect.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(VocalFlowsError, match="format version 2"):
        run()
    assert (tmp_path / "mine.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "record",
    [
        {"songs": [], "left_out": {}},
        {"songs": {"a": {"id": 7}}, "left_out": {}},
        {
            "songs": {},
            "left_out": {"a": {"name": "", "reason": "?", "cause": "", "reached": 0, "services": []}},
        },
    ],
)
def test_a_damaged_record_is_named_and_kept(run, tmp_path, record):
    (tmp_path / "collect.json").write_text(text := json.dumps({"format_version": 1} | record))
    with pytest.raises(VocalFlowsError, match=r"collect\.json is damaged.*--force"):
        run()
    assert (tmp_path / "collect.json").read_text() == text


def test_a_tracks_licence_goes_into_the_table_and_progress_is_reported(world, tmp_path):
    tracks, shares = [replace(world.song("Ann", "Blue"), license="CC0"), world.song("Ann", "Red")], []
    collect_tracks(tracks, str(tmp_path), progress=shares.append, settings=world.settings())
    assert [(song.license, song.is_open) for song in find_songs(tmp_path)[0]] == [
        ("CC0", True),
        ("unknown", False),
    ]
    assert shares == sorted(shares) and {0.5, 1} <= set(shares)
