from dataclasses import replace

from tests.bench.benchmark.made_up import corpus_of
from tests.dummies import ScriptedRecognizer
from vocalflows import run_benchmark, submit
from vocalflows_bench.benchmark.report import facts
from vocalflows_bench.corpora import Item


def test_a_run_counts_the_words_that_the_build_doubted_and_its_submission_does_not(tmp_path):
    corpus = corpus_of(["one two three"])
    words = tuple(Item(text, text, trusted=text != "two") for text in ("one", "two", "three"))
    corpus = replace(corpus, songs=(replace(corpus.songs[0], words=words),))
    by_people = run_benchmark(corpus, ScriptedRecognizer("one"), tmp_path / "people", task="line")
    assert "Doubted by the build" not in facts(by_people)

    built = replace(corpus, times="aligner")
    result = run_benchmark(built, ScriptedRecognizer("one"), tmp_path / "run", task="line")
    assert facts(result)["Doubted by the build"].startswith("1 of 3 reference words")
    assert "1 of 3 reference words" in (tmp_path / "run/report.html").read_text("utf-8")
    assert (result.fingerprint, result.wer) == (by_people.fingerprint, by_people.wer)
    submit(tmp_path / "run", to_dir=tmp_path / "results")
    (submission,) = (tmp_path / "results/submissions").iterdir()
    assert b"doubt" not in submission.read_bytes()
