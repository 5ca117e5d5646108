"""`vocalflows statistical train` and `vocalflows statistical compose`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_actions, add_command, add_force, given, notify

_MAX_FILE_BYTES = 100_000


def register(commands: Commands) -> None:
    summary = "The statistical lyrics-to-music generator, a research baseline."
    actions = add_actions(commands, "statistical", summary)
    train = add_command(actions, "train", "Learn to predict a song's amplitudes from its lyrics.", _train)
    train.add_argument("data", type=Path, metavar="DATA", help="a build's folder")
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model's folder")
    train.add_argument(
        "--separator",
        choices=("build", "paper"),
        help="the build's accompaniment (the default), or the paper's separation of each stereo mix",
    )
    train.add_argument("--seed", type=int, help="of word2vec (default: 0)")
    train.add_argument("--figures", action="store_true", help="also draw the paper's Figures 4, 5, 9 and 10")
    add_force(train)

    compose = add_command(actions, "compose", "Turn lyrics into sound: without a carrier, noise.", _compose)
    source = compose.add_mutually_exclusive_group(required=True)
    source.add_argument("lyrics", nargs="?", metavar="LYRICS")
    source.add_argument("--file", type=Path, help="a text file with the lyrics")
    compose.add_argument("--model", type=Path, required=True, help="a folder that `statistical train` wrote")
    target = compose.add_mutually_exclusive_group(required=True)
    target.add_argument("--out", type=Path, metavar="FILE", help="a .wav, .flac or .mp3")
    target.add_argument("--to-dir", type=Path, metavar="DIR", help="a folder of takes, for `bench flows`")
    compose.add_argument("--seconds", type=float, help="0.1 to 600 (default: 10, or the carrier's length)")
    compose.add_argument(
        "--arrange-like", type=Path, metavar="AUDIO", help="a carrier, whose samples' ranks give the order"
    )
    compose.add_argument("--seed", type=int, help="of the noise's fine order (default: 0)")
    compose.add_argument("--force", action="store_true", help="replace an earlier file or take")


def _train(options: argparse.Namespace) -> int:
    from vocalflows_ga.statistical import train_statistical

    settings = given(options, "separator", "seed", "figures", "force")
    trained = train_statistical(options.data, options.out, **settings)
    for notice in trained.notices:
        notify(notice)
    model = trained.model
    print(f"The model is in {options.out}: {len(model.licenses)} songs, {len(model.magnitudes):,} tokens.")
    for figure in trained.figures:
        print(figure)
    return 0


def _compose(options: argparse.Namespace) -> int:
    from vocalflows_data.files import require_free
    from vocalflows_data.textfiles import read_text
    from vocalflows_ga.statistical.composing import compose_statistical, require_audio_path

    target = options.out or options.to_dir
    (require_audio_path if options.out else require_free)(target, force=options.force)
    lyrics = options.lyrics if options.file is None else read_text(options.file, max_bytes=_MAX_FILE_BYTES)
    piece = compose_statistical(lyrics, options.model, **given(options, "seconds", "arrange_like", "seed"))
    (piece.save if options.out else piece.save_takes)(target, force=options.force)
    for notice in piece.notices:
        notify(notice)
    if piece.carrier is None:
        notify("The paper's arrangement is near silence and then noise. For music, add --arrange-like AUDIO.")
    print(f"{target}: {len(piece.audio) / piece.rate:.1f} s, at {piece.angle:.2f} degrees from ascending.")
    return 0
