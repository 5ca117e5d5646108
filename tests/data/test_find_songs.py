import cProfile
import pstats
import re

import av
import numpy as np
import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.songs.folder import find_songs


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


def test_subtitles_are_lyrics_where_there_are_no_others(tmp_path):
    fill(tmp_path, "a.mp3", "a.srt", "b.mp3", "b.vtt", "b.txt", "c.webm", "c.en-GB.vtt", "film.srt")
    songs, (problem,) = find_songs(fill(tmp_path, "d.mp4", "d.en.srt", "d.fr.srt"))
    assert [song.lyrics.name for song in songs] == ["a.srt", "b.txt", "c.en-GB.vtt"]
    assert "several languages: rename the one that is sung to d.srt" in problem.cause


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
        "sep=\t\ntitle\tnotes\tartist\tfile\tlicense\nBlue, Again\t\tZoë \tx/a.mp3\tCC0",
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
        ("file,license\na.mp3,CC0\na.txt,All rights reserved", "Line 3 .* again"),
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


@pytest.mark.parametrize(
    ("audio", "row", "holds"),
    [
        ("track01.mp3", "track01.mp3", True),
        ("new/track01.mp3", "new/track01.mp3", True),
        ("new/track01.mp3", "./New\\Track01.MP3", True),
        ("new/track01.mp3", "{folder}/new/track01.mp3", True),
        ("track01.flac", "track01.mp3", False),
        ("track01.flac", "track01", False),
        ("track01.flac", "track01.txt", False),
        ("track01.flac", "track01.vocals.wav", False),
        ("track01.flac track01.mp3", "track01.mp3", False),
        ("new/track01.mp3", "track01.mp3", False),
        ("new/track01.mp3", "/home/ann/new/track01.mp3", False),
    ],
)
@pytest.mark.parametrize("license", ["CC0-1.0", "own"])
def test_a_licence_holds_only_for_the_very_file_that_its_row_names(tmp_path, audio, row, holds, license):
    name = audio.partition(".")[0]
    fill(tmp_path, *audio.split(), f"{name}.txt", f"{name}.vocals.wav")
    table = f"file,artist,title,license\n{row.format(folder=tmp_path)},Ann Lee,Blue,{license}"
    (tmp_path / "songs.csv").write_text(table)
    (song,), problems = find_songs(tmp_path)
    assert (song.title, song.license) == ("Blue", license if holds else "unknown")
    assert [f"does not hold for '{audio.split()[0]}'" in p.cause for p in problems] == [True] * (not holds)


def test_each_format_of_a_song_may_have_its_own_row(tmp_path):
    (fill(tmp_path, "a.flac", "a.mp3", "a.txt") / "songs.csv").write_text(
        "file,license\na.mp3,CC0\na.flac,own"
    )
    (song,), problems = find_songs(tmp_path)
    assert (song.mix.name, song.license, problems) == ("a.flac", "own", [])


def test_a_licence_is_not_for_a_file_whose_name_differs_in_case_from_another(tmp_path):
    if len(list(fill(tmp_path, "Blue.mp3", "blue.mp3", "blue.txt").iterdir())) < 3:
        pytest.skip("this file system ignores letter case")
    (tmp_path / "songs.csv").write_text("file,license\nblue.mp3,CC0")
    (song,), _ = find_songs(tmp_path)
    assert (song.mix.name, song.license) == ("Blue.mp3", "unknown")


def test_a_table_in_each_folder_costs_no_more_for_each_song(tmp_path):
    def calls(count):
        for number in range(count):
            folder = fill(tmp_path / str(count) / str(number), "a.mp3", "a.txt")
            (folder / "songs.csv").write_text(f"file,artist,title,license\na.mp3,Ann,{number},CC0")
        with cProfile.Profile() as profile:
            songs, _ = find_songs(tmp_path / str(count))
        assert [song.license for song in songs] == ["CC0"] * count
        return pstats.Stats(profile).total_calls

    calls(1)  # for the imports
    assert calls(200) < 11 * calls(20)
