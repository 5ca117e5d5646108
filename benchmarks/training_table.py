"""The thesis's Table 2 again: every architecture on one test set of held-out songs.

python -m benchmarks.training_table DATA --work WORK --speech SPEECH [--only MODEL ...]

What is finished is kept, so the models can be made one by one, and a last call prints them all.
Intervals are by bootstrap over the distinct texts of each song, and so say nothing of other songs.
"""

import argparse
from collections.abc import Mapping

from benchmarks.common import print_table
from benchmarks.training_common import (
    Predictions,
    by_text,
    of_unseen_artists,
    rate,
    share,
    trained,
    training_parser,
    transcribed,
)
from vocalflows_bench.corpora import load_corpus
from vocalflows_bench.metrics import character_errors
from vocalflows_bench.training.folder import TrainingRecord
from vocalflows_bench.training.settings import PRETRAINED, TrainSettings
from vocalflows_data.models.ctc import DEFAULT_CTC_MODEL

UNTUNED = "untuned"
MODELS = (UNTUNED, PRETRAINED, "deepspeech2", "tdnnf", "mstre")
_MINUTES, _PRETRAINED_MINUTES = 5, 20


def settings_of(arch: str, options: argparse.Namespace) -> TrainSettings:
    minutes = options.minutes or (_PRETRAINED_MINUTES if arch == PRETRAINED else _MINUTES)
    bound = {"max_steps": options.steps} if options.steps else {"max_minutes": minutes}
    if arch == PRETRAINED:
        return TrainSettings(arch, **bound)
    return TrainSettings(arch, options.size, speech=options.speech, **bound)


def print_training(records: Mapping[str, TrainingRecord]) -> None:
    print_table(
        [
            "Model",
            "Parameters",
            "Stage",
            "Hours of clips",
            "Steps",
            "Hours trained on",
            "Minutes",
            "Left out",
        ],
        (
            [
                *(
                    name,
                    f"{record.parameters / 1e6:.1f} M",
                    stage.name,
                    f"{stage.hours:.2f}",
                    str(stage.steps),
                ),
                *(f"{stage.hours_heard:.2f}", f"{stage.minutes:.1f}", str(sum(stage.left_out.values()))),
            ]
            for name, record in records.items()
            for stage in record.stages
        ),
    )


def print_errors(task: str, results: Mapping[str, Predictions], unseen: set[str]) -> None:
    parts = {
        "all": results,
        "seen artists": {
            name: [h for h in predictions if h[0] not in unseen] for name, predictions in results.items()
        },
        "unseen artists": {
            name: [h for h in predictions if h[0] in unseen] for name, predictions in results.items()
        },
    }
    print_table(
        [f"Task {task}", *(f"{measure} %, {part}" for part in parts for measure in ("WER", "CER"))],
        (
            [
                name,
                *(
                    c
                    for part in parts.values()
                    for c in (rate(part[name]), rate(part[name], character_errors))
                ),
            ]
            for name in results
        ),
    )
    for label, part in parts.items() if {UNTUNED, PRETRAINED} <= set(results) else ():
        before, after = ([errors.total for errors in by_text(part[name])] for name in (UNTUNED, PRETRAINED))
        mended = [old - new for old, new in zip(before, after, strict=True)]
        print(f"Word errors that fine-tuning removes, {label}, %: {share(mended, before)}")
    print()


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--tasks", nargs="*", choices=("line", "word", "song"), default=("line", "word"))
    options = parser.parse_args()
    folders = {name: options.work / name for name in options.only if name != UNTUNED}
    print_training(
        {name: trained(options.data, at, settings_of(name, options)) for name, at in folders.items()}
    )
    test = load_corpus(options.data, "test")
    unseen = of_unseen_artists(test, load_corpus(options.data, "train"))
    print(f"{len(test.songs)} test songs. By artists that no model trained on: {', '.join(sorted(unseen))}\n")
    for task in options.tasks:
        results = {
            name: transcribed(
                test,
                str(folders.get(name, DEFAULT_CTC_MODEL)),
                task,
                options.work / "results" / f"{name}-{task}",
            )
            for name in options.only
        }
        print_errors(task, results, unseen)


if __name__ == "__main__":
    main()
