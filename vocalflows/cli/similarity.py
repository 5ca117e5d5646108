"""`vocalflows similarity`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_force


def register(commands: Commands) -> None:
    parser = add_command(commands, "similarity", "Score how alike two sung phrases are.", _run)
    parser.add_argument("reference", type=Path, metavar="A", help="an audio file of up to 60 s")
    parser.add_argument("other", type=Path, metavar="B", help="another, which is warped onto the first")
    parser.add_argument(
        "--score",
        choices=("normalized", "mfcc", "waveform"),
        default="normalized",
        help="for the verdict (default: normalized). The thesis's, waveform, does no better than chance",
    )
    parser.add_argument("--threshold", type=float, metavar="T", help="in place of the score's fitted ones")
    parser.add_argument(
        "--figures",
        "--out",
        type=Path,
        metavar="DIR",
        help="draw the thesis's Figures 7 and 8 in this folder",
    )
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_bench.similarity import THRESHOLDS, similarity

    result = similarity(options.reference, options.other)
    fitted = THRESHOLDS[options.score]
    thresholds = {"If one singer sings both": fitted.one_singer, "If two singers do": fitted.two_singers}
    if options.threshold is not None:
        thresholds = {"Verdict": options.threshold}
    verdicts = [
        f"{case}: {'similar' if result.is_similar(options.score, threshold) else 'not similar'} "
        f"({options.score} score, threshold {threshold:g})"
        for case, threshold in thresholds.items()
    ]
    print(f"waveform    {result.waveform:6.3f}  correlation of the warped waveforms (the thesis's score)")
    print(f"mfcc        {result.mfcc:6.3f}  correlation of the warped MFCCs")
    print(f"normalized  {result.normalized:6.3f}  mean cosine of the lowest MFCCs, standardised and warped")
    print(*verdicts, sep="\n")
    if options.figures:
        from vocalflows_bench.similarity.figures import save_figures

        print("See", " and ".join(map(str, save_figures(result, options.figures, force=options.force))))
    return 0
