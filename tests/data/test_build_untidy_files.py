"""A song's files as people have them are built like their clean twins."""

import io

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.dummies import band, lyrics_of, vocals_of, write_song
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import read_audio
from vocalflows_data.building.pipeline import build
from vocalflows_data.dataset.reader import config_files

NUMBERS = [8, 9]


def write_stereo(path, format, channels, start):
    file = io.BytesIO()
    with av.open(file, "w", format=format) as container:
        stream = container.add_stream("flac", rate=VOICE_RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.float32(channels), format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = VOICE_RATE, start * VOICE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    path.write_bytes(file.getvalue())
    path.with_suffix(".txt").write_text(lyrics_of(NUMBERS))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untidy") / "songs"
    for name in ("clean", "censored", "subtitled"):
        write_song(folder, name, NUMBERS, stem=False)
    first, second = lyrics_of(NUMBERS).splitlines()
    (folder / "censored.txt").write_text(f"{first}\n{second}".replace("river", "r***r"))
    (folder / "subtitled.txt").unlink()
    middle, end = (f"00:00:{len(vocals_of(NUMBERS[:count])) / VOICE_RATE:06.3f}" for count in (1, 2))
    (folder / "subtitled.en.vtt").write_text(
        f"WEBVTT\n\n00:00:00.000 --> {middle}\n♪ {first} ♪\n\n{middle} --> {end}\n<i>{second}</i> [Music]\n",
        "utf-8",
    )
    mix = (vocals := vocals_of(NUMBERS)) + band(len(vocals), NUMBERS)
    write_stereo(folder / "inverted.flac", "flac", [mix, -mix], 0)
    write_stereo(folder / "late.mka", "matroska", [mix, mix], 3)
    result = build(folder, folder.with_name("data"), separator="none")
    assert not result.failed
    return result.folder


def rows(data, config):
    paths = [path for split in config_files(data, config)[1].values() for path in split]
    return [row for path in paths for row in pq.read_table(path).to_pylist()]


@pytest.fixture(scope="module")
def songs(data):
    return {row["title"]: row for row in rows(data, "songs")}


@pytest.mark.parametrize(("name", "shift"), [("censored", 0), ("subtitled", 0), ("inverted", 0), ("late", 3)])
def test_the_words_have_the_same_times(songs, name, shift):
    starts = [word["start"] - shift for word in songs[name]["words"]]
    assert starts == pytest.approx([word["start"] for word in songs["clean"]["words"]], abs=0.15)


def test_a_late_start_is_stored_as_silence(songs):
    late, clean = (read_audio(songs[name]["mix"]["bytes"], 8000) for name in ("late", "clean"))
    assert late[3 * 8000 : 8 * 8000] == pytest.approx(clean[: 5 * 8000], abs=0.01)


def test_a_censored_word_has_no_segments(data, songs):
    (word,) = [word for word in songs["censored"]["words"] if word["text"] == "r***r"]
    own = [row for row in rows(data, "phonemes") if row["song_id"] == songs["censored"]["id"]]
    assert own
    assert not [row for row in own if word["start"] < (row["start"] + row["end"]) / 2 < word["end"]]
