"""Reads and writes `songs.csv`, which gives each song's artist, title, licence, id, split and language."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.tables import read_rows
from vocalflows_data.lyrics import language_code
from vocalflows_data.songs.song import SongDetails

TABLE_NAME = "songs.csv"
_COLUMNS = {
    "file": ("file", "filename", "path", "audio"),
    "artist": ("artist", "artists", "artistname"),
    "title": ("title", "songtitle", "tracktitle", "trackname"),
    "license": ("license", "licence"),
    "source": ("source", "url", "sourceurl"),
    "id": ("id", "songid"),
    "split": ("split",),
    "isrc": ("isrc",),
    "language": ("language", "lang"),
}
# A spreadsheet runs such a cell unless an apostrophe leads it. One that has apostrophes gets one more.
_FORMULA = re.compile("'*[=+@-]")
# Ids become file names, also where letter case is not told apart.
_SAFE_ID = re.compile("[a-z0-9][a-z0-9_-]{0,79}")


class Row(NamedTuple):
    line: int
    file: str  # with forward slashes
    details: SongDetails


def require_safe_id(id: str, where: str) -> None:
    if not _SAFE_ID.fullmatch(id):
        raise VocalFlowsError(
            f"{where} has the id {id!r}: an id is up to 80 lower-case letters, digits, hyphens and "
            "underscores, and starts with a letter or digit."
        )


def read_table(path: Path) -> list[Row]:
    rows = []
    for line, marked in read_rows(path, _COLUMNS, required="file"):
        row = {column: unmarked(cell) for column, cell in marked.items()}
        file = row.pop("file").replace("\\", "/")
        details = SongDetails(**{column: " ".join(cell.split()) for column, cell in row.items()})
        where = f"Line {line} of {path.name}"
        if details.id:
            require_safe_id(details.id, where)
        if (split := details.split.lower()) not in ("", "train", "test"):
            raise VocalFlowsError(
                f"{where} has the split {details.split!r}: use train or test, or leave it blank."
            )
        try:
            language = details.language and language_code(details.language)
        except VocalFlowsError as error:
            raise VocalFlowsError(f"{where}: {error}") from error
        rows.append(Row(line, file, replace(details, split=split, language=language)))
    return rows


def table_bytes(rows: Mapping[str, SongDetails]) -> bytes:
    """The table that gives each file its details."""
    text = io.StringIO()
    has_language = any(details.language for details in rows.values())
    columns = [name for name in _COLUMNS if name != "language" or has_language]
    # Quoted throughout, so that a spreadsheet which splits at semicolons finds no formula inside a title.
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for file, details in rows.items():
        cells = {name: " ".join(getattr(details, name).split()) for name in columns if name != "file"}
        cells["file"] = file
        writer.writerow({name: f"'{cell}" if _FORMULA.match(cell) else cell for name, cell in cells.items()})
    # Excel reads UTF-8 only after a byte order mark.
    return text.getvalue().encode("utf-8-sig")


def unmarked(cell: str) -> str:
    """A cell without the apostrophe that keeps a spreadsheet from reading it as a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
