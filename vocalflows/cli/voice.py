"""`vocalflows voice`."""

import argparse
from pathlib import Path

from vocalflows.cli.build import print_result
from vocalflows.cli.common import Commands, add_command, add_device, add_force, given
from vocalflows_data.errors import VocalFlowsError

_INSTRUCTIONS = """\
Sing each prompt on any easy tune, clearly, with no music, reverb or harmonies, and a breath between lines.
Save each recording beside its text and under its name, such as prompt-01.wav for prompt-01.txt."""


def register(commands: Commands) -> None:
    parser = add_command(commands, "voice", "Get prompts to sing, then build a bank of your own voice.", _run)
    parser.add_argument(
        "recordings",
        type=Path,
        nargs="?",
        metavar="RECORDINGS",
        help="a folder; one with no audio gets the prompts",
    )
    parser.add_argument("--out", type=Path, metavar="DATA", help="where to build the bank")
    parser.add_argument("--name", help='the singer, for credits (default: "My voice")')
    parser.add_argument(
        "--license", help="of recordings that no songs.csv gives one (default: own, your own recordings)"
    )
    add_device(parser)
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.voice import build_voice, has_recordings, prompts, write_prompts

    if options.recordings is None:
        print(*(f"prompt-{n:02d}\n{text}" for n, text in enumerate(prompts(), 1)), sep="\n")
        print("`vocalflows voice RECORDINGS` writes these prompts to a folder.")
        return 0
    if not has_recordings(options.recordings):
        print(
            f"{len(write_prompts(options.recordings))} prompts are in {options.recordings}.\n{_INSTRUCTIONS}"
        )
        print("Then run this command again, with --out DATA.")
        return 0 if options.out is None else 1
    if options.out is None:
        raise VocalFlowsError(f"{options.recordings} holds recordings: give --out DATA to build their bank.")
    result = build_voice(
        options.recordings, options.out, **given(options, "name", "license", "device", "force"), progress=True
    )
    status = print_result(result)
    if not result.missing_phonemes:
        print("No phoneme is missing.")
    return status
