"""Chooses the word search's settings and fits its confidence, with each artist left out in turn.

python -m benchmarks.alignment_settings JAMENDO SONGS REFERENCES --work WORK

It prints what the left-out songs scored, and the `WEIGHTS` that all the songs give.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from benchmarks.alignment import (
    STEMS,
    Case,
    accuracy,
    argument_parser,
    cases,
    flagging,
    print_calibration,
    remembering,
)
from benchmarks.common import print_table
from vocalflows_data.alignment import Aligner
from vocalflows_data.alignment.confidence import WEIGHTS, Placement, chances
from vocalflows_data.alignment.letters import FRAME_SECONDS, Probabilities
from vocalflows_data.alignment.result import DOUBT, TOLERANCE
from vocalflows_data.alignment.scores import WordSettings
from vocalflows_data.alignment.song import unsure_times, words_to_align
from vocalflows_data.alignment.words import WordToAlign, align_words, place_words

_CANDIDATES = [
    WordSettings(),
    *(WordSettings(prior_weight=value) for value in (0.5, 1.0)),
    *(WordSettings(skip_cost=value) for value in (1.0, 4.0)),
    *(WordSettings(unwritten_cost=value, outer_cost=0.7 * value) for value in (0.6, 1.6)),
    *(WordSettings(sharpness=value) for value in (0.5, 0.7)),
    WordSettings(floor=0.02),
    WordSettings(outer_cost=1.0),
    WordSettings(rise_bonus=0, loose_pause_cost=0.1),
    WordSettings(pause_cost=0.25),
]
# Real lyrics have lines that are not sung as written, so the fit also sees some swapped for another song's.
_SWAPPED_SHARE, _SWAPPED_WEIGHT = 0.15, 0.15


@dataclass(frozen=True)
class Trial:
    """`errors` and `is_sung` are for every word, and `found` for those that are sung."""

    case: Case
    errors: np.ndarray
    is_sung: np.ndarray
    found: Placement
    weight: float = 1.0


def _lines(case: Case) -> list[list[WordToAlign]]:
    return [words_to_align(line, case.language) for line in case.lyrics.lines]


def _probabilities(case: Case, aligner: Aligner) -> Probabilities:
    result = aligner.probabilities(*(audio := case.audio()), case.language)
    aligner.improve(result, unsure_times(align_words(_lines(case), result), result), *audio, case.language)
    return result


def _trial(case: Case, probabilities: Probabilities, settings: WordSettings = WordSettings()) -> Trial:
    is_sung, found = place_words(_lines(case), probabilities, settings)
    assert found
    # A word that is not sung stands where the one before it ends.
    before = np.maximum(np.cumsum(is_sung) - 1, 0)
    starts = np.where(is_sung, found.starts[before], found.ends[before]) * FRAME_SECONDS
    return Trial(case, np.abs(starts - case.starts), is_sung, found)


def _with_swapped_lines(case: Case, others: Sequence[Case], rng: np.random.Generator) -> Case:
    other = others[rng.integers(len(others))].lyrics.lines
    own_starts = np.split(case.starts, np.cumsum([len(line.tokens) for line in case.lyrics.lines])[:-1])
    lines = [
        other[rng.integers(len(other))] if rng.random() < _SWAPPED_SHARE else line
        for line in case.lyrics.lines
    ]
    starts = [
        own if line is original else np.full(len(line.tokens), -np.inf)
        for line, original, own in zip(lines, case.lyrics.lines, own_starts, strict=True)
    ]
    return replace(case, lyrics=replace(case.lyrics, lines=tuple(lines)), starts=np.concatenate(starts))


def _fitted(trials: Sequence[Trial]) -> tuple[float, ...]:
    clues = np.vstack([trial.found.clues() for trial in trials])
    is_right = np.concatenate([trial.errors[trial.is_sung] for trial in trials]) <= TOLERANCE
    counts = np.concatenate([np.full(trial.is_sung.sum(), trial.weight) for trial in trials])

    def loss(weights: np.ndarray) -> float:
        own = chances(clues, weights)
        return weights @ weights / 4 - counts @ np.log(np.where(is_right, own, 1 - own) + 1e-9)

    best = minimize(loss, WEIGHTS)
    return tuple(best.x.round(2).tolist())


def _confidences(trial: Trial, weights: tuple[float, ...]) -> np.ndarray:
    result = np.zeros(len(trial.errors))
    result[trial.is_sung] = trial.found.confidences(weights)
    return result


def main() -> None:
    options, rng = argument_parser(__doc__).parse_args(), np.random.default_rng(0)
    aligner, every = (
        remembering(options.aligner, options.work),
        [c for c in cases(options) if c.condition != STEMS],
    )
    tried, fitting = [], []
    for case in every:
        probabilities = _probabilities(case, aligner)
        tried.append([_trial(case, probabilities, settings) for settings in _CANDIDATES])
        others = [other for other in every if other.title != case.title]
        others = [other for other in others if other.language == case.language] or others
        swapped = _trial(_with_swapped_lines(case, others, rng), probabilities)
        fitting += [tried[-1][0], replace(swapped, weight=_SWAPPED_WEIGHT)]
    scores = np.array([[np.mean(trial.errors <= TOLERANCE) for trial in own] for own in tried])
    left_out = []
    for case, own in zip(every, tried, strict=True):
        trial = own[scores[[other.artist != case.artist for other in every]].mean(axis=0).argmax()]
        weights = _fitted([each for each in fitting if each.case.artist != case.artist])
        left_out.append((trial, _confidences(trial, weights)))
    rows = []
    for condition in dict.fromkeys(case.condition for case in every):
        errors, sure = zip(
            *((t.errors, own) for t, own in left_out if t.case.condition == condition), strict=True
        )
        rows.append(
            [condition, *accuracy(errors), *flagging(np.concatenate(errors), np.concatenate(sure) < DOUBT)]
        )
    print_table(["Left out", "Songs", "Within 0.3 s", "Mean error", "Flagged, far", "Flagged, close"], rows)
    print_calibration(
        *map(np.concatenate, zip(*((trial.errors, own) for trial, own in left_out), strict=True))
    )
    print("Each candidate, on all the songs:", (100 * scores.mean(axis=0)).round(2))
    print("WEIGHTS =", _fitted(fitting))


if __name__ == "__main__":
    main()
