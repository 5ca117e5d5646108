"""Freezes the recordings that it is handed into a study."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_bench.survey.answers import BEEP_COUNTS
from vocalflows_bench.survey.loudness import equally_loud
from vocalflows_bench.survey.study import CLIPS, KEY, METHODS, Clip, Credit, Design, Study, read_design
from vocalflows_data.audio import VOICE_RATE, Samples, encode_audio
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import json_bytes
from vocalflows_data.output import Kind, Output, OutputFolder

_BEEP_HERTZ = 660
_BEEP_SAMPLES = VOICE_RATE // 4


@dataclass(frozen=True, eq=False)
class Recording:
    """`method` is "take" or "baseline". `samples` are mono at `VOICE_RATE`."""

    lyric: str
    method: str
    samples: Samples
    credits: tuple[Credit, ...]


def _beeps(count: int) -> Samples:
    tone = np.sin(2 * np.pi * _BEEP_HERTZ * np.arange(_BEEP_SAMPLES) / VOICE_RATE) * np.hanning(_BEEP_SAMPLES)
    return np.tile(np.pad(tone, _BEEP_SAMPLES), count).astype(np.float32)


def _clips(recordings: Sequence[Recording], lyrics: Sequence[str], digests: Sequence[str]) -> list[Clip]:
    clips: list[Clip] = []
    for recording, digest in zip(recordings, digests, strict=True):
        lyric, method = lyrics.index(recording.lyric), recording.method
        number = 1 + sum((clip.lyric, clip.method) == (lyric, method) for clip in clips)
        clips.append(Clip(f"lyric{lyric + 1}-{method}{number}", lyric, method, digest))
    return clips


def _earlier_files(out: Output) -> list[str]:
    return [path.as_posix() for path in Study(Path(), read_design(out.fetch(KEY).parent)).frozen_files()]


def study_folder(out: str | Path, *, force: bool) -> OutputFolder:
    folder = OutputFolder(out, Kind("study", KEY, _earlier_files), force=force)
    folder.require_room([KEY])
    return folder


def freeze_study(
    out: str | Path,
    recordings: Sequence[Recording],
    rng: np.random.Generator,
    *,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
) -> Study:
    """`force` replaces an earlier study in `out`. Its answers stay, and can still be reported."""
    lyrics = tuple(dict.fromkeys(recording.lyric for recording in recordings))
    pairs = {(recording.lyric, recording.method) for recording in recordings}
    if not lyrics or pairs != {(lyric, method) for lyric in lyrics for method in METHODS}:
        raise VocalFlowsError("A study needs a take and a baseline clip of each of its lyrics.")
    folder = study_folder(out, force=force)
    beeps = int(rng.choice(BEEP_COUNTS[1:-1]))  # not an end of the scale, which the careless favour
    sounds = equally_loud([*(recording.samples for recording in recordings), _beeps(beeps)], VOICE_RATE)
    files = [encode_audio(sound, VOICE_RATE, "wav") for sound in sounds]
    digests = [hashlib.sha256(file).hexdigest() for file in files]
    clips = tuple(_clips(recordings, lyrics, digests[:-1]))
    credits = tuple(sorted({credit for recording in recordings for credit in recording.credits}))
    study = Study(Path(out), Design(lyrics, clips, beeps, digests[-1], credits, dict(settings or {})))
    sound_files = {f"{CLIPS}/{digest}.wav": file for digest, file in zip(digests, files, strict=True)}
    folder.save(sound_files | {KEY: json_bytes(study.design.to_record())})
    return study
