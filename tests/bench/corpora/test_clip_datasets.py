"""The layouts of LibriSpeech and Jam-ALT are mocks, with made-up rows."""

import hashlib
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from tests.hub_stand_in import Repo
from vocalflows_bench.corpora import Item, clips_of, load_corpus
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.licenses import terms_of

VERSE = "Oh, it's late (so late)\nLeave the lamp on\n\nGoodnight!\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def card(**metadata):
    return f"---\n{yaml.safe_dump(metadata)}---\n# A card\n"


def config(name, splits, **more):
    return {"config_name": name, "data_files": [{"split": s, "path": p} for s, p in splits.items()], **more}


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parquet(rows, rows_a_group=2):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows), sink, row_group_size=rows_a_group)
    return bytes(sink.getvalue())


def spoken(*ids):
    cells = [{"bytes": f"sound {id}".encode(), "path": f"{id}.flac"} for id in ids]
    return parquet(
        [
            {"file": "/x/y.flac", "audio": cell, "text": f"SAID {id}", "speaker_id": int(id[0]), "id": id}
            for id, cell in zip(ids, cells, strict=True)
        ]
    )


def ids(corpus):
    return [song.id for song in corpus.songs]


def librispeech():
    configs = [
        config("clean", {"test": "clean/test/*.parquet", "train.100": "clean/train.100/*.parquet"}),
        config("other", {"test": "other/test/*.parquet"}),
        config("all", {"test.clean": "all/test.clean/*.parquet"}, default=True),
    ]
    return {
        "README.md": card(license=["cc-by-4.0"], configs=configs).encode(),
        "clean/test/0000.parquet": spoken("1-a"),
        "clean/train.100/0000.parquet": spoken("2-a", "2-b", "3-a"),
        "clean/train.100/0001.parquet": spoken("4-a"),
        "other/test/0000.parquet": spoken("5-a"),
        "all/test.clean/0000.parquet": spoken("1-a"),
    }


def jam_alt():
    lines = [{"start": 1.0, "end": 2.5, "text": "Oh, it's late (so late)\n"}]
    common = {"text": VERSE, "lines": lines, "artist": "Ann", "title": "Lamp", "license_type": "BY-NC-ND"}
    rows = {
        code: {"name": name, "file_name": f"audio/{name}.mp3", "language": code} | common
        for code, name in {"en": "Ann_-_Lamp", "fr": "Zoé_-_Nuit"}.items()
    }
    rooted = [row | {"file_name": f"subsets/{code}/{row['file_name']}"} for code, row in rows.items()]
    configs = [config("all", {"test": ["metadata.jsonl", "subsets/*/audio/*.mp3"]}, default=True)]
    configs += [
        config(c, {"test": [f"subsets/{c}/metadata.jsonl", f"subsets/{c}/audio/*.mp3"]}) for c in rows
    ]
    files = {"README.md": card(configs=configs), "metadata.jsonl": jsonl(*rooted)}
    files |= {f"subsets/{code}/metadata.jsonl": jsonl(row) for code, row in rows.items()}
    files |= {row["file_name"]: row["name"] for row in rooted}
    return {name: content.encode() for name, content in files.items()}


def test_ravdess(shared):
    corpus = load_corpus(shared / "clips/ravdess")
    assert (corpus.name, len(corpus.songs), len({song.group for song in corpus.songs})) == ("ravdess", 92, 23)
    assert (corpus.times, corpus.tasks, corpus.audio_kinds) == ("none", ("line", "song"), ("mix",))
    assert len(clips_of(corpus.songs[0], corpus.songs[0].lines, "mix")[0]) == 67_802


def test_an_audiofolder_with_no_splits_is_all_test_and_all_train(tmp_path):
    table = "File name;Singer;Transcription;License\na.wav;01;Lyrics;CC0\n.\\b\\night train.wav;01;;\n"
    files = {"metadata.csv": table, "a.wav": "one", "b/night train.wav": "two"}
    corpus = load_corpus(write(tmp_path / "clips", files | {"README.md": card(license="mit")}))
    first, second = corpus.songs
    assert (first.lines, first.group, first.license) == ((Item("a", "Lyrics"),), "01", "CC0")
    assert (first.recording, first.mix()) == (hashlib.sha256(b"one").hexdigest(), b"one")
    assert (second.id, second.lyrics, second.license) == ("b/night train", "", "unknown")
    assert load_corpus(tmp_path / "clips", "train") == load_corpus(tmp_path / "clips", "all") == corpus
    with pytest.raises(VocalFlowsError, match="no split 'dev': it has no splits of its own"):
        load_corpus(tmp_path / "clips", "dev")


def test_a_set_of_instrumentals_has_only_empty_texts(tmp_path):
    write(tmp_path, {"metadata.csv": "file_name,text\na.wav,\n", "a.wav": "one"})
    assert [song.lyrics for song in load_corpus(tmp_path).songs] == [""]


ROOT_TABLE = "file_name,text\ntrain/a.wav,la\ntest/b.wav,lo\n"
SOUNDS = {"train/a.wav": "one", "test/b.wav": "two"}
CELL = {"audio": {"bytes": b"one", "path": None}}


@pytest.mark.parametrize(
    "files",
    [
        SOUNDS | {"metadata.csv": ROOT_TABLE},
        SOUNDS
        | {"train/metadata.csv": "file_name,text\na.wav,la"}
        | {"test/metadata.jsonl": jsonl({"file_name": "b.wav", "sentence": "lo"})},
        SOUNDS
        | {"metadata.csv": ROOT_TABLE}
        | {
            "README.md": card(
                configs=[config("x", {s: [f"{s}/*", "metadata.csv"] for s in ("train", "test")})]
            )
        },
        {
            "a.wav": "one",
            "b.wav": "two",
            "metadata.csv": "file_name,text,split\na.wav,la,train\nb.wav,lo,Test",
        },
        {"data/train-00000-of-00001.parquet": parquet([CELL | {"lyrics": "la"}])}
        | {"data/test-00000-of-00001.parquet": parquet([CELL | {"lyrics": "lo"}])},
        {
            "rows.parquet": parquet(
                [CELL | {"text": "la", "split": "train"}, CELL | {"text": "lo", "split": "test"}]
            )
        },
    ],
)
def test_splits_are_kept_apart_however_they_are_given(tmp_path, files):
    write(tmp_path, files)
    texts = {
        s: sorted(song.lyrics for song in load_corpus(tmp_path, s).songs) for s in ("train", "test", "all")
    }
    assert texts == {"train": ["la"], "test": ["lo"], "all": ["la", "lo"]}


def test_rows_in_no_split_are_reported(tmp_path):
    write(tmp_path, SOUNDS | {"c.wav": "three", "metadata.csv": ROOT_TABLE + "c.wav,li"})
    assert load_corpus(tmp_path).notices == ("In no split, and so left out: c.",)
    write(tmp_path / "tables", {"test.parquet": spoken("1-a"), "more.parquet": spoken("2-a")})
    assert load_corpus(tmp_path / "tables").notices == ("In no split, and so left out: more.parquet.",)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"metadata.csv": "file_name,text\na.wav,la\na.wav,lo"}, "more than one row with the id a"),
        ({"metadata.csv": "file_name,words\na.wav,la"}, "no 'text' column"),
        ({"metadata.csv": "path,text\na.wav,la"}, "no 'file_name' column"),
        ({"metadata.csv": "file_name,text\n"}, "holds no recordings"),
        ({"metadata.csv": "file_name,text\n,la"}, "Line 2 of metadata.csv has no file_name"),
        ({"metadata.csv": "file_name,text\nb.wav,la"}, "Line 2 of metadata.csv names b.wav, which is not in"),
        ({"metadata.csv": "file_name,text\n../b.wav,la", "../b.wav": "private"}, "which is not in clips"),
        ({"metadata.jsonl": "[1]"}, "Line 1 of metadata.jsonl is not a JSON object"),
        (
            {"metadata.jsonl": jsonl({"file_name": "a.wav", "text": None})},
            "Row 1 of metadata.jsonl has no text",
        ),
        ({"a.parquet": spoken("1-a"), "b.parquet": parquet([CELL])}, "a.parquet and b.parquet have diff"),
        ({"rows.parquet": "noise"}, "rows.parquet is damaged, or is not a Parquet file"),
        ({"rows.parquet": parquet([{"text": "la"}])}, "no audio column"),
        ({"rows.parquet": parquet([CELL | {"label": "la"}])}, "no text column"),
        (
            {"rows.parquet": parquet([CELL | {"text": ""}, {"text": ""}])},
            "rows-00001: rows.parquet holds no audio",
        ),
        ({"README.md": "---\nconfigs: [x]\n---\n"}, "are malformed"),
        ({"README.md": "---\n[\n---\n"}, "Cannot read the README.md"),
    ],
)
def test_a_faulty_dataset_is_refused_with_its_cause(tmp_path, files, message):
    with pytest.raises(VocalFlowsError, match=message):
        load_corpus(write(tmp_path / "clips", {"a.wav": "one"} | files))


def test_librispeechs_layout(tmp_path):
    folder = write(tmp_path / "libri", librispeech())
    corpus = load_corpus(folder, "train.100")
    assert (corpus.name, corpus.songs[0].license) == ("libri clean train.100", "cc-by-4.0")
    assert [(song.id, song.group, song.lyrics, song.mix()) for song in reversed(corpus.songs)] == [
        (id, id[0], f"SAID {id}", f"sound {id}".encode()) for id in ("4-a", "3-a", "2-b", "2-a")
    ]
    assert ids(load_corpus(folder, config="other")) == ["5-a"]
    for split, config, message in [
        ("test", None, "in the configs clean, other: choose one"),
        ("train", "clean", r"no split 'train': it has test, train\.100"),
        ("test", "loud", "no config 'loud': it has clean, other, all"),
    ]:
        with pytest.raises(VocalFlowsError, match=message):
            load_corpus(folder, split, config=config)


def test_of_several_licences_none_is_taken_for_granted(tmp_path):
    write(tmp_path, {"README.md": card(license=["cc0-1.0", "other"]), "test.parquet": spoken("1-a")})
    assert not terms_of(load_corpus(tmp_path).songs[0].license).open


def test_a_table_that_was_rewritten_gives_its_new_audio(tmp_path):
    for id in ("1-a", "2-a"):
        assert (
            load_corpus(write(tmp_path, {"test.parquet": spoken(id)})).songs[0].mix()
            == f"sound {id}".encode()
        )


def test_audio_does_not_stay_in_memory(tmp_path):
    rows = [{"audio": {"bytes": bytes([n]) * 100_000, "path": ""}, "text": "la"} for n in range(100)]
    write(tmp_path, {"train.parquet": parquet(rows)})
    before = pa.total_allocated_bytes()
    corpus = load_corpus(tmp_path, "train")
    assert [song.mix()[0] for song in corpus.songs] == list(range(100))
    assert pa.total_allocated_bytes() - before < 2_000_000


@pytest.mark.parametrize("config", [None, "en"])
def test_jam_alt_is_english_and_verbatim(tmp_path, config):
    corpus = load_corpus(write(tmp_path, jam_alt()), config=config)
    (song,) = corpus.songs
    assert (song.id, song.lyrics, song.title) == ("Ann_-_Lamp", VERSE, "Lamp")
    assert song.lines == (Item("Ann_-_Lamp-l0000", "Oh, it's late (so late)\n", 1.0, 2.5),)
    assert (corpus.times, corpus.tasks, terms_of(song.license).name) == (
        "people",
        ("song", "line"),
        "CC-BY-NC-ND",
    )
    assert any(notice.startswith("Only English is used") for notice in corpus.notices) == (config is None)
    with pytest.raises(VocalFlowsError, match="no English songs"):
        load_corpus(tmp_path, config="fr", language="en")
    assert [song.language for song in load_corpus(tmp_path, config="fr").songs] == ["fr"]


def test_jam_alt_lines_are_grouped_by_song(tmp_path):
    files = {
        "README.md": card(configs=[config("pure", {"test": ["pure/*/metadata.jsonl", "pure/*/audio/*"]})])
    }
    for code in ("de", "en"):
        row = {"song_name": "Lamp", "artist": "Ann", "text": "Oh!", "language": code, "license_type": "CC BY"}
        files[f"pure/{code}/metadata.jsonl"] = jsonl(*(row | {"file_name": f"audio/{n}.flac"} for n in "12"))
        files |= {f"pure/{code}/audio/{n}.flac": code + n for n in "12"}
    corpus = load_corpus(write(tmp_path, files))
    assert [(song.group, song.mix()) for song in corpus.songs] == [("Lamp", b"en1"), ("Lamp", b"en2")]
    assert (corpus.times, corpus.tasks, corpus.songs[0].lines[0].text) == ("people", ("line", "song"), "Oh!")


LOAD_FROM_THE_HUB = """
from vocalflows_bench.corpora import load_corpus
for corpus in load_corpus("me/libri", "train.100"), load_corpus("me/jam-alt"):
    print(corpus.name, len(corpus.songs), corpus.songs[0].mix())
"""


def test_only_the_wanted_files_come_from_the_hub_and_then_work_offline(hub, tmp_path):
    hub.repos |= {"me/libri": Repo(False, librispeech()), "me/jam-alt": Repo(False, jam_alt())}
    for offline in "01":
        environment = hub.environment(tmp_path) | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": offline}
        run = subprocess.run(
            [sys.executable, "-c", LOAD_FROM_THE_HUB], env=environment, capture_output=True, text=True
        )
        assert run.stdout.splitlines() == [
            "me/libri clean train.100 4 b'sound 2-a'",
            "me/jam-alt all test 1 b'Ann_-_Lamp'",
        ], run.stderr
    snapshots = tmp_path.glob("*/snapshots/*")
    assert {
        path.relative_to(root).as_posix()
        for root in snapshots
        for path in root.rglob("*.*")
        if path.is_file()
    } == {
        *("README.md", "clean/train.100/0000.parquet", "clean/train.100/0001.parquet"),
        *("metadata.jsonl", "subsets/en/audio/Ann_-_Lamp.mp3"),
    }


def test_ids_have_no_spaces_around_them_as_those_of_predictions_have_none(tmp_path):
    rows = jsonl({"file_name": "take 1 .wav", "text": "la"}, {"file_name": "b.wav", "text": "", "id": " 2"})
    write(tmp_path, {"metadata.jsonl": rows, "take 1 .wav": "a", "b.wav": "b"})
    assert [song.id for song in load_corpus(tmp_path).songs] == ["take 1", "2"]
