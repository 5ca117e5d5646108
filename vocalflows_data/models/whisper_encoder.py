"""Whisper's encoder alone: clips in, a vector for each 20 ms out. On a CPU it is an int8 graph.

A clip is not padded to 30 s, so a short one costs little. The last normalisation is left out.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds
from vocalflows_data.models.files import load_weights, model_config
from vocalflows_data.models.int8_graph import CONTRIB, Graph, cached_session

WINDOW: Seconds = 30.0  # the longest clip
Matrix = NDArray[np.float32]
Encoder = Callable[[Samples], Matrix]  # (frames, width), of a whole number of frames

_FFT, _HOP = 400, 160
_PREFIX = "model.encoder."
# With 7 bits no sum overflows on any CPU. The features correlate 0.99 with those in float32.
_STEPS = 63


def encoder_weights(folder: Path, ending: str = "") -> dict[str, Matrix]:
    """Those whose names end so."""
    with safe_open(folder / "model.safetensors", "numpy") as file:
        names = (name for name in file.keys() if name.startswith(_PREFIX) and name.endswith(ending))  # noqa: SIM118
        return {name.removeprefix(_PREFIX): file.get_tensor(name).astype(np.float32) for name in names}


def _log_mel(graph: Graph, bins: int) -> str:
    from transformers.audio_utils import mel_filter_bank

    op, single = graph.op, np.float32
    phases = 2 * np.pi * np.outer(np.arange(_FFT), np.arange(_FFT // 2 + 1)) / _FFT
    fourier = np.hstack([np.cos(phases), np.sin(phases)]) * np.hanning(_FFT + 1)[:-1, None]
    filters = mel_filter_bank(_FFT // 2 + 1, bins, 0, SPEECH_RATE / 2, SPEECH_RATE, "slaney", "slaney")
    padded = op("Pad", "samples", [_FFT // 2, _FFT // 2 - _HOP], mode="reflect")
    spectrum = op("MatMul", graph.windows(padded, _FFT, _HOP), fourier.astype(single))
    power = op("MatMul", op("Mul", spectrum, spectrum), np.vstack([filters, filters]).astype(single))
    x = op("Div", op("Log", op("Max", power, single(1e-10))), single(4 * np.log(10)))
    return op("Add", op("Max", x, op("Sub", op("ReduceMax", x), single(2))), single(1))


def _convolution(graph: Graph, x: str, name: str, stride: int) -> str:
    kernel = graph.weights[f"{name}.weight"]
    matrix = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
    windows = graph.windows(graph.op("Pad", x, [1, 0, 1, 0]), kernel.shape[2], stride)
    product = graph.op("MatMul", windows, matrix.T) if stride == 1 else graph.product(windows, matrix)
    return graph.gelu(graph.op("Add", product, graph.weights[f"{name}.bias"]))


def _layer(graph: Graph, x: str, name: str, heads: int) -> str:
    op, own = graph.op, f"{name}.self_attn"
    matrices = [graph.weights[f"{own}.{part}_proj.weight"] for part in "qkv"]
    joined, width = graph.product(graph.norm(x, f"{own}_layer_norm"), np.vstack(matrices)), len(matrices[0])
    query, key, value = (op("Slice", joined, [n * width], [(n + 1) * width], [2]) for n in range(3))
    query = op("Add", query, graph.weights[f"{own}.q_proj.bias"])
    value = op("Add", value, graph.weights[f"{own}.v_proj.bias"])
    attended = op("MultiHeadAttention", query, key, value, domain=CONTRIB, num_heads=heads)
    x = op("Add", x, graph.linear(attended, f"{own}.out_proj"))
    wide = graph.gelu(graph.linear(graph.norm(x, f"{name}.final_layer_norm"), f"{name}.fc1"))
    return op("Add", x, graph.linear(wide, f"{name}.fc2"))


def _encoder_graph(folder: Path) -> bytes:
    graph, config = Graph(encoder_weights(folder), _STEPS), model_config(folder)
    x = _convolution(graph, _log_mel(graph, config["num_mel_bins"]), "conv1", 1)
    x = _convolution(graph, x, "conv2", 2)
    frames = graph.op("Shape", x, start=0, end=1)
    x = graph.op("Add", x, graph.op("Slice", graph.weights["embed_positions.weight"], [0], frames))
    x = graph.op("Unsqueeze", x, [0])
    for index in range(config["encoder_layers"]):
        x = _layer(graph, x, f"layers.{index}", config["encoder_attention_heads"])
    return graph.serialised(x)


def int8_encoder(folder: Path) -> Encoder:
    session = cached_session(folder, _encoder_graph)
    return lambda clip: session.run(None, {"samples": clip})[0][0]


def torch_encoder(folder: Path, device: str) -> Encoder:
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    model = load_weights(WhisperModel, folder, dtype="float32").encoder.to(device)
    extractor, gelu = WhisperFeatureExtractor(model.config.num_mel_bins), torch.nn.functional.gelu

    def encode(clip: Samples) -> Matrix:
        inputs = extractor(clip, sampling_rate=SPEECH_RATE, padding="longest", return_tensors="pt")
        with torch.inference_mode():
            x = gelu(model.conv2(gelu(model.conv1(inputs.input_features.to(device))))).mT
            x = x + model.embed_positions.weight[: x.shape[1]]
            for layer in model.layers:
                x = layer(x, None)
            return np.asarray(x[0].cpu().numpy())

    return encode
