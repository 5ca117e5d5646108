"""A build's word onsets against reference times: a CSV of `word,start` for each song, a row a word.

python -m benchmarks.alignment DATA REFERENCES
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from vocalflows_data.building.store import Build

TOLERANCE_SECONDS = 0.3


def report(name: str, errors: list[float]) -> None:
    close = np.mean(np.array(errors) <= TOLERANCE_SECONDS)
    mean, median = np.mean(errors), np.median(errors)
    print(f"{name:45} {len(errors):5} {close:7.1%}  mean {mean:.3f} s  median {median:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("references", type=Path, help='holds "Artist - Title.csv"')
    options = parser.parse_args()
    build, by_act = Build(options.data), defaultdict(list)
    manifest = build.manifest()
    for song in manifest.songs:
        alignment = build.entry(song.key).alignment()
        if alignment.guided:
            raise SystemExit(f"{song.title} was aligned from timed lyrics, so its figure would not count.")
        with (options.references / f"{song.artist} - {song.title}.csv").open(encoding="utf-8") as file:
            rows = zip(csv.DictReader(file), alignment.words(), strict=True)
            errors = [abs(word.start - float(row["start"])) for row, word in rows]
        report(song.title, errors)
        by_act[song.artist] += errors
    for artist, errors in by_act.items():
        report(f"By {artist}", errors)
    report("All", [error for errors in by_act.values() for error in errors])
    print(f"Songs that failed to build, and are not counted: {len(manifest.failed)}")


if __name__ == "__main__":
    main()
