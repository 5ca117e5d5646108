"""The six linear regressions from lyrics to a song's parameters (section 3.4), and their file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import json_bytes, read_versioned
from vocalflows_data.licenses import terms_of
from vocalflows_ga.statistical.embedding import MAX_TOKENS, Sentences, embed, learn_magnitudes
from vocalflows_ga.statistical.gaussian import Floats, Parameters

MODEL_VERSION = 1
MODEL_FILE = "statistical.json"
_ARRAYS = ("weights", "intercepts", "lowest", "highest")


@dataclass(frozen=True)
class Example:
    """A song to learn from."""

    id: str
    license: str
    sentences: Sentences
    parameters: Parameters


@dataclass(frozen=True)
class Model:
    """`weights` has a row for each token's place; its columns, like the other arrays, follow `Parameters`.

    `lowest` and `highest` are the training songs' range. `licenses` are those songs', by id.
    """

    magnitudes: Mapping[str, float]
    weights: Floats
    intercepts: Floats
    lowest: Floats
    highest: Floats
    licenses: Mapping[str, str]
    separator: str
    seed: int

    @property
    def is_open(self) -> bool:
        """Whether it may be shared: its magnitudes and weights give away lyrics."""
        return all(terms_of(license).open for license in self.licenses.values())

    def regress(self, sentences: Sentences) -> Parameters:
        """What the regressions say, be it a negative deviation."""
        return Parameters(*(embed(sentences, self.magnitudes) @ self.weights + self.intercepts).tolist())

    def predict(self, sentences: Sentences) -> Parameters:
        """Each parameter held to the training songs' range, which makes any six of them valid together."""
        return Parameters(*np.clip(self.regress(sentences), self.lowest, self.highest).tolist())

    def to_bytes(self) -> bytes:
        record = {"format_version": MODEL_VERSION, "parameters": Parameters._fields} | vars(self)
        return json_bytes(record | {name: getattr(self, name).tolist() for name in _ARRAYS})

    @classmethod
    def load(cls, folder: Path) -> "Model":
        if not (path := folder / MODEL_FILE).is_file():
            raise VocalFlowsError(
                f"{folder} holds no {MODEL_FILE}: give a folder that `vocalflows statistical train` wrote."
            )
        record = read_versioned(path, MODEL_VERSION)
        try:
            magnitudes = {token: float(length) for token, length in record["magnitudes"].items()}
            weights, intercepts, lowest, highest = (np.array(record[name], np.float64) for name in _ARRAYS)
            origin = dict(record["licenses"]), str(record["separator"]), int(record["seed"])
            model = cls(magnitudes, weights, intercepts, lowest, highest, *origin)
            model._validate()
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise VocalFlowsError(f"{path} is damaged ({error!r}): train it again.") from error
        return model

    def _validate(self) -> None:
        table = np.vstack([self.weights, self.intercepts, self.lowest, self.highest])
        if table.shape != (MAX_TOKENS + 3, len(Parameters._fields)) or not self.magnitudes:
            raise ValueError("numbers are missing")
        if not np.isfinite([*table.ravel(), *self.magnitudes.values()]).all():
            raise ValueError("a number is not finite")
        low, high = Parameters(*self.lowest), Parameters(*self.highest)
        positives = low.deviation, low.mean_probability, low.maximum - high.minimum
        if min(positives) <= 0 or (self.lowest > self.highest).any():
            raise ValueError("no songs have this range")


def fit(examples: Sequence[Example], separator: str, seed: int) -> Model:
    """Least squares. Fewer than 701 songs have many exact fits, and the smallest weights are taken."""
    magnitudes = learn_magnitudes([line for example in examples for line in example.sentences], seed)
    inputs = np.array([embed(example.sentences, magnitudes) for example in examples])
    outputs = np.array([example.parameters for example in examples])
    centre, means = inputs.mean(axis=0), outputs.mean(axis=0)
    # Centring leaves one singular value of rounding error, which must not be inverted.
    weights = np.linalg.pinv(inputs - centre, rtol=1e-8) @ (outputs - means)
    span = outputs.min(axis=0), outputs.max(axis=0)
    licenses = {example.id: example.license for example in examples}
    return Model(magnitudes, weights, means - centre @ weights, *span, licenses, separator, seed)
