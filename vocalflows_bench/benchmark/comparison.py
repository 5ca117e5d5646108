"""Whether one system is better than another on the same songs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.benchmark.records import Result
from vocalflows_bench.benchmark.submissions import read_submission
from vocalflows_bench.statistics import CONFIDENCE, interval, paired_p, smallest_p
from vocalflows_data.errors import VocalFlowsError


@dataclass(frozen=True)
class Comparison:
    """`difference` is the first's WER less the second's. `groups` counts the songs, or singers, paired."""

    first: Result
    second: Result
    difference: float
    interval: tuple[float, float] | None
    p: float
    groups: int

    @property
    def verdict(self) -> str:
        if (lowest := smallest_p(self.groups)) > 1 - CONFIDENCE:
            return (
                f"Too few songs to tell: with {self.groups}, p can never fall below {lowest:.2g}. "
                "Test on at least 6, as with --split all."
            )
        if self.p > 1 - CONFIDENCE:
            return "These songs do not show that either is better."
        return f"The {'first' if self.difference < 0 else 'second'} is better on these songs."


def _require_comparable(first: Result, second: Result) -> None:
    aspects = ("test set", "references", "task", "normaliser")
    differing = [name for name, a, b in zip(aspects, first.contest, second.contest, strict=True) if a != b]
    if not differing and Counter(s.recording for s in first.songs) != Counter(
        s.recording for s in second.songs
    ):
        differing = ["recordings"]
    if differing:
        raise VocalFlowsError(f"These results cannot be compared: they differ in {', '.join(differing)}.")


def compare_results(first: Result, second: Result) -> Comparison:
    """Songs are paired by recording, so the two builds may give them different ids."""
    _require_comparable(first, second)
    group_of = {song.recording: song.group for song in first.songs}
    differences: Counter[str] = Counter()
    lengths: Counter[str] = Counter()
    for song in first.songs:
        differences[group_of[song.recording]] += song.words.total
        lengths[group_of[song.recording]] += song.words.length
    for song in second.songs:
        differences[group_of[song.recording]] -= song.words.total
    values = list(differences.values())
    spread = interval(values, list(lengths.values()))
    return Comparison(first, second, first.wer - second.wer, spread, paired_p(values), len(values))


def compare(first: str | Path, second: str | Path) -> Comparison:
    """The paired test of two runs' folders or submissions' files."""
    return compare_results(read_submission(Path(first))[0], read_submission(Path(second))[0])
