"""Builds, caches and runs int8 ONNX graphs, for the CPU.

Time is the first axis throughout, so that convolutions are matrix products too: stock quantisation leaves
them in floating point. A graph takes one clip, with no padding, so its output depends on no other clip.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from vocalflows_data.io.files import file_digest, text_digest, write_bytes
from vocalflows_data.models.files import model_config

Weights = Mapping[str, NDArray[np.float32]]
CONTRIB = "com.microsoft"


class Graph:
    """Weights are rounded to whole numbers from `-steps` to `steps`."""

    def __init__(self, weights: Weights, steps: int = 127) -> None:
        self.weights, self._steps = weights, steps
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def product(self, x: str, matrix: NDArray[np.float32]) -> str:
        """`x @ matrix.T` in int8. Each frame has its own scale, or loud ones drown the quiet."""
        scale = np.abs(matrix).max(axis=1, keepdims=True) / self._steps + 1e-12
        codes = np.ascontiguousarray(np.rint(matrix / scale).astype(np.int8).T)
        lowest, highest = self.op("ReduceMin", x, axes=[-1]), self.op("ReduceMax", x, axes=[-1])
        peak = self.op("Max", self.op("Neg", lowest), highest, np.float32(1e-6))
        levelled = self.op("Div", x, peak)
        product = self.op("DynamicQuantizeMatMul", levelled, codes, scale.ravel(), domain=CONTRIB)
        return self.op("Mul", product, peak)

    def linear(self, x: str, name: str) -> str:
        return self.op("Add", self.product(x, self.weights[f"{name}.weight"]), self.weights[f"{name}.bias"])

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=CONTRIB)

    def windows(self, x: str, size: int, stride: int) -> str:
        """(time, channels) to (fewer times, size * channels)."""
        length = self.op("Squeeze", self.op("Shape", x, start=0, end=1))
        starts = self.op("Range", 0, self.op("Sub", length, size - 1), stride)
        indices = self.op("Add", self.op("Unsqueeze", starts, [1]), np.arange(size))
        return self.op("Reshape", self.op("Gather", x, indices), [0, -1])

    def serialised(self, output: str) -> bytes:
        samples = helper.make_tensor_value_info("samples", TensorProto.FLOAT, ["time"])
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        body = helper.make_graph(self.nodes, "model", [samples], [result], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return bytes(helper.make_model(body, opset_imports=opsets, ir_version=9).SerializeToString())


def _open(graph: bytes | Path, *, exact: bool = False) -> Any:
    """It runs each clip on one core, so that results do not depend on the number of cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it plans memory for each new length, and every clip has one
    if exact:
        options.add_session_config_entry("session.x64quantprecision", "1")  # slower on any CPU
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def sums_overflow() -> bool:
    """Whether products with 127 `steps` saturate, as on x86 CPUs without VNNI. Those with 63 never do."""
    graph = Graph({})
    total = graph.product(graph.op("Unsqueeze", "samples", [0]), np.ones((1, 64), np.float32))
    return bool(_open(graph.serialised(total)).run(None, {"samples": np.ones(64, np.float32)})[0].item() < 63)


def cached_session(folder: Path, build: Callable[[Path], bytes], *, exact: bool = False) -> Any:
    """A session of the graph of the model in `folder`, built on first use and kept in the Hugging Face cache.

    Its name hashes this file and that of `build`, so any edit to them makes the graph anew.
    """
    from huggingface_hub import cached_assets_path

    files = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in folder.glob("*.safetensors")]
    sources = [file_digest(Path(name)) for name in (__file__, build.__code__.co_filename)]
    key = text_digest(sorted(files), model_config(folder), sources)
    path = cached_assets_path("vocalflows", "int8") / f"{key[:24]}.onnx"
    if not path.is_file():
        write_bytes(path, build(folder))
    return _open(path, exact=exact)
