"""The one audio decoder and encoder. Samples are float32 in -1..1, mono unless said otherwise."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from vocalflows_data.errors import VocalFlowsError

Samples = NDArray[np.float32]
Seconds = float

SPEECH_RATE = 16_000  # what recognizers, the phoneme aligner and the pitch tracker hear
VOICE_RATE = 24_000  # what datasets and banks store
MIX_RATE = 44_100  # a mix that has to be written anew
MAX_AUDIO_SECONDS = 2 * 3600

_CODECS = {"flac": "flac", "wav": "pcm_s16le", "mp3": "libmp3lame"}


@contextmanager
def _opened(source: Path | bytes) -> Iterator[av.container.InputContainer]:
    name = source.name if isinstance(source, Path) else "the audio"
    try:
        # A file object, because FFmpeg reads a name with a colon in it as a URL.
        with (
            source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file,
            av.open(file, "r", metadata_errors="replace") as container,
        ):
            if not container.streams.audio:
                raise VocalFlowsError(f"{name} holds no audio.")
            yield container
    except (av.FFmpegError, OSError) as error:
        raise VocalFlowsError(f"Cannot read {name} as audio: {error.strerror}.") from error


def _mono_blocks(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Samples]:
    # Without a maximum, FFmpeg's downmix of float samples is 3 dB louder than the mean of two channels.
    resampler = av.AudioResampler("flt", "mono", rate, options={"rematrix_maxval": "1.0"})
    for frame in frames:
        frame.pts = None
        yield from (part.to_ndarray()[0].astype(np.float32) for part in resampler.resample(frame))
    yield from (part.to_ndarray()[0].astype(np.float32) for part in resampler.resample(None))


def read_audio(source: Path | bytes, rate: int) -> Samples:
    """Decode a file of any common format to mono at `rate`."""
    name = source.name if isinstance(source, Path) else "The audio"
    with _opened(source) as container:
        if (container.duration or 0) / av.time_base > MAX_AUDIO_SECONDS:
            raise VocalFlowsError(f"{name} is longer than the limit of {MAX_AUDIO_SECONDS // 3600} hours.")
        blocks = list(_mono_blocks(container.decode(audio=0), rate))
    if not blocks:
        raise VocalFlowsError(f"{name} holds no audio.")
    return np.nan_to_num(np.concatenate(blocks), copy=False, posinf=0.0, neginf=0.0)


def stereo_blocks(path: Path | bytes, rate: int) -> Iterator[Samples]:
    """Decode a file a second at a time, to blocks of shape (2, samples) in step with `read_audio`."""
    with _opened(path) as container:
        # FFmpeg would spread one channel over two 3 dB quieter.
        layout = "mono" if container.streams.audio[0].channels == 1 else "stereo"
        resampler = av.AudioResampler("fltp", layout, rate, rate, options={"rematrix_maxval": "1.0"})
        for frame in chain(container.decode(audio=0), [None]):
            if frame is not None:
                frame.pts = None
            for part in resampler.resample(frame):
                block = np.broadcast_to(part.to_ndarray(), (2, part.samples)).astype(np.float32)
                yield np.nan_to_num(block, copy=False, posinf=0.0, neginf=0.0)


def read_span(path: Path, first: int, count: int) -> Samples:
    """Samples `first` to `first + count` of a mono FLAC of ours, with zeros outside the file."""
    span = np.zeros(count, np.float32)
    with _opened(path) as container:
        stream = container.streams.audio[0]
        container.seek(max(0, min(first, (stream.duration or 1) - 1)), stream=stream)
        for frame in container.decode(stream):
            at = (frame.pts or 0) - first
            block = frame.to_ndarray()[0][max(0, -at) : max(0, count - at)]
            span[max(0, at) : max(0, at) + len(block)] = block / 32768
            if at + frame.samples >= count:
                break
    return span


def encode_audio(samples: Samples, rate: int, format: str = "flac") -> bytes:
    """A 16-bit file (flac, wav or mp3) with no tags, of mono samples or of shape (2, samples)."""
    layout = "mono" if samples.ndim == 1 else "stereo"
    pcm = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
    file = io.BytesIO()
    options = {"fflags": "+bitexact"} | ({"metadata_header_padding": "0"} if format == "flac" else {})
    with av.open(file, "w", format=format, container_options=options) as container:
        stream = container.add_stream(_CODECS[format], rate=rate, layout=layout)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(pcm.T.reshape(1, -1), format="s16", layout=layout)
        frame.sample_rate = rate
        frame.pts = 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def clean_flac(source: Path | bytes, offset: Seconds = 0.0, duration: Seconds | None = None) -> bytes:
    """A recording as stereo FLAC, from `offset` on, without the tags and pictures that its file carried."""
    stereo = np.hstack(list(stereo_blocks(source, MIX_RATE)))
    count = stereo.shape[1] if duration is None else round(duration * MIX_RATE)
    return encode_audio(shifted(stereo, round(offset * MIX_RATE), count), MIX_RATE)


def resample(samples: Samples, rate: int, new_rate: int) -> Samples:
    return samples if rate == new_rate else soxr.resample(samples.astype(np.float32), rate, new_rate)


def shifted(samples: Samples, first: int, count: int) -> Samples:
    """`count` samples from `first` on, along the last axis, with zeros where there are none."""
    result = np.zeros((*samples.shape[:-1], count), np.float32)
    part = samples[..., max(0, first) : max(0, first + count)]
    result[..., max(0, -first) : max(0, -first) + part.shape[-1]] = part
    return result


def cut(samples: Samples, rate: int, start: Seconds, end: Seconds) -> Samples:
    return samples[max(0, round(start * rate)) : max(0, round(end * rate))]


def decibels(samples: Samples) -> float:
    """The RMS level against full scale; -100 for digital silence."""
    return float(10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-10))


def frame_levels(samples: Samples, hop: int) -> Samples:
    """`decibels` of each whole run of `hop` samples."""
    frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
    return (10 * np.log10(np.einsum("ij,ij->i", frames, frames) / hop + 1e-10)).astype(np.float32)
