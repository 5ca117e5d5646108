"""`vocalflows export`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_force


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", "Write a build's alignments for other tools.", _run)
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder made by `vocalflows build`")
    parser.add_argument(
        "--format",
        required=True,
        type=str.lower,
        choices=("textgrid", "lrc", "lab"),
        help="Praat TextGrid, word-timed LRC, or HTK phoneme labels",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets a file for each song")
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.exporting import export

    paths = export(options.data, options.format, options.out, force=options.force)
    print(f"Songs exported to {options.out}: {len(paths)}.")
    return 0
