"""What the benchmarks share: the independent judge, intervals, and takes that are made once."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from vocalflows_bench.flows.judge import load_judge, transcripts
from vocalflows_bench.flows.measure import rate_of, rate_text
from vocalflows_bench.metrics import Errors, pooled
from vocalflows_bench.takes import RECORD
from vocalflows_data.io.files import write_json
from vocalflows_data.io.text import read_text
from vocalflows_ga.suggest import suggest

_judge = cache(load_judge)


def read_phrases(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path, max_bytes=100_000).splitlines() if line.strip()]


def judged(files: Sequence[Path], work: Path) -> list[str]:
    """The judge's transcript of each file. They are cached in `work`."""
    return transcripts(_judge(), files, work / "transcripts.json")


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
    record, cost = (json.loads((folder / name).read_bytes()) for name in (RECORD, "cost.json"))
    return {**record, **cost}


def rate_with_interval(by_phrase: Mapping[str, Sequence[Errors]]) -> str:
    """The pooled rate, and its 95% interval by bootstrap over phrases."""
    return rate_text(rate_of((phrase, pooled(errors)) for phrase, errors in by_phrase.items()))


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), end="\n\n")
