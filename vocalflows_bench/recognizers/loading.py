"""A recognizer by its name."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from vocalflows_bench.provenance import Provenance
from vocalflows_bench.recognizers.any_ctc import ProcessorCtcRecognizer
from vocalflows_bench.recognizers.ctc import CtcRecognizer
from vocalflows_bench.recognizers.own import load_function, names_function
from vocalflows_bench.recognizers.protocol import Recognizer
from vocalflows_bench.recognizers.seq2seq import Seq2SeqRecognizer
from vocalflows_data.ctc import is_ctc, load_ctc_model
from vocalflows_data.errors import SetupError
from vocalflows_data.hardware import choose_device
from vocalflows_data.hub import hub_errors, model_folder
from vocalflows_data.vetting import names_kernel, vetted_config


def _spells_from_samples(folder: Path, config: dict[str, Any]) -> bool:
    """Whether it takes a waveform and writes letters, as the models that guide a search must."""
    if "conv_stride" not in config or not (folder / "vocab.json").is_file():
        return False
    return all(
        re.fullmatch(r".|<.*>|\[.*\]", symbol) for symbol in json.loads((folder / "vocab.json").read_bytes())
    )


@lru_cache(maxsize=2)
def _load_model(name: str, device: str | None, trust_remote_code: bool, _saved: object) -> Recognizer:
    folder = model_folder(name)
    config = vetted_config(name, folder)
    has_code = "auto_map" in config or names_kernel(config)
    if has_code and not trust_remote_code:
        raise SetupError(f"{name} comes with Python code of its own. Read it, then pass --trust-remote-code.")
    if is_ctc(config) or "AutoModelForCTC" in config.get("auto_map", ()):
        device = choose_device(device)
        with hub_errors(f"{name} cannot be loaded as a CTC model"):
            if not has_code and _spells_from_samples(folder, config):
                return CtcRecognizer(load_ctc_model(name, device=device))
        return ProcessorCtcRecognizer(name, device, trust_remote_code=has_code)
    if config.get("model_type") == "whisper" and not has_code:
        from vocalflows_bench.recognizers.whisper import WhisperRecognizer  # imports torch

        return WhisperRecognizer(name, device)
    return Seq2SeqRecognizer(name, device, trust_remote_code=has_code)


def load_recognizer(
    name: str | Path, device: str | None = None, *, trust_remote_code: bool = False
) -> Recognizer:
    """A `transformers` model by Hub id or folder, or `module:function`. The last two models stay loaded."""
    if isinstance(name, str) and names_function(name) and not Path(name).is_dir():
        return load_function(name)
    # A folder may have been trained anew since it was loaded.
    saved = tuple(sorted((f.resolve(), f.stat().st_mtime_ns) for f in Path(name).glob("*.safetensors")))
    return _load_model(str(name), device, trust_remote_code, saved)


def provenance_of(recognizer: Recognizer) -> Provenance:
    if hasattr(recognizer, "provenance"):
        provenance: Provenance = recognizer.provenance()
        return provenance
    return Provenance(recognizer.name, "unknown")
