"""`measure_flows`: from folders of takes to the judge's word error rates and their variety."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vocalflows_bench.error_rates import Errors, pooled, word_errors
from vocalflows_bench.flows.folders import SavedSuggestion, find_suggestions
from vocalflows_bench.flows.groups import grouped
from vocalflows_bench.flows.judge import JUDGE, load_judge, require_independent, transcripts
from vocalflows_bench.flows.variety import Variety, variety_of
from vocalflows_bench.normalizer import NORMALIZER_VERSION
from vocalflows_bench.provenance import name_mark
from vocalflows_bench.recognizers import Recognizer, lineage_of, provenance_of
from vocalflows_bench.statistics import interval

FLOWS_VERSION = 1


@dataclass(frozen=True)
class Rate:
    """Word errors pooled over takes. The 95% interval is over lyrics, and None for a single one."""

    wer: float
    words: int
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class MeasuredSuggestion:
    """`errors` are those of each take, in order."""

    errors: tuple[Errors, ...]
    variety: Variety


@dataclass(frozen=True)
class FlowGroup:
    """Suggestions that were made in one way."""

    label: str
    lyrics: int
    first_take: Rate
    all_takes: Rate
    suggestions: tuple[MeasuredSuggestion, ...]


@dataclass(frozen=True)
class FlowReport:
    """It holds no lyric and no local path."""

    judge: str
    revision: str
    precision: str
    groups: tuple[FlowGroup, ...]

    def to_record(self) -> dict[str, Any]:
        return {"format_version": FLOWS_VERSION, "normalizer_version": NORMALIZER_VERSION} | asdict(self)


def rate_of(errors: Iterable[tuple[str, Errors]]) -> Rate:
    """Of takes, each with its lyric. Takes of one lyric are resampled together, whatever their seeds."""
    by_lyric = defaultdict(list)
    for lyric, own in errors:
        by_lyric[lyric].append(own)
    totals = [pooled(own) for own in by_lyric.values()]
    whole = pooled(totals)
    return Rate(whole.rate, whole.length, interval([e.total for e in totals], [e.length for e in totals]))


def _group(label: str, members: Sequence[SavedSuggestion], heard: Mapping[Path, str]) -> FlowGroup:
    measured = [
        MeasuredSuggestion(tuple(word_errors(s.lyric, heard[t.audio]) for t in s.takes), variety_of(s.takes))
        for s in members
    ]
    errors = [(saved.lyric, own.errors) for saved, own in zip(members, measured, strict=True)]
    return FlowGroup(
        label,
        lyrics=len({suggestion.lyric for suggestion in members}),
        first_take=rate_of((lyric, own[0]) for lyric, own in errors),
        all_takes=rate_of((lyric, pooled(own)) for lyric, own in errors),
        suggestions=tuple(measured),
    )


def measure_flows(
    *folders: str | Path,
    judge: str | Path | Recognizer = JUDGE,
    device: str | None = None,
    cache: str | Path | None = None,
    trust_remote_code: bool = False,
    progress: bool = False,
) -> FlowReport:
    """Of every suggestion in and below `folders`. A judge that guided the search for one is refused."""
    suggestions = find_suggestions([Path(folder) for folder in folders])
    if isinstance(judge, str | Path):
        require_independent(str(judge), [name_mark(str(judge))], suggestions)  # before it is downloaded
        judge = load_judge(str(judge), device, trust_remote_code=trust_remote_code)
    require_independent(judge.name, lineage_of(judge), suggestions)
    files = [take.audio for suggestion in suggestions for take in suggestion.takes]
    texts = transcripts(judge, files, Path(cache) if cache else None, progress=progress)
    heard, model = dict(zip(files, texts, strict=True)), provenance_of(judge)
    groups = tuple(_group(label, members, heard) for label, members in grouped(suggestions).items())
    return FlowReport(model.name, model.revision, model.precision, groups)
