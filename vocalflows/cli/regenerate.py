"""`vocalflows regenerate`."""

import argparse
from pathlib import Path

from vocalflows.cli.build import print_result
from vocalflows.cli.common import Commands, add_command, add_device, add_force, given, notify


def register(commands: Commands) -> None:
    parser = add_command(commands, "regenerate", "Restore what publishing left out of a dataset.", _run)
    parser.add_argument("source", metavar="REPO_OR_DIR", help="a published dataset")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DATA", help="a new folder, or a build to update"
    )
    parser.add_argument("--songs", type=Path, help="your own audio and lyrics (default: collect them again)")
    parser.add_argument("--separator", help="as for build (default: the one that each song was built with)")
    add_device(parser)
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.publishing import regenerate

    if options.songs is None:
        notify("Any restricted songs will be downloaded: you need the right to use their audio.")
    chosen = given(options, "songs", "separator", "device", "force")
    return print_result(regenerate(options.source, options.out, **chosen, progress=True))
