"""Whether saved takes are in tune, in the key and on the grid, by Praat's pitch tracker.

pip install praat-parselmouth  # GPL, so no dependency of ours
python -m benchmarks.tuning FOLDER
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import parselmouth

from vocalflows_bench.takes import RECORD
from vocalflows_data.audio import Samples
from vocalflows_data.audio.codec import read_audio
from vocalflows_ga.music import parse_key
from vocalflows_ga.render.take import TAKE_RATE


def frames_in_tune(samples: Samples, notes: list[dict[str, Any]]) -> tuple[int, int]:
    """Voiced frames within 50 cents of the note that sounds then, and all voiced frames.

    A voiced frame outside every note, such as an opening consonant, is held to the nearest note.
    """
    track = parselmouth.Sound(samples, TAKE_RATE).to_pitch(time_step=0.01, pitch_floor=75, pitch_ceiling=800)
    voiced = track.selected_array["frequency"] > 0
    times, pitch = (
        track.xs()[voiced, None],
        69 + 12 * np.log2(track.selected_array["frequency"][voiced] / 440),
    )
    starts, ends, midis = np.array([(note["start"], note["end"], note["midi"]) for note in notes]).T
    nearest = np.maximum(starts - times, times - ends).argmin(axis=1)
    return int(np.sum(np.abs(pitch - midis[nearest]) <= 0.5)), len(pitch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for suggestions")
    frames, in_key, on_grid, peak = [], [], [], 0.0
    for path in sorted(parser.parse_args().folder.rglob(RECORD)):
        record = json.loads(path.read_bytes())
        key, sixteenth = parse_key(record["settings"]["key"]), 15 / record["settings"]["bpm"]
        for take in record["takes"]:
            samples = read_audio(path.parent / take["audio"], TAKE_RATE)
            frames.append(frames_in_tune(samples, take["notes"]))
            peak = max(peak, float(np.abs(samples).max()))
            in_key += [note["midi"] % 12 in key.pitch_classes for note in take["notes"]]
            on_grid += [
                abs(n["start"] - round(n["start"] / sixteenth) * sixteenth) < 1e-3 for n in take["notes"]
            ]
    right, voiced = np.array(frames).T
    print(f"{len(frames)} takes: {right.sum() / voiced.sum():.1%} of voiced frames within 50 cents")
    print(
        f"Takes at 90% or more: {np.mean(right / voiced >= 0.9):.0%}; the worst: {np.min(right / voiced):.0%}"
    )
    print(f"Of {len(in_key)} notes, {sum(in_key)} in the key and {sum(on_grid)} on sixteenths")
    print(f"Highest peak: {peak:.2f}")


if __name__ == "__main__":
    main()
