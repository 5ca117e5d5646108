"""Whisper as a recognizer of lyrics: timestamp-constrained decoding, and a test of what is sung."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby

import torch

from vocalflows_bench.recognizers.base import TimedLine, require_short
from vocalflows_bench.recognizers.generic import Seq2SeqRecognizer
from vocalflows_bench.recognizers.whisper_decoder import (
    STAMP_SECONDS,
    Hypothesis,
    SteppedDecoder,
    WhisperRules,
    beam_search,
)
from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.models.devices import choose_device, fastest_dtype

_ENGLISH_VOCABULARY = 51864  # the multilingual models have more tokens
_STAMPS = 1501  # the last tokens of every vocabulary
_BEAMS, _BATCH = 3, 8
_CODES = {"nb": "no", "jv": "jw"}  # where Whisper's differ from ISO 639-1
# A piece is sung if, for some token, this share of the alignment heads' attention lies on one moment.
_LEAST_FOCUS = 0.33
_MOMENT: Seconds = 0.5
_OPENING: Seconds = 0.1  # of a piece does not count: attention rests there when there are no words
# It is also sung if Whisper wrote this many different tokens, with at least this mean log probability.
_MANY_TOKENS, _LEAST_CONFIDENCE = 16, -0.8


@dataclass(frozen=True)
class _Decoded:
    """`in_language` and `speechless` are the model's own probabilities, from before it writes."""

    best: Hypothesis
    in_language: float
    speechless: float

    @property
    def confidence(self) -> float:
        return self.best.log_prob / (len(self.best.tokens) + 1)


class WhisperRecognizer(Seq2SeqRecognizer):
    """Beam search, with no prompt: an earlier piece's words would be copied into a chorus."""

    language: str | None = "en"

    def __init__(self, name: str, device: str | None = None) -> None:
        device = choose_device(device)
        super().__init__(name, device, fastest_dtype(device))
        self._tokenizer = self._processor.tokenizer
        self._end, self._untimed = self._tokenizer.convert_tokens_to_ids(
            ["<|endoftext|>", "<|notimestamps|>"]
        )
        self._require_whole()

    def _require_whole(self) -> None:
        """`transformers` makes up an empty tokenizer and generation config where files are lacking."""
        hint = "copy them from the Whisper model that it came from"
        if self._untimed + 1 + _STAMPS < self._model.config.vocab_size:
            raise SetupError(f"{self.name} lacks its tokenizer's files: {hint}.")
        needed = ("is_multilingual", "lang_to_id") * (self._model.config.vocab_size > _ENGLISH_VOCABULARY)
        if not all(getattr(self._model.generation_config, key, None) for key in needed):
            raise SetupError(f"{self.name} lacks its languages in generation_config.json: {hint}.")

    def in_language(self, code: str | None) -> "WhisperRecognizer":
        """A copy for one song in that language. With None, its first pieces choose the language."""
        known = getattr(self._model.generation_config, "lang_to_id", None) or ["<|en|>"]
        other = copy(self)
        other.language = _CODES.get(code or "", code)
        if code and f"<|{other.language}|>" not in known:
            raise VocalFlowsError(f"{self.name} cannot transcribe the language {code}: give the lyrics.")
        return other

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        return [self._text(decoded.best.tokens) for decoded in self._decoded(clips, timed=False)]

    def lines(self, pieces: Sequence[Samples]) -> list[list[TimedLine]]:
        """Timestamps also keep Whisper's place in a chorus, where without them it loops."""
        return [
            self._lines(decoded.best.tokens, len(piece) / SPEECH_RATE) if self._is_sung(decoded) else []
            for piece, decoded in zip(pieces, self._decoded(pieces, timed=True), strict=True)
        ]

    def _is_sung(self, decoded: _Decoded) -> bool:
        """Whisper attends to one place in the audio for a sung word, but not for one that it makes up over
        music, however confident it is. So no list of such words is needed."""
        spelled = [
            (token, focus)
            for token, focus in zip(decoded.best.tokens, decoded.best.focus, strict=True)
            if token < self._end and any(map(str.isalnum, self._text([token])))
        ]
        # A verse is kept whatever the alignment heads show, since a model may list the wrong ones.
        is_verse = len({token for token, _ in spelled}) >= _MANY_TOKENS
        if is_verse and decoded.confidence >= _LEAST_CONFIDENCE:
            return True
        if not self._alignment_heads():
            return bool(spelled) and decoded.in_language >= 0.5 and decoded.speechless <= 0.5
        return any(focus >= _LEAST_FOCUS for _, focus in spelled)

    def _alignment_heads(self) -> list[list[int]]:
        """The heads that follow the words through the audio. A pruned model may list those that it had."""
        heads = getattr(self._model.generation_config, "alignment_heads", None) or []
        layers, width = self._model.config.decoder_layers, self._model.config.decoder_attention_heads
        return heads if all(layer < layers and head < width for layer, head in heads) else []

    def _decoder(self, encoded: torch.Tensor, seconds: Sequence[Seconds]) -> SteppedDecoder:
        middles = (torch.arange(encoded.shape[1]) + 0.5) * STAMP_SECONDS  # a frame lasts from stamp to stamp
        counted = ((middles > _OPENING) & (middles < torch.tensor(seconds)[:, None])).to(encoded.device)
        width = round(_MOMENT / STAMP_SECONDS)
        return SteppedDecoder(self._model, encoded, self._alignment_heads(), counted, width)

    def _text(self, tokens: Sequence[int]) -> str:
        return " ".join(self._tokenizer.decode(list(tokens)).replace("\ufffd", "").split())

    def _lines(self, tokens: Sequence[int], seconds: Seconds) -> list[TimedLine]:
        runs = [list(run) for _, run in groupby(tokens, key=lambda token: token > self._untimed)]
        stamps = [[min(seconds, (t - self._untimed - 1) * STAMP_SECONDS) for t in run] for run in runs[::2]]
        return [
            TimedLine(before[-1], after[0], text)
            for before, words, after in zip(stamps, runs[1::2], [*stamps[1:], [seconds]], strict=False)
            if (text := self._text(words))
        ]

    def _decoded(self, clips: Sequence[Samples], *, timed: bool) -> Iterator[_Decoded]:
        require_short(self.name, clips, self.longest)
        for at in range(0, len(clips), _BATCH):
            yield from self._decode_batch(clips[at : at + _BATCH], timed)

    def _encode(self, clip: Samples) -> torch.Tensor:
        inputs = self._processor.feature_extractor(clip, sampling_rate=SPEECH_RATE, return_tensors="pt")
        features = inputs.input_features.to(self._model.device, self._model.dtype)
        return self._model.model.encoder(features).last_hidden_state

    def _search(self, encoded: torch.Tensor, rules: WhisperRules, beams: int) -> list[_Decoded]:
        generation, token_of = self._model.generation_config, self._tokenizer.convert_tokens_to_ids
        decoder = self._decoder(encoded, rules.seconds)

        def step(token: str) -> torch.Tensor:
            return decoder.step(torch.full((len(encoded),), token_of(token), device=encoded.device))

        logits, in_language = step("<|startoftranscript|>"), torch.ones(len(encoded))
        speechless = logits.softmax(-1)[:, self._untimed - 1]
        if getattr(generation, "is_multilingual", False):
            names = [name.strip("<|>") for name in generation.lang_to_id]
            chances = logits[:, [*generation.lang_to_id.values()]].softmax(-1)
            # Over music alone Whisper leans to English, but is not sure of it.
            self.language = self.language or names[int((chances**2).sum(0).argmax())]
            in_language = chances[:, names.index(self.language)]
            step(f"<|{self.language}|>")
            logits = step("<|transcribe|>")
        if not rules.timed:
            logits = step("<|notimestamps|>")
        found = beam_search(decoder, logits, rules, beams)
        return [
            _Decoded(*each) for each in zip(found, in_language.tolist(), speechless.tolist(), strict=True)
        ]

    @torch.inference_mode()
    def _decode_batch(self, clips: Sequence[Samples], timed: bool) -> list[_Decoded]:
        encoded = torch.cat([self._encode(clip) for clip in clips])
        suppressed = self._model.generation_config.suppress_tokens or []
        seconds = [len(clip) / SPEECH_RATE for clip in clips]
        rules = WhisperRules(self._end, self._untimed + 1, suppressed, seconds, timed)
        decoded = self._search(encoded, rules, _BEAMS)
        # Beams find loops that the greedy path passes by. A chorus that does repeat is there in both.
        if looping := [at for at, each in enumerate(decoded) if rules.has_loop(each.best)]:
            own_rules = replace(rules, seconds=[seconds[at] for at in looping])
            for at, greedy in zip(looping, self._search(encoded[looping], own_rules, 1), strict=True):
                decoded[at] = min(decoded[at], greedy, key=lambda each: len(each.best.tokens))
        return decoded
