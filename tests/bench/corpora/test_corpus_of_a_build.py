import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.data.short_songs import short_build
from tests.dummies import lyrics_of
from vocalflows_bench.corpora import checksum_of, clips_of, load_corpus
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.dataset.schema import parquet_bytes, to_table
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.files import file_digest
from vocalflows_data.publishing.publish import publish
from vocalflows_data.publishing.regenerate import regenerate

SUNG = {"morning": range(4), "river": range(8, 12), "summer": range(4, 6)}


@pytest.fixture(scope="module")
def repo(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published") / "repo"
    publish(data, to_dir=folder)
    return folder


@pytest.fixture
def expected(songs):
    return checksum_of((file_digest(songs / f"{id}.flac"), lyrics_of(lines)) for id, lines in SUNG.items())


def edit(path, **changes):
    """A value of None takes the key away."""
    record = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in record.items() if value is not None}))


def test_a_build_gives_its_songs_by_split(data, songs, expected):
    corpus = load_corpus(data)
    assert (corpus.name, corpus.times, corpus.notices) == ("data test", "aligner", ())
    assert (corpus.tasks, corpus.audio_kinds) == (("song", "line", "word"), ("mix", "vocals"))
    (song,) = corpus.songs
    assert (song.id, song.artist, song.license, song.separator) == ("summer", "Bo", "CC-BY-SA-4.0", "given")
    assert (song.lyrics, song.mix()) == (lyrics_of(SUNG["summer"]), (songs / "summer.flac").read_bytes())
    assert [(song.id, song.split) for song in load_corpus(data, "train").songs] == [
        ("morning", "train"),
        ("river", "train"),
    ]
    assert load_corpus(data, "all").fingerprint == expected
    assert load_corpus(data / "songs", "all") == load_corpus(data, "all")
    with pytest.raises(VocalFlowsError, match="no split 'dev': it has test, train"):
        load_corpus(data, "dev")


@pytest.mark.parametrize("task", ["line", "word"])
def test_items_are_the_rows_of_the_builds_clip_configs(data, task):
    (song,) = load_corpus(data).songs
    (path,) = data.glob(f"songs/{task}s/summer-*")
    rows = pq.read_table(path, columns=["id", "text", "start", "end"]).to_pylist()
    assert [(i.id, i.text, i.start, i.end) for i in song.items(task)] == [(*row.values(),) for row in rows]
    clips = load_corpus(data, config=f"{task}s")
    assert (clips.name, clips.times) == (f"data {task}s test", "aligner")
    assert [clip.id for clip in clips.songs] == [row["id"] for row in rows]
    assert {(clip.group, clip.title) for clip in clips.songs} == {("summer", "<b>Summer</b>")}


def test_a_flagged_line_is_scored_but_not_trusted(own_data, data):
    (path,) = own_data.glob("songs/songs/summer-*")
    (row,) = pq.read_table(path).to_pylist()
    row["lines"][0] |= {"flag": "unsung", "end": row["lines"][0]["start"]}
    for number, word in enumerate(row["words"]):
        word["doubtful"] = number < row["lines"][0]["word_count"]
    path.write_bytes(parquet_bytes(to_table("songs", [row])))
    (song,) = (corpus := load_corpus(own_data)).songs
    assert [line.trusted for line in song.lines] == [False, True]
    assert [word.trusted for word in song.words].index(True) == len(song.lines[0].text.split())
    assert [len(clip) > 0 for clip in clips_of(song, song.lines, "vocals")] == [False, True]
    assert corpus.fingerprint == load_corpus(data).fingerprint


def test_a_failed_song_is_reported_and_an_unfinished_build_is_refused(own_data):
    edit(own_data / "build.json", failed=[{"name": "x.mp3", "cause": "The audio is silent."}])
    assert load_corpus(own_data).notices == ("The build lacks x.mp3. The audio is silent.",)
    (own_data / "songs/README.md").unlink()
    with pytest.raises(VocalFlowsError, match="not finished"):
        load_corpus(own_data)


def test_a_lost_table_is_not_passed_over(own_data):
    next(own_data.glob("songs/songs/river-*")).unlink()
    with pytest.raises(VocalFlowsError, match=r"lists songs/river-\w+\.parquet, which is not there"):
        load_corpus(own_data, "train")


def test_a_songs_folder_is_told_to_be_built(songs):
    with pytest.raises(VocalFlowsError, match="needs `vocalflows build` first"):
        load_corpus(songs)


def test_a_published_open_song_keeps_its_recording(repo, data):
    (ours,), (published,) = (load_corpus(source).songs for source in (data, repo))
    assert published == ours
    assert published.mix() != ours.mix()


@pytest.mark.parametrize("config", [None, "lines"])
def test_a_restricted_song_must_be_regenerated(repo, config):
    with pytest.raises(VocalFlowsError, match=r"of river are restricted.*vocalflows regenerate"):
        load_corpus(repo, "train", config=config)


def test_the_checksum_survives_publishing_and_another_copy(tmp_path_factory, tmp_path):
    songs, data = short_build(tmp_path_factory)
    expected = checksum_of(
        (file_digest(songs / f"{id}.flac"), (songs / f"{id}.txt").read_text()) for id in SUNG
    )
    publish(data, to_dir=(repo := tmp_path / "repo"))
    own_songs = shutil.copytree(songs, tmp_path / "mine")
    copy = np.float32(0.9) * read_audio(own_songs / "river.flac", VOICE_RATE)
    (own_songs / "river.flac").write_bytes(encode_audio(copy, VOICE_RATE))
    again = regenerate(repo, tmp_path / "again", songs=own_songs).folder
    assert load_corpus(again, "all").fingerprint == expected
    publish(again, to_dir=tmp_path / "second")
    first, second = (
        json.loads((each / "vocalflows.json").read_text()) for each in (repo, tmp_path / "second")
    )
    assert second["recordings"] == first["recordings"]


def test_a_build_of_an_earlier_release_opens_and_publishes(own_data, repo, expected, tmp_path):
    edit(own_data / "build.json", recordings=None)
    assert load_corpus(own_data, "all").fingerprint == expected
    publish(own_data, to_dir=tmp_path / "repo")
    assert (tmp_path / "repo/vocalflows.json").read_bytes() == (repo / "vocalflows.json").read_bytes()


def test_a_repo_of_an_earlier_release_opens_and_regenerates(repo, data, tmp_path):
    earlier = shutil.copytree(repo, tmp_path / "repo")
    edit(earlier / "vocalflows.json", recordings=None)
    (tmp_path / "none").mkdir()
    again = regenerate(earlier, tmp_path / "again", songs=tmp_path / "none").folder
    assert load_corpus(again).songs == load_corpus(earlier).songs
    assert load_corpus(earlier).songs[0].lines == load_corpus(data).songs[0].lines
    edit(earlier / "vocalflows.json", recordings={"summer": "<b>"})
    with pytest.raises(VocalFlowsError, match="is damaged"):
        load_corpus(earlier)


def test_clips_that_were_cut_from_the_vocals_are_not_called_the_mix(data):
    corpus = load_corpus(data, config="lines")
    assert corpus.audio_kinds == ("vocals",) and len(corpus.songs[0].vocals()) > 0
