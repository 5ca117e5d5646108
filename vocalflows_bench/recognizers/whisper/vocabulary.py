"""Whisper's tokens. Text comes first, then the end, the prompt's tokens, and the timestamps."""

from pathlib import Path

from tokenizers import Tokenizer

from vocalflows_data.audio import Seconds
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.lyrics.language import ENGLISH
from vocalflows_data.models.files import model_config
from vocalflows_data.models.whisper import FRAME, FRAMES
from vocalflows_data.models.whisper.checkpoint import generation_config

_ENGLISH_VOCABULARY = 51864  # the multilingual models have more tokens
_ISO_CODES = {"jw": "jv"}  # where Whisper's differ from ISO 639-1
_SAME_LANGUAGE = {"nb": "no"}
_HINT = "copy them from the Whisper model that it came from"
PART_OF_A_LETTER = "\ufffd"  # what a token decodes to if it holds only some of a letter's bytes


def _tokenizer(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    from transformers import AutoTokenizer  # slow to import; a fine-tuned model often has only vocab.json

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer


class Vocabulary:
    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._tokenizer, self._keys = name, _tokenizer(folder), dict[int, str]()
        generation, size = generation_config(folder), model_config(folder)["vocab_size"]
        names = ("endoftext", "startoftranscript", "transcribe", "notimestamps")
        found = [self._tokenizer.token_to_id(f"<|{name}|>") or 0 for name in names]
        # `transformers` makes up an empty tokenizer where its files are lacking.
        if not all(found) or found[-1] + FRAMES + 2 < size:
            raise SetupError(f"{name} lacks its tokenizer's files: {_HINT}.")
        self.end, self.start, self._transcribe, self._untimed = found
        self.speechless, self.first_stamp = self._untimed - 1, self._untimed + 1
        self.suppressed: list[int] = generation.get("suppress_tokens") or []
        listed = generation.get("lang_to_id") or {} if generation.get("is_multilingual") else {}
        codes = {key.strip("<|>"): token for key, token in listed.items()}
        self.languages: dict[str, int] = {_ISO_CODES.get(code, code): token for code, token in codes.items()}
        if size > _ENGLISH_VOCABULARY and not self.languages:
            raise SetupError(f"{name} lacks its languages in generation_config.json: {_HINT}.")

    def known(self, language: str) -> str:
        """The model's code for a language."""
        if (code := _SAME_LANGUAGE.get(language, language)) not in (self.languages or [ENGLISH]):
            raise VocalFlowsError(f"{self._name} cannot transcribe the language {language}.")
        return code

    def prompt(self, language: str, *, timed: bool) -> list[int]:
        """What follows `start`."""
        task = [self.languages[language], self._transcribe] if self.languages else []
        return task if timed else [*task, self._untimed]

    def seconds(self, stamp: int) -> Seconds:
        return (stamp - self.first_stamp) * FRAME

    def text(self, *tokens: int) -> str:
        return str(self._tokenizer.decode(tokens))

    def key(self, token: int) -> str:
        """The same for tokens that differ only in case. It is empty unless the token is part of a word."""
        if token not in self._keys:
            text = self.text(token) if token < self.end else ""
            spelled = text.lower() if any(map(str.isalnum, text)) else ""
            self._keys[token] = f"#{token}" if PART_OF_A_LETTER in text else spelled
        return self._keys[token]
