"""How much the thesis's 70/30 split of word clips flatters a model, against a split by song.

python -m benchmarks.training_split DATA --work WORK --speech SPEECH [--arch A]

One model learns 70% of the training songs' words. It is scored on the other 30% and on the test songs'.
"""

from dataclasses import replace
from statistics import fmean

from benchmarks.common import print_table
from benchmarks.training_common import of_unseen_artists, rate, trained, training_parser, transcribed
from vocalflows_bench.corpora import Corpus, load_corpus
from vocalflows_bench.metrics import character_errors
from vocalflows_bench.normalizer import normalize
from vocalflows_bench.training.settings import PRETRAINED, SPEECH, TrainSettings
from vocalflows_bench.training.splits import is_held_out

_MINUTES = 4


def trusted_words(corpus: Corpus) -> set[str]:
    return {word.id for song in corpus.songs for word in song.words if word.trusted}


def main() -> None:
    parser = training_parser(__doc__)
    parser.add_argument("--arch", default="deepspeech2")
    options = parser.parse_args()
    settings = TrainSettings(
        options.arch,
        "full" if options.arch == PRETRAINED else options.size,
        stages=(SPEECH, "words") if options.speech else ("words",),
        speech=options.speech,
        split_by="clip",
    )
    bound = {"max_steps": options.steps} if options.steps else {"max_minutes": options.minutes or _MINUTES}
    model = options.work / f"{options.arch}-by-clip"
    for stage in trained(options.data, model, replace(settings, **bound)).stages:
        print(f"{stage.name}: {stage.clips} clips, {stage.steps} steps, {stage.hours_heard:.2f} hours seen")

    training, test = load_corpus(options.data, "train"), load_corpus(options.data, "test")
    trusted, unseen = trusted_words(training) | trusted_words(test), of_unseen_artists(test, training)
    own, new = (
        [
            (song, answer)
            for song, answer in transcribed(corpus, str(model), "word", options.work / "results" / folder)
            if answer.id in trusted
        ]
        for corpus, folder in ((training, f"{model.name}-train"), (test, f"{model.name}-test"))
    )
    learned = [(song, answer) for song, answer in own if not is_held_out(answer.id)]
    held_out = [(song, answer) for song, answer in own if is_held_out(answer.id)]
    tested_acts = {song.artist for song in test.songs}
    of_those_artists = {song.id for song in training.songs if song.artist in tested_acts}
    rows = {
        "The clips it trained on": learned,
        "Held-out clips of its songs (the thesis's split)": held_out,
        "Held-out songs": new,
        "Held-out clips, artists on both sides": [each for each in held_out if each[0] in of_those_artists],
        "Held-out songs, artists on both sides": [each for each in new if each[0] not in unseen],
        "Held-out songs, unseen artists": [each for each in new if each[0] in unseen],
    }
    known = {normalize(answer.reference) for _, answer in learned}
    print()
    print_table(
        ["Word clips", "Clips", "Words it trained on, %", "WER %", "CER %"],
        (
            [
                *(name, str(len(predictions))),
                f"{100 * fmean(normalize(answer.reference) in known for _, answer in predictions):.0f}",
                *(rate(predictions), rate(predictions, character_errors)),
            ]
            for name, predictions in rows.items()
            if predictions
        ),
    )


if __name__ == "__main__":
    main()
