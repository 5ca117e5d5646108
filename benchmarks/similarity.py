"""Whether the similarity scores tell the same sentence from another, on singers that nothing was fitted on.

python -m benchmarks.similarity CLIPS [--fit-only]

CLIPS has a metadata.csv of file_name, singer and text. The first half of the singers, by name, choose the
variant and the thresholds, and the others are scored. No pair has a clip from each half.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vocalflows_bench.similarity.features import Sound
from vocalflows_bench.similarity.scores import (
    THRESHOLDS,
    Thresholds,
    Variant,
    compare,
    normalized_score,
    read_sound,
)
from vocalflows_data.io.tables import read_rows

VARIANTS = [Variant(*each) for each in product((3, 4, 6, 12, 25), (False, True), (False, True))]
RESAMPLES = 2000
Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Pairs:
    """Every two clips of some singers. `singers` is (pairs, 2), and `same` is true of one sentence."""

    sounds: list[tuple[Sound, Sound]]
    singers: NDArray[np.int64]
    same: Mask

    @classmethod
    def of(cls, folder: Path, rows: Sequence[dict[str, str]], singers: Sequence[str]) -> "Pairs":
        clips = [
            (read_sound(folder / row["file"]), singers.index(row["singer"]), row["text"])
            for row in rows
            if row["singer"] in singers
        ]
        # The thesis's scores depend on the order, which must not follow the sentence.
        pairs = list(combinations([clips[i] for i in np.random.default_rng(0).permutation(len(clips))], 2))
        sounds, voices, texts = ([(a[part], b[part]) for a, b in pairs] for part in range(3))
        return cls(sounds, np.array(voices), np.array([a == b for a, b in texts]))

    @property
    def kinds(self) -> dict[str, Mask]:
        one = self.singers[:, 0] == self.singers[:, 1]
        return {"one_singer": one, "two_singers": ~one}

    def normalized(self, variant: Variant) -> Values:
        return np.array([normalized_score(*pair, variant) for pair in self.sounds])

    def scores(self, variant: Variant) -> dict[str, Values]:
        thesis = np.array([(each.waveform, each.mfcc) for each in (compare(*pair) for pair in self.sounds)])
        return {"waveform": thesis[:, 0], "mfcc": thesis[:, 1], "normalized": self.normalized(variant)}

    def resampled(self) -> Values:
        """(resamples, pairs): how often each pair occurs when singers are drawn with replacement."""
        count = self.singers.max() + 1
        drawn = np.random.default_rng(0).multinomial(count, np.ones(count) / count, RESAMPLES)
        first, second = drawn[:, self.singers[:, 0]], drawn[:, self.singers[:, 1]]
        return np.where(self.kinds["one_singer"], first, first * second).astype(float)


def auc(scores: Values, same: Mask, weights: Values) -> Values:
    """For each row of weights, the chance that a pair of one sentence outscores a pair of two."""
    wins = (np.sign(scores[same, None] - scores[~same]) + 1) / 2
    positive, negative = weights[:, same], weights[:, ~same]
    return (positive @ wins * negative).sum(axis=1) / (positive.sum(axis=1) * negative.sum(axis=1))


def plain_auc(scores: Values, pairs: Pairs, kind: Mask) -> float:
    return float(auc(scores[kind], pairs.same[kind], np.ones((1, kind.sum())))[0])


def fit_threshold(scores: Values, same: Mask) -> float:
    """The one, midway between two scores, with the best balanced accuracy."""
    ordered = np.unique(scores)
    candidates = (ordered[:-1] + ordered[1:]) / 2
    accepted = scores >= candidates[:, None]
    return float(candidates[np.argmax(accepted[:, same].mean(axis=1) - accepted[:, ~same].mean(axis=1))])


def choose_variant(pairs: Pairs) -> Variant:
    """The one with the best mean AUC over the two kinds of pair."""
    merits = {}
    for variant in VARIANTS:
        scores = pairs.normalized(variant)
        aucs = {name: plain_auc(scores, pairs, kind) for name, kind in pairs.kinds.items()}
        merits[variant] = sum(aucs.values())
        print(f"  {variant}:", ", ".join(f"{name} {value:.3f}" for name, value in aucs.items()), flush=True)
    return max(merits, key=merits.__getitem__)


def print_table(pairs: Pairs, variant: Variant, thresholds: dict[str, Thresholds]) -> None:
    print("| Score | Pairs | Mean: same; different | AUC | Threshold | Same accepted | Different refused |")
    print("|---|---|---|---|---|---|---|")
    weights = pairs.resampled()
    for (score, values), (name, kind) in product(pairs.scores(variant).items(), pairs.kinds.items()):
        same, different = values[kind & pairs.same], values[kind & ~pairs.same]
        threshold = getattr(thresholds[score], name)
        low, high = np.nanpercentile(auc(values[kind], pairs.same[kind], weights[:, kind]), [2.5, 97.5])
        print(
            f"| `{score}` | {name.replace('_', ' ')} | {same.mean():.3f}; {different.mean():.3f} "
            f"| {plain_auc(values, pairs, kind):.2f} ({low:.2f} to {high:.2f}) "
            f"| {threshold:g} | {np.mean(same >= threshold):.0%} of {len(same)} "
            f"| {np.mean(different < threshold):.0%} of {len(different)} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--fit-only", action="store_true", help="leave the scored singers unheard")
    options = parser.parse_args()
    columns = {"file": ["filename"], "singer": ["singer"], "text": ["text"]}
    rows = [row for _, row in read_rows(options.clips / "metadata.csv", columns, required="file")]
    singers = sorted({row["singer"] for row in rows})
    half = (len(singers) + 1) // 2

    print(f"Fitting on singers {', '.join(singers[:half])}. AUC of each variant:")
    fitting = Pairs.of(options.clips, rows, singers[:half])
    variant = choose_variant(fitting)
    fitted = {
        score: Thresholds(*(round(fit_threshold(own[k], fitting.same[k]), 4) for k in fitting.kinds.values()))
        for score, own in fitting.scores(variant).items()
    }
    print(f"Fitted:  {variant} {fitted}\nShipped: {Variant()} {THRESHOLDS}")
    if not options.fit_only:
        print(f"Scored on singers {', '.join(singers[half:])}:")
        print_table(Pairs.of(options.clips, rows, singers[half:]), variant, fitted)


if __name__ == "__main__":
    main()
