"""`vocalflows build`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from vocalflows.cli.common import Commands, add_command, add_device, add_force, given, notify

if TYPE_CHECKING:
    from vocalflows_data.building import BuildResult


def register(commands: Commands) -> None:
    parser = add_command(commands, "build", "Turn a songs folder into aligned datasets and a bank.", _run)
    parser.add_argument("songs", type=Path, metavar="SONGS", help="audio files, each beside its lyrics")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DATA", help="a new folder, or a build to update"
    )
    parser.add_argument(
        "--separator",
        help="for songs without a NAME.vocals.* stem: demucs (the default), spleeter, spectral, none, "
        "or a command that holds {input} and {output}",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=int, metavar="N", help="analyse this many songs at a time (default: 1)"
    )
    where.add_argument("--ray", metavar="ADDRESS", help="analyse them on a running Ray cluster")
    parser.add_argument(
        "--aligner", metavar="MODEL", help="a CTC model (default: facebook/wav2vec2-base-960h)"
    )
    add_device(parser)
    add_force(parser)


def print_result(result: "BuildResult") -> int:
    for notice in result.notices:
        notify(notice)
    for problem in result.skipped:
        notify(f"Skipped {problem.name}: {problem.cause}")
    for problem in result.failed:
        notify(f"Failed {problem.name}: {problem.cause}")
    print(
        f"Songs built: {len(result.songs)}, skipped: {len(result.skipped)}, failed: {len(result.failed)}. "
        f"The bank has {result.segments:,} segments. See {result.folder / 'report.html'}"
    )
    if result.missing_phonemes:
        print(f"Phonemes that the bank lacks: {' '.join(result.missing_phonemes)}")
    return int(bool(result.failed))


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.building import BuildSettings, build

    settings = BuildSettings(**given(options, "separator", "aligner", "device", "workers", "ray"))
    return print_result(build(options.songs, options.out, settings, force=options.force, progress=True))
