import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from huggingface_hub import HfApi

from tests.data.short_songs import short_build
from tests.dummies import files_of, lyrics_of
from tests.hub_stand_in import TOKEN
from vocalflows import load_corpus, load_dataset
from vocalflows.cli import main
from vocalflows_data.bank import open_bank
from vocalflows_data.building.pipeline import build
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.publishing.publish import publish
from vocalflows_data.publishing.regenerate import regenerate

# Written out here, and not imported, so that a change to what is published has to be made twice.
CLIP = {"id", "song_id", "artist", "license", "language", "start", "end"}
ALLOWED = {
    "songs": {"id", "artist", "title", "isrc", "license", "duration", "fingerprint", "lyrics_hash"}
    | {"language", "separator", "built_with", "lines.word_count", "phonemes.word_index"}
    | {f"{level}.{time}" for level in ("lines", "words", "phonemes") for time in ("start", "end")},
    "lines": CLIP,
    "words": CLIP,
    "phonemes": {"id", "song_id", "license", "start", "end", "word_index", "position_in_song"},
}
SECRET_WORDS = ("bends", "story", "heavy", "behind")


@pytest.fixture(scope="module")
def published(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published") / "repo"
    result = publish(data, to_dir=folder)
    assert (result.open_songs, result.restricted_songs) == (2, 1)
    return folder


@pytest.fixture
def own_songs(tmp_path_factory, tmp_path):
    return shutil.copytree(short_build(tmp_path_factory)[0], tmp_path / "my songs")


@pytest.fixture
def own_data(tmp_path_factory, tmp_path):
    return shutil.copytree(short_build(tmp_path_factory)[1], tmp_path / "my data")


def leaves(value, name=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{name}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, name)
    elif value is not None:
        yield name, value


def test_every_published_value_of_a_restricted_song_is_on_the_list(published, songs, data):
    assert all(word in lyrics_of(range(8, 12)) for word in SECRET_WORDS)
    seen = {config: set() for config in ALLOWED}
    bank = open_bank(published)
    for name, content in files_of(published).items():
        if name.endswith(".parquet"):
            config, rows = name.partition("/")[0], pq.read_table(published / name).to_pylist()
            seen[config] |= {
                key for row in rows if row.get("song_id", row["id"]) == "river" for key, _ in leaves(row)
            }
            text = repr([value for _, value in leaves(rows) if isinstance(value, str)])
            text += repr(pq.read_metadata(published / name).metadata)
        elif name.endswith((".flac", ".npy")):
            assert (
                name.removeprefix("bank/").partition(".")[0] in {song.key for song in bank.songs}
                or "index" in name
            )
            continue
        else:
            assert name in {"README.md", "regenerate.py", "vocalflows.json", "bank/bank.json"}
            text = content.decode()
        for secret in (*SECRET_WORDS, str(songs), str(data)):
            assert secret not in text, (name, secret)
    assert seen == ALLOWED
    assert [song.id for song in bank.songs] == ["morning", "summer"]
    assert np.bincount(bank.segments["song"]).tolist() == [song.segments for song in bank.songs]


def test_a_mixs_own_tags_are_not_published(own_songs, own_data, tmp_path):
    with (own_songs / "morning.flac").open("ab") as file:
        file.write(b"TAG" + b"/home/ann/secret".ljust(125, b"\0"))
    build(own_songs, own_data)
    publish(own_data, to_dir=tmp_path / "repo")
    (row,) = pq.read_table(tmp_path / "repo/songs/train-open-morning.parquet").to_pylist()
    assert b"secret" not in row["mix"]["bytes"]
    assert row["source"] == "https://example.org/morning"


@pytest.mark.parametrize("streaming", [False, True])
def test_plain_load_dataset_opens_a_published_folder(published, streaming, tmp_path):
    def rows(config):
        loaded = datasets.load_dataset(
            str(published), config, split="train", streaming=streaming, cache_dir=str(tmp_path)
        )
        column = "vocals" if config == "songs" else "audio"
        for name in {"vocals", "mix", "accompaniment", "audio"} & set(loaded.features):
            loaded = loaded.cast_column(name, datasets.Audio(decode=False))
        return {(row.get("song_id", row["id"]), row[column] is not None) for row in loaded}

    for config in ALLOWED:
        assert rows(config) == {("morning", True), ("river", False)}


def test_publishing_again_removes_stale_files_and_keeps_the_users(own_songs, own_data, tmp_path):
    repo = tmp_path / "repo"
    publish(own_data, to_dir=repo)
    (repo / "NOTES.md").write_text("mine")
    for path in own_songs.glob("summer*"):
        path.unlink()
    build(own_songs, own_data)
    publish(own_data, to_dir=repo)
    publish(own_data, to_dir=tmp_path / "fresh" / "repo")
    history = {"NOTES.md": b"mine", "vocalflows.json": (repo / "vocalflows.json").read_bytes()}
    assert files_of(repo) == files_of(tmp_path / "fresh" / "repo") | history


def without_summer(songs, data):
    for path in songs.glob("summer*"):
        path.unlink()
    build(songs, data)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edited_card_keeps_the_edits_and_its_files_and_credits_stay_true(
    own_songs, own_data, tmp_path, line_end
):
    def edited(folder):
        text = (folder / "README.md").read_text().replace("\nlanguage:", "\n# mine\nlanguage:")
        return (
            (text.replace("The splits are by song.", "Ask me.") + "My notes\n")
            .replace("\n", line_end)
            .encode()
        )

    publish(own_data, to_dir=(repo := tmp_path / "repo"))
    (repo / "README.md").write_bytes(before := edited(repo))
    publish(own_data, to_dir=repo)
    assert (repo / "README.md").read_bytes() == before
    table = own_songs / "songs.csv"
    table.write_text(table.read_text().replace("CC-BY-NC-4.0", "CC0-1.0"))
    without_summer(own_songs, own_data)
    publish(own_data, to_dir=tmp_path / "fresh" / "repo")
    for _ in range(2):
        publish(own_data, to_dir=repo)
        assert (repo / "README.md").read_bytes() == edited(tmp_path / "fresh" / "repo")


def test_a_checkout_with_other_line_ends_is_not_edited(data, tmp_path):
    publish(data, to_dir=tmp_path)
    before = files_of(tmp_path)
    for path in (*tmp_path.rglob("*.json"), *tmp_path.glob(".vocalflows/*"), tmp_path / "regenerate.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    publish(data, to_dir=tmp_path)
    assert files_of(tmp_path) == before


def test_a_strangers_card_is_not_touched_even_by_force(data, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(VocalFlowsError, match=r"README\.md \(not written by this command\)"):
        publish(data, to_dir=tmp_path, force=True)
    assert files_of(tmp_path) == {"README.md": b"mine"}


def test_on_the_hub_too_only_our_own_unedited_files_are_replaced(own_songs, own_data, own_hub):
    publish(own_data, "me/songs")
    files = own_hub.repos["me/songs"].files
    files["README.md"] += b"My notes"
    own = {"songs/train-open-mine.parquet": b"mine", "words/test-open-summer.parquet": b"edited"}
    files |= own
    without_summer(own_songs, own_data)
    publish(own_data, "me/songs")
    assert own.items() <= files.items() and files["README.md"].rstrip().endswith(b"My notes")
    assert [name for name in files if "summer" in name] == ["words/test-open-summer.parquet"]
    files["regenerate.py"] = b"edited"
    with pytest.raises(VocalFlowsError, match=r"regenerate\.py \(edited\)"):
        publish(own_data, "me/songs", force=True)


def test_an_interrupted_upload_leaves_no_song_without_the_record_of_it(
    own_songs, own_data, own_hub, tmp_path, monkeypatch
):
    def first_of_several_commits(api, *, folder_path, repo_id, repo_type, **_):
        """As hf_xet uploads a large folder."""
        for path in sorted(path for path in Path(folder_path).rglob("*") if path.is_file())[:4]:
            name = path.relative_to(folder_path).as_posix()
            api.upload_file(path_or_fileobj=path, path_in_repo=name, repo_id=repo_id, repo_type=repo_type)
        raise ConnectionError("the line dropped")

    with monkeypatch.context() as patch, pytest.raises(VocalFlowsError, match="the line dropped"):
        patch.setattr(HfApi, "upload_folder", first_of_several_commits)
        publish(own_data, "me/songs")
    repo = own_hub.repos["me/songs"]
    assert any(name.endswith(".flac") for name in repo.files)
    assert all(
        {"morning", "summer"} <= set(json.loads(f["vocalflows.json"])["ever_open"]) for f in repo.history
    )
    (tmp_path / "vocalflows.json").write_bytes(repo.files["vocalflows.json"])
    with pytest.raises(VocalFlowsError, match="upload is not finished"):
        regenerate(tmp_path, tmp_path / "again", songs=own_songs)
    for load in (load_dataset, load_corpus):
        with pytest.raises(VocalFlowsError, match="upload is not finished"):
            load(tmp_path)

    publish(own_data, "me/songs")
    assert "unfinished" not in json.loads(repo.files["vocalflows.json"])


def test_other_folders_are_not_written_over(own_data, own_songs):
    with pytest.raises(VocalFlowsError, match="holds something else"):
        publish(own_data, to_dir=own_songs)
    with pytest.raises(VocalFlowsError, match="is a build"):
        publish(own_data, to_dir=own_data, force=True)
    with pytest.raises(VocalFlowsError, match="holds one"):
        publish(own_data, to_dir=own_data.parent, force=True)


def test_a_renamed_song_that_is_now_restricted_stops_it(own_songs, own_data, tmp_path):
    publish(own_data, to_dir=tmp_path / "repo")
    table = own_songs / "songs.csv"
    table.write_text(
        table.read_text().replace(",morning,", ",dawn,").replace("CC-BY-NC-4.0", "see /home/ann/deal")
    )
    build(own_songs, own_data)
    with pytest.raises(VocalFlowsError, match="dawn, now restricted"):
        publish(own_data, to_dir=tmp_path / "repo")
    publish(own_data, to_dir=tmp_path / "new")
    assert "/home/ann" not in (tmp_path / "new/README.md").read_text()
    assert set(
        pq.read_table(tmp_path / "new/words/train-restricted-dawn.parquet")["license"].to_pylist()
    ) == {"restricted"}


USE_THE_HUB = """
import json, sys, datasets, vocalflows
datasets.config.USE_PARQUET_EXPORT = False  # that is another host, which the mock server does not replace
for streaming in (False, True):
    rows = datasets.load_dataset("me/songs", "phonemes", split="train", streaming=streaming)
    print(json.dumps([row["id"] for row in rows.select_columns("id")]))
print(json.dumps(list(vocalflows.load_dataset("me/songs", "phonemes", split="train")["id"])))
vocalflows.regenerate("me/songs", sys.argv[1], songs=sys.argv[2])
print(json.dumps(list(vocalflows.load_dataset(sys.argv[1], "phonemes", split="train")["id"])))
print(json.dumps([song.id for song in vocalflows.open_bank("me/songs").songs]))
exec(sys.argv[3].replace("from datasets", "from vocalflows"))
"""


def test_the_round_trip_through_a_hub(own_hub, own_songs, own_data, tmp_path, monkeypatch, capsys):
    def run(*arguments, token=TOKEN):
        """The exit status of `publish`, and its messages."""
        monkeypatch.setattr("huggingface_hub.HfApi", partial(HfApi, endpoint=hub.address, token=token))
        capsys.readouterr()
        return main(["publish", str(own_data), *arguments]), capsys.readouterr().err

    hub, published = own_hub, Path(publish(own_data, to_dir=tmp_path / "published").place)
    status, errors = run("me/songs", token="hf_wrong")
    assert (status, errors.count("\n")) == (1, 1)
    assert "Cannot publish to me/songs" in errors and "hf_wrong" not in errors

    assert run("me/songs")[0] == 0
    repo = hub.repos["me/songs"]
    assert repo.private
    assert set(repo.files) == {
        ".gitattributes",
        ".vocalflows/dataset.sha256",
        ".vocalflows/README.md.generated",
        *files_of(published),
    }

    snippet = repo.files["README.md"].decode().split("```")[1].removeprefix("python")
    command = [sys.executable, "-c", USE_THE_HUB, tmp_path / "again", own_songs, snippet]
    used = subprocess.run(command, env=hub.environment(tmp_path / "cache"), capture_output=True, text=True)
    assert used.returncode == 0, used.stderr
    ids = [
        i
        for path in sorted(published.glob("phonemes/train-*"))
        for i in pq.read_table(path)["id"].to_pylist()
    ]
    *printed, from_the_snippet = used.stdout.splitlines()
    assert from_the_snippet.startswith("The river bends ")
    assert list(map(json.loads, printed)) == [ids] * 4 + [["morning", "summer"]]

    table = own_songs / "songs.csv"
    table.write_text(table.read_text().replace("CC-BY-SA-4.0", "CC-BY-ND-4.0"))
    build(own_songs, own_data)
    before = dict(repo.files)
    status, errors = run("me/songs", "--force")
    assert status == 1 and "summer, now restricted" in errors
    assert repo.files == before

    for path in own_songs.glob("summer*"):
        path.unlink()
    build(own_songs, own_data)
    assert run("me/songs")[0] == 0
    assert not [name for name in repo.files if "summer" in name]
    assert run("me/open", "--public")[0] == 0
    assert not hub.repos["me/open"].private
