"""The melody model: for each kind of choice, a small network that gives each candidate a cost in nats.

A choice is described by features, which are small whole numbers. Each value of each feature has a vector.
A candidate's vectors are summed, and its cost is a weighted sum of the positive parts.
`scripts/melody/fit.py` fits them to real songs.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vocalflows_ga.music.notes import Integers

Costs = NDArray[np.float64]
MODEL_FILE = "melody_model.npz"
VALUES = 32  # that a feature can take; others count as the nearest
# A candidate this many nats dearer than the cheapest is never picked: in real songs such choices have reasons
# that the model cannot see.
_FARFETCHED = 5.0


class Choice(NamedTuple):
    """`shared` has the features that all candidates share, and `own` a row for each that they do not."""

    kind: str
    shared: Sequence[int]
    own: Sequence[ArrayLike]

    def rows(self) -> tuple[Integers, Integers]:
        """The rows of the network's vectors: (feature,) and (feature, candidate)."""
        first = VALUES * np.arange(len(self.shared) + len(self.own))
        shared, own = (
            np.minimum(np.maximum(part, 0), VALUES - 1) for part in (self.shared, np.array(self.own))
        )
        return first[: len(shared)] + shared, first[len(shared) :, None] + own


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with (files(__package__) / MODEL_FILE).open("rb") as stream, np.load(stream) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def costs_of(choice: Choice) -> Costs:
    """Only their differences mean anything."""
    vectors, (shared, own) = _weights()[f"{choice.kind}_vectors"], choice.rows()
    hidden = vectors.take(own, axis=0).sum(axis=0) + vectors.take(shared, axis=0).sum(axis=0)
    return np.asarray(np.maximum(hidden, 0) @ _weights()[f"{choice.kind}_output"], np.float64)


def pick(costs: Costs, rng: np.random.Generator) -> int:
    """Draws a candidate, with a probability that falls by e for each nat."""
    return int(
        np.where(costs <= costs.min() + _FARFETCHED, costs - rng.gumbel(size=len(costs)), np.inf).argmin()
    )


def surprise(costs: Costs, chosen: int) -> float:
    """The chosen candidate's negative log probability."""
    return float(costs[chosen] + np.logaddexp.reduce(-costs))
