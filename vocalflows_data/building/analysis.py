"""The costly work on one song: separation, alignment and segments.

`run_task` takes and returns plain values, so it can run in another process or on another machine.
"""

from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vocalflows_data.alignment import DEFAULT_ALIGNER, Alignment, align_song, load_aligner
from vocalflows_data.alignment.corrections import Corrections
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, Samples, Seconds, in_blocks, peak_of, resample
from vocalflows_data.audio.codec import encode_blocks, read_audio
from vocalflows_data.audio.pitch import track_pitch
from vocalflows_data.bank import Segments, find_segments
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import Lyrics
from vocalflows_data.separation import DEFAULT_SEPARATOR, Stems, load_separator
from vocalflows_data.separation.given_stem import ready_stems

GIVEN_STEM = "given"

# Loaded once in each process, and only when a song needs them.
_aligner, _separator = lru_cache(1)(load_aligner), lru_cache(1)(load_separator)


@dataclass(frozen=True)
class BuildSettings:
    """The options of `build`, each of which it also takes as a keyword.

    `separator` is for songs that come without a stem. `aligner` is a model's Hub id or folder.
    Songs are analysed by `workers` processes, or by the Ray cluster at the address `ray`.
    """

    separator: str = DEFAULT_SEPARATOR
    aligner: str = DEFAULT_ALIGNER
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
    stem_offset: Seconds


@dataclass(frozen=True)
class StoredStems:
    """The FLAC files that an earlier analysis separated from the same audio, with the same separator."""

    vocals: bytes
    accompaniment: bytes

    def decoded(self) -> Stems | None:
        """None if they are damaged, so that the song is separated again."""
        try:
            return Stems(read_audio(self.vocals, VOICE_RATE), read_audio(self.accompaniment, VOICE_RATE))
        except VocalFlowsError:
            return None


@dataclass(frozen=True)
class Task:
    mix: Path
    vocals: Path | None
    lyrics: Lyrics
    settings: BuildSettings
    language: str = "en"
    corrections: Corrections | None = None
    stored: StoredStems | None = None

    def stems(self) -> Stems:
        return (self.stored and self.stored.decoded()) or stems_of(self.mix, self.vocals, self.settings)


@dataclass(frozen=True)
class EncodedStems:
    """`Stems` in a third of the memory: both as FLAC, and the vocals' `samples` at `SPEECH_RATE`."""

    vocals: bytes
    accompaniment: bytes | None
    samples: Samples
    offset: Seconds

    @classmethod
    def of(cls, stems: Stems) -> "EncodedStems":
        accompaniment = None if stems.accompaniment is None else _flac(stems.accompaniment)
        samples = resample(stems.vocals, VOICE_RATE, SPEECH_RATE)
        return cls(_flac(stems.vocals), accompaniment, samples, stems.offset)


def _flac(samples: Samples) -> bytes:
    peak = max(1.0, peak_of(samples))
    return encode_blocks((block / peak for block in in_blocks(samples)), VOICE_RATE)


def stems_of(mix_file: Path, vocals_file: Path | None, settings: BuildSettings) -> Stems:
    if vocals_file is None:
        return _separator(settings.separator, device=settings.device).separate(mix_file)
    return ready_stems(mix_file, vocals_file)


def align_stems(
    mix: Samples,
    encoded: EncodedStems,
    lyrics: Lyrics,
    settings: BuildSettings,
    language: str,
    corrections: Corrections | None = None,
) -> Alignment:
    """`mix` is at `SPEECH_RATE`."""
    aligner, vocals = _aligner(settings.aligner, device=settings.device), encoded.samples
    mix = vocals if encoded.accompaniment is None else mix
    return align_song(mix, lyrics, aligner, vocals=vocals, language=language, corrections=corrections)


def analysis_of(
    encoded: EncodedStems, alignment: Alignment, chosen: Container[int] | None = None
) -> Analysis:
    pitch = track_pitch(encoded.samples)
    segments, words = find_segments(alignment, read_audio(encoded.vocals, SPEECH_RATE), pitch, chosen)
    return Analysis(encoded.vocals, encoded.accompaniment, pitch, alignment, segments, words, encoded.offset)


def run_task(task: Task) -> Analysis | VocalFlowsError:
    """A song's error is returned, not raised, so that it comes back unchanged from any kind of worker."""
    try:
        encoded = EncodedStems.of(task.stems())
        mix = read_audio(task.mix, SPEECH_RATE)
        alignment = align_stems(mix, encoded, task.lyrics, task.settings, task.language, task.corrections)
        del mix
        return analysis_of(encoded, alignment)
    except VocalFlowsError as error:
        return error
    except Exception as error:
        error.add_note(f"While analysing {task.mix.name}. The songs before it are kept.")
        raise
