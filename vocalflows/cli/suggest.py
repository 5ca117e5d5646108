"""`vocalflows suggest`."""

import argparse
from functools import partial
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, given
from vocalflows.cli.takes import add_take_options, make_and_save
from vocalflows_data.errors import VocalFlowsError

_MUSIC = ("key", "bpm", "meter", "bars", "range", "style", "chords", "melody")
_THESIS_ONLY = ("population", "pairings", "mutation", "target_cer", "target_wer")
_MAX_FILE_BYTES = 100_000


def register(commands: Commands) -> None:
    parser = add_command(commands, "suggest", "Suggest ways to sing a lyric.", _run)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "lyric", nargs="?", metavar="LYRIC", help="words to sing; read{R EH1 D} sets a pronunciation"
    )
    source.add_argument("--file", type=Path, help="a text file with a line of the lyric on each line")
    add_take_options(parser, default_bank="the synthetic starter bank")
    parser.add_argument("--voice", metavar="ARTIST", help="keep to one artist of the bank")
    parser.add_argument("--raw", action="store_true", help="joined, but not tuned or retimed")

    music = parser.add_argument_group("music")
    music.add_argument("--key", help='such as "A minor" (default: one that suits the voice)')
    music.add_argument("--bpm", type=float, help="quarter notes a minute")
    music.add_argument("--meter", help="such as 3/4 (default: 4/4)")
    music.add_argument("--bars", type=int, help="for each line")
    music.add_argument("--range", help="such as A2-E4")
    music.add_argument("--style", help="pop (the default), ballad or rap")
    music.add_argument("--chords", help='such as "Am F C G": a bar each, looping')
    music.add_argument("--melody", type=Path, metavar="MIDI", help="sing this tune")

    search = parser.add_argument_group("search")
    search.add_argument("--method", choices=("evolve", "thesis", "random"), help="default: evolve")
    search.add_argument("--unit", choices=("phrase", "word"), help="default: phrase, and word for thesis")
    search.add_argument("--crossover", type=float, metavar="P", help="its probability")
    search.add_argument("--population", type=int, metavar="N", help="thesis: default 10")
    search.add_argument("--pairings", type=int, metavar="N", help="thesis: for each member (default: 10)")
    search.add_argument("--mutation", type=float, metavar="P", help="thesis: default 0.1")
    search.add_argument("--target-cer", type=float, metavar="RATE", help="thesis: default 0.2")
    search.add_argument("--target-wer", type=float, metavar="RATE", help="thesis: default 0.3")
    search.add_argument("--word-gap", type=float, metavar="SECONDS", help="thesis and random: default 0.2")


def _run(options: argparse.Namespace) -> int:
    from vocalflows_data.textfiles import read_text
    from vocalflows_ga.search.evolve import EvolveSettings
    from vocalflows_ga.search.thesis import ThesisSettings
    from vocalflows_ga.suggesting import suggest

    applicable = {
        "evolve": ("generations", "crossover"),
        "thesis": ("generations", "crossover", "word_gap", *_THESIS_ONLY),
        "random": ("word_gap",),
    }
    method = options.method or "evolve"
    search = given(options, *applicable["thesis"])
    if stray := [name for name in search if name not in applicable[method]]:
        raise VocalFlowsError(f"--{stray[0].replace('_', '-')} does not apply to --method {method}.")
    settings = (
        {"evolve": EvolveSettings(**search)} if method == "evolve" else {"thesis": ThesisSettings(**search)}
    )
    lyric = options.lyric if options.file is None else read_text(options.file, max_bytes=_MAX_FILE_BYTES)
    return make_and_save(
        partial(suggest, lyric, **given(options, "method", "unit", "raw", "voice", *_MUSIC), **settings),
        options,
    )
