"""A character CTC model: clips in, log posteriors out."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds
from vocalflows_data.errors import SetupError
from vocalflows_data.hardware import choose_device
from vocalflows_data.model_files import model_config, model_errors, model_folder

DEFAULT_CTC_MODEL = "facebook/wav2vec2-base-960h"
LogProbs = NDArray[np.float32]  # (frames, symbols)
_SHORTEST_CLIP = SPEECH_RATE // 10


@dataclass(frozen=True)
class Alphabet:
    """A model's symbols by index: lower-case letters, " " between words, and "" for all else."""

    symbols: tuple[str, ...]
    blank: int

    @classmethod
    def from_vocabulary(cls, vocabulary: Mapping[str, int], blank: int, size: int) -> "Alphabet":
        letters = {index: text.lower().replace("|", " ") for text, index in vocabulary.items()}
        return cls(tuple(text if len(text := letters.get(i, "")) == 1 else "" for i in range(size)), blank)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.symbols) if symbol}

    def encode(self, text: str) -> list[int]:
        """Characters that the model lacks are left out."""
        return [self._indices[character] for character in text if character in self._indices]

    def decode(self, log_probs: LogProbs) -> str:
        """The likeliest symbol of each frame, with repeats and blanks collapsed."""
        return " ".join("".join(self.symbols[i] for i, _ in groupby(log_probs.argmax(axis=1))).split())


@dataclass(frozen=True)
class CtcModel:
    name: str
    device: str
    alphabet: Alphabet
    frame_seconds: Seconds
    forward: Callable[[Iterable[Samples]], list[LogProbs]]
    precision: str = "float32"
    folder: Path | None = None

    def log_probs(self, clips: Iterable[Samples]) -> list[LogProbs]:
        """Posteriors of clips at `SPEECH_RATE`. No clip's result depends on the others.

        In int8, the first clips are being heard while a generator still makes the later ones.
        """
        return self.forward(np.pad(clip, (0, max(0, _SHORTEST_CLIP - len(clip)))) for clip in clips)


def is_ctc(config: Mapping[str, Any]) -> bool:
    return any(name.endswith("ForCTC") for name in config.get("architectures") or ())


def vocabulary_of(folder: Path) -> dict[str, int]:
    try:
        return {
            symbol: int(index) for symbol, index in json.loads((folder / "vocab.json").read_bytes()).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise SetupError(f"{folder.name} cannot be loaded: its vocab.json is no table of symbols.") from error


def alphabet_of(folder: Path) -> Alphabet:
    config = model_config(folder)
    blank, size = config.get("pad_token_id"), config.get("vocab_size")
    if not (isinstance(blank, int) and isinstance(size, int)):
        raise SetupError(f"{folder.name} cannot be loaded: its config.json lacks pad_token_id or vocab_size.")
    if not any((alphabet := Alphabet.from_vocabulary(vocabulary_of(folder), blank, size)).symbols):
        raise SetupError(f"{folder.name} cannot be loaded: its vocab.json has no letters.")
    return alphabet


def load_ctc_model(
    name: str = DEFAULT_CTC_MODEL, *, device: str | None = None, int8: bool = True
) -> CtcModel:
    """A `transformers` CTC model by Hub id or folder. On the CPU, wav2vec2-base runs in int8."""
    from vocalflows_data.ctc import runtimes

    folder = model_folder(name)
    config = model_config(folder)
    if not is_ctc(config) or "conv_stride" not in config or not (folder / "vocab.json").is_file():
        raise SetupError(f"{name} is not a CTC model over characters, such as {DEFAULT_CTC_MODEL}.")
    alphabet, device = alphabet_of(folder), choose_device(device)
    is_int8 = int8 and device == "cpu" and runtimes.has_int8_graph(folder)
    with model_errors(f"{name} cannot be loaded as a CTC model"):
        forward = runtimes.int8_forward(folder) if is_int8 else runtimes.torch_forward(folder, device)
    frame_seconds = math.prod(config["conv_stride"]) / SPEECH_RATE
    precision = "int8" if is_int8 else "float32"
    return CtcModel(name, device, alphabet, frame_seconds, forward, precision, folder)
