"""Recognizers: clips in, lyrics out."""

import re
from functools import lru_cache
from pathlib import Path

from vocalflows_bench.provenance import Provenance, model_marks, name_mark
from vocalflows_bench.recognizers.base import Recognizer, TimedLine
from vocalflows_bench.recognizers.ctc import CtcRecognizer
from vocalflows_bench.recognizers.function import load_function, names_function
from vocalflows_bench.recognizers.generic import ProcessorCtcRecognizer, Seq2SeqRecognizer
from vocalflows_data.models.ctc import is_ctc, is_waveform_ctc, load_ctc_model, vocabulary_of
from vocalflows_data.models.files import has_code, model_config, model_folder

__all__ = ["CtcRecognizer", "Recognizer", "TimedLine", "lineage_of", "load_recognizer", "provenance_of"]


def _writes_letters(folder: Path) -> bool:
    """Whether its symbols are single characters, as those of a model that guides a search must be."""
    return all(re.fullmatch(r".|<.*>|\[.*\]", symbol) for symbol in vocabulary_of(folder))


@lru_cache(maxsize=2)
def _load_model(name: str, device: str | None, trust_remote_code: bool, _saved: object) -> Recognizer:
    folder = model_folder(name, trust_remote_code=trust_remote_code)
    runs_code = has_code(config := model_config(folder))
    if is_ctc(config) or "AutoModelForCTC" in config.get("auto_map", ()):
        if not runs_code and is_waveform_ctc(folder) and _writes_letters(folder):
            return CtcRecognizer(load_ctc_model(name, device=device))
        return ProcessorCtcRecognizer(name, device, trust_remote_code=runs_code)
    if config.get("model_type") == "whisper" and not runs_code:
        from vocalflows_bench.recognizers.whisper import WhisperRecognizer  # imports its runtime

        return WhisperRecognizer(name, device)
    return Seq2SeqRecognizer(name, device, trust_remote_code=runs_code)


def load_recognizer(
    name: str | Path | Recognizer, *, device: str | None = None, trust_remote_code: bool = False
) -> Recognizer:
    """Load a Whisper, CTC or other `transformers` speech model by Hub id or folder, or a `module:function`.

    `device` is a torch device, by default a GPU where there is one. A model that comes with Python code is
    refused without `trust_remote_code`. The last two models stay loaded. A loaded one is returned.

    Returns a recognizer, whose `transcribe(clips)` gives the text of each mono float32 clip at 16 kHz.

    >>> import numpy as np
    >>> recognizer = vocalflows.load_recognizer("facebook/wav2vec2-base-960h")
    >>> recognizer.transcribe([np.zeros(16_000, np.float32)])
    ['']
    """
    if not isinstance(name, str | Path):
        return name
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


def lineage_of(recognizer: Recognizer) -> list[str]:
    """Marks that identify a model even under another name, and the models that it was trained from."""
    folder = getattr(recognizer, "folder", None)
    return sorted({name_mark(recognizer.name), *(model_marks(folder) if isinstance(folder, Path) else ())})
