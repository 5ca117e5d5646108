"""What lets a killed run go on: its settings, and each finished song's predictions and time."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vocalflows_bench.benchmark.model_card import METADATA
from vocalflows_bench.benchmark.predictions import matched
from vocalflows_bench.benchmark.records import Hardware
from vocalflows_bench.benchmark.storing import FORMAT_VERSION, PREDICTIONS, RESULT, json_lines, write_record
from vocalflows_bench.corpora import CorpusSong
from vocalflows_data.audio import Seconds
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import read_versioned, require_free, write_bytes

SETTINGS, TIMINGS = "run.json", "timings.jsonl"


@dataclass(frozen=True)
class Finished:
    """One song's predictions by item id, and what they cost."""

    id: str
    predictions: dict[str, str]
    audio_seconds: Seconds
    seconds: Seconds
    hardware: Hardware


def require_resumable(folder: Path, settings: dict[str, Any]) -> None:
    if not (folder / SETTINGS).is_file():
        return require_free(folder, force=False)
    before = read_versioned(folder / SETTINGS, FORMAT_VERSION)
    if changes := [
        f"{name.replace('_', ' ')} was {before.get(name)!r} and is now {value!r}"
        for name, value in settings.items()
        if before.get(name) != value
    ]:
        raise VocalFlowsError(
            f"{folder} holds another run: its {'; its '.join(changes)}. "
            "Choose another folder, or pass --force to start again there."
        )
    return None


def forget(folder: Path) -> None:
    for name in (RESULT, METADATA, TIMINGS, SETTINGS):
        (folder / name).unlink(missing_ok=True)


def _whole_lines(path: Path) -> list[Any]:
    """A kill may have torn the last line, which then has no line end."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines if line.strip()]


def _finished(folder: Path, songs: Sequence[CorpusSong], task: str) -> list[Finished]:
    timings = {row["id"]: row for row in _whole_lines(folder / TIMINGS)}
    if not timings:
        return []
    pairs = [(row["id"], row["text"]) for row in _whole_lines(folder / PREDICTIONS)]
    ids = {item.id for song in songs for item in song.items(task)}
    heard = matched(pairs, (id for id, _ in pairs if id in ids), PREDICTIONS)
    return [
        Finished(
            song.id,
            {item.id: heard[item.id] for item in song.items(task)},
            row["audio_seconds"],
            row["seconds"],
            Hardware(**row["hardware"]),
        )
        for song in songs
        if (row := timings.get(song.id)) and all(item.id in heard for item in song.items(task))
    ]


def _lines(songs: Sequence[Finished]) -> dict[str, bytes]:
    timings = ({name: value for name, value in asdict(s).items() if name != "predictions"} for s in songs)
    predictions = ({"id": id, "text": text} for song in songs for id, text in song.predictions.items())
    return {TIMINGS: json_lines(timings), PREDICTIONS: json_lines(predictions)}


def resume(folder: Path, settings: dict[str, Any], songs: Sequence[CorpusSong], task: str) -> list[Finished]:
    """The songs that are done. What a kill left of another is cleared away."""
    try:
        finished = _finished(folder, songs, task)
    except (ValueError, KeyError, TypeError) as error:
        raise VocalFlowsError(f"The run in {folder} is damaged: pass --force to start again.") from error
    if len(finished) < len(songs):
        (folder / RESULT).unlink(missing_ok=True)
    write_record(folder / SETTINGS, settings)
    for name, lines in _lines(finished).items():
        write_bytes(folder / name, lines)
    return finished


def append(folder: Path, song: Finished) -> None:
    for name, lines in _lines([song]).items():
        with (folder / name).open("ab") as file:
            file.write(lines)
