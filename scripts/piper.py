"""A Piper voice that tells when it speaks each symbol."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

from vocalflows_data.audio import VOICE_RATE, Samples, resample

_REPO = "rhasspy/piper-voices"
_HOP = 256
_DURATION_NOISE = 0.2


class Piper:
    """`least_vowel_frames` is for each of a vowel's symbols: speech swallows vowels that singers hold."""

    def __init__(
        self, voice: str, *, slower: float, least_vowel_frames: int, noise: float, threads: int = 0
    ) -> None:
        config = json.loads(Path(hf_hub_download(_REPO, f"{voice}.onnx.json")).read_bytes())
        self._ids, self._rate = config["phoneme_id_map"], config["audio"]["sample_rate"]
        self._scales, self._least = np.array([noise, slower, _DURATION_NOISE], np.float32), least_vowel_frames
        model = onnx.load(hf_hub_download(_REPO, f"{voice}.onnx"))
        # Piper keeps each symbol's length to itself. Give it a lower bound, and bring it out.
        at, ceil = next((at, node) for at, node in enumerate(model.graph.node) if node.op_type == "Ceil")
        model.graph.node.insert(at, onnx.helper.make_node("Max", [ceil.input[0], "least"], ["bounded"]))
        model.graph.node[at + 1].input[0] = "bounded"
        model.graph.input.append(onnx.helper.make_tensor_value_info("least", onnx.TensorProto.FLOAT, [None]))
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(ceil.output[0]))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def knows(self, symbol: str) -> bool:
        return symbol in self._ids

    def speak(self, symbols: Sequence[str], held: Sequence[bool]) -> tuple[Samples, list[float]]:
        """IPA symbols at `VOICE_RATE`, and the sample at which each begins."""
        ids = [number for symbol in ("^", *symbols) for number in (*self._ids[symbol], 0)] + self._ids["$"]
        least = np.append(np.repeat([False, *held], 2) * self._least, 0).astype(np.float32)
        inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)])}
        audio, frames = self._session.run(None, inputs | {"scales": self._scales, "least": least})
        starts = (np.cumsum(frames) - frames.ravel())[2:-1:2] * _HOP * VOICE_RATE / self._rate
        return resample(audio.ravel(), self._rate, VOICE_RATE), starts.tolist()
