"""The maintainers' rows of the leaderboard, from finished `bench run --split all` folders.

Each run gives two rows: all the songs, and the official split. They replace the rows that the package ships,
and are printed as Markdown. Only counts are kept, never lyrics.

    python benchmarks/leaderboard.py DATA RUN...
"""

import argparse
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from vocalflows_bench.benchmark.leaderboard import (
    MAINTAINERS_FILE,
    MAINTAINERS_FORMAT,
    Leaderboard,
    MaintainerResults,
    ranked,
)
from vocalflows_bench.benchmark.result import Result, SongText
from vocalflows_bench.benchmark.score import fully_scored
from vocalflows_bench.benchmark.submit import MAINTAINERS, checked
from vocalflows_bench.corpora import Corpus, load_corpus, official_name


def part_of(result: Result, texts: Sequence[SongText], recordings: Collection[str], name: str) -> Result:
    """The result on some of its songs, as if the model had been run on those alone."""
    kept = [pair for pair in zip(result.songs, texts, strict=True) if pair[0].recording in recordings]
    songs = tuple(song for song, _ in kept)
    part = replace(result, test_set=name, songs=songs, doubted_words=None)
    return fully_scored(part, [text for _, text in kept])


def both_results(run: Path, test: Corpus) -> tuple[Result, Result]:
    submission = checked(run)
    whole = submission.result
    part = part_of(whole, submission.texts or (), {song.recording for song in test.songs}, test.name)
    if part.songs == whole.songs or not all(
        official_name(result.scored_fingerprint) for result in (part, whole)
    ):
        raise SystemExit(f"{run} is not a run on all of open-songs, or DATA is not its build.")
    return part, whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", help="open-songs, or a build of it")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    parser.add_argument("--out", type=Path, default=MAINTAINERS_FILE, help="default: the package's own file")
    options = parser.parse_args()
    test = load_corpus(options.data)
    results = tuple(result for run in options.runs for result in both_results(run, test))
    MAINTAINERS_FORMAT.write(options.out, MaintainerResults(results))
    print(Leaderboard(ranked((result, MAINTAINERS) for result in results)).markdown(), end="")


if __name__ == "__main__":
    main()
