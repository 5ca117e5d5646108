"""Options and output that several commands share."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

Commands = Any  # what `add_subparsers` returns has no public type


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[[argparse.Namespace], int]
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    add_traceback(parser)
    return parser


def add_traceback(parser: argparse.ArgumentParser) -> None:
    """It may stand before or after the command, so neither parser gives it a default."""
    parser.add_argument(
        "--traceback", action="store_true", default=argparse.SUPPRESS, help="show where each error arose"
    )


def add_actions(commands: Commands, name: str, summary: str) -> Commands:
    """A command that only holds others."""
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(metavar="ACTION", required=True)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 ... (default: a GPU where there is one)")


def add_recognizer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recognizer",
        metavar="R",
        help="a model's Hub id or folder, or module:function (default: openai/whisper-large-v3-turbo)",
    )
    add_trust(parser)


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust-remote-code", action="store_true", help="run the Python code that comes with the model"
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="store_true",
        help="write into a folder that is not empty; only this command's own unedited files are replaced",
    )


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named options that the user set. The library's own defaults stand for the rest."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def notify(message: str) -> None:
    print(message, file=sys.stderr)
