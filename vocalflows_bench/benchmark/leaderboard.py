"""Ranks results, with a board for each test set, task and normaliser, and compares two of them."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.alignment import report as alignment
from vocalflows_bench.alignment.result import ALIGNMENT_RESULT, AlignmentResult
from vocalflows_bench.benchmark.report import (
    TRAINED,
    few_groups_caution,
    model_label,
    one_line,
    percent,
    set_title,
    speed,
    with_interval,
)
from vocalflows_bench.benchmark.result import RESULT, Result
from vocalflows_bench.benchmark.submit import MAINTAINERS, SUBMISSIONS, read_submission
from vocalflows_bench.corpora import official_name
from vocalflows_bench.metrics import CONFIDENCE, interval, paired_p, smallest_p
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.hub import dataset_folder
from vocalflows_data.io.records import RecordFormat
from vocalflows_data.io.templates import render

MAINTAINERS_FILE = Path(__file__).with_name("maintainers.json")
COLUMNS = ("Rank", "Model", "Audio", "WER (95% interval)", "CER", "Speed", "Trained on test", "Checked")
_QUOTED = "as the VocalFlows thesis quotes it"
_OU, _CIFKA = "Ou et al. 2022", "Cífka et al., ISMIR 2024"


@dataclass(frozen=True)
class PublishedFigure:
    """A figure from a paper. It belongs to its own test set, and is not ranked."""

    system: str
    wer_percent: float
    test_set: str
    source: str


PUBLISHED = (
    PublishedFigure(
        "VocalFlows ALT", 46.7, "its own isolated words, 70/30", "the VocalFlows thesis, Table 2"
    ),
    PublishedFigure(
        "TDNN-F trained on DSing1",
        42.3,
        "not named; presumably DSing",
        f"{_QUOTED}; that paper's best system has 19.6",
    ),
    PublishedFigure("MSTRE-Net", 42.1, "not named; presumably DALI", _QUOTED),
    PublishedFigure("wav2vec 2.0 transfer", 12.99, "DSing", _OU),
    PublishedFigure("wav2vec 2.0 transfer", 30.85, "DALI", _OU),
    PublishedFigure("wav2vec 2.0 transfer", 33.13, "Jamendo", _OU),
    PublishedFigure("AudioShake v3", 17.3, "Jam-ALT English", _CIFKA),
    PublishedFigure("LyricWhiz", 24.6, "Jam-ALT English", _CIFKA),
    PublishedFigure("Whisper large-v2 with Demucs", 33.3, "Jam-ALT English", _CIFKA),
    PublishedFigure("Whisper large-v3 on the mix", 36.4, "Jam-ALT English", _CIFKA),
    PublishedFigure("Whisper large-v3 with Demucs", 43.0, "Jam-ALT English", _CIFKA),
)


@dataclass(frozen=True)
class MaintainerResults:
    """The maintainers' results, which come with the package."""

    results: tuple[Result, ...]


MAINTAINERS_FORMAT = RecordFormat(MaintainerResults)


@dataclass(frozen=True)
class Row:
    """`rank` is None for a model that was trained on test songs. `checked` says who counted the errors."""

    rank: int | None
    result: Result
    checked: str

    @property
    def cells(self) -> tuple[str, ...]:
        """Plain text, in the order of `COLUMNS`. It may come from anyone: escape it in a page."""
        result = self.result
        cells = (
            str(self.rank or "-"),
            model_label(result.model),
            f"{result.audio} (stems: {result.separator})" if result.separator else result.audio,
            with_interval(result.wer, result.wer_interval),
            percent(result.cer),
            speed(result.times_real_time, result.hardware),
            TRAINED[result.trained_on_test],
            self.checked,
        )
        return tuple(map(one_line, cells))


@dataclass(frozen=True)
class Board:
    """`title` names the test set. The rows are best first."""

    title: str
    task: str
    fingerprint: str
    normalizer_version: int
    rows: tuple[Row, ...]

    @property
    def caution(self) -> str:
        return few_groups_caution(min(len(row.result.groups) for row in self.rows), "songs or singers")


@dataclass(frozen=True)
class Leaderboard:
    """`boards` are of transcription. `problems` names each submission that was left out, with the cause."""

    boards: tuple[Board, ...]
    problems: tuple[str, ...] = ()
    published: tuple[PublishedFigure, ...] = PUBLISHED
    alignment_boards: tuple[alignment.AlignmentBoard, ...] = ()

    def markdown(self) -> str:
        template = Path(__file__).with_name("leaderboard.md")
        return render(template, leaderboard=self, columns=COLUMNS, alignment_columns=alignment.COLUMNS)


def _board(entries: Sequence[tuple[Result, str]]) -> Board:
    """Equal scores share a rank."""
    rates = sorted(result.wer for result, _ in entries if not result.trained_on_test)
    rows = tuple(
        Row(None if result.trained_on_test else 1 + bisect_left(rates, result.wer), result, checked)
        for result, checked in sorted(entries, key=lambda e: (bool(e[0].trained_on_test), e[0].wer, e[0].cer))
    )
    first = entries[0][0]
    return Board(one_line(set_title(first)), first.task, first.fingerprint, first.normalizer_version, rows)


def ranked(entries: Iterable[tuple[Result, str]]) -> tuple[Board, ...]:
    """Boards from results and how each was checked: official sets first, and the smaller of them first."""
    comparable: dict[tuple[str, str, str, int], list[tuple[Result, str]]] = {}
    for result, checked in dict.fromkeys(entries):
        comparable.setdefault(result.board_key, []).append((result, checked))
    return tuple(
        sorted(
            map(_board, comparable.values()),
            key=lambda b: (
                b.title != official_name(b.fingerprint),
                len(b.rows[0].result.songs),
                b.title,
                b.task,
            ),
        )
    )


def _runs(folder: Path) -> Iterator[Path]:
    """Hidden folders are skipped, since a run writes the draft of its result in one."""
    for parent, inner, files in os.walk(folder):
        inner[:] = [name for name in inner if not name.startswith(".")]
        if RESULT in files and Path(parent).name != SUBMISSIONS:
            yield Path(parent)
        if ALIGNMENT_RESULT in files:
            yield Path(parent, ALIGNMENT_RESULT)


def _submissions(source: str | Path) -> dict[str, Path]:
    """By names that hold no local path."""
    if Path(source).is_file():
        return {Path(source).name: Path(source)}
    folder = dataset_folder(source, [f"{SUBMISSIONS}/*.json"])
    if (folder / RESULT).is_file():
        return {folder.resolve().name: folder} | {path.name: path for path in folder.glob(ALIGNMENT_RESULT)}
    paths = [*_runs(folder), *folder.glob("[!.]*.json"), *folder.glob(f"{SUBMISSIONS}/[!.]*.json")]
    return {path.relative_to(folder).as_posix(): path for path in sorted(paths)}


def leaderboard(*sources: str | Path) -> Leaderboard:
    """Rank the maintainers' results, and those of any runs, submissions, results folders or Hub datasets.

    Returns the transcription `boards` and the `alignment_boards`, which `markdown()` formats, and the
    `problems` of submissions that were left out.

    >>> [board.title for board in vocalflows.leaderboard().boards][0]
    'open-songs test'
    """
    aligners = alignment.MAINTAINERS_FORMAT.read(alignment.MAINTAINERS_FILE).results
    entries: list[tuple[Result | AlignmentResult, str]] = [(result, MAINTAINERS) for result in aligners]
    entries += [(result, MAINTAINERS) for result in MAINTAINERS_FORMAT.read(MAINTAINERS_FILE).results]
    problems = []
    for source in sources:
        if not (paths := _submissions(source)):
            problems.append(f"{Path(source).name} holds no finished run and no submission.")
        for name, path in paths.items():
            try:
                entries.append(read_submission(path))
            except VocalFlowsError as error:
                problems.append(f"{name} is left out. {str(error).replace(str(path), name)}")
    return Leaderboard(
        ranked((result, checked) for result, checked in entries if isinstance(result, Result)),
        tuple(map(one_line, problems)),
        alignment_boards=alignment.alignment_boards(
            ((result, checked) for result, checked in entries if isinstance(result, AlignmentResult)),
            {result.checksum: result.test_set for result in aligners},
        ),
    )


@dataclass(frozen=True)
class Comparison:
    """`difference` is the first's WER minus the second's. `groups` counts the songs, or singers, paired."""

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


def _compared(first: Result, second: Result) -> Comparison:
    aspects = ("test set", "references", "task", "normaliser")
    differing = [
        name for name, a, b in zip(aspects, first.board_key, second.board_key, strict=True) if a != b
    ]
    if not differing and sorted(s.recording for s in first.songs) != sorted(
        s.recording for s in second.songs
    ):
        differing = ["recordings"]
    if differing:
        raise VocalFlowsError(f"These results cannot be compared: they differ in {', '.join(differing)}.")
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
    """Test whether one run or submission has a lower WER than another, by a paired permutation test.

    Songs are paired by recording, so two builds may give them different ids. Returns the `difference` in
    WER (first minus second), its 95% `interval`, the two-sided `p`, and a `verdict` in words.
    """
    one, other = (read_submission(Path(path))[0] for path in (first, second))
    if not (isinstance(one, Result) and isinstance(other, Result)):
        raise VocalFlowsError("Only transcription results can be compared: rank aligners with `leaderboard`.")
    return _compared(one, other)
