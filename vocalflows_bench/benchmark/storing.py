"""A result's folder: `result.json`, and the predictions and references that it was scored from."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from vocalflows_bench.benchmark.predictions import read_predictions
from vocalflows_bench.benchmark.records import Answer, Result, SongText
from vocalflows_bench.error_rates import pooled
from vocalflows_data.errors import VocalFlowsError, first_fault
from vocalflows_data.files import json_bytes, read_versioned
from vocalflows_data.output import Kind, Output, OutputFolder
from vocalflows_data.textfiles import read_text

FORMAT_VERSION = 1
RESULT, PREDICTIONS, REFERENCES = "result.json", "predictions.jsonl", "references.json"
SETTINGS, REPORT, REPORT_AUDIO, METADATA = "run.json", "report.html", "report_audio", "model-index.yaml"

Record = TypeVar("Record")


@dataclass(frozen=True)
class _Versioned:
    format_version: int


@dataclass(frozen=True)
class _Reference:
    id: str
    lyrics: str
    items: dict[str, str]


@dataclass(frozen=True)
class _References:
    songs: tuple[_Reference, ...]


# Making one takes far longer than reading a record with it.
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def read_record(path: Path, kind: type[Record]) -> Record:
    """A JSON file of ours as a `kind`, checked field by field. Fields that `kind` lacks are passed over."""
    text = read_text(path)
    try:
        if (found := _adapter(_Versioned).validate_json(text).format_version) > FORMAT_VERSION:
            raise VocalFlowsError(
                f"{path.name} has format version {found}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade VocalFlows."
            )
        record: Record = _adapter(kind).validate_json(text, strict=True)
        return record
    except ValidationError as error:
        raise VocalFlowsError(
            f"{path.name} is damaged, or was not written by VocalFlows ({first_fault(error)})."
        ) from error


def record_bytes(record: dict[str, Any]) -> bytes:
    return json_bytes({"format_version": FORMAT_VERSION} | record)


def report_audio(songs: int) -> list[str]:
    return [f"{REPORT_AUDIO}/{number}.mp3" for number in range(1, songs + 1)]


def _earlier_files(out: Output) -> Iterator[str]:
    """A run that was killed has settings and no result, and `bench score` wrote a result and no settings."""
    if out.has(SETTINGS) and "recipe_version" in read_versioned(out.fetch(SETTINGS), FORMAT_VERSION):
        yield from (SETTINGS, "timings.jsonl", PREDICTIONS)
    if out.has(RESULT):
        songs = len(read_record(out.fetch(RESULT), Result).songs)
        yield from (RESULT, PREDICTIONS, REFERENCES, REPORT, METADATA, *report_audio(songs))


RUN = Kind("benchmark", RESULT, _earlier_files)


def result_folder(folder: Path, songs: int, *, force: bool) -> OutputFolder:
    """Refuses a folder that has no room for a result, before anything is transcribed."""
    out = OutputFolder(folder, RUN, force=force)
    out.require_room([RESULT, PREDICTIONS, REFERENCES, REPORT, *report_audio(songs)])
    return out


def json_lines(rows: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def result_record(result: Result) -> dict[str, Any]:
    """A result with the figures that follow from its counts. Those are never read back."""
    acts = {
        artist: {
            "songs": len(songs),
            "words": sum(song.words.length for song in songs),
            "wer": pooled(song.words for song in songs).rate,
            "cer": pooled(song.characters for song in songs).rate,
        }
        for artist, songs in result.acts.items()
    }
    figures = ("wer", "cer", "wer_interval", "cer_interval", "times_real_time", "trained_on_test")
    counts = asdict(result.words)
    counts["reference_words"] = counts.pop("length")
    return {name: getattr(result, name) for name in figures} | counts | {"acts": acts} | asdict(result)


def write_result(out: OutputFolder, result: Result, texts: Sequence[SongText]) -> None:
    answers = [answer for text in texts for answer in text.answers]
    out.write(PREDICTIONS, json_lines({"id": a.id, "text": a.prediction} for a in answers))
    songs = tuple(_Reference(t.id, t.lyrics, {a.id: a.reference for a in t.answers}) for t in texts)
    out.write(REFERENCES, record_bytes(asdict(_References(songs))))
    out.write(RESULT, record_bytes(result_record(result)))


def read_result(folder: Path) -> tuple[Result, tuple[SongText, ...]]:
    """The result as it is stated, and its texts."""
    if not (folder / RESULT).is_file():
        raise VocalFlowsError(
            f"{folder} has no {RESULT}: give the folder of a finished `bench run` or `score`."
        )
    songs = read_record(folder / REFERENCES, _References).songs
    heard = read_predictions(folder / PREDICTIONS, (id for song in songs for id in song.items))
    return read_record(folder / RESULT, Result), tuple(
        SongText(song.id, song.lyrics, tuple(Answer(id, text, heard[id]) for id, text in song.items.items()))
        for song in songs
    )
