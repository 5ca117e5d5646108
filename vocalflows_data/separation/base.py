"""What every separator returns, and the separation of a long song in cross-faded chunks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from vocalflows_data.audio import VOICE_RATE, Samples, Seconds, resample
from vocalflows_data.audio.codec import read_with_polarity, stereo_blocks

# Ends the message of a separator that cannot run here.
ALTERNATIVES = (
    "Or use --separator spectral, which needs no weights; --separator none, which aligns the mix; "
    "or put a NAME.vocals.* stem beside each song."
)
_OVERLAP_SECONDS = 2


@dataclass(frozen=True)
class Stems:
    """Mono at `VOICE_RATE`, as long as `read_audio(mix, VOICE_RATE)` and in step with it.

    There is no accompaniment where the vocals are the whole mix. `offset` is how much later a ready stem
    sounded before it was moved.
    """

    vocals: Samples
    accompaniment: Samples | None
    offset: Seconds = 0.0


class Separator(Protocol):
    def separate(self, mix: Path) -> Stems:
        """Raises `SetupError` for a fault that every song would meet, else `VocalFlowsError`."""
        ...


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
    """`vocals_of` turns a chunk of shape (2, samples) into mono vocals as long, both at `rate`.

    A chunk lasts whole `seconds`, so that it starts on a sample at every rate, and at least two overlaps.
    """

    vocals_of: Callable[[Samples], Samples]
    rate: int
    seconds: int

    def separate(self, mix: Path) -> Stems:
        whole, is_inverted = read_with_polarity(mix, VOICE_RATE)
        vocals = np.zeros_like(whole)
        seconds, overlap = self.seconds, _OVERLAP_SECONDS
        # A linear fade's weights sum to one, which keeps the level of two estimates of the same voice.
        fade = np.linspace(0, 1, overlap * VOICE_RATE, dtype=np.float32)
        blocks = stereo_blocks(mix, self.rate, invert_right=is_inverted)
        chunks = overlapping_chunks(blocks, seconds * self.rate, overlap * self.rate)
        for number, chunk in enumerate(chunks):
            start = number * (seconds - overlap) * VOICE_RATE
            part = resample(self.vocals_of(chunk), self.rate, VOICE_RATE)[: len(vocals) - start]
            place = vocals[start : start + len(part)]
            shared = len(fade) if number else 0
            place[:shared] += fade[:shared] * (part[:shared] - place[:shared])
            place[shared:] = part[shared:]
        return Stems(vocals, np.subtract(whole, vocals, out=whole))
