"""Clips to a model's inputs and tokens to text, by whichever recipe its `transformers` processor offers."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Any

import numpy as np

from vocalflows_data.audio import SPEECH_RATE, Samples, resample
from vocalflows_data.errors import SetupError

_REQUEST = "can you transcribe the speech into a written format?"  # the words of Granite Speech's card
_LANGUAGE = ("language", "source_language")


def _taken(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """The options that it names. None is left to its default, where it has one."""
    named = signature(function).parameters
    return {
        key: value
        for key, value in options.items()
        if key in named and (value is not None or named[key].default is Parameter.empty)
    }


class SpeechProcessor:
    """`has_prompt` says that the model is asked to transcribe, and does not simply follow the audio."""

    def __init__(self, name: str, processor: Any, config: Any) -> None:
        self._name, self._processor, self._config = name, processor, config
        self._features: Any = getattr(processor, "feature_extractor", None)
        self._features = self._features or getattr(processor, "audio_processor", None)
        if self._features is None:
            raise SetupError(f"{name} cannot transcribe: it has no processor for audio.")
        self._request = getattr(processor, "apply_transcription_request", None)
        self._chats = hasattr(processor, "audio_token") and not config.is_encoder_decoder
        self.has_prompt = bool(self._request or self._chats)

    def inputs(self, clips: Sequence[Samples], language: str | None) -> Any:
        processor, rate = self._processor, self._features.sampling_rate
        audio = [clip if rate == SPEECH_RATE else resample(clip, SPEECH_RATE, rate) for clip in clips]
        options: dict[str, Any] = {"sampling_rate": rate, **dict.fromkeys(_LANGUAGE, language)}
        if self._request:
            # Voxtral wants a name for the model, and passes the audio through a file.
            options = _taken(self._request, **options, model_id=self._name, format=["wav"] * len(audio))
            signature(self._request).bind(audio, **options)  # a lacking argument is then not a fault of ours
            return self._request(audio, **options)
        if self._chats:
            chat = [{"role": "user", "content": processor.audio_token + _REQUEST}]
            prompt = processor.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
            texts = [prompt] * len(audio)
            return processor(text=texts, audio=audio, padding_side="left", return_tensors="pt")
        if (
            "sampling_rate" in (options := _taken(processor, **options))
            or not self._config.is_encoder_decoder
        ):
            return processor(audio=audio, return_tensors="pt", **options)
        # Whisper's encoder takes a whole window, and the others as much as there is.
        padding = "max_length" if self._config.model_type == "whisper" else True
        return self._features(audio, sampling_rate=rate, return_tensors="pt", padding=padding)

    def try_language(self, language: str | None) -> None:
        """Raises `ValueError` if it is refused: processors keep no list of languages in a common place."""
        self.inputs([np.zeros(SPEECH_RATE, np.float32)], language)

    def text(self, tokens: Any) -> str:
        """Without what some models write before the words, such as the language."""
        decode = self._processor.decode
        options = _taken(decode, return_format="transcription_only", strip_prefix=True)
        # A batch of one, since not every processor cleans a single text.
        (text,) = decode(tokens[None], skip_special_tokens=True, **options)
        return str(text).strip()
