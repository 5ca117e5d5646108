"""The two ways to run a CTC model: any of them in torch, and wav2vec2-base as an int8 graph."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_data.audio import SPEECH_RATE, Samples
from vocalflows_data.ctc.graph import int8_graph, overflow_probe
from vocalflows_data.ctc.model import LogProbs
from vocalflows_data.errors import SetupError
from vocalflows_data.files import file_digest, text_digest, write_bytes
from vocalflows_data.hardware import parallel_map
from vocalflows_data.model_files import load_weights, model_config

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
_LONG_CLIP_FRAMES = 500  # hearing such a clip grows the runtime's pool by hundreds of MB, which it keeps


def load_torch_model(folder: Path, **changes: Any) -> Any:
    """A CTC model of `transformers` or of ours. `changes` are options, or values of its config.

    It is in float32 however it was saved, since a CPU is slow at less, and training needs no less.
    """
    from transformers import AutoModelForCTC

    import vocalflows_data.ctc.architectures  # noqa: F401

    return load_weights(AutoModelForCTC, folder, dtype="float32", trust_remote_code=False, **changes)


def _unscaled(clip: Samples) -> Samples:
    return clip.astype(np.float32)


def _standardised(clip: Samples) -> Samples:
    return ((clip - clip.mean()) / np.sqrt(clip.var() + 1e-7)).astype(np.float32)


def input_scaling(folder: Path) -> Callable[[Samples], Samples]:
    """A function with a name, so that it can be sent to a loader's worker processes."""
    settings = folder / "preprocessor_config.json"
    stated = json.loads(settings.read_bytes()) if settings.is_file() else {}
    if not isinstance(stated, dict):
        raise SetupError(f"{folder.name} cannot be loaded: its {settings.name} is damaged.")
    return _standardised if stated.get("do_normalize", True) else _unscaled


def torch_forward(folder: Path, device: str) -> Forward:
    """Clips of one length share a batch. Padding would change what wav2vec2-base hears."""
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


def has_int8_graph(folder: Path) -> bool:
    config = model_config(folder)
    has_adapter = config.get("add_adapter") or config.get("adapter_attn_dim")
    return not has_adapter and all(config.get(key) == value for key, value in _BASE_ARCHITECTURE.items())


def _graph_file(folder: Path) -> Path:
    """The model's int8 graph, made on first use and kept in the Hugging Face cache."""
    from huggingface_hub import cached_assets_path

    files = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in folder.glob("*.safetensors")]
    key = text_digest(sorted(files), model_config(folder), file_digest(Path(__file__).with_name("graph.py")))
    path = cached_assets_path("vocalflows", "int8") / f"{key[:24]}.onnx"
    if not path.is_file():
        model = load_torch_model(folder)
        weights = {
            name.removeprefix("wav2vec2."): value.numpy() for name, value in model.state_dict().items()
        }
        positions = model.wav2vec2.encoder.pos_conv_embed.conv.weight  # stored as a norm and a direction
        weights["encoder.pos_conv_embed.conv.weight"] = positions.detach().numpy()
        write_bytes(path, int8_graph(model.config.to_dict(), weights))
    return path


def int8_forward(folder: Path) -> Forward:
    """Each clip runs alone on one core, so that results do not depend on the number of cores."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it plans memory for each new length, and every clip has one
    probe = onnxruntime.InferenceSession(overflow_probe(), options, providers=["CPUExecutionProvider"])
    if probe.run(None, {"samples": np.ones(64, np.float32)})[0].item() < 63:
        options.add_session_config_entry("session.x64quantprecision", "1")  # exact, but slower on any CPU
    session = onnxruntime.InferenceSession(_graph_file(folder), options, providers=["CPUExecutionProvider"])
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
