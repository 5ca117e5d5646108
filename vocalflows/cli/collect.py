"""`vocalflows collect`."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from vocalflows.cli.common import Commands, add_command, add_force, given, notify

if TYPE_CHECKING:
    from vocalflows_data.collecting import CollectResult

RIGHTS_NOTICE = (
    "You need the right to download and use this audio and its lyrics. songs.csv gives the known licences."
)


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "collect", "Turn a playlist, track list or recipe into a songs folder.", _run
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a Spotify playlist's address, a CSV or .spotdl file, or a recipe: open-songs or top500",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="SONGS", help="a new folder, or a collection to resume"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="stop once N of the songs are in the folder")
    parser.add_argument("--retry", action="store_true", help="look again for lyrics that were not found")
    add_force(parser)


def print_result(result: "CollectResult") -> int:
    from vocalflows_data.collecting import Reason

    # One refusal can hold up a whole list, and is worth saying once.
    blocked = defaultdict(list)
    for item in result.left_out:
        if item.reason == Reason.BLOCKED:
            blocked[item.cause].append(item.track.name)
        else:
            notify(f"Left out {item.track.name} ({item.reason}): {item.cause}")
    for cause, names in blocked.items():
        notify(
            f"Left out {names[0]}{f' and {len(names) - 1:,} more' if names[1:] else ''} (blocked): {cause}"
        )
    for warning in result.warnings:
        if not any(warning in cause for cause in blocked):
            notify(warning)
    if unfinished := sum(item.unfinished for item in result.left_out):
        notify(f"Run the same command again to retry what was blocked or failed ({unfinished:,}).")
    past_limit = f" Not tried, for the limit: {result.untried:,}." if result.untried else ""
    print(
        f"Listed: {result.listed:,}, matched: {result.matched:,}, English: {result.english:,}, "
        f"downloaded: {result.downloaded:,}.{past_limit} See {result.folder}"
    )
    return int(bool(unfinished) or not result.downloaded)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.collecting import collect

    notify(RIGHTS_NOTICE)
    chosen = given(options, "limit", "force", "retry")
    return print_result(collect(options.source, options.out, progress=True, **chosen))
