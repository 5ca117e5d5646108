"""`vocalflows transcribe`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_device, add_recognizer, given, notify


def register(commands: Commands) -> None:
    parser = add_command(commands, "transcribe", "Print the lyrics of a song.", _run)
    parser.add_argument("audio", type=Path, metavar="AUDIO")
    add_recognizer(parser)
    parser.add_argument("--format", choices=("text", "lrc", "json"), default="text", help="(default: text)")
    stem = parser.add_mutually_exclusive_group()
    stem.add_argument(
        "--vocals", type=Path, metavar="STEM", help="shows where the voice rests (default: NAME.vocals.*)"
    )
    stem.add_argument("--separator", help="makes that stem: demucs, spleeter, spectral or a command")
    add_device(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_bench.transcription import transcribe

    chosen = given(options, "recognizer", "vocals", "separator", "device", "trust_remote_code")
    transcript = transcribe(options.audio, **chosen)
    if output := {"text": transcript.text, "lrc": transcript.to_lrc(), "json": transcript.to_json()}[
        options.format
    ]:
        print(output)
    if not transcript.lines:
        notify("No singing was heard.")
    return 0
