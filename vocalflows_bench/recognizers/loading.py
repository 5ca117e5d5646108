"""A recognizer by its name."""

from functools import lru_cache

from vocalflows_bench.recognizers.ctc import CtcRecognizer
from vocalflows_bench.recognizers.protocol import Recognizer
from vocalflows_bench.recognizers.whisper import WhisperRecognizer
from vocalflows_data.ctc import is_ctc, load_ctc_model
from vocalflows_data.errors import SetupError
from vocalflows_data.hub import model_config, model_folder


@lru_cache(maxsize=2)
def load_recognizer(name: str, device: str | None = None) -> Recognizer:
    """A CTC or Whisper model by Hub id or folder. The last two stay loaded."""
    config = model_config(model_folder(name))
    if is_ctc(config):
        return CtcRecognizer(load_ctc_model(name, device=device))
    if config.get("model_type") == "whisper":
        return WhisperRecognizer(name, device)
    raise SetupError(f"{name} is neither a CTC model nor a Whisper model, so it cannot transcribe.")
