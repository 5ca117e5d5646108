"""LRC, whose lines start with one or more `[mm:ss.xx]` stamps: a reader, and the spellings for writers."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from vocalflows_data.lyrics.lines import Line, check_line_count
from vocalflows_data.lyrics.sections import BRACKETS
from vocalflows_data.lyrics.timed import SAME_TIME, Cue, sung_cues

# Hours are told from "mm:ss:xx" by the decimal point that follows the seconds.
_TIME = r"(?:(\d{1,2}):(?=\d+:\d+[.,]))?(\d{1,3}):(\d{1,2})(?:[.,:](\d{1,6}))?"
_STAMP = re.compile(rf"\[\s*{_TIME}\s*\]")
_LEADING_STAMPS = re.compile(rf"(?:{_STAMP.pattern}\s*)+")
_WORD_STAMP = re.compile(rf"[<\[]{_TIME}[>\]]")
_METADATA = re.compile(r"\[(?!bg\s*:)[a-z#_ -]+\s*:.*\]", re.IGNORECASE)
_BACKING = re.compile(r"\[bg\s*:((?:[^\[\]]|\[[\d:.]+\])*)\]", re.IGNORECASE)
_OFFSET = re.compile(r"\[offset\s*:\s*([+-]?\d{1,9})\s*(?:ms)?\s*\]", re.IGNORECASE)
_SINGER = re.compile(r"^(?:[MFD]|v\d+|bg):\s*")
_MARK = "\0"  # stands for a word stamp while a row is split into words


class StampedWord(NamedTuple):
    text: str
    start: float
    end: float | None


def is_lrc(text: str) -> bool:
    """Whether a third of the rows, metadata aside, start with a time stamp. Others may translate them."""
    rows = _rows(text)
    stamped = sum(bool(_STAMP.match(row)) for row in rows)
    return stamped > 0 and 3 * stamped >= len(rows) + (stamped == 1)


def parse_lrc(text: str) -> list[Line]:
    return [line for _, line in _lines(_entries(text), _offset(text))]


def stamped_words(text: str) -> Iterator[StampedWord]:
    """The words that have time stamps of their own, in the order of `parse_lrc`'s lines."""
    entries, offset = _entries(text), _offset(text)
    # Most files have none, and finding their lines may load the language detector.
    if not any(_WORD_STAMP.search(row) for _, rows in entries for row in rows):
        return
    for cue, line in _lines(entries, offset):
        starts, rows = entries[cue.number]
        if words := list(_stamped_in(rows, starts[0], {token.text for token in line.tokens})):
            # A line with several stamps is sung several times, and its word stamps are for one of them.
            timed = min((abs(start - words[0].start), start) for start in starts)[1]
            shift = min((abs(start - offset - cue.start), start) for start in starts)[1] - timed - offset
            for word, start, end in words:
                yield StampedWord(word, _moved(start, shift), None if end is None else _moved(end, shift))


def lrc_text(text: str) -> str:
    """Readers take words in brackets for a tag, and drop them."""
    return " ".join(text.translate(str.maketrans("[]{}", "()()")).split())


def lrc_time(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes:02}:{hundredths / 100:05.2f}"


def _rows(text: str) -> list[str]:
    return [row for raw in text.split("\n") if (row := raw.strip()) and not _METADATA.fullmatch(row)]


def _entries(text: str) -> list[tuple[list[float], list[str]]]:
    """The leading stamps of each line, and its rows without them."""
    entries: list[tuple[list[float], list[str]]] = []
    for row in _rows(text):
        if stamps := _LEADING_STAMPS.match(row):
            entries.append(([*map(_seconds, _STAMP.finditer(stamps[0]))], [row[stamps.end() :]]))
        elif entries:
            entries[-1][1].append(row)  # a long line that was wrapped
    return entries


def _lines(entries: list[tuple[list[float], list[str]]], offset: float) -> Iterator[tuple[Cue, Line]]:
    """In the order of their times. A cue's `number` is its entry's."""
    check_line_count(sum(len(starts) for starts, _ in entries))
    cues = []
    for number, (starts, rows) in enumerate(entries):
        backing = " ".join(_bare(words) for row in rows for words in _BACKING.findall(row))
        lead = [_bare(_BACKING.sub(" ", row)) for row in rows]
        cues += [Cue(_moved(start, -offset), None, lead, backing, number) for start in starts]
    cues.sort(key=lambda cue: cue.start)
    # Stamps with no words count here: they mark where the singing stops.
    times = [cue.start for cue in cues]
    ends = [*times, None]
    for cue in sung_cues(cues):
        if line := cue._replace(end=ends[bisect_right(times, cue.start + SAME_TIME)]).line():
            yield cue, line


def _offset(text: str) -> float:
    """A positive offset shows the lyrics sooner."""
    return int(match[1]) / 1000 if (match := _OFFSET.search(text)) else 0.0


def _moved(time: float, shift: float) -> float:
    return round(max(0.0, time + shift), 3)


def _stamped_in(rows: list[str], line_start: float, sung: set[str]) -> Iterator[StampedWord]:
    """Of the stamps between two words, the last starts the second word, and one before it ends the first."""
    row = _SINGER.sub("", _BACKING.sub(r" \1 ", " ".join(rows)))
    if not (times := [_seconds(stamp) for stamp in _WORD_STAMP.finditer(row)]):
        return
    # A bracket may hold stamps, which must still be counted.
    marked = BRACKETS.sub(lambda tag: " " + _MARK * tag[0].count(_MARK), _WORD_STAMP.sub(_MARK, row))
    words: list[str] = []
    gaps: list[list[float]] = [[]]
    remaining = iter(times)
    for piece in marked.split():
        stamps, word = [next(remaining) for _ in range(piece.count(_MARK))], piece.replace(_MARK, "")
        if word in sung:
            # Stamps inside a word time its syllables.
            before, after = len(piece) - len(piece.lstrip(_MARK)), len(piece) - len(piece.rstrip(_MARK))
            gaps[-1] += stamps[:before]
            words.append(word)
            gaps.append(stamps[len(stamps) - after :])
        else:
            gaps[-1] += stamps
    gaps[0].insert(0, line_start)
    for number, word in enumerate(words, start=1):
        if starts := gaps[number - 1]:
            ends = gaps[number] if number == len(words) else gaps[number][:-1]
            yield StampedWord(word, starts[-1], ends[0] if ends else None)


def _bare(row: str) -> str:
    return _SINGER.sub("", _WORD_STAMP.sub("", row).strip())


def _seconds(stamp: re.Match[str]) -> float:
    hours, minutes, seconds, fraction = stamp.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
