"""Reads UltraStar karaoke charts: `#KEY:value` headers, then a row per sung syllable."""

import codecs
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics.lines import Line, make_line

_HEADER = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*:(.*)$", re.MULTILINE)
_ENCODING = re.compile(rb"(?:^|[\r\n])[ \t]*#[ \t]*ENCODING[ \t]*:[ \t]*([\w-]{1,20})", re.IGNORECASE)
# Kind, beat, length and pitch. One space follows; any other belongs to the syllable, and parts two words.
_NOTE = re.compile(r"[:*FRG]\s*(-?\d{1,9})\s+(-?\d{1,9})\s+-?\d+(?:\s(.*))?")
_BREAK = re.compile(r"-\s*(-?\d{1,9})?(?:\s+(-?\d{1,9}))?.*")
_SINGER = re.compile(r"P\s*\d+\s*")


class _Note(NamedTuple):
    start: int  # in beats
    end: int
    text: str


def is_ultrastar(text: str) -> bool:
    return bool(_HEADER.search(text)) and any(_NOTE.fullmatch(row.lstrip()) for row in text.split("\n"))


def chart_headers(text: str) -> dict[str, str]:
    """The headers that have a value, by upper-case key."""
    return {key.upper(): value.strip() for key, value in _HEADER.findall(text) if value.strip()}


def code_page_of(data: bytes) -> str | None:
    """What a chart's #ENCODING names, where that matters. Editors save as UTF-8 and leave the header."""
    if not (named := _ENCODING.search(data)) or data.decode(errors="ignore").encode() == data:
        return None
    if named[1].lower() in (b"auto", b"locale", b"ansi"):
        return None
    with suppress(LookupError):
        if (name := codecs.lookup(named[1].decode()).name).startswith(("cp", "iso8859", "koi8", "utf")):
            return None if name.startswith("utf") else name
    raise VocalFlowsError(
        f"An UltraStar chart has the unknown #ENCODING:{named[1].decode()}. Save it as UTF-8."
    )


def parse_ultrastar(text: str) -> list[Line]:
    headers = chart_headers(text)
    bpm, gap = _number(headers, "BPM"), _number({"GAP": "0"} | headers, "GAP") / 1000
    if bpm <= 0:
        raise VocalFlowsError(f"The UltraStar chart has #BPM:{headers['BPM']}, but it must be above zero.")

    if not (version := re.fullmatch(r"v?([012])(?:\.\d+){0,2}", headers.get("VERSION", "0"))):
        raise VocalFlowsError(
            f"The UltraStar chart has #VERSION:{headers['VERSION'][:20]}, and 2 is the latest known."
        )
    beats_a_minute = bpm if version[1] == "2" else 4 * bpm
    relative = headers.get("RELATIVE", "").lower() in ("yes", "true")
    if relative and {"P2", "DUETSINGERP2"} & {*headers} and not any(map(_SINGER.fullmatch, _rows(text))):
        raise VocalFlowsError(
            "The UltraStar duet has relative times and no P2 row, so its second part has no start."
        )

    def seconds(beat: int) -> float:
        return round(max(0.0, gap + beat * 60 / beats_a_minute), 3)

    lines = [
        make_line(
            "".join(note.text for note in notes).replace("~", ""),
            seconds(notes[0].start),
            seconds(max(note.end for note in notes)),
        )
        for notes in _phrases(text, relative=relative)
        if notes
    ]
    # A duet lists one singer after the other, and what they sing together twice.
    return sorted(dict.fromkeys(line for line in lines if line), key=lambda line: line.start or 0.0)


def _phrases(text: str, *, relative: bool) -> Iterator[list[_Note]]:
    notes: list[_Note] = []
    origin = 0
    for number, row in enumerate(_rows(text), start=1):
        if note := _NOTE.fullmatch(row):
            start = origin + int(note[1])
            # Only the next singer goes back in time, in a duet that has lost its P1 and P2.
            if notes and start < notes[-1].start:
                yield notes
                notes = []
            notes.append(_Note(start, start + max(0, int(note[2])), note[3] or ""))
        elif pause := _BREAK.fullmatch(row):
            yield notes
            notes = []
            origin += int(pause[2] or pause[1] or 0) if relative else 0
        elif _SINGER.fullmatch(row):
            yield notes
            notes, origin = [], 0
        elif row.strip() in ("E", "END"):
            break
        elif row.startswith("B "):
            raise VocalFlowsError(
                f"Line {number} of the UltraStar chart changes tempo, which is not supported."
            )
        elif row and not row.startswith("#"):
            raise VocalFlowsError(f"Line {number} of the UltraStar chart is not a note: {row[:40]!r}.")
    yield notes


def _rows(text: str) -> list[str]:
    """A space after a syllable ends a word, unless an editor has padded the headers and every note alike."""
    rows = [row.lstrip() for row in text.split("\n")]
    padding = min(len(row) - len(row.rstrip()) for row in rows if _HEADER.match(row) or _NOTE.fullmatch(row))
    return [row[: max(len(row.rstrip()), len(row) - padding)] for row in rows]


def _number(headers: dict[str, str], key: str) -> float:
    if key not in headers:
        raise VocalFlowsError(f"The UltraStar chart has no #{key} header.")
    try:
        value = float(headers[key].replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise VocalFlowsError(f"The UltraStar chart has #{key}:{headers[key]}, which is not a number.")
    return value
