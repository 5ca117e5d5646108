"""For models that run elsewhere: the audio to predict on, and the score of what comes back."""

from pathlib import Path

import numpy as np

from vocalflows_bench.benchmark import journal
from vocalflows_bench.benchmark.predictions import read_predictions
from vocalflows_bench.benchmark.records import MAX_LABEL, Model, Result
from vocalflows_bench.benchmark.report import write_report
from vocalflows_bench.benchmark.scoring import chosen, fully_scored, texts_of, unscored
from vocalflows_bench.benchmark.storing import json_lines, write_result
from vocalflows_bench.corpora import Corpus, CorpusSong, clips_of
from vocalflows_data.audio import SPEECH_RATE, clean_flac, encode_audio
from vocalflows_data.errors import require_between
from vocalflows_data.files import locked, printable, require_free, write_bytes
from vocalflows_data.textfiles import MAX_TEXT_BYTES

ITEMS = "items.jsonl"
_UNSUNG = np.zeros(SPEECH_RATE // 10, np.float32)  # an audio file cannot be empty


def item_ids(corpus: Corpus, task: str) -> list[str]:
    return [item.id for song in corpus.songs for item in song.items(task)]


def _audio_files(song: CorpusSong, task: str, audio: str) -> list[bytes]:
    if task == "song":
        return [clean_flac(getattr(song, audio)())]
    clips = clips_of(song, song.items(task), audio)
    return [encode_audio(clip if len(clip) else _UNSUNG, SPEECH_RATE) for clip in clips]


def export_items(
    corpus: Corpus, out: str | Path, *, task: str | None = None, audio: str | None = None, force: bool = False
) -> int:
    """Write a FLAC for each item, and `items.jsonl` with its `id` and `audio`. Returns how many there are."""
    folder, (task, audio) = Path(out), chosen(corpus, task, audio)
    require_free(folder, force=force)
    rows: list[dict[str, str]] = []
    for song in corpus.songs:
        for item, content in zip(song.items(task), _audio_files(song, task, audio), strict=True):
            rows.append({"id": item.id, "audio": f"audio/{len(rows) + 1:05d}.flac"})
            write_bytes(folder / rows[-1]["audio"], content)
    write_bytes(folder / ITEMS, json_lines(rows))
    return len(rows)


def _model(name: str, revision: str) -> Model:
    # A name is shared, and a local path must not be.
    name = Path(name).name if Path(name).is_absolute() or name.startswith((".", "~")) else name.strip()
    require_between("length of the model's name", len(name), 1, MAX_LABEL)
    require_between("length of the model's revision", len(revision), 0, MAX_LABEL)
    return Model(printable(name), printable(revision))


def score_predictions(
    corpus: Corpus,
    predictions: str | Path,
    out: str | Path | None = None,
    *,
    name: str | None = None,
    revision: str = "",
    task: str | None = None,
    audio: str | None = None,
    force: bool = False,
    max_bytes: int = MAX_TEXT_BYTES,
) -> Result:
    """Score a file of predictions. With `out`, write the folder that `bench run` would."""
    path, (task, audio) = Path(predictions), chosen(corpus, task, audio)
    texts = texts_of(corpus, task, read_predictions(path, item_ids(corpus, task), max_bytes=max_bytes))
    result = fully_scored(unscored(corpus, task, audio, _model(name or path.stem, revision)), texts)
    if out is not None:
        folder = Path(out)
        require_free(folder, force=force)
        with locked(folder):
            journal.forget(folder)
            write_result(folder, result, texts)
            write_report(folder, corpus, result, texts)
    return result
