"""Whisper as a recognizer of short clips."""

from collections.abc import Sequence

from vocalflows_data.audio import SPEECH_RATE, Samples
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.hardware import choose_device
from vocalflows_data.hub import model_folder, quiet_transformers

_WINDOW_SECONDS = 30
_BATCH = 8
_TOKENS_A_SECOND = 12  # more than anyone sings, and an end to a repetition loop


class WhisperRecognizer:
    """Greedy English decoding with no prompt. `dtype` is a torch type's name."""

    def __init__(self, name: str, device: str | None = None, dtype: str = "float32") -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        quiet_transformers()
        folder = model_folder(name)
        self.name = name
        self._processor = WhisperProcessor.from_pretrained(folder)
        model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype, use_safetensors=True)
        self._model = model.to(choose_device(device)).eval()

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        return [text for at in range(0, len(clips), _BATCH) for text in self._batch(clips[at : at + _BATCH])]

    def _batch(self, clips: Sequence[Samples]) -> list[str]:
        seconds = [len(clip) / SPEECH_RATE for clip in clips]
        if max(seconds) > _WINDOW_SECONDS:
            raise VocalFlowsError(f"{self.name} hears {_WINDOW_SECONDS} s at most, not {max(seconds):.0f} s.")
        limits = [8 + round(length * _TOKENS_A_SECOND) for length in seconds]
        features = self._processor(list(clips), sampling_rate=SPEECH_RATE, return_tensors="pt").input_features
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        tokens = self._model.generate(
            features.to(self._model.device, self._model.dtype),
            max_new_tokens=max(limits),
            **({"language": "en", "task": "transcribe"} if multilingual else {}),
        )
        return [
            self._processor.decode(row[:limit], skip_special_tokens=True).strip()
            for row, limit in zip(tokens, limits, strict=True)
        ]
