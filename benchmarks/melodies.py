"""Tells composed melodies from the real tunes of the same lines, and looks for tunes that were memorised.

    python -m benchmarks.melodies SCORES CHARTS PHRASES

SCORES is the folder that the model was fitted to, CHARTS a folder of UltraStar charts, and PHRASES a text
file with a phrase on each line.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.charts import read_chart, with_inferred_bars
from benchmarks.common import print_table, read_phrases
from benchmarks.melody_features import auc, features_of
from scripts.melody.scores import Song, is_held_out, read_scores
from vocalflows_data.pronunciation import Word, pronounce_line
from vocalflows_ga.music import STYLES, Melody, MusicOptions, arrange, compose, rhythm_of, tune_of

TAKES, VOICE_PITCH = 10, 57.0
RUN = 8  # notes
SHOWN = (
    "Starts with a pickup",
    "Starts where an earlier line did",
    "Lands its rhyme on its partner's beat",
    "Lands its last word on the downbeat",
    "Leaps a fourth or more",
    "Holds an inner note",
    "Opens with an earlier line's rhythm",
    "Syllables off the beat",
    "Syncopated syllables",
    "Moves register from the line before",
)


def takes_of(
    lines: Sequence[Sequence[Word]], options: MusicOptions, count: int, seed: int
) -> list[tuple[Melody, ...]]:
    rng = np.random.default_rng(seed)
    return compose(lines, arrange(lines, options, VOICE_PITCH, rng), count, rng)


def composed(songs: Sequence[Song], style: str, seed: int) -> list[Song]:
    """One take of each song's words, in its key and meter, and at its tempo where that is known."""
    takes = []
    for number, song in enumerate(songs):
        options = MusicOptions(style=style, key=str(song.key), meter=str(song.meter), bpm=song.bpm)
        take = replace(song, melodies=takes_of(song.lines, options, 1, 10_000 * seed + number)[0])
        takes.append(with_inferred_bars(take) if song.bpm else take)
    return takes


def print_likeness(sets: dict[str, tuple[str, Sequence[Song]]], seeds: int) -> None:
    rows, shares = [], {}
    for name, (style, songs) in sets.items():
        names, real, owners = features_of(songs)
        tables = [features_of(composed(songs, style, seed))[1] for seed in range(seeds)]
        scores = [auc(real, table, owners) for table in tables]
        rows.append(
            [
                name,
                style,
                str(len(songs)),
                str(len(real)),
                f"{fmean(scores):.2f} ({min(scores):.2f} to {max(scores):.2f})",
            ]
        )
        if style not in shares:
            shown = [names.index(feature) for feature in SHOWN]
            shares |= {
                name: np.nanmean(real, axis=0)[shown],
                style: np.nanmean(np.vstack(tables), axis=0)[shown],
            }
    print_table(["Real songs", "Style", "Songs", "Lines", f"AUC, {len(names)} features"], rows)
    print_table(
        ["A line", *shares],
        (
            [
                feature,
                *(f"{own[at]:.1f}" if "register" in feature else f"{own[at]:.0%}" for own in shares.values()),
            ]
            for at, feature in enumerate(SHOWN)
        ),
    )


def runs_in(melody: Melody, *, with_rhythm: bool) -> Iterator[tuple[int, ...]]:
    """The intervals of each `RUN` notes, so that a transposed copy counts."""
    steps, gaps = np.diff(tune_of(melody)).tolist(), rhythm_of(melody)
    for at in range(len(steps) - RUN + 2):
        yield (*steps[at : at + RUN - 1], *gaps[at : at + RUN - 1] * with_rhythm)


def print_copies(fitted: Sequence[Song], held_out: Sequence[Song]) -> None:
    """Chance is how often real songs that the model never saw share a run with those that it did."""
    own = [song for song in fitted if song.chords]
    sets = {
        "Real, left out": held_out,
        "Composed for the words of those": composed(held_out, "ballad", 0),
        "Composed for the words of fitted songs": composed(own, "ballad", 0),
    }
    rows = {name: [name] for name in sets}
    for with_rhythm in (False, True):
        known = {run for song in fitted for m in song.melodies for run in runs_in(m, with_rhythm=with_rhythm)}
        for name, songs in sets.items():
            lines = [
                runs
                for song in songs
                for m in song.melodies
                if (runs := {*runs_in(m, with_rhythm=with_rhythm)})
            ]
            rows[name].append(f"{fmean(bool(runs & known) for runs in lines):.1%} of {len(lines)}")
    print_table(
        [f"Lines that share {RUN} notes with a fitted song", "Intervals", "And rhythm"], rows.values()
    )


def seconds_for(lines: Sequence[Sequence[Word]], style: str, seed: int = 0) -> float:
    started = time.process_time()
    takes_of(lines, MusicOptions(style=style, chords="Am F C G"), TAKES, seed)
    return time.process_time() - started


def print_variety_and_speed(phrases: Sequence[Sequence[Word]], songs: Sequence[Song]) -> None:
    lyric, rows = list(dict.fromkeys(words for song in songs for words in song.lines))[:100], []
    for style in STYLES:
        tens = [
            [m for (m,) in takes_of([words], MusicOptions(style=style), TAKES, at)]
            for at, words in enumerate(phrases)
        ]
        counts = [[len(set(map(pattern, takes))) for takes in tens] for pattern in (tune_of, rhythm_of)]
        singly = [seconds_for([words], style, at) for at, words in enumerate(lyric)]
        rows.append(
            [
                style,
                *(f"{fmean(own):.1f} ({min(own)})" for own in counts),
                f"{median(singly):.3f} ({max(singly):.3f})",
                *(f"{seconds_for(lyric[:lines], style):.2f}" for lines in (10, 100)),
            ]
        )
    print_table(
        ["Style", "Tunes in ten", "Rhythms in ten", "Seconds for a line", "10 lines", "100 lines"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("scores", "charts", "phrases"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    sheets, lieder = (read_scores(options.scores / name) for name in ("lead-sheets", "lieder"))
    held_out = [song for song in sheets if is_held_out(song.name)]
    charts = [read_chart(path) for path in sorted(options.charts.rglob("*.txt"))]
    if not held_out or len(charts) < 2:
        parser.error("SCORES must hold lead sheets in lead-sheets/, and CHARTS some UltraStar charts.")
    # The costs of `pop` were set by every other chart, from the first.
    sets = {
        "Lead sheets left out": ("ballad", held_out),
        "Charts": ("pop", charts),
        "Charts left out": ("pop", charts[1::2]),
    }
    print_likeness(sets, options.seeds)
    print_copies([song for song in sheets + lieder if not is_held_out(song.name)], held_out)
    print_variety_and_speed([pronounce_line(text) for text in read_phrases(options.phrases)], held_out)


if __name__ == "__main__":
    main()
