"""All the costly work on one song. `run_task` takes and returns plain values, so it can run anywhere."""

import tempfile
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from vocalflows_data.alignment import Alignment, align_song
from vocalflows_data.audio import (
    SPEECH_RATE,
    VOICE_RATE,
    Samples,
    decibels,
    encode_audio,
    read_audio,
    resample,
    shifted,
)
from vocalflows_data.bank import Segments, find_segments
from vocalflows_data.ctc import DEFAULT_CTC_MODEL, load_ctc_model
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import Lyrics
from vocalflows_data.pitch import track_pitch
from vocalflows_data.separation import DEFAULT_SEPARATOR, Stems, load_separator

GIVEN_STEM = "given"
_STEM_SLACK_SECONDS = 2.0

# Once for each process, and only when a song needs it.
_aligner, _separator = lru_cache(1)(load_ctc_model), lru_cache(1)(load_separator)


@dataclass(frozen=True)
class BuildSettings:
    """`separator` is for songs that come without a stem; `aligner` is a CTC model's Hub id or folder.

    Songs are analysed by `workers` processes, or by the Ray cluster at the address `ray`.
    """

    separator: str = DEFAULT_SEPARATOR
    aligner: str = DEFAULT_CTC_MODEL
    device: str | None = None
    workers: int = 1
    ray: str | None = None


@dataclass(frozen=True)
class Analysis:
    """The stems as FLAC, the vocals' `track_pitch`, and what `find_segments` gives."""

    vocals: bytes
    accompaniment: bytes | None
    pitch: Samples
    alignment: Alignment
    segments: Segments
    words: list[str]


@dataclass(frozen=True)
class Task:
    """`files` holds the content of the files named `mix` and `vocals`."""

    files: dict[str, bytes]
    mix: str
    vocals: str | None
    lyrics: Lyrics
    settings: BuildSettings


def stems_of(mix_file: Path, vocals_file: Path | None, settings: BuildSettings) -> Stems:
    if vocals_file is None:
        return _separator(settings.separator, settings.device).separate(mix_file)
    mix = read_audio(mix_file, VOICE_RATE)
    if vocals_file == mix_file:
        return Stems(mix, None)
    vocals = read_audio(vocals_file, VOICE_RATE)
    if abs(len(vocals) - len(mix)) > _STEM_SLACK_SECONDS * VOICE_RATE:
        raise VocalFlowsError(
            f"The stem lasts {len(vocals) / VOICE_RATE:.1f} s and the mix {len(mix) / VOICE_RATE:.1f} s: "
            "one is cut short, or they are different recordings."
        )
    vocals = shifted(vocals, 0, len(mix))
    rest = mix - vocals
    # Subtracting a stem that is out of step with its mix adds a second voice.
    return Stems(vocals, rest if decibels(rest) < decibels(mix) else None)


def align_stems(stems: Stems, lyrics: Lyrics, settings: BuildSettings) -> Alignment:
    heard = resample(stems.vocals, VOICE_RATE, SPEECH_RATE)
    return align_song(heard, lyrics, _aligner(settings.aligner, device=settings.device))


def _flac(samples: Samples) -> bytes:
    return encode_audio(samples / max(1.0, float(np.abs(samples).max())), VOICE_RATE)


def analysis_of(stems: Stems, alignment: Alignment, chosen: Container[int] | None = None) -> Analysis:
    vocals, pitch = _flac(stems.vocals), track_pitch(resample(stems.vocals, VOICE_RATE, SPEECH_RATE))
    segments, words = find_segments(alignment, read_audio(vocals, SPEECH_RATE), pitch, chosen)
    if not len(segments):
        raise VocalFlowsError("None of its phonemes is sung clearly enough for the bank.")
    accompaniment = None if stems.accompaniment is None else _flac(stems.accompaniment)
    return Analysis(vocals, accompaniment, pitch, alignment, segments, words)


def run_task(task: Task) -> Analysis | VocalFlowsError:
    """A fault is returned, not raised, so that it crosses from any kind of worker as it is."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in task.files.items():
            Path(folder, name).write_bytes(content)
        try:
            stems = stems_of(
                Path(folder, task.mix), Path(folder, task.vocals) if task.vocals else None, task.settings
            )
            return analysis_of(stems, align_stems(stems, task.lyrics, task.settings))
        except VocalFlowsError as error:
            return error
        except (ValueError, IndexError, ArithmeticError) as error:
            return VocalFlowsError(f"It could not be analysed ({error!r}).")
