"""`vocalflows app`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_device, given

CONTENTS = ("bank", "study", "test_sets", "results")


def add_contents(parser: argparse.ArgumentParser) -> None:
    """What the app shows, here or on a Space."""
    parser.add_argument("--bank", help="a build's folder or a Hub id (default: the synthetic starter bank)")
    parser.add_argument(
        "--study", type=Path, metavar="DIR", help="from `survey make` (default: one by the starter bank)"
    )
    parser.add_argument(
        "--test-set",
        dest="test_sets",
        action="append",
        metavar="DATA",
        help="to score predictions against; may be repeated (default: a small synthetic one)",
    )
    parser.add_argument("--results", metavar="DIR", help="runs and submissions: a folder or a Hub dataset")


def register(commands: Commands) -> None:
    parser = add_command(commands, "app", "Run the web app on this machine.", _run)
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: 7860)")
    add_contents(parser)
    add_device(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows.app.server import AppSettings, serve
    from vocalflows.app.studies import default_study_folder

    settings = AppSettings(**given(options, *CONTENTS, "device"))
    print(f"The survey's study and answers are kept in {settings.study or default_study_folder()}.")
    serve(settings, **given(options, "port"))
