"""`vocalflows publish`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_force, given


def register(commands: Commands) -> None:
    parser = add_command(commands, "publish", "Share a build, less what its songs' licences forbid.", _run)
    parser.add_argument("data", type=Path, metavar="DATA", help="a build")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("repo_id", nargs="?", metavar="REPO_ID", help="a dataset on the Hugging Face Hub")
    target.add_argument("--to-dir", type=Path, metavar="DIR", help="write to a folder instead")
    parser.add_argument("--public", action="store_true", help="make a new repo public (default: private)")
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.publishing import publish

    result = publish(options.data, **given(options, "repo_id", "to_dir", "public", "force"), progress=True)
    print(
        f"Published to {result.place}. Open songs, in full: {result.open_songs}. "
        f"Restricted songs, as timings only: {result.restricted_songs}."
    )
    return 0
