"""Random accompaniments: chords, bass, drums and a lead instrument, played by FluidSynth."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mido
import numpy as np

from vocalflows_data.audio import SPEECH_RATE, Samples

_SOUNDFONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"  # Debian's fluid-soundfont-gm
_STEP_TICKS, _DRUMS = 120, 9
_SCALE = (0, 2, 4, 5, 7, 9, 11)
# General MIDI programs.
_CHORDS = (0, 0, 1, 4, 5, 16, 18, 19, 21, 24, 25, 25, 26, 27, 27, 28, 29, 30, 30, 48, 50, 61, 62, 88, 89, 90)
_LEADS = (0, 11, 22, 24, 27, 29, 30, 40, 41, 42, 56, 57, 59, 64, 65, 66, 68, 71, 73, 75, 78, 80, 81, 84, 105)
Note = tuple[int, int, int]  # step, steps, pitch


def _part(role: str, roots: list[int], key: int, rng: np.random.Generator) -> Iterator[Note]:
    def pitch(degree: int) -> int:
        return key + 12 * (degree // 7) + _SCALE[degree % 7]

    every = int(rng.choice([1, 2, 2, 4, 4, 8, 16]))
    pattern = [step for step in range(0, 16, every) if not step or rng.random() < 0.8]
    is_broken, octave, degree = rng.random() < 0.3, 7 * int(rng.integers(2)), 10
    kit = [(36, step) for step in (0, 8, *rng.integers(16, size=2))] + [
        (38, 4),
        (int(rng.choice([38, 39])), 12),
    ]
    kit += [(drum, step) for drum in rng.choice([42, 42, 46, 51, 54, 70, 63], 2) for step in pattern]
    for bar, root in enumerate(roots):
        at = 16 * bar
        if role == "drums":
            yield from (
                (at + step, 1, drum) for drum, step in [*kit, (rng.integers(41, 58), rng.integers(16))]
            )
        elif role == "bass":
            yield from ((at + step, every, pitch(root - 14)) for step in pattern)
        elif role == "chords":
            for step in pattern:
                tones = [rng.choice([0, 2, 4, 7])] if is_broken else [0, 2, 4, 7]
                yield from ((at + step, every, pitch(root + tone + octave - 7)) for tone in tones)
        elif rng.random() < 0.7:
            edges = np.unique([0, *rng.integers(16, size=rng.integers(8)), 16])
            for step, steps in zip(edges, np.diff(edges), strict=False):
                degree = int(np.clip(degree + rng.integers(-2, 3), 0, 14))
                yield at + step, steps, pitch(degree)


def accompaniment(seconds: float, rng: np.random.Generator) -> Samples:
    """Mono, at `SPEECH_RATE`."""
    bpm, key = rng.uniform(65, 160), int(rng.integers(50, 62))
    roots = (rng.integers(7, size=4).tolist() * 100)[: int(seconds * bpm / 240) + 1]
    parts = [("chords", _CHORDS, 1.0), ("chords", _CHORDS, 0.5), ("bass", range(32, 40), 0.8)]
    parts += [("lead", _LEADS, 0.6), ("drums", (0, 8, 16, 24, 25, 32), 0.75)]
    events = [(0, mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm)))]
    for number, (role, programs, chance) in enumerate(parts):
        if rng.random() > chance:
            continue
        channel, loud = _DRUMS if role == "drums" else number, rng.integers(60, 115) - 15 * (role == "chords")
        events.append((0, mido.Message("program_change", channel=channel, program=int(rng.choice(programs)))))
        for step, steps, note in _part(role, roots, key, rng):
            on = mido.Message(
                "note_on", channel=channel, note=int(note), velocity=int(loud + rng.integers(12))
            )
            events += [(step * _STEP_TICKS + 1, on), ((step + steps) * _STEP_TICKS, on.copy(velocity=0))]
    events.sort(key=lambda event: event[0])
    waits = np.diff([0, *(tick for tick, _ in events)]).tolist()
    track = mido.MidiTrack(message.copy(time=wait) for wait, (_, message) in zip(waits, events, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "a.mid"), Path(folder, "a.raw")
        mido.MidiFile(tracks=[track]).save(score)
        options = [
            "-niq",
            "-o",
            "synth.dynamic-sample-loading=1",
            "-T",
            "raw",
            "-O",
            "float",
            "-r",
            str(SPEECH_RATE),
        ]
        subprocess.run(
            ["fluidsynth", *options, "-F", sound, _SOUNDFONT, score], check=True, capture_output=True
        )
        stereo = np.fromfile(sound, np.float32).reshape(-1, 2)
    return np.resize(stereo.mean(axis=1), round(seconds * SPEECH_RATE))
