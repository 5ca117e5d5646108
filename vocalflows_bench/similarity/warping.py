"""Dynamic time warping by cosine distance. The reference always comes first."""

import numpy as np
from numpy.typing import NDArray

from vocalflows_bench.similarity.features import HOP, Frames, windows
from vocalflows_data.audio import Samples

WarpPath = NDArray[np.int64]  # (steps, 2): a frame of the reference and one of the other, from first to last


def cosines(reference: Frames, other: Frames) -> Frames:
    """Of each frame of one with each of the other. A frame of zeros has 0 with every frame."""
    first, second = (
        f / np.maximum(np.linalg.norm(f, axis=1, keepdims=True), 1e-9) for f in (reference, other)
    )
    return first @ second.T


def cheapest_path(costs: Frames) -> WarpPath:
    """From corner to corner, by steps down, right or diagonal. A tie goes to the diagonal."""
    rows, columns = costs.shape
    totals = np.full((rows + 1, columns + 1), np.inf)
    totals[0, 0] = 0
    for row, own in enumerate(costs):
        # A cell's total is the best, over where the row was entered, of that total and the costs since.
        since = own.cumsum()
        entered = np.minimum(totals[row, :-1], totals[row, 1:]) + own
        totals[row + 1, 1:] = since + np.minimum.accumulate(entered - since)
    path = [(rows, columns)]
    while path[-1] != (1, 1):
        i, j = path[-1]
        path.append(min((i - 1, j - 1), (i - 1, j), (i, j - 1), key=totals.item))
    return np.array(path[::-1]) - 1


def matches(path: WarpPath) -> NDArray[np.int64]:
    """For each frame of the reference, the middle one of the other's frames that it is paired with."""
    _, first, count = np.unique(path[:, 0], return_index=True, return_counts=True)
    return path[first + count // 2, 1]


def warped_samples(other: Samples, path: WarpPath, length: int) -> Samples:
    """The other clip on the reference's time, by overlap-add, which keeps its pitch."""
    halves = windows(other)[matches(path)].reshape(-1, 2, HOP)
    added = halves[:, 1].copy()
    added[:-1] += halves[1:, 0]
    return added.ravel()[:length].astype(np.float32)
