"""Simple features of each line of a song, and a classifier that tells two sets of songs apart by them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import mannwhitneyu

from scripts.melody.scores import Song
from vocalflows_data.pronunciation import VOWELS
from vocalflows_ga.music import TICKS_PER_QUARTER, notes_of, rhythm_of, tune_of
from vocalflows_ga.music.form import rhyme_of
from vocalflows_ga.music.notes import EIGHTH, Accent
from vocalflows_ga.music.prosody import Stress, syllables_of

FOLDS = 5
Floats = NDArray[np.float64]


def _mean(values: object) -> float:
    return float(np.mean(values)) if np.size(values) else np.nan


def pitch_features(song: Song, line: int) -> dict[str, float]:
    pitches = np.array(tune_of(song.melodies[line]))
    steps = np.diff(pitches)
    sizes, moves = np.abs(steps), np.sign(steps[steps != 0])
    return {
        "Mean interval": sizes.mean(),
        "Repeated notes": _mean(sizes == 0),
        "Semitones": _mean(sizes == 1),
        "Whole tones": _mean(sizes == 2),
        "Thirds": _mean((sizes == 3) | (sizes == 4)),
        "Leaps a fourth or more": sizes.max() >= 5,
        "Largest interval": sizes.max(),
        "Range": np.ptp(pitches),
        "Spread of pitch": pitches.std(),
        "Different pitches": len(set(pitches)) / len(pitches),
        "Rising intervals": _mean(steps > 0),
        "Turns": _mean(moves[1:] != moves[:-1]),
        "Turns back after a leap": _mean((steps[1:] * steps[:-1] < 0)[sizes[:-1] >= 5]),
        "Rise over the line": pitches[-1] - pitches[0],
        "First interval": steps[0],
        "Last interval": steps[-1],
        "Place of the top note": pitches.argmax() / len(steps),
    }


def rhythm_features(song: Song, line: int) -> dict[str, float]:
    melody = song.melodies[line]
    gaps, last = np.array(rhythm_of(melody)), melody[-1]
    return {
        "Notes for each syllable": len(notes_of(melody)) / len(melody),
        "Log of the usual gap in beats": np.log2(gaps / TICKS_PER_QUARTER).mean(),
        "Unevenness of the gaps": np.log2(gaps).std(),
        "Different gaps": len(set(gaps)),
        "Gaps like the one before": _mean(gaps[1:] == gaps[:-1]),
        "Gaps under a beat": _mean(gaps < TICKS_PER_QUARTER),
        "Dotted gaps": _mean(np.isin(gaps, (18, 36, 72))),
        "Holds an inner note": gaps.max() >= 2 * TICKS_PER_QUARTER,
        "Log of the last syllable's length in gaps": np.log2(
            (last[-1].end - last[0].onset) / np.median(gaps)
        ),
    }


def meter_features(song: Song, line: int) -> dict[str, float]:
    bar, beat = song.meter.bar_ticks, song.meter.beats.step
    onsets = np.array([notes[0].onset for notes in song.melodies[line]])
    accents = song.meter.accents(onsets)
    stresses = np.array([syllable.stress for syllable in syllables_of(song.lines[line])])
    return {
        "Starts with a pickup": onsets[0] % bar > bar / 2,
        "Starts on the downbeat": onsets[0] % bar == 0,
        "Starts off the beat": accents[0] < Accent.BEAT,
        "Syllables off the beat": _mean(accents < Accent.BEAT),
        "Syllables off the eighths": _mean(onsets % EIGHTH > 0),
        "Syllables on strong beats": _mean(accents == Accent.STRONG_BEAT),
        "Syncopated syllables": _mean((onsets[:-1] % beat > 0) & (np.diff(onsets) > -onsets[:-1] % beat)),
        "Stresses on the beat": _mean(accents[stresses == Stress.STRONG] >= Accent.BEAT),
        "Weak syllables on strong beats": _mean(accents[stresses == Stress.WEAK] == Accent.STRONG_BEAT),
        "Lands its last word on the downbeat": _landing(song, line) == 0,
        "Ends off the beat": accents[-1] < Accent.BEAT,
    }


def _landing(song: Song, line: int) -> int:
    vowels = sum(phoneme in VOWELS for phoneme in rhyme_of(song.lines[line]))
    return song.melodies[line][-vowels][0].onset % song.meter.bar_ticks


def repetition_features(song: Song, line: int) -> dict[str, float]:
    """Against the eight lines before. The first line has none of them."""
    melody, earlier, bar = song.melodies[line], song.melodies[max(0, line - 8) : line], song.meter.bar_ticks
    if not earlier:
        return {}
    tune, before, rhythm = tune_of(melody), tune_of(earlier[-1]), rhythm_of(melody)
    sound = rhyme_of(song.lines[line])
    partners = [at for at in range(max(0, line - 4), line) if rhyme_of(song.lines[at]) == sound]
    return {
        "Starts where an earlier line did": any(
            (melody[0][0].onset - own[0][0].onset) % bar == 0 for own in earlier
        ),
        "Starts where the last line did": (melody[0][0].onset - earlier[-1][0][0].onset) % bar == 0,
        "Opens with an earlier line's rhythm": any(rhythm[:3] == rhythm_of(own)[:3] for own in earlier),
        "Has an earlier line's rhythm": any(rhythm == rhythm_of(own) for own in earlier),
        "Opens with an earlier line's intervals": any(
            np.array_equal(np.diff(tune[:4]), np.diff(tune_of(own)[:4])) for own in earlier
        ),
        "Has an earlier line's tune": any(tune == tune_of(own) for own in earlier),
        "Lands its rhyme on its partner's beat": _mean(
            [_landing(song, line) == _landing(song, at) for at in partners[-1:]]
        ),
        "Moves register from the line before": abs(np.mean(tune) - np.mean(before)),
        "Interval from the line before": abs(tune[0] - before[-1]),
        "Log of the bars since the line before": np.log2(
            (melody[0][0].onset - earlier[-1][0][0].onset) / bar
        ),
    }


def features_of(songs: Sequence[Song]) -> tuple[list[str], Floats, list[str]]:
    """The names; a row for each line of three syllables or more, with NaN for no value; its song."""
    kinds = pitch_features, rhythm_features, meter_features, repetition_features
    lines = [(song, line) for song in songs for line, melody in enumerate(song.melodies) if len(melody) >= 3]
    rows = [{name: value for kind in kinds for name, value in kind(*line).items()} for line in lines]
    names = list(max(rows, key=len))
    table = np.array([[row.get(name, np.nan) for name in names] for row in rows], np.float64)
    return names, table, [song.name for song, _ in lines]


def _logistic_weights(rows: Floats, labels: Floats) -> Floats:
    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = rows @ weights
        value = np.logaddexp(0, scores).sum() - labels @ scores + weights @ weights / 2
        return value, rows.T @ (expit(scores) - labels) + weights

    return minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x


def auc(real: Floats, composed: Floats, songs: Sequence[str]) -> float:
    """Of a logistic regression on lines of songs that it has not seen. Both tables have the same lines."""
    rows, labels = np.vstack([real, composed]), np.repeat([1.0, 0.0], len(real))
    rows = np.nan_to_num((rows - np.nanmean(rows, axis=0)) / (np.nanstd(rows, axis=0) + 1e-9))
    rows = np.column_stack([rows, np.ones(len(rows))])
    folds, scores = np.tile(np.unique(songs, return_inverse=True)[1] % FOLDS, 2), np.zeros(len(rows))
    for fold in range(FOLDS):
        scores[folds == fold] = rows[folds == fold] @ _logistic_weights(
            rows[folds != fold], labels[folds != fold]
        )
    return float(mannwhitneyu(scores[: len(real)], scores[len(real) :]).statistic / len(real) ** 2)
