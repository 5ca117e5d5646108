"""Word times that a user has corrected, in a file beside the song."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from vocalflows_data.alignment.result import DOUBT
from vocalflows_data.alignment.textgrid import read_textgrid
from vocalflows_data.audio import Seconds
from vocalflows_data.errors import VocalFlowsError, listed
from vocalflows_data.io.records import VERSION_KEY, RecordFormat, require_version
from vocalflows_data.io.text import read_text, without_terminal_codes
from vocalflows_data.lyrics import read_lyrics_text
from vocalflows_data.lyrics.lrc import is_lrc, stamped_words
from vocalflows_data.songs.pairs import match_key

MAX_PINS = 100_000  # an hour of the fastest rap has about 25,000 words
_LATEST: Seconds = 86_400
# Read word by word, not by its `parse`, so that an error can name the word.
JSON_FORMAT: RecordFormat[dict[str, Any]] = RecordFormat(dict)
# What tells an alignment from another program's file, where it does not parse.
_ALIGNMENT_KEYS = re.compile(r'"word_count"\s*:\s*\d+\s*}|"words"\s*:\s*\[\s*{[^{}]{0,200}"text"')


@dataclass(frozen=True)
class Pin:
    """A word's times in a file of corrections. `end` is None where the file gives none.

    A word of no length is not sung. `phonemes` has each one's start and end, if the file times them.
    `doubtful` is what the file says of the word, if it says anything.
    """

    text: str
    start: Seconds
    end: Seconds | None
    phonemes: tuple[tuple[Seconds, Seconds], ...] = ()
    doubtful: bool | None = None


@dataclass(frozen=True)
class Corrections:
    """`pins` are in the order of the lyrics, and may be of only some words. `name` is their file's.

    Unless they are `binding`, they may have been made for another recording, as an LRC file may.
    """

    name: str
    pins: tuple[Pin, ...]
    binding: bool = True


def corrections_for(mix: Path, lyrics: Path | None, id: str = "") -> Corrections | None:
    """Those in a TextGrid or JSON beside `mix`, under its name or the song's `id`, or else in `lyrics`."""
    readers = {".textgrid": _textgrid_pins, ".json": _json_pins}
    # A song may be a stem alone.
    names = {match_key(mix.stem), match_key(mix.stem).removesuffix(".vocals"), match_key(id)}
    with os.scandir(mix.parent) as entries:
        files = sorted(Path(entry) for entry in entries if entry.name.lower().endswith(tuple(readers)))
    found = [
        Corrections(path.name, _checked(pins, path.name))
        for path in files
        if match_key(path.stem) in names
        and path.is_file()
        and path.stat().st_size  # a shell makes the file for our output before we run
        and (pins := readers[path.suffix.lower()](path)) is not None
    ]
    if len(found) > 1:
        rivals = listed(each.name for each in found)
        raise VocalFlowsError(f"{mix.name} has more than one file of word times ({rivals}): keep only one.")
    if found:
        return found[0]
    if lyrics and (pins := _lrc_pins(lyrics)):
        return Corrections(lyrics.name, _without_overlaps(pins), binding=False)
    return None


def _textgrid_pins(path: Path) -> list[Pin]:
    return [Pin(*word) for word in read_textgrid(path)]


def _json_pins(path: Path) -> list[Pin] | None:
    """None if the file is not an alignment: downloaders and taggers also write a NAME.json."""
    try:
        text = read_text(path)
    except VocalFlowsError:
        if os.access(path, os.R_OK):
            with path.open(encoding="utf-8", errors="ignore") as file:
                if not _ALIGNMENT_KEYS.search(file.read(100_000)):
                    return None
        raise
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        if not _ALIGNMENT_KEYS.search(text):
            return None
        raise VocalFlowsError(f"{path.name} is not valid JSON{_place_of(error)}") from error
    if not isinstance(stored, dict):
        return None
    words = stored.get("words")
    is_ours = VERSION_KEY in stored and _has_rows(stored.get("lines"), "word_count")
    if not is_ours and not _has_rows(words, "text", "start"):
        return None
    if type(version := stored.get(VERSION_KEY)) is int:
        require_version(path.name, version, JSON_FORMAT.version)
    if not isinstance(words, list):
        raise VocalFlowsError(f'{path.name} has no list of "words".')
    _require_few_enough(words, path.name)
    pins = [_json_pin(word, number, path.name) for number, word in enumerate(words, start=1)]
    if not isinstance(doubted := stored.get("doubtful_starts"), list):
        return pins
    unmoved = {start for start in doubted if isinstance(start, int | float)}
    # Moving a word that the aligner doubted is a correction. A doubt that the user added stays.
    return [
        replace(pin, doubtful=False) if _was_doubted(word) and pin.start not in unmoved else pin
        for pin, word in zip(pins, words, strict=True)
    ]


def _was_doubted(word: dict[str, Any]) -> bool:
    return isinstance(confidence := word.get("confidence"), int | float) and confidence < DOUBT


def _has_rows(rows: Any, *keys: str) -> bool:
    return isinstance(rows, list) and any(isinstance(row, dict) and row.keys() >= {*keys} for row in rows)


def _place_of(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "."
    row = error.doc.split("\n")[error.lineno - 1][max(0, error.colno - 100) :][:140].strip()
    return f" at line {error.lineno} ({error.msg}): {row!r}"


def _json_pin(word: Any, number: int, name: str) -> Pin:
    if not isinstance(word, dict) or not isinstance(text := word.get("text"), str) or not text.strip():
        raise VocalFlowsError(f'{name}: word {number} has no "text".')
    pin = Pin(text.strip(), word.get("start", ""), word.get("end"), doubtful=word.get("doubtful"))
    if type(pin.start) not in (int, float) or type(pin.end) not in (int, float, type(None)):
        raise _fault(name, number, pin, 'needs numbers of seconds, such as 61.5, as its "start" and "end"')
    if not isinstance(pin.doubtful, bool | None):
        raise _fault(name, number, pin, 'needs true or false as its "doubtful"')
    return pin


def _fault(name: str, number: int, pin: Pin, cause: str) -> VocalFlowsError:
    return VocalFlowsError(f"{name}: word {number}, {pin.text[:50]!r}, {cause}.")


def _require_few_enough(words: Sequence[object], name: str) -> None:
    if len(words) > MAX_PINS:
        raise VocalFlowsError(f"{name} times more than {MAX_PINS:,} words, which is the limit.")


def _checked(pins: Sequence[Pin], name: str) -> tuple[Pin, ...]:
    _require_few_enough(pins, name)
    before = None
    for number, pin in enumerate(pins, start=1):
        for time in (pin.start, pin.end or 0):
            if not 0 <= time <= _LATEST:  # also true of NaN
                raise _fault(name, number, pin, f"has the time {time}: give seconds from the song's start")
        if pin.end is not None and pin.end < pin.start:
            raise _fault(name, number, pin, f"ends at {pin.end} s, before it starts at {pin.start} s")
        if pin.end == pin.start:
            continue  # an unsung word need not be moved along with its neighbours
        if before and pin.start <= before.start:
            cause = (
                f"starts at {pin.start} s, but follows {before.text[:50]!r}, which starts at {before.start} s"
            )
            raise _fault(name, number, pin, cause)
        before = pin
    return _without_overlaps(pins)


def _without_overlaps(pins: Sequence[Pin]) -> tuple[Pin, ...]:
    """Whoever moves a word's start earlier seldom moves the end of the word before it."""
    trimmed = list(pins)
    sung = ((number, pin) for number, pin in enumerate(pins) if pin.end != pin.start)
    for (number, pin), (_, following) in pairwise(sung):
        if pin.end is not None and pin.end > following.start:
            trimmed[number] = replace(pin, end=following.start, phonemes=())
    return tuple(trimmed)


def _lrc_pins(path: Path) -> list[Pin]:
    """Stamps that are out of order, as in a duet, are left out: the file is still good as lyrics."""
    text = without_terminal_codes(read_lyrics_text(path))
    if not is_lrc(text):
        return []
    try:
        words = list(islice(stamped_words(text), MAX_PINS + 1))
    except VocalFlowsError as error:
        raise VocalFlowsError(f"{path.name}: {error}") from error
    _require_few_enough(words, path.name)
    return _most_in_order(
        [Pin(text, start, end if end and end > start else None) for text, start, end in words]
    )


def _most_in_order(pins: Sequence[Pin]) -> list[Pin]:
    """The longest subsequence whose starts rise."""
    lowest_ends: list[Seconds] = []  # of the subsequences of each length
    places = []
    for pin in pins:
        places.append(place := bisect_left(lowest_ends, pin.start))
        lowest_ends[place : place + 1] = [pin.start]
    kept: list[Pin] = []
    for pin, place in zip(reversed(pins), reversed(places), strict=True):
        if place == len(lowest_ends) - len(kept) - 1:
            kept.append(pin)
    return kept[::-1]
