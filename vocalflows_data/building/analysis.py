"""All the costly work on one song. `run_task` takes and returns plain values, so it can run anywhere."""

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
    encode_blocks,
    in_blocks,
    peak_of,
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
    mix: Path
    vocals: Path | None
    lyrics: Lyrics
    settings: BuildSettings


@dataclass(frozen=True)
class Voice:
    """What is needed of `Stems`, in a third of their room: both as FLAC, and the vocals at `SPEECH_RATE`."""

    vocals: bytes
    accompaniment: bytes | None
    heard: Samples

    @classmethod
    def of(cls, stems: Stems) -> "Voice":
        accompaniment = None if stems.accompaniment is None else _flac(stems.accompaniment)
        return cls(_flac(stems.vocals), accompaniment, resample(stems.vocals, VOICE_RATE, SPEECH_RATE))


def _flac(samples: Samples) -> bytes:
    peak = max(1.0, peak_of(samples))
    return encode_blocks((block / peak for block in in_blocks(samples)), VOICE_RATE)


def stems_of(mix_file: Path, vocals_file: Path | None, settings: BuildSettings) -> Stems:
    if vocals_file is None:
        return _separator(settings.separator, settings.device).separate(mix_file)
    if vocals_file == mix_file:
        return Stems(read_audio(mix_file, VOICE_RATE), None)
    mix, vocals = read_audio(mix_file, VOICE_RATE), read_audio(vocals_file, VOICE_RATE)
    if abs(len(vocals) - len(mix)) > _STEM_SLACK_SECONDS * VOICE_RATE:
        raise VocalFlowsError(
            f"The stem lasts {len(vocals) / VOICE_RATE:.1f} s and the mix {len(mix) / VOICE_RATE:.1f} s: "
            "one is cut short, or they are different recordings."
        )
    vocals = vocals[: len(mix)] if len(vocals) >= len(mix) else shifted(vocals, 0, len(mix))
    level = decibels(mix)
    rest = np.subtract(mix, vocals, out=mix)
    # Subtracting a stem that is out of step with its mix adds a second voice.
    return Stems(vocals, rest if decibels(rest) < level else None)


def align_voice(voice: Voice, lyrics: Lyrics, settings: BuildSettings) -> Alignment:
    return align_song(voice.heard, lyrics, _aligner(settings.aligner, device=settings.device))


def analysis_of(voice: Voice, alignment: Alignment, chosen: Container[int] | None = None) -> Analysis:
    pitch = track_pitch(voice.heard)
    segments, words = find_segments(alignment, read_audio(voice.vocals, SPEECH_RATE), pitch, chosen)
    if not len(segments):
        raise VocalFlowsError("None of its phonemes is sung clearly enough for the bank.")
    return Analysis(voice.vocals, voice.accompaniment, pitch, alignment, segments, words)


def run_task(task: Task) -> Analysis | VocalFlowsError:
    """A fault is returned, not raised, so that it crosses from any kind of worker as it is."""
    try:
        voice = Voice.of(stems_of(task.mix, task.vocals, task.settings))
        return analysis_of(voice, align_voice(voice, task.lyrics, task.settings))
    except VocalFlowsError as error:
        return error
    except (ValueError, IndexError, ArithmeticError) as error:
        return VocalFlowsError(f"It could not be analysed ({error!r}).")
