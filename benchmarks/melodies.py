"""Compares composed melodies with real ones and with random notes in the key.

    python benchmarks/melodies.py CHARTS PHRASES [--takes FOLDER]

CHARTS is a folder of UltraStar charts, and PHRASES a text file with a phrase on each line.
"""

import argparse
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from vocalflows_data.pronunciation import Word, pronounce_line
from vocalflows_ga.music import STYLES, MusicOptions, arrange, compose, notes_of

TAKES = 10
VOICE_PITCH = 57.0
# Freestyle and rap rows are left out, since their pitch means nothing.
PITCHED_ROW = re.compile(r"[:*]\s*-?\d+\s+\d+\s+(-?\d+)(?:\s(.*))?")
COLUMNS = (
    "Melodies",
    "Lines",
    "Notes a line",
    "Repeats",
    "Steps",
    "Leaps",
    "Mean interval",
    "Range a line",
    "Pitches reused",
    "Tunes in ten",
    "Rhythms in ten",
)


@dataclass(frozen=True)
class Line:
    """MIDI pitches, and their onsets in seconds where these are known."""

    pitches: tuple[int, ...]
    onsets: tuple[float, ...] = ()

    @property
    def gaps(self) -> list[float]:
        return [second - first for first, second in pairwise(self.onsets)]


def count_rhythms(takes: Sequence[Line]) -> int:
    """Gaps within 10 ms are the same, so that the rounding of saved times makes no new rhythm."""
    rhythms: list[list[float]] = []
    for gaps in (take.gaps for take in takes):
        if not any(len(seen) == len(gaps) and np.allclose(seen, gaps, atol=0.01) for seen in rhythms):
            rhythms.append(gaps)
    return len(rhythms)


def chart_lines(chart: Path) -> list[Line]:
    lines: list[list[int]] = [[]]
    for row in chart.read_text(encoding="utf-8", errors="replace").splitlines():
        if note := PITCHED_ROW.fullmatch(row):
            is_held = (note[2] or "").strip() == "~" and lines[-1][-1:] == [int(note[1])]
            if not is_held:
                lines[-1].append(int(note[1]))
        elif row.startswith(("-", "P")):
            lines.append([])
    return [Line(tuple(pitches)) for pitches in lines if len(pitches) > 1]


def composed_takes(words: Sequence[Word], style: str, rng: np.random.Generator) -> list[Line]:
    arrangement = arrange([words], MusicOptions(style=style), VOICE_PITCH, rng)
    takes = [notes_of(melody) for (melody,) in compose([words], arrangement, TAKES, rng)]
    return [
        Line(tuple(note.midi for note in notes), tuple(arrangement.seconds(note.onset) for note in notes))
        for notes in takes
    ]


def random_takes(words: Sequence[Word], rng: np.random.Generator) -> list[Line]:
    arrangement = arrange([words], MusicOptions(), VOICE_PITCH, rng)
    pitches = arrangement.key.pitches(arrangement.low, arrangement.high)
    syllables = sum(len(word.syllables) for word in words)
    return [Line(tuple(rng.choice(pitches, syllables).tolist())) for _ in range(TAKES)]


def saved_takes(path: Path) -> list[Line]:
    """A whole take counts as one line. Raw takes have no notes and are left out."""
    takes = [take["notes"] for take in json.loads(path.read_text("utf-8"))["takes"] if take.get("notes")]
    return [Line(tuple(n["midi"] for n in notes), tuple(n["start"] for n in notes)) for notes in takes]


def measures(name: str, lines: Sequence[Line]) -> list[str]:
    sizes = np.array([abs(second - first) for line in lines for first, second in pairwise(line.pitches)])
    return [
        name,
        str(len(lines)),
        f"{fmean(len(line.pitches) for line in lines):.1f}",
        *(f"{share.mean():.0%}" for share in (sizes == 0, (sizes == 1) | (sizes == 2), sizes > 2)),
        f"{sizes.mean():.2f}",
        f"{fmean(max(line.pitches) - min(line.pitches) for line in lines):.1f}",
        f"{fmean(1 - len(set(line.pitches)) / len(line.pitches) for line in lines):.0%}",
    ]


def suggestion_measures(name: str, suggestions: Sequence[Sequence[Line]]) -> list[str]:
    """Variety is the mean, and in brackets the least, over the suggestions that have ten takes."""
    tens = [takes[:TAKES] for takes in suggestions if len(takes) >= TAKES]
    tunes = [len({take.pitches for take in takes}) for takes in tens]
    rhythms = [count_rhythms(takes) for takes in tens if takes[0].onsets]
    variety = [f"{fmean(counts):.1f} ({min(counts)})" if counts else "" for counts in (tunes, rhythms)]
    return measures(name, [take for takes in suggestions for take in takes]) + variety


def print_table(rows: Sequence[Sequence[str]]) -> None:
    for row in (COLUMNS, ["---"] * len(COLUMNS), *rows):
        print("| " + " | ".join([*row, *[""] * (len(COLUMNS) - len(row))]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("charts", type=Path)
    parser.add_argument("phrases", type=Path)
    parser.add_argument("--takes", type=Path, help="measure every takes.json below this folder instead")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    phrases = [
        pronounce_line(text) for text in arguments.phrases.read_text("utf-8").splitlines() if text.strip()
    ]
    real = [line for chart in sorted(arguments.charts.rglob("*.txt")) for line in chart_lines(chart)]
    if not real or not phrases:
        parser.error("CHARTS must hold an UltraStar chart, and PHRASES a phrase.")

    # Range and reuse grow with a line's length, so the fair comparison is with real lines as short as ours.
    syllables = [sum(len(word.syllables) for word in words) for words in phrases]
    short = [line for line in real if min(syllables) <= len(line.pitches) <= max(syllables)]
    rows = [measures("Real songs", real)]
    if short:
        rows.append(measures(f"Real lines of {min(syllables)} to {max(syllables)} notes", short))
    rows.append(suggestion_measures("Random notes in the key", [random_takes(w, rng) for w in phrases]))
    if arguments.takes:
        saved = [saved_takes(path) for path in sorted(arguments.takes.rglob("takes.json"))]
        if not any(saved):
            parser.error(f"No takes.json below {arguments.takes} has notes.")
        print_table([*rows, suggestion_measures("Saved takes", saved)])
        return
    started = time.process_time()
    for style in STYLES:
        rows.append(suggestion_measures(style, [composed_takes(words, style, rng) for words in phrases]))
    print_table(rows)
    print(f"\n{(time.process_time() - started) / len(phrases) / len(STYLES):.3f} s of CPU time for ten takes")


if __name__ == "__main__":
    main()
