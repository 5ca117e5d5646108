"""The dataset schema, and the writer and reader of Parquet files. Times are seconds from the song's start."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.hub import first_line
from vocalflows_data.io.records import require_version

DATASET_VERSION = 2
# Each dataset's folder in a build, and its configs, the default first.
DATASETS = {"songs": ("songs", "lines", "words"), "phonemes": ("phonemes",)}
CONFIGS = tuple(config for configs in DATASETS.values() for config in configs)
SPLITS = ("train", "test")
Row = dict[str, Any]

_VERSION_KEY = b"vocalflows_format_version"
_ROWS_A_GROUP = 200  # small enough to stream
_GROUPS_CACHED = 2  # rows are mostly read in order


@cache
def features(config: str) -> Any:
    """The config's `datasets.Features`."""
    from datasets import Audio, Features, List, Value

    text, number, whole, flag = Value("string"), Value("float64"), Value("int32"), Value("bool")
    span = {"start": number, "end": number}
    scored = span | {"confidence": number}
    credits = {"id": text, "song_id": text, "artist": text, "license": text}
    clip = {**credits, "language": text, "text": text, **scored}
    place = {"word": text, "word_index": whole, "position_in_word": whole}
    columns: Mapping[str, dict[str, Any]] = {
        "songs": {
            "id": text,
            "artist": text,
            "title": text,
            "license": text,
            "source": text,
            "isrc": text,
            "language": text,
            "duration": number,
            "separator": text,
            "built_with": text,
            "guided": flag,
            "realigned": flag,
            "fingerprint": Value("binary"),
            "lyrics_hash": text,
            "lyrics": text,
            "lines": List({"text": text, **scored, "flag": text, "word_count": whole}),
            "words": List({"text": text, **scored, "doubtful": flag, "guessed": flag}),
            "phonemes": List({"phoneme": text, "stress": whole, **place, **scored, "guessed": flag}),
            "unwritten": List(span),
            "vocals": Audio(),
            "mix": Audio(),
            "accompaniment": Audio(),
        },
        "lines": {**clip, "audio": Audio()},
        "words": {**clip, "guessed": flag, "audio": Audio()},
        "phonemes": {
            "id": text,
            "phoneme": text,
            "stress": whole,
            "song_id": text,
            "license": text,
            **place,
            "position_in_song": whole,
            **scored,
            "guessed": flag,
            "pitch": number,
            "loudness": number,
            "audio": Audio(),
        },
    }
    return Features(columns[config])


def to_table(config: str, rows: Sequence[Row]) -> pa.Table:
    """Audio is given as `{"bytes", "path"}`, or None where there is none."""
    schema = features(config).arrow_schema
    versioned = schema.with_metadata(schema.metadata | {_VERSION_KEY: str(DATASET_VERSION)})
    return pa.Table.from_pylist(rows, schema=versioned)


def write_parquet(table: pa.Table, file: BinaryIO) -> None:
    # A dictionary and statistics would each copy every audio cell, and gain nothing.
    with pq.ParquetWriter(file, table.schema, use_dictionary=False, write_statistics=False) as writer:
        if len(table):  # `datasets` cannot read a row group of no rows
            writer.write_table(table, row_group_size=_ROWS_A_GROUP)


def parquet_bytes(table: pa.Table) -> bytes:
    write_parquet(table, file := io.BytesIO())
    return file.getvalue()


def arrow_file(path: Path) -> pa.NativeFile:
    """Not a Python file: Arrow's threads may release one while the interpreter exits, which aborts it."""
    return pa.OSFile(os.fsencode(path))


# Compared by identity, so that a rewritten file never gets the cached audio of its predecessor.
@dataclass(frozen=True, eq=False)
class Table:
    """A Parquet file, ours or anyone's, whose audio stays on disk until it is needed."""

    path: Path

    @contextmanager
    def opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with arrow_file(self.path) as source:
                file = pq.ParquetFile(source)
                version = int((file.metadata.metadata or {}).get(_VERSION_KEY, 0))
                require_version(self.path.name, version, DATASET_VERSION)
                yield file
        except (pa.ArrowException, OSError, ValueError) as error:
            raise VocalFlowsError(
                f"{self.path.name} is damaged, or is not a Parquet file ({first_line(error)})."
            ) from error

    def schema(self) -> pa.Schema:
        with self.opened() as file:
            return file.schema_arrow

    def has_rows(self) -> bool:
        with self.opened() as file:
            return bool(file.metadata.num_rows)

    def is_of_a_build(self) -> bool:
        return _VERSION_KEY in (self.schema().metadata or {})

    def audio_columns(self) -> list[str]:
        """Those whose cells are `{bytes, path}`, as `datasets` writes audio."""
        structs = (column for column in self.schema() if pa.types.is_struct(column.type))
        return [column.name for column in structs if "bytes" in column.type.names]

    def rows(self, columns: Iterable[str] | None = None) -> list[Row]:
        with self.opened() as file:
            names = file.schema_arrow.names if columns is None else list(columns)
            if missing := [name for name in names if name not in file.schema_arrow.names]:
                raise ValueError(f"it has no column {missing[0]}")
            return list(file.read(names).to_pylist())

    def audio(self, column: str) -> list[Callable[[], bytes]]:
        """For each row, a function that reads the bytes in its cell."""
        with self.opened() as file:
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        cells = ((group, row) for group, size in enumerate(sizes) for row in range(size))
        return [partial(_cell, self, column, group, row) for group, row in cells]


@lru_cache(_GROUPS_CACHED)
def _row_group(table: Table, column: str, group: int) -> pa.ChunkedArray:
    with table.opened() as file:
        return file.read_row_group(group, [column], use_threads=False)[column]


def _cell(table: Table, column: str, group: int, row: int) -> bytes:
    cell = _row_group(table, column, group)[row].as_py()
    if not cell or not cell["bytes"]:
        raise VocalFlowsError(f"{table.path.name} holds no audio for it in the column {column}.")
    return bytes(cell["bytes"])
