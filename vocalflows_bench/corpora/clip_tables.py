"""The rows of a dataset of audio and text: from Parquet, or from the metadata table of an audiofolder."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vocalflows_bench.corpora.parquet import Table
from vocalflows_bench.corpora.repos import Repo
from vocalflows_bench.corpora.splits import NO_SPLIT, Config, standard_split
from vocalflows_data.dataset.schema import Row
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.spreadsheets import read_rows
from vocalflows_data.textfiles import read_text

# Each field's possible columns in letters alone ("speakerid" is speaker_id), the likeliest first.
_FIELDS = {
    "file": ("filename", "audiofilename"),
    "text": ("text", "transcription", "sentence", "lyrics", "transcript"),
    "id": ("id",),
    "group": (
        "songid",
        "songname",
        "song",
        "singerid",
        "singer",
        "speakerid",
        "speaker",
        "clientid",
        "artist",
    ),
    "artist": ("artist",),
    "title": ("title",),
    "license": ("license", "licence", "licensetype"),
    "split": ("split",),
}
# What Jam-ALT has besides.
_FIELDS |= {column: (column,) for column in ("language", "licensetype", "lines", "songname")}
_COLUMNS = {column for columns in _FIELDS.values() for column in columns}
METADATA_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


@dataclass(frozen=True)
class Clip:
    """A row. `fields` are those of `_FIELDS` that its table has. `audio` is a cell, or the name of a file."""

    id: str
    split: str
    fields: Mapping[str, Any]
    audio: Callable[[], bytes] | str

    def text(self, field: str) -> str:
        return _text(self.fields.get(field))


def is_metadata(name: str) -> bool:
    return posixpath.basename(name).lower() in METADATA_FILES


def parquet_clips(table: Table, name: str, split: str) -> Iterator[Clip]:
    """`name` is the table's path in its dataset. It gives ids to rows that have none."""
    if not (columns := table.audio_columns()):
        raise VocalFlowsError(f"{name} has no audio column.")
    audio = table.audio("audio" if "audio" in columns else columns[0])
    prefix = name.removesuffix(".parquet").replace("/", "-")
    for number, (fields, fetch) in enumerate(zip(_parquet_fields(table), audio, strict=True)):
        yield Clip(_id(fields, f"{prefix}-{number:05d}"), split or _own_split(fields), fields, fetch)


def audiofolder_clips(repo: Repo, config: Config) -> Iterator[Clip]:
    """The rows of every split. A card may list the audio, the metadata, or both."""
    tables = list(filter(is_metadata, config.splits)) or list(filter(is_metadata, repo.names))
    lists_audio = not all(map(is_metadata, config.splits))
    for table, path in zip(tables, repo.fetch(tables), strict=True):
        for place, fields in _metadata_fields(path):
            if not (written := _text(fields.get("file"))):
                raise VocalFlowsError(f"{place} of {table} has no file_name.")
            if not (file := repo.find(written, beside=table)):
                raise VocalFlowsError(f"{place} of {table} names {written}, which is not in {repo.name}.")
            if file in config.splits or not lists_audio:
                split = config.splits.get(file) or config.splits.get(table) or _own_split(fields)
                yield Clip(_id(fields, posixpath.splitext(file)[0]), split, fields, file)


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _id(fields: Row, otherwise: str) -> str:
    """With no spaces around it, since the ids of predictions are read without theirs."""
    return _text(fields.get("id")).strip() or otherwise.strip()


def _own_split(fields: Row) -> str:
    return standard_split(_text(fields.get("split")).lower()) or NO_SPLIT


def _letters(header: str) -> str:
    return re.sub("[^a-z]", "", header.lower())


def _as_fields(name: str, rows: Sequence[Row], headers: Sequence[str]) -> list[Row]:
    present = {_letters(header): header for header in headers}
    chosen = {
        field: present[column]
        for field, columns in _FIELDS.items()
        if (column := next(filter(present.__contains__, columns), None))
    }
    if "text" not in chosen:
        raise VocalFlowsError(f"{name} has no text column: name one {' or '.join(_FIELDS['text'])}.")
    # Unlike an empty text, a missing one does not say that nothing is sung.
    for number, row in enumerate(rows, start=1):
        if not isinstance(row.get(chosen["text"]), str | int):
            raise VocalFlowsError(f'Row {number} of {name} has no text: write "" if nothing is sung.')
    return [{field: row.get(header) for field, header in chosen.items()} for row in rows]


def _parquet_fields(table: Table) -> list[Row]:
    headers = [header for header in table.schema().names if _letters(header) in _COLUMNS]
    return _as_fields(table.path.name, table.rows(headers), headers)


def _metadata_fields(path: Path) -> Iterator[tuple[str, Row]]:
    """Each row, with its place in the file."""
    if path.suffix.lower() == ".parquet":
        return ((f"Row {number}", row) for number, row in enumerate(_parquet_fields(Table(path)), start=1))
    numbered = _csv_rows(path) if path.suffix.lower() == ".csv" else list(_json_rows(path))
    rows = [row for _, row in numbered]
    fields = (
        _as_fields(path.name, rows, list({header: None for row in rows for header in row})) if rows else []
    )
    return zip((f"Line {line}" for line, _ in numbered), fields, strict=True)


def _csv_rows(path: Path) -> list[tuple[int, Row]]:
    # `read_rows` gives a missing column as an empty one, so the text's is asked for by itself.
    read_rows(path, {"file_name": _FIELDS["file"], "text": _FIELDS["text"]}, required="text")
    columns = {"file_name": _FIELDS["file"]} | {
        name: (name,) for name in sorted(_COLUMNS - {*_FIELDS["file"]})
    }
    rows = read_rows(path, columns, required="file_name")
    used = {column for _, row in rows for column, cell in row.items() if cell}
    used |= set() if used & {*_FIELDS["text"]} else {"text"}
    return [(line, {column: row[column] for column in used}) for line, row in rows]


def _json_rows(path: Path) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        try:
            if line.strip():
                yield number, {**json.loads(line)}
        except (ValueError, TypeError) as error:
            raise VocalFlowsError(f"Line {number} of {path.name} is not a JSON object.") from error
