import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.dummies import RELEASED
from tests.ga.statistical.small_builds import DEVIATIONS, LYRICS, write_build
from vocalflows.cli import main
from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.statistical import Model, compose_statistical, train_statistical
from vocalflows_ga.statistical.model import tokenize, tokens_of


def test_the_regressions_give_back_the_songs_of_every_split(model_folder):
    model = Model.load(model_folder)
    for id, lyrics in LYRICS.items():
        assert model.regress(tokenize(lyrics)).deviation == pytest.approx(DEVIATIONS[id], rel=0.02)
    assert {"?", "!", "river"} < set(model.magnitudes)
    assert model.is_open
    assert [path.name for path in model_folder.glob("[!.]*")] == ["statistical.json"]


def test_training_on_a_real_build(data, tmp_path):
    trained = train_statistical(data, tmp_path / "model")
    assert sorted(trained.model.licenses) == ["morning", "river", "summer"]
    assert trained.notices == (
        "Lyrics of restricted songs can be read from this model: keep it on this machine.",
    )


def test_a_model_gives_away_the_end_of_its_longest_song(model_folder):
    model = Model.load(model_folder)
    second, longest = sorted((tokens_of(tokenize(lyrics)) for lyrics in LYRICS.values()), key=len)[-2:]
    weights = np.array(model.weights)[len(second) : len(longest), 1]
    magnitudes = np.array([model.magnitudes[token] for token in longest[len(second) :]])
    assert weights / weights[0] == pytest.approx(magnitudes / magnitudes[0])


def test_another_process_trains_the_same_model_and_another_seed_does_not(small_build, model_folder, tmp_path):
    command = [sys.executable, "-m", "vocalflows", "statistical", "train", small_build, "--out", tmp_path]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "77"}, check=True)
    assert (tmp_path / "statistical.json").read_bytes() == (model_folder / "statistical.json").read_bytes()
    other = train_statistical(small_build, tmp_path, seed=1, force=True).model
    assert other.magnitudes != Model.load(model_folder).magnitudes


def test_only_training_needs_gensim(small_build, model_folder, tmp_path, monkeypatch):
    for name in ("gensim", "gensim.models"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(VocalFlowsError, match=r'pip install "\.\[statistical\]"'):
        train_statistical(small_build, tmp_path / "model")
    assert len(compose_statistical("home", model_folder, seconds=0.1).audio) == 4410


@pytest.mark.parametrize(
    ("fault", "separator", "cause"),
    [
        ("mono", "paper", "mix is mono"),
        ("unseparated", "build", "no separator"),
        ("silent", "build", "silent"),
    ],
)
def test_a_song_with_no_music_to_learn_is_named_and_left_out(fault, separator, cause, tmp_path):
    data = write_build(tmp_path / "three", {"calm": [fault], "loud": [], "plain": []})
    trained = train_statistical(data, tmp_path / "model", separator=separator)
    assert list(trained.model.licenses) == ["loud", "plain"]
    [notice] = trained.notices
    assert notice.startswith("Left out calm.") and cause in notice
    data = write_build(tmp_path / "two", {"calm": [fault], "loud": []})
    with pytest.raises(VocalFlowsError, match=f"{cause}.*\n.*need 2 songs or more, and 1 can"):
        train_statistical(data, tmp_path / "nothing", separator=separator)
    assert not (tmp_path / "nothing").exists()


def test_the_command_draws_figures_gives_notices_and_replaces_only_when_forced(tmp_path, capsys):
    data, model = write_build(tmp_path / "data", {"calm": ["long"], "loud": ["restricted"]}), tmp_path / "m"
    command = ["statistical", "train", str(data), "--out", str(model)]
    assert main([*command, "--figures"]) == 0
    assert {Image.open(model / f"figure-{number}.png").size for number in (4, 5, 9, 10)} == {(832, 598)}
    notices = capsys.readouterr().err
    assert "first 700 tokens of calm" in notices and "keep it on this machine" in notices
    assert str(tmp_path) not in (model / "statistical.json").read_text()
    (model / "notes.txt").write_text("mine")
    assert main(command) == 1
    assert main([*command, "--force"]) == 0
    assert sorted(path.name for path in model.glob("[!.]*")) == ["notes.txt", "statistical.json"]
    (model / "statistical.json").rename(model / "figure-4.png")  # now no model's folder
    assert main([*command, "--force"]) == 0
    assert (model / "figure-4.png").exists()


def test_a_folder_that_is_no_build_or_no_model_is_refused(tmp_path):
    with pytest.raises(VocalFlowsError, match="is not a build"):
        train_statistical(tmp_path, tmp_path / "model")
    with pytest.raises(VocalFlowsError, match=r"holds no statistical\.json"):
        Model.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "upgrade VocalFlows"),
        ({"weights": [[0] * 6]}, "damaged"),
        ({"magnitudes": {}}, "damaged"),
        ({"magnitudes": ["a"]}, "damaged"),
        ({"intercepts": [None] * 6}, "damaged"),
        ({"lowest": [-1] * 6}, "damaged"),
        ({"highest": [float("inf")] * 6}, "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(change, message, model_folder, tmp_path):
    record = json.loads((model_folder / "statistical.json").read_text())
    (tmp_path / "statistical.json").write_text(json.dumps(record | change))
    with pytest.raises(VocalFlowsError, match=message):
        Model.load(tmp_path)


def test_a_released_model_is_read_whole():
    folder = RELEASED / "0.2.0" / "statistical"
    assert Model.load(folder).to_bytes() == (folder / "statistical.json").read_bytes()


def test_only_english_songs_are_learnt_from(tmp_path):
    data = write_build(tmp_path / "data", {"calm": ["french"], "loud": [], "plain": []})
    assert list(train_statistical(data, tmp_path / "model").model.licenses) == ["loud", "plain"]
