"""All the costly work on one song. It takes and returns plain values, so that it can run anywhere."""

from dataclasses import dataclass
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
)
from vocalflows_data.ctc import CtcModel
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import Lyrics
from vocalflows_data.pitch import track_pitch

GIVEN_STEM = "given"
NO_SEPARATOR = "none"
_STEM_SLACK_SECONDS = 2.0


@dataclass(frozen=True)
class Stems:
    """Mono at `VOICE_RATE`. There is no accompaniment where the vocals are the whole mix."""

    vocals: Samples
    accompaniment: Samples | None


@dataclass(frozen=True)
class Analysis:
    """The stems as FLAC, the vocals' `track_pitch`, and the alignment."""

    vocals: bytes
    accompaniment: bytes | None
    pitch: Samples
    alignment: Alignment


def read_stems(mix_file: Path, vocals_file: Path | None) -> Stems:
    mix = read_audio(mix_file, VOICE_RATE)
    if vocals_file is None or vocals_file == mix_file:
        return Stems(mix, None)
    vocals = read_audio(vocals_file, VOICE_RATE)
    if abs(len(vocals) - len(mix)) > _STEM_SLACK_SECONDS * VOICE_RATE:
        raise VocalFlowsError(
            f"The stem lasts {len(vocals) / VOICE_RATE:.1f} s and the mix {len(mix) / VOICE_RATE:.1f} s: "
            "one is cut short, or they are different recordings."
        )
    vocals = np.pad(vocals[: len(mix)], (0, max(0, len(mix) - len(vocals))))
    rest = mix - vocals
    # Subtracting a stem that is out of step with its mix adds a second voice.
    return Stems(vocals, rest if decibels(rest) < decibels(mix) else None)


def _flac(samples: Samples) -> bytes:
    return encode_audio(samples / max(1.0, float(np.abs(samples).max())), VOICE_RATE)


def analyse(stems: Stems, lyrics: Lyrics, model: CtcModel) -> Analysis:
    heard = resample(stems.vocals, VOICE_RATE, SPEECH_RATE)
    alignment = align_song(heard, lyrics, model)
    accompaniment = None if stems.accompaniment is None else _flac(stems.accompaniment)
    return Analysis(_flac(stems.vocals), accompaniment, track_pitch(heard), alignment)
