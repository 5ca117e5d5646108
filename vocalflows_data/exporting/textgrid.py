"""Praat's TextGrid, in its long text form."""

from collections.abc import Iterator

from vocalflows_data.alignment.records import Alignment
from vocalflows_data.exporting.intervals import line_intervals, phoneme_intervals, word_intervals

_TIERS = {"lines": line_intervals, "words": word_intervals, "phonemes": phoneme_intervals}


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def textgrid_rows(alignment: Alignment) -> Iterator[str]:
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "")
    yield from ("xmin = 0", f"xmax = {alignment.duration}", "tiers? <exists>", f"size = {len(_TIERS)}")
    yield "item []:"
    for tier, (name, intervals_of) in enumerate(_TIERS.items(), start=1):
        intervals = intervals_of(alignment)
        yield f"    item [{tier}]:"
        yield '        class = "IntervalTier"'
        yield f"        name = {_quoted(name)}"
        yield "        xmin = 0"
        yield f"        xmax = {alignment.duration}"
        yield f"        intervals: size = {len(intervals)}"
        for number, interval in enumerate(intervals, start=1):
            yield f"        intervals [{number}]:"
            yield f"            xmin = {interval.start}"
            yield f"            xmax = {interval.end}"
            yield f"            text = {_quoted(interval.label)}"
