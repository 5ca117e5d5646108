import shutil

import datasets
import numpy as np
import pyarrow as pa
import pytest

import vocalflows
from tests.dummies import LINES, lyrics_of, write_song
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.bank.reading import STARTER_FOLDER
from vocalflows_data.dataset.schema import arrow_file, table_rows
from vocalflows_data.pronunciation import PHONEMES


@pytest.fixture
def load(tmp_path):
    return lambda path, *config: datasets.load_dataset(str(path), *config, cache_dir=str(tmp_path / "cache"))


def test_plain_load_dataset_opens_every_config(data, load):
    songs = load(data / "songs")
    assert {split: list(rows["id"]) for split, rows in songs.items()} == {
        "train": ["morning", "river"],
        "test": ["summer"],
    }
    assert songs["train"]["lyrics"][0] == lyrics_of(range(4))
    assert [word["text"] for word in songs["train"]["words"][0]] == lyrics_of(range(4)).split()
    assert list(load(data / "songs", "lines")["test"]["text"]) == LINES[4:6]
    assert list(load(data / "songs", "words")["test"]["text"]) == lyrics_of([4, 5]).split()
    assert load(data / "phonemes")["train"]["phoneme"][:5] == ["M", "AO", "R", "N", "IH"]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="plain load_dataset decodes with the system's FFmpeg")
def test_plain_load_dataset_decodes_audio(data, load):
    song, segment = load(data / "songs")["train"][0], load(data / "phonemes")["train"][1]
    for column in ("vocals", "mix", "accompaniment"):
        assert song[column].get_all_samples().duration_seconds == pytest.approx(song["duration"], abs=0.01)
    vocals = song["vocals"]["array"][
        round(segment["start"] * VOICE_RATE) : round(segment["end"] * VOICE_RATE)
    ]
    assert np.array_equal(segment["audio"]["array"], vocals)


def test_rebuilds_and_other_builds_each_give_their_own_rows_from_one_cache(data, load, tmp_path):
    assert len(load(data / "songs")["train"]) == 2
    load(data / "phonemes")
    write_song(tmp_path / "songs", "Di - One", [12])
    for lyric in (LINES[12], LINES[12].replace("boys", "toys")):
        (tmp_path / "songs" / "Di - One.txt").write_text(lyric)
        other = vocalflows.build(tmp_path / "songs", tmp_path / "data").folder
        ((split, rows),) = load(other / "songs").items()
        assert list(rows["lyrics"]) == [lyric]
        assert load(other / "phonemes")[split]["word"][-1] == lyric.split()[-1]
        assert list(vocalflows.load_dataset(other, split=split)["lyrics"]) == [lyric]


def test_absent_audio_is_null(tmp_path):
    write_song(tmp_path / "songs", "dry", [0], stem=False)
    vocalflows.build(tmp_path / "songs", tmp_path / "data [1]", vocalflows.BuildSettings(separator="none"))
    (rows,) = vocalflows.load_dataset(tmp_path / "data [1]").values()
    assert rows[0]["accompaniment"] is None
    assert len(rows[0]["vocals"]["array"]) == pytest.approx(rows[0]["duration"] * VOICE_RATE, abs=24)


def test_our_loader_names_what_there_is(data):
    assert vocalflows.load_dataset(data / "phonemes", split="test")[0]["song_id"] == "summer"
    with pytest.raises(vocalflows.VocalFlowsError, match="it has songs, lines, words, phonemes"):
        vocalflows.load_dataset(data, "verses")
    with pytest.raises(vocalflows.VocalFlowsError, match="There is no folder"):
        vocalflows.load_dataset(str(data / "missing"))


def test_the_starter_dataset_has_every_phoneme_and_is_small():
    rows = vocalflows.load_dataset("starter", "phonemes", split="train")
    assert set(rows["phoneme"]) == set(PHONEMES)
    assert len(rows[0]["audio"]["array"]) == round((rows[0]["end"] - rows[0]["start"]) * VOICE_RATE)
    assert sum(path.stat().st_size for path in STARTER_FOLDER.iterdir()) <= 10_000_000


def test_tables_are_read_without_a_python_file_whatever_their_path(data, tmp_path):
    odd = tmp_path / "s3: [caf\udce9] é" / "songs.parquet"
    odd.parent.mkdir()
    odd.write_bytes(next(data.glob("songs/songs/morning-*.parquet")).read_bytes())
    with arrow_file(odd) as file:
        assert not isinstance(file, pa.PythonFile)
    assert table_rows(odd, ["id"]) == [{"id": "morning"}]
