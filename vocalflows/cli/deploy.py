"""`vocalflows deploy`."""

import argparse
from pathlib import Path

from vocalflows.cli.app import CONTENTS, add_contents
from vocalflows.cli.common import Commands, add_command, add_force, given, notify


def register(commands: Commands) -> None:
    parser = add_command(commands, "deploy", "Upload the web app as a Hugging Face Space.", _run)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("repo_id", nargs="?", metavar="REPO_ID", help="a Space on the Hugging Face Hub")
    target.add_argument("--to-dir", type=Path, metavar="DIR", help="write to a folder instead")
    add_contents(parser)
    parser.add_argument("--answers", metavar="REPO_ID", help="a private dataset for the survey's answers")
    parser.add_argument("--hardware", choices=("zerogpu", "cpu"), help="of a new Space (default: zerogpu)")
    parser.add_argument("--public", action="store_true", help="make a new Space public (default: private)")
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows.deploying import deploy

    place = deploy(**given(options, "repo_id", "to_dir", *CONTENTS, "answers", "hardware", "public", "force"))
    print(f"Deployed to {place}")
    if options.repo_id:
        dataset = options.answers or "the dataset that --answers names"
        notify(f"The survey is closed unless the Space has a secret HF_TOKEN that may write to {dataset}.")
    return 0
