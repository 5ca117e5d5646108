"""Reads the words of a Praat TextGrid, each with the times of its phonemes."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

from vocalflows_data.audio import Seconds
from vocalflows_data.errors import VocalFlowsError, listed
from vocalflows_data.io.text import read_text

Span = tuple[Seconds, Seconds]
_Interval = tuple[Seconds, Seconds, str]

DOUBT_TIER = "doubtful"
_WORD_TIERS, _PHONEME_TIERS = ("words", "word"), ("phonemes", "phoneme", "phones", "phone")
_NO_WORD = {"", "sil", "sp", "spn", "<sil>", "<eps>", "<unk>", "<p:>"}
_NO_PHONEME = _NO_WORD | {"pau", "ap"}
_SAME_BOUNDARY: Seconds = 0.02
# A quoted text, or else what the long text format has and the short one lacks.
_LONG_FORMAT = re.compile(r'("[^"]*")|^\s*(?:\w+ ?\[\d*\]:?\s*)*(?:[\w: ]+=[ \t]*|tiers\? *)?', re.MULTILINE)
_STATED_SIZE = re.compile(r'^"IntervalTier"\s+".*"\s+\S+\s+\S+\s+(\d{1,9})', re.MULTILINE)


def read_textgrid(path: Path) -> list[tuple[str, Seconds, Seconds, tuple[Span, ...], bool | None]]:
    """Each word's text, start, end and phonemes, and whether a mark of doubt still starts with it."""
    tiers = _interval_tiers(path)
    if (words := _tier(tiers, _WORD_TIERS, path)) is None:
        others = listed(repr(name[:50]) for name, _ in tiers) or "none"
        raise VocalFlowsError(f"{path.name} has no interval tier named 'words' (it has {others}).")
    labelled = _tier(tiers, _PHONEME_TIERS, path) or []
    phonemes = [(start, end) for start, end, label in labelled if label.lower() not in _NO_PHONEME]
    marks = _tier(tiers, [DOUBT_TIER], path)
    doubted = {round(start, 3) for start, _, label in marks or () if label}
    return [
        (
            label,
            start,
            end,
            _phonemes_of(start, end, phonemes),
            None if marks is None else round(start, 3) in doubted,
        )
        for start, end, label in words
        if label.lower() not in _NO_WORD
    ]


def _interval_tiers(path: Path) -> list[tuple[str, list[_Interval]]]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    # In the long format praatio drops minus signs and refuses exponents, so it is given the short one.
    body = _LONG_FORMAT.sub(r"\1", read_text(path).partition('"TextGrid"')[2]).strip()
    try:
        grid = parseTextgridStr(f'"ooTextFile short"\n"TextGrid"\n\n{body}\n', includeEmptyIntervals=True)
        stored = [tier for tier in grid["tiers"] if tier["class"] == "IntervalTier"]
        sizes = zip(stored, map(int, _STATED_SIZE.findall(body)), strict=True)
        tiers = [(tier, size, [_interval(path, *entry) for entry in tier["entries"]]) for tier, size in sizes]
    except (ValueError, IndexError) as error:
        raise VocalFlowsError(
            f"{path.name} is damaged, or is not a TextGrid: in Praat, use 'Save as text file'."
        ) from error
    for tier, size, intervals in tiers:
        # praatio stops at the first interval that it cannot read, and says nothing.
        if len(intervals) < size and (not intervals or intervals[-1][1] < tier["xmax"]):
            where = f"after interval {len(intervals)} of {tier['name'][:50]!r}"
            raise VocalFlowsError(f"{path.name} is cut short or damaged {where}.")
    return [(tier["name"], intervals) for tier, _, intervals in tiers]


def _interval(path: Path, start: str, end: str, label: str) -> _Interval:
    try:
        return float(start), float(end), label
    except ValueError as error:
        raise VocalFlowsError(
            f"{path.name}: the times of {label[:50]!r} are not numbers: {start[:20]!r} and {end[:20]!r}."
        ) from error


def _tier(
    tiers: Sequence[tuple[str, list[_Interval]]], names: Sequence[str], path: Path
) -> list[_Interval] | None:
    # The Montreal Forced Aligner puts a speaker first: "Ann - words".
    found = [tier for tier in tiers if tier[0].rpartition(" - ")[2].lower() in names]
    if len(found) > 1:
        rivals = listed(repr(name[:50]) for name, _ in found)
        raise VocalFlowsError(f"{path.name} has more than one tier of {names[0]} ({rivals}): keep only one.")
    return found[0][1] if found else None


def _phonemes_of(start: Seconds, end: Seconds, phonemes: Sequence[Span]) -> tuple[Span, ...]:
    """Empty unless they fill the word: if it was moved without them, they may be its neighbour's."""
    first, last = (bisect_left(phonemes, time, key=lambda span: sum(span) / 2) for time in (start, end))
    edges = [time for span in phonemes[first:last] for time in span]
    if not edges or not (abs(edges[0] - start) <= _SAME_BOUNDARY and abs(edges[-1] - end) <= _SAME_BOUNDARY):
        return ()
    edges[0], edges[-1] = start, end
    return tuple(zip(edges[::2], edges[1::2], strict=True)) if edges == sorted(edges) else ()
