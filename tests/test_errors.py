"""What users can mend is one sentence. A programming error keeps its traceback."""

import json
import random

import pytest

import vocalflows
from tests.dummies import write_song
from vocalflows.cli import main
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.io.hub import hub_errors


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_build_json_is_named_and_never_a_traceback(seed, data, tmp_path):
    rng, record = random.Random(seed), json.loads((data / "build.json").read_bytes())
    holder = rng.choice([record, rng.choice(record["songs"])])
    key = rng.choice([key for key in holder if key not in ("recordings", "stems_checked", "realigned")])
    holder[key] = rng.choice([None, [1], {"a": []}, 1e999])
    if seed % 4 == 0 and holder is not record:
        del holder[key]
    (tmp_path / "build.json").write_text(json.dumps(record))
    for command in (vocalflows.load_corpus, lambda data: vocalflows.export(data, "lrc", tmp_path / "out")):
        with pytest.raises(VocalFlowsError, match=r"build\.json is damaged"):
            command(tmp_path)


def test_the_remedy_for_a_damaged_build_json_works(songs, own_data, monkeypatch):
    (own_data / "build.json").write_text('{"format_version": 1}')
    with pytest.raises(VocalFlowsError, match="Delete it and build again with --force"):
        vocalflows.build(songs, own_data)
    (own_data / "build.json").unlink()
    monkeypatch.delattr("vocalflows_data.building.analysis.align_song")
    assert len(vocalflows.build(songs, own_data, force=True).songs) == 3


@pytest.mark.parametrize("files", ["analysis/*/alignment.json", "analysis/*/segments.npy", "songs/songs/*"])
def test_a_builds_other_damaged_files_are_named(files, own_data, tmp_path):
    for path in own_data.glob(files):
        path.write_text('{"format_version": 1}')
    with pytest.raises(VocalFlowsError, match="is damaged"):
        vocalflows.publish(own_data, to_dir=tmp_path / "repo")


@pytest.mark.parametrize("bug", [TypeError, KeyError, AttributeError, IndexError, ZeroDivisionError])
def test_a_programming_error_is_not_blamed_on_the_hub(bug):
    with pytest.raises(bug), hub_errors("Cannot publish"):
        exec("raise bug", {"__name__": "vocalflows_data.mine", "bug": bug})
    with pytest.raises(SetupError, match="Cannot publish: down"), hub_errors("Cannot publish"):
        raise ConnectionError("down")


def test_nor_on_a_song(tmp_path, monkeypatch):
    write_song(tmp_path / "songs", "one", [0])
    monkeypatch.setattr("vocalflows_data.building.analysis.align_song", lambda *_, **__: [][0])
    with pytest.raises(IndexError, match=r"While analysing one\.flac"):
        vocalflows.build(tmp_path / "songs", tmp_path / "data")


def test_a_switch_shows_the_traceback_of_an_error_or_of_a_failed_song(own_songs, own_data, capsys):
    (own_songs / "river.txt").write_text("")
    for command in (
        ["export", "nowhere", "--format", "lrc", "--out", "out"],
        ["build", own_songs, "--out", own_data],
    ):
        for line in (command, ["--traceback", *command], [*command, "--traceback"]):
            assert main(list(map(str, line))) == 1
            assert ("Traceback (most recent call last)" in capsys.readouterr().err) == ("--traceback" in line)
