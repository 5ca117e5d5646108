"""What the benchmarks share: the independent judge, intervals, and takes that are made once."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_bench.error_rates import Errors, pooled
from vocalflows_bench.recognizers.seq2seq import Seq2SeqRecognizer
from vocalflows_data.audio import SPEECH_RATE, read_audio
from vocalflows_data.files import file_digest, write_json
from vocalflows_data.textfiles import read_text
from vocalflows_ga.storing import RECORD, read_record
from vocalflows_ga.suggesting import suggest

JUDGE = "openai/whisper-small"


def read_phrases(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path, max_bytes=100_000).splitlines() if line.strip()]


@cache
def _judge() -> Seq2SeqRecognizer:
    return Seq2SeqRecognizer(JUDGE, dtype="bfloat16")  # twice as fast as float32 on recent CPUs


def judged(files: Sequence[Path], work: Path) -> list[str]:
    """What the judge hears in each file, whole and on its own. Answers are kept by the file's content."""
    store = work / "judged.json"
    known = json.loads(store.read_bytes()) if store.exists() else {}
    digests = [file_digest(path) for path in files]
    new = [
        (digest, path)
        for digest, path in dict(zip(digests, files, strict=True)).items()
        if digest not in known
    ]
    for batch in (new[at : at + 16] for at in range(0, len(new), 16)):
        heard = _judge().transcribe([read_audio(path, SPEECH_RATE) for _, path in batch])
        known |= {digest: text for (digest, _), text in zip(batch, heard, strict=True)}
        write_json(store, known)
    return [known[digest] for digest in digests]


def made(folder: Path, lyric: str, **options: Any) -> dict[str, Any]:
    """The `takes.json` of a suggestion, which is made unless the folder has it, with its time and calls."""
    if not (folder / RECORD).exists():
        started = time.perf_counter()
        suggestion = suggest(lyric, **options)
        suggestion.save(folder, force=True)
        write_json(
            folder / "cost.json",
            {"seconds": time.perf_counter() - started, "calls": suggestion.recognizer_calls},
        )
    cost: dict[str, Any] = json.loads((folder / "cost.json").read_bytes())
    return read_record(folder) | cost


def rate_with_interval(by_phrase: Mapping[str, Sequence[Errors]]) -> str:
    """The pooled rate, and its 95% interval by bootstrap over phrases."""
    totals = np.array([(each.total, each.length) for each in map(pooled, by_phrase.values())])
    samples = totals[np.random.default_rng(0).integers(len(totals), size=(2000, len(totals)))].sum(axis=1)
    low, high = np.percentile(100 * samples[:, 0] / samples[:, 1], [2.5, 97.5])
    return f"{100 * totals[:, 0].sum() / totals[:, 1].sum():.1f}% ({low:.0f} to {high:.0f})"
