"""`vocalflows bench run`, `items` and `score`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from vocalflows.cli.common import Commands, add_command, add_device, add_force, add_recognizer, given, notify

if TYPE_CHECKING:
    from vocalflows_bench.benchmark import Result
    from vocalflows_bench.corpora import Corpus


def _add_test_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help="open-songs (the official set), a build, or a dataset with audio and text, by folder or Hub id",
    )
    parser.add_argument("--task", choices=("word", "line", "song"), help="default: song for a build")
    parser.add_argument("--audio", choices=("mix", "vocals"), help="default: mix for a build")
    parser.add_argument("--split", default="test", help="test (the default) or all")
    parser.add_argument("--config", help="which config of a dataset that has several")
    parser.add_argument(
        "--separator", help="what separates open-songs when it is first built (default: demucs)"
    )
    add_device(parser)
    add_force(parser)


def register(commands: Commands) -> None:
    parser = add_command(commands, "run", "Transcribe a test set and score it. A killed run resumes.", _run)
    _add_test_set(parser)
    add_recognizer(parser)
    parser.add_argument("--name", metavar="MODEL", help="the model's name (default: the recognizer's)")
    parser.add_argument("--revision", help="its version (default: its commit, or a digest of its file)")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or an unfinished run"
    )

    parser = add_command(
        commands, "items", "Write the ids and audio for a model that runs elsewhere.", _items
    )
    _add_test_set(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")

    parser = add_command(commands, "score", "Score predictions that were made anywhere.", _score)
    _add_test_set(parser)
    parser.add_argument(
        "predictions", type=Path, metavar="PREDICTIONS", help="JSONL, JSON or CSV of id and text"
    )
    parser.add_argument("--name", metavar="MODEL", help="the model's name (default: the file's)")
    parser.add_argument("--revision", help="the model's version")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the result and its report here")


def _corpus(options: argparse.Namespace) -> "Corpus":
    from vocalflows_bench.benchmark.scoring import chosen
    from vocalflows_bench.corpora import load_corpus

    corpus = load_corpus(
        options.data, **given(options, "split", "config", "separator", "device"), progress=True
    )
    for notice in corpus.notices:
        notify(notice)
    chosen(corpus, options.task, options.audio)  # before a model is downloaded for nothing
    return corpus


def _print_result(result: "Result", out: Path | None) -> int:
    from vocalflows_bench.benchmark.storing import REPORT
    from vocalflows_bench.benchmark.summary import facts

    for name, value in facts(result).items():
        print(f"{name}: {value}")
    if out:
        print(f"See {out / REPORT}")
    return 0


def _run(options: argparse.Namespace) -> int:
    from vocalflows_bench.benchmark import run_benchmark
    from vocalflows_bench.transcription import DEFAULT_RECOGNIZER

    corpus, recognizer = _corpus(options), options.recognizer or DEFAULT_RECOGNIZER
    settings = given(options, "name", "revision", "task", "audio", "device", "trust_remote_code", "force")
    return _print_result(
        run_benchmark(corpus, recognizer, options.out, **settings, progress=True), options.out
    )


def _items(options: argparse.Namespace) -> int:
    from vocalflows_bench.benchmark.outside import ITEMS, export_items

    count = export_items(_corpus(options), options.out, **given(options, "task", "audio", "force"))
    print(f"Items written: {count:,}. Their ids and files are in {options.out / ITEMS}")
    return 0


def _score(options: argparse.Namespace) -> int:
    from vocalflows_bench.benchmark import score_predictions

    settings = given(options, "out", "name", "revision", "task", "audio", "force")
    return _print_result(score_predictions(_corpus(options), options.predictions, **settings), options.out)
