"""`vocalflows bench compare`, `submit` and `leaderboard`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, given, notify


def register(commands: Commands) -> None:
    parser = add_command(commands, "compare", "Test whether one result is better than another.", _compare)
    for name in ("first", "second"):
        parser.add_argument(name, type=Path, metavar=name.upper(), help="a run's folder, or a submission")

    parser = add_command(commands, "submit", "Check a result and add it to a leaderboard.", _submit)
    parser.add_argument("folder", type=Path, metavar="RUN", help="what `bench run` or `bench score` wrote")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument(
        "repo_id", nargs="?", metavar="REPO_ID", help="open a pull request on this Hub dataset"
    )
    target.add_argument("--to-dir", type=Path, metavar="DIR", help="add it to a results folder instead")
    parser.add_argument(
        "--model-card",
        metavar="MODEL",
        help="also put the scores in the card of this model folder, or of this Hub model by pull request",
    )

    parser = add_command(commands, "leaderboard", "Rank results among the maintainers' own.", _leaderboard)
    parser.add_argument(
        "sources", nargs="*", metavar="RESULTS", help="runs, results folders, or results datasets on the Hub"
    )


def _compare(options: argparse.Namespace) -> int:
    from vocalflows_bench.benchmark import compare
    from vocalflows_bench.benchmark.summary import one_line, percent, with_interval

    found = compare(options.first, options.second)
    for place, result in (("First", found.first), ("Second", found.second)):
        flag = ", trained on test songs" if result.trained_on_test else ""
        print(
            f"{place}: {one_line(result.model.name)} on the {result.audio}{flag}, WER {percent(result.wer)}"
        )
    print(f"First less second: {with_interval(found.difference, found.interval)}, p = {found.p:.2g}")
    print(found.verdict)
    return 0


def _submit(options: argparse.Namespace) -> int:
    from vocalflows_bench.benchmark import add_to_model_card, submit
    from vocalflows_bench.benchmark.model_card import write_metadata

    submitted = submit(options.folder, **given(options, "repo_id", "to_dir"))
    print(f"Submitted: {submitted.place}")
    if submitted.self_reported:
        print("It holds error counts only, as self-reported: a song's licence is restricted or unknown.")
    print(f"Model card metadata: {write_metadata(options.folder, submitted.result)}")
    if options.model_card:
        print(f"Added to the model card: {add_to_model_card(submitted.result, options.model_card)}")
    return 0


def _leaderboard(options: argparse.Namespace) -> int:
    from vocalflows_bench.benchmark import leaderboard

    found = leaderboard(*options.sources)
    print(found.markdown(), end="")
    for problem in found.problems:
        notify(problem)
    return int(bool(found.problems))
