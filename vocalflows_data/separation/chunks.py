"""Separates a song in overlapping chunks, so that a model's memory does not grow with its length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vocalflows_data.audio import VOICE_RATE, Samples, read_audio, resample, stereo_blocks
from vocalflows_data.separation.protocol import Stems


@dataclass(frozen=True)
class Chunking:
    """Whole seconds, so that a chunk starts on a sample at every rate. The overlap is at most half."""

    seconds: int
    overlap_seconds: int


def overlapping_chunks(blocks: Iterable[Samples], length: int, overlap: int) -> Iterator[Samples]:
    """Chunks that start `length - overlap` samples apart. The last takes in a short remainder."""
    held: list[Samples] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += block.shape[1]
        while count >= length + length // 4:
            joined = np.concatenate(held, axis=1)
            held = [joined[:, length - overlap :]]
            count -= length - overlap
            yield joined[:, :length]
    yield np.concatenate(held, axis=1)


@dataclass(frozen=True)
class ChunkedSeparator:
    """`vocals_of` turns a chunk of shape (2, samples) into mono vocals as long, both at `rate`."""

    vocals_of: Callable[[Samples], Samples]
    rate: int
    chunking: Chunking

    def separate(self, mix: Path) -> Stems:
        whole = read_audio(mix, VOICE_RATE)
        vocals = np.zeros_like(whole)
        seconds, overlap = self.chunking.seconds, self.chunking.overlap_seconds
        # A linear fade's weights sum to one, which keeps the level of two estimates of the same voice.
        fade = np.linspace(0, 1, overlap * VOICE_RATE, dtype=np.float32)
        chunks = overlapping_chunks(stereo_blocks(mix, self.rate), seconds * self.rate, overlap * self.rate)
        for number, chunk in enumerate(chunks):
            start = number * (seconds - overlap) * VOICE_RATE
            part = resample(self.vocals_of(chunk), self.rate, VOICE_RATE)[: len(vocals) - start]
            place = vocals[start : start + len(part)]
            shared = len(fade) if number else 0
            place[:shared] += fade[:shared] * (part[:shared] - place[:shared])
            place[shared:] = part[shared:]
        return Stems(vocals, np.subtract(whole, vocals, out=whole))
