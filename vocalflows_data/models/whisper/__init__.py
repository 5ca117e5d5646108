"""Whisper's runtime: int8 graphs on a CPU, and torch on any other device. Both are driven alike."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import Samples, Seconds

WINDOW: Seconds = 30.0  # the longest clip
FRAME: Seconds = 0.02  # of the encoder's output, and from one timestamp to the next
FRAMES = 1500  # in a window
Matrix = NDArray[np.float32]


class Decoder(Protocol):
    """Rows are the beams of several clips, which share their clip's audio. At first each clip has one."""

    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> tuple[Matrix, Matrix]:
        """Makes a row for each of `tokens`, which continues the row in `parents`. Other rows end.

        Returns each row's next logits, and its alignment heads' mean attention on each of the `FRAMES`.
        """
        ...


class Runtime(Protocol):
    precision: str

    def encode(self, clips: Sequence[Samples]) -> list[Any]: ...

    def decoder(self, encoded: Sequence[Any]) -> Decoder: ...


def ranks_in(clips: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each row, how many earlier rows have the same clip."""
    return np.asarray(np.tril(clips[:, None] == clips, -1).sum(axis=1))
