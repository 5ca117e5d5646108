"""What `suggest` and `refine` share: their options, their progress bar and their output."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from vocalflows.cli.common import add_device, add_force, given, notify

if TYPE_CHECKING:
    from vocalflows_ga.takes import Suggestion


def add_take_options(parser: argparse.ArgumentParser, *, default_bank: str) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under takes/")
    parser.add_argument("--bank", help=f"a build's folder or a Hub id (default: {default_bank})")
    parser.add_argument("--takes", type=int, metavar="N", help="default: 10")
    parser.add_argument("--seed", type=int, help="the same seed gives the same takes (default: a new one)")
    parser.add_argument(
        "--recognizer", metavar="MODEL", help="the Hub id or folder of the model that listens"
    )
    parser.add_argument("--generations", type=int, metavar="N", help="more are clearer, and slower")
    parser.add_argument("--backing", type=Path, metavar="AUDIO", help="a loop to preview the takes over")
    add_device(parser)
    add_force(parser)


def make_and_save(make: Callable[..., "Suggestion"], options: argparse.Namespace) -> int:
    """Everything that can be refused is, before the search begins."""
    from tqdm import tqdm

    from vocalflows_ga.storing import read_backing, save_suggestion, takes_folder
    from vocalflows_ga.suggesting import DEFAULT_TAKES, MAX_TAKES

    if options.out:
        takes_folder(options.out, min(options.takes or DEFAULT_TAKES, MAX_TAKES), force=options.force)
    backing = read_backing(options.backing)
    layout = "Singing {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:
        shared = given(options, "bank", "takes", "seed", "recognizer", "device")
        suggestion = make(**shared, progress=lambda share: bar.update(share - bar.n))
    folder = save_suggestion(suggestion, options.out, backing=backing, force=options.force)
    for notice in suggestion.notices:
        notify(notice)
    for number, take in enumerate(suggestion, 1):
        print(f"take-{number:02d}.wav  heard as: {' / '.join(take.heard.splitlines())}")
    settings = suggestion.settings
    music = "raw" if settings["raw"] else f"{settings['key']}, {settings['bpm']:g} bpm"
    voice = "; sung by the synthetic starter bank" if settings["bank"] == "starter" else ""
    print(f"Saved in {folder} ({music}; seed {suggestion.seed}{voice}).")
    return 0
