"""`survey_report`: from a study's answers to its figures, a page and a spreadsheet."""

import csv
import io
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from vocalflows_bench.survey.analysis import Findings, analyse
from vocalflows_bench.survey.answers import COLUMNS
from vocalflows_bench.survey.figure import figure_png
from vocalflows_bench.survey.participants import (
    FAILED_CHECK,
    INCLUDED,
    UNFINISHED,
    Participant,
    participants_of,
)
from vocalflows_bench.survey.sources import Responses, read_responses
from vocalflows_bench.survey.tables import Table, tables_of
from vocalflows_data.files import json_bytes, read_versioned
from vocalflows_data.output import Kind, Output, OutputFolder
from vocalflows_data.templates import render

REPORT_VERSION = 1
FIGURE = "figure-9.png"
_RECORD, _PAGE, _ANSWERS = "report.json", "report.html", "answers.csv"
_FEW = 10
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _earlier_files(out: Output) -> list[str]:
    has_figure = bool(read_versioned(out.fetch(_RECORD), REPORT_VERSION)["findings"])
    return [_RECORD, _PAGE, _ANSWERS, *[FIGURE] * has_figure]


def _as_text(value: object) -> object:
    """A spreadsheet runs a cell that begins like a formula, and in some regions begins a cell at a ";"."""
    if not isinstance(value, str):
        return value
    return ";".join(f"'{p}" if p.lstrip(' "').startswith(_FORMULA_STARTS) else p for p in value.split(";"))


@dataclass(frozen=True)
class SurveyReport:
    """`findings` is None until someone has finished and passed the attention check."""

    responses: Responses
    participants: tuple[Participant, ...]
    findings: Findings | None

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(participant.status for participant in self.participants)
        return {status: counts[status] for status in (INCLUDED, FAILED_CHECK, UNFINISHED)}

    @property
    def tables(self) -> list[Table]:
        return tables_of(self.findings) if self.findings else []

    @property
    def notes(self) -> list[str]:
        counts, study = self.counts, self.responses.design.hash
        if not self.participants:
            notes = [f"Study {study} has no answers yet."]
        else:
            notes = [
                f"Study {study}. Participants counted: {counts[INCLUDED]} of {len(self.participants)}. "
                f"Unfinished: {counts[UNFINISHED]}. Failed the attention check: {counts[FAILED_CHECK]}.",
                "Brackets hold 95% intervals over participants."
                if self.findings
                else "There are no figures yet.",
            ]
        if 0 < counts[INCLUDED] < _FEW:
            notes.append(
                f"With fewer than {_FEW} participants the intervals are too narrow: conclude nothing yet."
            )
        for other, answers in self.responses.other_studies.items():
            notes.append(
                f"Answers to another study are kept apart ({answers}): see them with --study {other}."
            )
        return notes

    def __str__(self) -> str:
        return "\n\n".join(["\n".join(self.notes), *map(str, self.tables)])

    def _csv(self) -> bytes:
        design, file = self.responses.design, io.StringIO()
        about = {clip.id: (design.lyrics[clip.lyric], clip.method) for clip in design.clips}
        status = {participant.id: participant.status for participant in self.participants}
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, "lyric", "method", "status"])
        for answer in self.responses.answers:
            row = [
                *answer.to_record().values(),
                *about.get(answer.clip or "", ("", "")),
                status[answer.participant],
            ]
            writer.writerow(map(_as_text, row))
        return file.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents

    def save(self, folder: str | Path | None = None, *, force: bool = False) -> Path:
        """Write the page, figure, numbers and answers; without a folder, to a new `survey-report-N`."""
        if folder is None:
            folder = next(path for n in count(1) if not (path := Path(f"survey-report-{n}")).exists())
        record = {
            "format_version": REPORT_VERSION,
            "study": self.responses.design.hash,
            "participants": self.counts,
            "other_studies": self.responses.other_studies,
            "findings": self.findings and asdict(self.findings),
        }
        page = render(
            Path(__file__).with_name("report.html"), notes=self.notes, tables=self.tables, figure=FIGURE
        )
        files = {_ANSWERS: self._csv(), _PAGE: page.encode(), _RECORD: json_bytes(record)}
        figure = {FIGURE: figure_png(self.findings)} if self.findings else {}
        OutputFolder(folder, Kind("survey-report", _RECORD, _earlier_files), force=force).save(files | figure)
        return Path(folder)


def survey_report(source: str | Path, *, study: str | None = None) -> SurveyReport:
    """`source` is a study's folder, a store, or a mirror's Hub id. `study` chooses one by its hash."""
    responses = read_responses(source, study)
    participants = participants_of(responses.design, responses.answers)
    included = [participant for participant in participants if participant.status == INCLUDED]
    return SurveyReport(
        responses, tuple(participants), analyse(responses.design, included) if included else None
    )
