"""`vocalflows refine`."""

import argparse
from functools import partial
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, given
from vocalflows.cli.takes import add_take_options, make_and_save


def take_numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def register(commands: Commands) -> None:
    parser = add_command(commands, "refine", "Breed more takes from one or more favourites.", _run)
    parser.add_argument("folder", type=Path, metavar="DIR", help="an earlier suggestion")
    parser.add_argument(
        "--like",
        type=take_numbers,
        nargs="+",
        action="extend",
        required=True,
        metavar="N",
        help="the favourite takes",
    )
    parser.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        metavar="WORD",
        help="words, or their places counted from 1, to lock as the first favourite sings them",
    )
    parser.add_argument("--stray", type=float, help="from 0 (the same tune) to 1 (far); default: 0.3")
    add_take_options(parser, default_bank="the suggestion's own")


def _run(options: argparse.Namespace) -> int:
    from vocalflows_ga.refining import refine
    from vocalflows_ga.search.evolve import EvolveSettings

    like = [number for numbers in options.like for number in numbers]
    evolve = EvolveSettings(**given(options, "generations"))
    return make_and_save(
        partial(refine, options.folder, like, **given(options, "keep", "stray"), evolve=evolve), options
    )
