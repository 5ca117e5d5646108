"""`vocalflows align`."""

import argparse
from pathlib import Path

import vocalflows
from vocalflows.cli.common import (
    Commands,
    add_aligner,
    add_command,
    add_device,
    add_recognizer,
    given,
    notify,
)


def add_align(commands: Commands) -> None:
    parser = add_command(commands, "align", "Time each word of a song.", _align)
    parser.add_argument("audio", type=Path, metavar="AUDIO")
    parser.add_argument(
        "lyrics",
        type=Path,
        nargs="?",
        metavar="LYRICS",
        help="text, LRC or subtitles (default: transcribe them)",
    )
    parser.add_argument("--language", help="a code such as en or fr (default: detected)")
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=("json", "lrc", "srt", "ass", "csv", "textgrid", "lab"),
        help="(default: by the extension of --out, or else json)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="(default: print it)")
    parser.add_argument("--vocals", type=Path, metavar="STEM", help="the vocal stem (default: NAME.vocals.*)")
    add_aligner(parser)
    add_recognizer(parser)
    add_device(parser)
    parser.add_argument("--force", action="store_true", help="replace the file that --out names")


def _align(options: argparse.Namespace) -> int:
    aligned = vocalflows.align(**given(options))
    if not options.out:
        print(aligned, end="")
    unsung = sum(word.end == word.start for word in aligned.words)
    doubtful = sum(word.doubtful for word in aligned.words) - unsung
    notify(
        f"Language: {aligned.language}. Words: {len(aligned.words):,}, doubtful: {doubtful:,}, "
        f"not found: {unsung:,}." + (f" See {options.out}" if options.out else "")
    )
    return 0
