import json
import shutil
from dataclasses import replace

import pytest

from vocalflows.cli import main
from vocalflows_bench.benchmark import run_benchmark, running
from vocalflows_bench.benchmark.machine import this_machine
from vocalflows_bench.corpora import load_corpus
from vocalflows_bench.provenance import HeardSong, Provenance
from vocalflows_data.audio import SPEECH_RATE, read_audio
from vocalflows_data.errors import VocalFlowsError


class BatchRecognizer:
    """Its answer depends on the whole batch, as a padded model's does. It dies after `lives` batches."""

    name = "batch"

    def __init__(self, lives=1000):
        self.lives, self.batches = lives, 0

    def transcribe(self, clips):
        if self.batches == self.lives:
            raise KeyboardInterrupt
        self.batches += 1
        return [f"the {len(clip)} of {len(clips)}" for clip in clips]


@pytest.fixture(scope="module")
def corpus(data):
    return load_corpus(data, "all")


@pytest.fixture(scope="module")
def finished(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run_benchmark(corpus, BatchRecognizer(), folder, task="line")
    return folder


def test_a_killed_run_resumes_to_the_same_predictions(corpus, finished, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(corpus, BatchRecognizer(lives=2), tmp_path, task="line")
    assert not (tmp_path / "result.json").exists()
    predictions = tmp_path / "predictions.jsonl"
    predictions.write_bytes(predictions.read_bytes()[:-9])
    recognizer = BatchRecognizer()
    result = run_benchmark(corpus, recognizer, tmp_path, task="line")
    assert recognizer.batches == 2  # the torn song and the last
    assert predictions.read_bytes() == (finished / "predictions.jsonl").read_bytes()
    assert all(song.seconds > 0 and song.audio_seconds > 1 for song in result.songs)
    assert run_benchmark(corpus, BatchRecognizer(lives=0), tmp_path, task="line") == result


def test_a_run_resumes_only_as_it_began(corpus, finished, tmp_path, monkeypatch):
    run = shutil.copytree(finished, tmp_path / "run")
    first = corpus.songs[0]
    moved = replace(first, lines=(replace(first.lines[0], start=0.01), *first.lines[1:]))
    for other, settings, cause in [
        (corpus, {"task": "word"}, "task was 'line' and is now 'word'"),
        (corpus, {"task": "line", "audio": "vocals"}, "audio was 'mix'"),
        (replace(corpus, songs=corpus.songs[1:]), {"task": "line"}, "test set fingerprint"),
        (replace(corpus, songs=(moved, *corpus.songs[1:])), {"task": "line"}, "ids and times"),
    ]:
        with pytest.raises(VocalFlowsError, match=cause):
            run_benchmark(other, BatchRecognizer(), run, **settings)
    monkeypatch.setattr(running, "provenance_of", lambda _: Provenance("batch", "newer"))
    with pytest.raises(VocalFlowsError, match="model revision"):
        run_benchmark(corpus, BatchRecognizer(), run, task="line")
    assert (run / "result.json").read_bytes() == (finished / "result.json").read_bytes()
    recognizer = BatchRecognizer()
    assert run_benchmark(corpus, recognizer, run, task="line", force=True).model.revision == "newer"
    assert recognizer.batches == 3


def test_a_users_folder_is_left_alone(corpus, tmp_path):
    (tmp_path / "predictions.jsonl").write_text("mine")
    with pytest.raises(VocalFlowsError, match="not empty"):
        run_benchmark(corpus, BatchRecognizer(), tmp_path)
    with pytest.raises(VocalFlowsError, match="is a file"):
        run_benchmark(corpus, BatchRecognizer(), tmp_path / "predictions.jsonl", force=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("predictions.jsonl", "mine")]


def test_training_on_test_songs_is_yes_no_or_unknown(corpus, finished, tmp_path, monkeypatch):
    assert json.loads((finished / "result.json").read_bytes())["trained_on_test"] is None
    one = replace(corpus, songs=corpus.songs[:1])
    for recording, flag in ((one.songs[0].recording, True), ("0" * 64, False)):
        provenance = Provenance("batch", "1", heard=(HeardSong("x", "X", "Y", "own", recording),))
        monkeypatch.setattr(running, "provenance_of", lambda _, known=provenance: known)
        assert run_benchmark(one, BatchRecognizer(), tmp_path, force=True).trained_on_test is flag


def test_speed_is_that_of_the_hardware_named(corpus, tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(corpus, BatchRecognizer(lives=2), tmp_path, task="line")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert this_machine("cpu").threads == 1
    monkeypatch.setattr(running, "this_machine", lambda _: replace(this_machine("cpu"), gpu="H100"))
    result = run_benchmark(corpus, BatchRecognizer(), tmp_path, task="line")
    last = result.songs[-1]
    assert (str(result.hardware), result.times_real_time) == ("H100", last.audio_seconds / last.seconds)


def test_a_newcomer_gets_from_a_model_to_a_row(data, tmp_path, monkeypatch, capsys):
    def command(*arguments):
        assert main(["bench", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    test_set = (data, "--task", "line")
    command("run", *test_set, "--recognizer", "facebook/wav2vec2-base-960h", "--out", "run")
    result = json.loads((tmp_path / "run" / "result.json").read_bytes())
    assert result["wer"] < 0.6 and len(result["model"]["revision"]) == 40 and result["times_real_time"] > 0

    command("items", *test_set, "--out", "items")
    items = [json.loads(line) for line in (tmp_path / "items" / "items.jsonl").read_text().splitlines()]
    assert [len(read_audio(tmp_path / "items" / i["audio"], SPEECH_RATE)) > SPEECH_RATE for i in items] == [
        True
    ] * 2
    (tmp_path / "mute.json").write_text(json.dumps({item["id"]: "" for item in items}))
    assert "WER: 100.0%" in command("score", data, "mute.json", "--task", "line", "--out", "mute")

    assert "Too few songs" in command("compare", "run", "mute")
    for folder in ("run", "mute"):
        command("submit", folder, "--to-dir", "results")
    board = command("leaderboard", "results")
    assert "| 1 | facebook/wav2vec2-base-960h (" in board and "| 2 | mute |" in board
    shared = "".join(path.read_text() for path in (tmp_path / "results").rglob("*.json"))
    assert str(data.parent) not in shared and "CC-BY-SA-4.0" in shared
