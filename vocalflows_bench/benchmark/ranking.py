"""The leaderboard: a board for each test set, task and normaliser."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.benchmark.published import PUBLISHED, PublishedFigure
from vocalflows_bench.benchmark.records import Result
from vocalflows_bench.benchmark.storing import RESULT, read_record
from vocalflows_bench.benchmark.submissions import MAINTAINERS, SUBMISSIONS, read_submission
from vocalflows_bench.benchmark.summary import (
    FEW_GROUPS,
    TRAINED,
    one_line,
    percent,
    set_title,
    speed,
    with_interval,
)
from vocalflows_bench.corpora import official_name
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.hub import dataset_folder
from vocalflows_data.templates import render

MAINTAINERS_FILE = Path(__file__).with_name("maintainers.json")
COLUMNS = ("Rank", "Model", "Audio", "WER (95% interval)", "CER", "Speed", "Trained on test", "Checked")


@dataclass(frozen=True)
class Shipped:
    results: tuple[Result, ...]


@dataclass(frozen=True)
class Row:
    """`rank` is None for a model that was trained on test songs. `checked` says who counted the errors."""

    rank: int | None
    result: Result
    checked: str

    @property
    def cells(self) -> tuple[str, ...]:
        """Plain text, in the order of `COLUMNS`. It may come from anyone: escape it in a page."""
        result, model = self.result, self.result.model
        details = ", ".join(filter(None, [model.revision.removeprefix("sha256:")[:8], model.precision]))
        cells = (
            str(self.rank or "-"),
            f"{model.name} ({details})" if details else model.name,
            f"{result.audio} (stems: {result.separator})" if result.separator else result.audio,
            with_interval(result.wer, result.wer_interval),
            percent(result.cer),
            speed(result),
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
        groups = min(len(row.result.groups) for row in self.rows)
        if groups >= FEW_GROUPS:
            return ""
        return (
            f"With so few songs or singers ({groups}), intervals are too narrow and close ranks mean little."
        )


@dataclass(frozen=True)
class Leaderboard:
    """`problems` names each submission that was left out, with the cause."""

    boards: tuple[Board, ...]
    problems: tuple[str, ...] = ()
    published: tuple[PublishedFigure, ...] = PUBLISHED

    def markdown(self) -> str:
        return render(Path(__file__).with_name("leaderboard.md"), leaderboard=self, columns=COLUMNS)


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
    contests: dict[tuple[str, str, str, int], list[tuple[Result, str]]] = {}
    for result, checked in dict.fromkeys(entries):
        contests.setdefault(result.contest, []).append((result, checked))
    return tuple(
        sorted(
            map(_board, contests.values()),
            key=lambda b: (
                b.title != official_name(b.fingerprint),
                len(b.rows[0].result.songs),
                b.title,
                b.task,
            ),
        )
    )


def _runs(folder: Path) -> Iterator[Path]:
    """Hidden folders are passed over: a run drafts its result in one."""
    for parent, inner, files in os.walk(folder):
        inner[:] = [name for name in inner if not name.startswith(".")]
        if RESULT in files and Path(parent).name != SUBMISSIONS:
            yield Path(parent)


def _submissions(source: str | Path) -> dict[str, Path]:
    """By names that hold no local path."""
    if Path(source).is_file():
        return {Path(source).name: Path(source)}
    folder = dataset_folder(source, [f"{SUBMISSIONS}/*.json"])
    if (folder / RESULT).is_file():
        return {folder.resolve().name: folder}
    paths = [*_runs(folder), *folder.glob("[!.]*.json"), *folder.glob(f"{SUBMISSIONS}/[!.]*.json")]
    return {path.relative_to(folder).as_posix(): path for path in sorted(paths)}


def leaderboard(*sources: str | Path) -> Leaderboard:
    """The maintainers' rows, with those of any runs, submissions, and results folders or datasets."""
    entries = [(result, MAINTAINERS) for result in read_record(MAINTAINERS_FILE, Shipped).results]
    problems = []
    for source in sources:
        if not (paths := _submissions(source)):
            problems.append(f"{Path(source).name} holds no finished run and no submission.")
        for name, path in paths.items():
            try:
                entries.append(read_submission(path))
            except VocalFlowsError as error:
                problems.append(f"{name} is left out. {str(error).replace(str(path), name)}")
    return Leaderboard(ranked(entries), tuple(map(one_line, problems)))
