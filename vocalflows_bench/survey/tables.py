"""The findings as rows of text, for the terminal and the page alike."""

from dataclasses import dataclass

from vocalflows_bench.survey.analysis import Comparison, Estimate, Findings, LyricFindings
from vocalflows_bench.survey.participants import EXACT, MELODY, RECOGNITION, WORDS
from vocalflows_bench.survey.study import METHODS

_NAMES = {
    RECOGNITION: "Recognition, 1 to 5",
    MELODY: "Melody, 1 to 5",
    WORDS: "Words right",
    EXACT: "Whole lyric right",
}
_ABSENT = "-"


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def __str__(self) -> str:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(estimate: Estimate | None, measure: str | None = None) -> str:
    if estimate is None:
        return _ABSENT
    number = ("{:.2f}" if measure in (RECOGNITION, MELODY) else "{:.1%}").format
    ends = f" ({' to '.join(map(number, estimate.interval))})" if estimate.interval else ""
    return number(estimate.value) + ends


def _compared(header: tuple[str, ...], comparisons: dict[str, Comparison]) -> Table:
    rows = (
        (
            _NAMES[measure],
            _cell(c.first, measure),
            _cell(c.second, measure),
            _ABSENT if c.p is None else f"{c.p:.2g}",
        )
        for measure, c in comparisons.items()
    )
    return Table(header, tuple(rows))


def _shares(findings: Findings) -> Table:
    rows = (
        (
            "rated the takes more recognisable than the baseline",
            _cell(findings.takes_more_recognisable),
            "95.6%",
        ),
        (
            "rated the takes' melody above their recognition",
            _cell(findings.more_melodic_than_recognisable),
            "73.9%",
        ),
        ("make music", _cell(findings.musicians), "58%"),
    )
    return Table(("Participants who", "This survey", "The thesis's survey"), rows)


def _first_hearings(lyric: LyricFindings, method: str) -> tuple[str, ...]:
    exact, words = lyric.scores[EXACT][method], lyric.scores[WORDS][method]
    return lyric.text, method, str(exact.participants if exact else 0), _cell(exact), _cell(words)


def _counted(items: list[tuple[str, int]]) -> str:
    return ", ".join(f"{text} ({count})" for text, count in items) or _ABSENT


def tables_of(findings: Findings) -> list[Table]:
    return [
        _compared(("Against the baseline", "Takes", "Baseline", "Paired p"), findings.against_baseline),
        _shares(findings),
        _compared(("Takes, by involvement", "Musicians", "Others", "p"), findings.by_involvement),
        Table(
            ("First hearings", "Method", "Heard by", _NAMES[EXACT], _NAMES[WORDS]),
            tuple(_first_hearings(lyric, method) for lyric in findings.lyrics for method in METHODS),
        ),
        Table(
            ("Takes of", "Words most missed", "Misheard as"),
            tuple(
                (lyric.text, _counted(lyric.missed), _counted(lyric.misheard)) for lyric in findings.lyrics
            ),
        ),
    ]
