import hashlib
import json
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.dummies import LINES, vocals_of
from vocalflows_bench.corpora import Corpus, CorpusSong, checksum_of, load_corpus, official_name
from vocalflows_bench.corpora.official import OFFICIAL_SETS, with_official_name
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.collecting import recipes
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import read_lyrics


@pytest.mark.parametrize("folder", ["reference/charts", "songs"])
@pytest.mark.parametrize("split", ["test", "all"])
def test_charts_and_plain_lyrics_give_the_official_checksums(shared, folder, split):
    fingerprint = checksum_of(
        (
            song.audio_sha256,
            read_lyrics(shared / folder / f"{song.artist} - {song.title}.txt").text,
        )
        for song in recipes.open_songs()
        if split in ("all", song.split)
    )
    assert official_name(fingerprint) == f"open-songs {split}"


def test_a_set_with_an_official_checksum_gets_the_name(data, monkeypatch):
    fingerprint = load_corpus(data).fingerprint
    assert official_name(fingerprint) is None
    monkeypatch.setitem(OFFICIAL_SETS, fingerprint, "open-songs test")
    assert load_corpus(data).name == "open-songs test"


def test_a_near_miss_says_how_it_differs():
    songs = {
        song.title: CorpusSong(
            id="x",
            group="x",
            recording=song.audio_sha256,
            lyrics="la",
            artist=song.artist,
            title=song.title,
        )
        for song in recipes.open_songs()
    }
    better, lobster, star = (songs[title] for title in ("Better", "Furry Old Lobster", "Northern Star"))

    def held(*songs):
        return with_official_name(Corpus("open-songs test", songs, "aligner", (), ()), "test")

    assert held(better, replace(star, recording="0"), songs["Code Monkey"]).notices == (
        "This is not open-songs test: it lacks Furry Old Lobster; "
        "it has another audio file of Northern Star; it also holds Code Monkey.",
    )
    assert "other words in its lyrics" in held(better, lobster, star).notices[0]
    assert "a recording twice" in held(better, lobster, star, star).notices[0]
    assert held(better).name == "open-songs test (unofficial)"
    assert held(replace(better, recording="0")).notices == ()


@pytest.fixture
def host(tmp_path, monkeypatch, aligner):
    """The folder that a loopback server serves a recipe of two songs from."""
    songs = []
    for number, id, split in ((8, "blue", "test"), (3, "green", "train")):
        audio = encode_audio(vocals_of([number]), VOICE_RATE)
        notes = "".join(f": {12 + 6 * n} 5 0  {word}\n" for n, word in enumerate(LINES[number].split()))
        chart = f"#TITLE:{id}\n#ARTIST:Ann\n#MP3:audio.flac\n#BPM:300\n#GAP:0\n{notes}E".encode()
        (folder := tmp_path / "host" / id).mkdir(parents=True)
        (folder / "audio.flac").write_bytes(audio)
        (folder / "song.txt").write_bytes(chart)
        songs.append(
            {"id": id, "split": split, "artist": "Ann", "title": id, "license": "CC0"}
            | {"source": f"/{id}/audio.flac", "audio_sha256": hashlib.sha256(audio).hexdigest()}
            | {"chart_sha256": hashlib.sha256(chart).hexdigest()}
        )
    (tmp_path / "recipe.json").write_text(json.dumps({"format_version": 1, "songs": songs}))
    monkeypatch.setattr(recipes, "OPEN_SONGS_FILE", tmp_path / "recipe.json")
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    # In that empty cache, the aligner would be converted to int8 again.
    monkeypatch.setattr("vocalflows_data.building.analysis._aligner", lambda *_, **__: aligner)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    ) as server:
        monkeypatch.setenv("VOCALFLOWS_RECIPES_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield tmp_path / "host"
        server.shutdown()


def test_the_recipe_is_collected_and_built_once_and_resumes(host, tmp_path):
    load = partial(load_corpus, "open-songs", separator="none", device="cpu")
    with pytest.raises(VocalFlowsError, match="no split 'dev': it has test, train"):
        load("dev")
    (host / "green").rename(host / "away")
    (blue,) = load().songs
    assert (blue.id, blue.lyrics, blue.separator) == ("blue", LINES[8], "none")
    with pytest.raises(VocalFlowsError, match=r"(?s)is incomplete.*Ann - green: There is nothing at"):
        load("all")
    (host / "away").rename(host / "green")
    assert [song.id for song in load("train").songs] == ["green"]

    (downloads,) = (tmp_path / "assets").glob("vocalflows/open-songs/*/songs")
    downloads.rename(tmp_path / "downloads")
    assert [song.id for song in load("all").songs] == ["blue", "green"]
    assert not downloads.exists()
