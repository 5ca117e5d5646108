"""A character CTC model: clips in, log posteriors out. It runs in torch, or on a CPU as an int8 graph."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, padded_for_inference
from vocalflows_data.errors import SetupError
from vocalflows_data.models.devices import choose_device, parallel_map
from vocalflows_data.models.files import load_weights, model_config, model_errors, model_folder

DEFAULT_CTC_MODEL = "facebook/wav2vec2-base-960h"
CTC_WINDOW: Seconds = 15.0  # of a piece: about the utterances that speech models are trained on
LogProbs = NDArray[np.float32]  # (frames, symbols)
Forward = Callable[[Iterable[Samples]], list[LogProbs]]

_BASE_ARCHITECTURE = {
    "model_type": "wav2vec2",
    "feat_extract_norm": "group",
    "feat_extract_activation": "gelu",
    "hidden_act": "gelu",
    "conv_bias": False,
    "do_stable_layer_norm": False,
    "layer_norm_eps": 1e-5,
}
_CPU_BATCH_SECONDS = 30
_GPU_BATCH_SECONDS = 600
_LONG_CLIP_FRAMES = 500  # such a clip grows the runtime's memory pool by hundreds of MB, which it keeps


@dataclass(frozen=True)
class Alphabet:
    """A model's symbols by index: lower-case letters, " " between words, and "" for all else."""

    symbols: tuple[str, ...]
    blank: int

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
    forward: Forward
    precision: str = "float32"
    folder: Path | None = None

    def log_probs(self, clips: Iterable[Samples]) -> list[LogProbs]:
        """Posteriors of clips at `SPEECH_RATE`. No clip's result depends on the others.

        In int8, inference on the first clips runs while a generator still makes the later ones.
        """
        return self.forward(map(padded_for_inference, clips))


def is_ctc(config: Mapping[str, Any]) -> bool:
    return any(name.endswith("ForCTC") for name in config.get("architectures") or ())


def is_waveform_ctc(folder: Path) -> bool:
    """Whether it is a CTC model that takes samples, as wav2vec2 does, and has a table of its symbols."""
    config = model_config(folder)
    return is_ctc(config) and "conv_stride" in config and (folder / "vocab.json").is_file()


def vocabulary_of(folder: Path) -> dict[str, int]:
    try:
        vocabulary = json.loads((folder / "vocab.json").read_bytes())
        return {symbol: int(index) for symbol, index in vocabulary.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise SetupError(f"{folder.name} cannot be loaded: its vocab.json is no table of symbols.") from error


def alphabet_of(folder: Path) -> Alphabet:
    config = model_config(folder)
    blank, size = config.get("pad_token_id"), config.get("vocab_size")
    if not (isinstance(blank, int) and isinstance(size, int)):
        raise SetupError(f"{folder.name} cannot be loaded: its config.json lacks pad_token_id or vocab_size.")
    letters = {index: text.lower().replace("|", " ") for text, index in vocabulary_of(folder).items()}
    symbols = tuple(text if len(text := letters.get(index, "")) == 1 else "" for index in range(size))
    if not any(symbols):
        raise SetupError(f"{folder.name} cannot be loaded: its vocab.json has no letters.")
    return Alphabet(symbols, blank)


def load_ctc_model(
    name: str = DEFAULT_CTC_MODEL, *, device: str | None = None, int8: bool = True
) -> CtcModel:
    """A `transformers` CTC model by Hub id or folder. On the CPU, wav2vec2-base runs in int8."""
    folder = model_folder(name)
    if not is_waveform_ctc(folder):
        raise SetupError(f"{name} is not a CTC model over characters, such as {DEFAULT_CTC_MODEL}.")
    alphabet, device = alphabet_of(folder), choose_device(device)
    is_int8 = int8 and device == "cpu" and _has_int8_graph(folder)
    with model_errors(f"{name} cannot be loaded as a CTC model"):
        forward = int8_forward(folder) if is_int8 else torch_forward(folder, device)
    frame_seconds = math.prod(model_config(folder)["conv_stride"]) / SPEECH_RATE
    return CtcModel(name, device, alphabet, frame_seconds, forward, "int8" if is_int8 else "float32", folder)


def load_torch_model(folder: Path, **changes: Any) -> Any:
    """A CTC model of `transformers` or `ctc.architectures`. `changes` are options, or values of its config.

    It is in float32 however it was saved: a CPU is slow at half precision, and training needs float32.
    """
    from transformers import AutoModelForCTC

    import vocalflows_data.ctc.architectures  # noqa: F401

    return load_weights(AutoModelForCTC, folder, dtype="float32", trust_remote_code=False, **changes)


def _unscaled(clip: Samples) -> Samples:
    return clip.astype(np.float32)


def _standardised(clip: Samples) -> Samples:
    return ((clip - clip.mean()) / np.sqrt(clip.var() + 1e-7)).astype(np.float32)


def input_scaling(folder: Path) -> Callable[[Samples], Samples]:
    """What the model wants done to a clip. It is no lambda, so that it can be sent to worker processes."""
    settings = folder / "preprocessor_config.json"
    stated = json.loads(settings.read_bytes()) if settings.is_file() else {}
    if not isinstance(stated, dict):
        raise SetupError(f"{folder.name} cannot be loaded: its {settings.name} is damaged.")
    return _standardised if stated.get("do_normalize", True) else _unscaled


def torch_forward(folder: Path, device: str) -> Forward:
    """Clips of one length share a batch. Padding would change wav2vec2-base's posteriors."""
    import torch

    model, scale = load_torch_model(folder).to(device), input_scaling(folder)
    batch_samples = SPEECH_RATE * (_CPU_BATCH_SECONDS if device == "cpu" else _GPU_BATCH_SECONDS)

    def forward(given: Iterable[Samples]) -> list[LogProbs]:
        clips = list(given)
        by_length: dict[int, list[int]] = defaultdict(list)
        for index, clip in enumerate(clips):
            by_length[len(clip)].append(index)
        results: dict[int, LogProbs] = {}
        for length, indices in by_length.items():
            size = max(1, batch_samples // length)
            for batch in (indices[at : at + size] for at in range(0, len(indices), size)):
                inputs = torch.from_numpy(np.stack([scale(clips[index]) for index in batch])).to(device)
                with torch.inference_mode():
                    log_probs = model(inputs).logits.float().log_softmax(-1).cpu().numpy()
                results.update(zip(batch, log_probs, strict=True))
        return [results[index] for index in range(len(clips))]

    return forward


def _has_int8_graph(folder: Path) -> bool:
    config = model_config(folder)
    has_adapter = config.get("add_adapter") or config.get("adapter_attn_dim")
    return not has_adapter and all(config.get(key) == value for key, value in _BASE_ARCHITECTURE.items())


def int8_forward(folder: Path) -> Forward:
    import onnxruntime

    from vocalflows_data.models.int8_graph import cached_session
    from vocalflows_data.models.wav2vec2_graph import wav2vec2_graph

    session = cached_session(folder, wav2vec2_graph)
    scale = input_scaling(folder)
    shrinking = onnxruntime.RunOptions()
    shrinking.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")

    def forward(clips: Iterable[Samples]) -> list[LogProbs]:
        # Copies, since a result would keep its part of the runtime's pool from being given back.
        results = parallel_map(lambda clip: session.run(None, {"samples": scale(clip)})[0][0].copy(), clips)
        if any(len(result) > _LONG_CLIP_FRAMES for result in results):
            session.run(None, {"samples": np.zeros(SPEECH_RATE // 10, np.float32)}, shrinking)
        return results

    return forward
