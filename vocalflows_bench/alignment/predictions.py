"""Reads word times that any aligner predicted: a CSV or JSON file for each song."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from vocalflows_bench.alignment.measures import Prediction
from vocalflows_bench.corpora.jamendo import seconds_of
from vocalflows_data.audio.codec import MAX_AUDIO_SECONDS
from vocalflows_data.errors import VocalFlowsError, listed
from vocalflows_data.io.tables import read_rows
from vocalflows_data.io.text import read_text

_ENDINGS = ("_align.csv", ".csv", ".tsv", ".json")
_COLUMNS = {"start": ("start", "wordstart", "starttime", "onset", "begin"), "doubtful": ("doubtful",)}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_NUMBER_FIRST = re.compile(r'[\s,;]*"?([-+]?\.?\d|nan\b)', re.IGNORECASE)

# Where a word stands in its file, its start, and its doubt. The last is "" where the file states none.
_Row = tuple[str, str, str]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def prediction_files(path: Path, songs: Sequence[str]) -> list[Path]:
    """The file of each song in the folder `path`. With a single song, `path` may be the file itself."""
    if path.is_file() and len(songs) == 1:
        return [path]
    if not path.is_dir():
        raise VocalFlowsError(f"{path} is not a folder with a file for each of the {len(songs)} songs.")
    files = {_key(file.name): file for file in path.iterdir()}
    found = {song: [files[key] for end in _ENDINGS if (key := _key(song + end)) in files] for song in songs}
    if missing := [song for song in songs if not found[song]]:
        raise VocalFlowsError(
            f"{path} has predictions for {len(songs) - len(missing)} of the {len(songs)} songs. "
            f"It has no NAME_align.csv, NAME.csv or NAME.json for {listed(missing)}."
        )
    for song, (first, *others) in found.items():
        if others:
            raise VocalFlowsError(f"{song} has both {first.name} and {others[0].name}: keep one.")
    return [found[song][0] for song in songs]


def _json_rows(name: str, text: str) -> list[_Row]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise VocalFlowsError(f"{name} is not JSON: {error}.") from error
    words = content.get("words") if isinstance(content, dict) else content
    if not isinstance(words, list) or not all(isinstance(word, dict) for word in words):
        raise VocalFlowsError(f'{name} should look like {{"words": [{{"start": 1.5}}, …]}}.')
    return [
        (f"Word {n}", str(word.get("start")), "" if word.get("doubtful") is None else str(word["doubtful"]))
        for n, word in enumerate(words, start=1)
    ]


def _bare_rows(name: str, text: str) -> list[_Row]:
    """A table with no header. The start comes first, and an end or a word may follow."""
    lines = {n: line.strip(" ") for n, line in enumerate(text.split("\n"), start=1) if line.strip(" \t,;")}
    # The first line's first delimiter, since a word may hold any. A comma may also be a decimal mark.
    found = re.match(r'"?[-+\w.,]*"? *([;\t])', next(iter(lines.values())))
    pattern = re.compile(r'"([^"]*)"|([^;\t]*)' if found else r'"([^"]*)"|([^,\s]*)')
    starts = {n: "".join(pattern.findall(line)[0]).strip() for n, line in lines.items()}
    are_whole = all(start.isdigit() for start in starts.values()) and len(set(starts.values())) > 1
    if are_whole and starts != lines:
        raise VocalFlowsError(
            f"The first column of {name} has only whole numbers, so it may be row numbers, or times with "
            "a decimal comma: add a header that names the column of seconds 'start'."
        )
    return [(f"Line {n}", start, "") for n, start in starts.items()]


def _rows(path: Path) -> list[_Row]:
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return _json_rows(path.name, text)
    if not text.strip(" \t\n,;"):
        return []
    if _NUMBER_FIRST.match(text) or not any(header in text.lower() for header in _COLUMNS["start"]):
        return _bare_rows(path.name, text)
    return [(f"Line {n}", r["start"], r["doubtful"]) for n, r in read_rows(path, _COLUMNS, required="start")]


def read_prediction(path: Path) -> Prediction:
    rows = _rows(path)
    for where, start, doubt in rows:
        if not 0 <= seconds_of(start) <= MAX_AUDIO_SECONDS:
            raise VocalFlowsError(
                f"{where} of {path.name} has the start {start[:40]!r}: "
                f"it must be seconds, from 0 to {MAX_AUDIO_SECONDS:,.0f}."
            )
        if doubt.lower() not in _TRUTHS:
            raise VocalFlowsError(f"{where} of {path.name} has doubtful {doubt[:40]!r}: use true or false.")
    doubts = [doubt.lower() for *_, doubt in rows]
    return Prediction(
        tuple(seconds_of(start) for _, start, _ in rows),
        tuple(_TRUTHS[doubt] for doubt in doubts) if any(doubts) else None,
    )
