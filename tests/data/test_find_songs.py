import re
from dataclasses import replace

import av
import numpy as np
import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.songs import find_songs, split_of


def fill(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("la")
    return folder


def files(song):
    return song.mix.name, song.vocals and song.vocals.name, song.lyrics.name


def test_audio_is_paired_with_lyrics_and_stem(tmp_path):
    fill(tmp_path, "x/Ann - Blue.MP3", "x/Ann - Blue.TXT", "x/Ann - Blue.LRC", "x/Ann - Blue.vocals.flac")
    fill(tmp_path, "x/._Ann - Blue.mp3", ".trash/old.mp3", "x/Ann - Blue.no_vocals.wav", "notes.txt")
    (song,), problems = find_songs(tmp_path)
    assert files(song) == ("Ann - Blue.MP3", "Ann - Blue.vocals.flac", "Ann - Blue.LRC")
    assert (song.artist, song.title, song.license, song.source, problems) == (
        "Ann",
        "Blue",
        "unknown",
        "",
        [],
    )


def test_a_lone_stem_is_its_own_mix(tmp_path):
    (song,), _ = find_songs(fill(tmp_path, "Blue.vocals.wav", "Blue.txt"))
    assert files(song) == ("Blue.vocals.wav", "Blue.vocals.wav", "Blue.txt")
    assert (song.artist, song.title) == ("", "Blue")


def test_ultrastar_folder(tmp_path):
    fill(tmp_path, "s/audio.ogg", "s/voice.ogg", "s/back.ogg", "s/license.txt", "s/clip.mp4")
    chart = "#ARTIST:Ann\n#TITLE:Blue\n#MP3:Audio.ogg\n#VOCALS:voice.ogg\n#INSTRUMENTAL:back.ogg\n: 0 1 0 la"
    for name in ("song.txt", "song [DUET].txt"):
        (tmp_path / "s" / name).write_text(chart)
    (tmp_path / "lost.txt").write_text(chart)
    (song,), (problem,) = find_songs(tmp_path)
    assert (song.artist, song.title, *files(song)) == ("Ann", "Blue", "audio.ogg", "voice.ogg", "song.txt")
    assert (problem.name, problem.cause) == (
        "lost.txt",
        "The UltraStar chart names 'Audio.ogg', which is not beside it.",
    )


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.opus", "libopus"), ("a.m4a", "aac")])
def test_tags_name_a_song(tmp_path, name, codec):
    with av.open(str(fill(tmp_path, "a.txt") / name), "w") as container:
        container.metadata.update(artist="Zoë", title="Blue")
        stream = container.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.int16), format="s16", layout="mono")
        frame.sample_rate = 48000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    (song,), _ = find_songs(tmp_path)
    assert (song.artist, song.title) == ("Zoë", "Blue")


def test_problems_do_not_stop_the_rest(tmp_path):
    fill(tmp_path, "a.mp3", "a.txt", "mute.mp3", "lost.lrc")
    (tmp_path / "songs.csv").write_text("file,title\ngone.mp3,Gone\nmute.mp3,Mute\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    songs, problems = find_songs(tmp_path)
    assert [song.title for song in songs] == ["a"]
    assert [problem.name for problem in problems] == ["lost.lrc", "mute.mp3", "songs.csv"]
    assert problems[2].cause == "Line 2 names 'gone.mp3', but there is no such audio file."


@pytest.mark.parametrize(
    "table",
    [
        'file,artist,title,license\nx/a.mp3,Zoë,"Blue, Again",CC0\n',
        "Mine;;;\r\n;;;\r\nFile Name ;ARTIST;Title;Licence\r\n\r\nx\\A.MP3;Zoë;Blue,\xa0Again;CC0\r\n",
        'file,artist,title,license\nx/a.mp3,\x1b[1;32mZoë\x1b[0m,"Blue, Again",CC0\n',
        "sep=\t\ntitle\tnotes\tartist\tfile\tlicense\nBlue, Again\t\tZoë \ta\tCC0",
    ],
)
def test_table_as_spreadsheets_save_it(tmp_path, table):
    (fill(tmp_path, "x/a.mp3", "x/a.txt") / "Songs.CSV").write_bytes(table.encode("cp1252"))
    (song,), problems = find_songs(tmp_path)
    assert (song.artist, song.title, song.license, problems) == ("Zoë", "Blue, Again", "CC0", [])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("artist,title\nAnn,Blue", "no 'file' column"),
        ("file,title\na.mp3,Blue, Again", "Line 2 .* more cells"),
        ('file,title\na.mp3,"Blue\nb.mp3,Red', "Line 2 .* quotation mark"),
        ("file,license\na.mp3,CC0\na.mp3,own", "Line 3 .* again"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, table, cause):
    (fill(tmp_path, "a.mp3", "a.txt") / "songs.csv").write_text(table)
    with pytest.raises(VocalFlowsError, match=cause):
        find_songs(tmp_path)


def test_a_licence_never_goes_to_a_namesake(tmp_path):
    fill(tmp_path, "x/a.mp3", "x/a.txt", "y/a.mp3", "y/a.txt")
    (tmp_path / "songs.csv").write_text("file,license\na.mp3,CC0\nz/a.mp3,CC0")
    songs, problems = find_songs(tmp_path)
    assert ([song.license for song in songs], len(problems)) == (["unknown", "unknown"], 2)


def test_names_that_differ_only_in_case_are_reported(tmp_path):
    if len(list(fill(tmp_path, "Blue.mp3", "blue.mp3", "blue.txt").iterdir())) < 3:
        pytest.skip("this file system ignores letter case")
    songs, problems = find_songs(tmp_path)
    assert ([song.mix.name for song in songs], problems[0].name) == (["Blue.mp3"], "blue.mp3")


def test_ids_survive_moving_and_growth(tmp_path):
    names = ["Zoë - Can't [Live].mp3", "Zoë - Can't [Live].txt"]
    (alone,), _ = find_songs(fill(tmp_path / "one", *names))
    both, _ = find_songs(fill(tmp_path / "two", *names, *(f"more/{name}" for name in names)))
    assert re.fullmatch("zoe-cant-live-[0-9a-f]{6}", alone.id)
    assert len({song.id for song in both}) == 2
    assert alone.id in {song.id for song in both}


@pytest.mark.parametrize(
    ("title", "slug"), [("../../etc", "etc"), ("-rf", "rf"), ("夜", "song"), ("µ-Z", "z")]
)
def test_ids_are_safe_file_names(tmp_path, title, slug):
    (fill(tmp_path, "a.mp3", "a.txt") / "songs.csv").write_text(
        f"file,title\na.mp3,{title}", encoding="utf-8"
    )
    assert find_songs(tmp_path)[0][0].id == f"{slug}-ca9781"


def test_split_goes_by_artist_and_title(tmp_path):
    (song,), _ = find_songs(fill(tmp_path, "a.mp3", "a.txt"))
    splits = [split_of(replace(song, artist="Zoë", title=f"Blue {n}")) for n in range(1000)]
    assert 160 < splits.count("test") < 240
    assert splits == [split_of(replace(song, id="b", artist="ZOE", title=f"blue, {n}!")) for n in range(1000)]


@pytest.mark.parametrize(
    ("song", "rows", "license"),
    [
        ("new/Intro", "Intro.mp3,Ann,Intro,CC0\nb.mp3,Ann,B,CC0", "unknown"),
        ("new/Intro", "/home/ann/old/Intro.mp3,Ann,Intro,CC0\nb.mp3,Ann,B,CC0", "unknown"),
        ("new/Bo - Intro", "Bo - Intro.mp3,Ann,Intro,CC0", "unknown"),
        ("new/Intro", "Intro.mp3,Ann,Intro,CC0", "CC0"),
        ("new/Intro", "/home/ann/new/Intro.mp3,Ann,Intro,CC0\nb.mp3,Ann,B,CC0", "CC0"),
        ("new/Ann - Intro", "Ann - Intro.mp3,Ann,Intro,CC0\nb.mp3,Ann,B,CC0", "CC0"),
    ],
)
def test_a_row_left_behind_does_not_open_a_song_in_another_folder(tmp_path, song, rows, license):
    fill(tmp_path, f"{song}.mp3", f"{song}.txt", "b.mp3", "b.txt")
    (tmp_path / "songs.csv").write_text(f"file,artist,title,license\n{rows}")
    songs, problems = find_songs(tmp_path)
    assert {song.title: song.license for song in songs}["Intro"] == license
    assert [f"another song than '{song}.mp3'" in p.cause for p in problems] == [True] * (license != "CC0")
