"""The peak memory and time of each stage of `vocalflows build`, for one song of a given length. Linux only.

The song is lines of the starter bank's synthetic singing in a random order, over plucked notes.

python -m benchmarks.long_audio --minutes 60 --rest 0.6 --work WORK
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from tests.dummies import LINES, band, silence, sung_lines
from vocalflows_data.alignment import Aligner
from vocalflows_data.alignment import song as aligning
from vocalflows_data.audio import VOICE_RATE, Samples, Seconds
from vocalflows_data.audio.codec import encode_blocks
from vocalflows_data.building import analysis, pipeline
from vocalflows_data.building.pipeline import build
from vocalflows_data.building.store import Build

_STAGES = {
    "decoding": (analysis, "stems_of"),
    "FLAC": (analysis.EncodedStems, "of"),
    "letters": (Aligner, "probabilities"),
    "words": (aligning, "align_words"),
    "phonemes": (aligning, "align_phonemes"),
    "pitch": (analysis, "track_pitch"),
    "segments": (analysis, "find_segments"),
    "tables": (pipeline, "write_tables"),
    "bank and report": (pipeline, "finish"),
}


def plan(minutes: float, rest: Seconds) -> list[tuple[int, Seconds]]:
    """Each line's number and start."""
    numbers = np.random.default_rng(0).integers(len(sung_lines()), size=round(60 * minutes)).tolist()
    starts = accumulate((len(sung_lines()[n]) / VOICE_RATE + rest for n in numbers), initial=rest)
    return [(n, start) for n, start in zip(numbers, starts, strict=False) if start < 60 * minutes]


def write_song(folder: Path, lines: list[tuple[int, Seconds]], rest: Seconds) -> None:
    def vocals() -> Iterable[Samples]:
        return (np.concatenate([silence(rest), sung_lines()[n]]) for n, _ in lines)

    notes = band(round((rest + 30) * VOICE_RATE), 0)
    folder.mkdir(parents=True)
    (folder / "long.txt").write_text("\n".join(LINES[n] for n, _ in lines))
    (folder / "long.vocals.flac").write_bytes(encode_blocks(vocals(), VOICE_RATE))
    (folder / "long.flac").write_bytes(encode_blocks((v + notes[: len(v)] for v in vocals()), VOICE_RATE))


def measured(name: str, stage: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        started = time.process_time()
        result = stage(*arguments)
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        print(f"{name:16} {int(peak) * 1024 / 1e9:.2f} GB {time.process_time() - started:6.1f} s", flush=True)
        return result

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--rest", type=float, default=0.6, help="seconds between lines")
    parser.add_argument("--work", type=Path, required=True, help="a new folder")
    options = parser.parse_args()
    lines, songs = plan(options.minutes, options.rest), options.work / "songs"
    if not songs.exists():
        write_song(songs, lines, options.rest)
        # A new process, so that making the song leaves nothing in the memory that is measured.
        raise SystemExit(subprocess.call([sys.executable, "-m", "benchmarks.long_audio", *sys.argv[1:]]))
    for name, (home, function) in _STAGES.items():
        setattr(home, function, measured(name, getattr(home, function)))
    result = build(songs, options.work / "data")
    alignment = Build(result.folder).entry(result.songs[0].key).alignment()
    errors = np.abs([line.start - start for line, (_, start) in zip(alignment.lines, lines, strict=True)])
    print(
        f"{alignment.duration / 60:.1f} minutes, {len(list(alignment.words()))} words, {result.segments} "
        f"segments, {time.process_time():.0f} s of CPU. {np.sum(errors < 0.3)} of {len(lines)} lines start "
        "within 0.3 s of where they were put."
    )


if __name__ == "__main__":
    main()
