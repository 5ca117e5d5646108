"""Whisper as a recognizer of lyrics."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_bench.provenance import Provenance, model_provenance
from vocalflows_bench.recognizers.base import SongLines, Span, require_short
from vocalflows_bench.recognizers.whisper.search import Hypothesis, Rules, beam_search, log_sum
from vocalflows_bench.recognizers.whisper.second_look import Votes, combined, doubtful_spans, filled, gaps_in
from vocalflows_bench.recognizers.whisper.vocabulary import PART_OF_A_LETTER, Vocabulary
from vocalflows_bench.recognizers.whisper.words import Word, lines_of, sung_words
from vocalflows_data.audio import SPEECH_RATE, Samples, cut
from vocalflows_data.lyrics.language import ENGLISH
from vocalflows_data.models.devices import choose_device
from vocalflows_data.models.files import model_errors, model_folder
from vocalflows_data.models.whisper import WINDOW, Matrix, Runtime
from vocalflows_data.models.whisper.checkpoint import alignment_heads

_BEAMS = 3
_BATCH = 12  # the pieces of a song of five minutes


@dataclass(frozen=True)
class _Decoded:
    """`is_speech` is what the model's own probabilities say, before it writes."""

    best: Hypothesis
    language: str
    is_speech: bool


def _load_runtime(folder: Path, device: str) -> Runtime:
    if device == "cpu":
        from vocalflows_data.models.whisper.int8_decoder import Int8Runtime

        return Int8Runtime(folder)
    from vocalflows_data.models.whisper.torch_runtime import TorchRuntime

    return TorchRuntime(folder, device)


class WhisperRecognizer:
    """Beam search, with no prompt: an earlier piece's words would be copied into a chorus.

    Where `language` is None, all the clips of a call choose one together.
    """

    longest = WINDOW
    language: str | None = ENGLISH

    def __init__(self, name: str, device: str | None = None) -> None:
        self.name, self.folder, self.device = name, model_folder(name), choose_device(device)
        with model_errors(f"{name} cannot be loaded as a Whisper model"):
            self._vocabulary = Vocabulary(name, self.folder)
            self._has_heads = bool(alignment_heads(self.folder))
            self._runtime = _load_runtime(self.folder, self.device)

    def provenance(self) -> Provenance:
        return model_provenance(self.name, self.folder, self._runtime.precision)

    def in_language(self, code: str | None) -> "WhisperRecognizer":
        other = copy(self)
        other.language = self._vocabulary.known(code) if code else None
        return other

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        decoded = self._decoded(clips, [self._rules(clip, timed=False) for clip in clips])
        texts = (self._vocabulary.text(*each.best.tokens) for each in decoded)
        return [" ".join(text.replace(PART_OF_A_LETTER, "").split()) for text in texts]

    def lines(self, audio: Samples, spans: Sequence[Span]) -> SongLines:
        looks = self._look(audio, spans)
        words, language = [word for _, own, _ in looks for word in own], looks[0][2].language
        seem_sung = [span for span, own, decoded in looks if decoded.is_speech or own]
        gaps = [gap for span in seem_sung for gap in gaps_in(span, words)]
        again, votes = [*doubtful_spans(spans, words, gaps), *gaps], Votes(words, self._vocabulary.key)
        for span, own, _ in self.in_language(language)._look(audio, again, votes):
            words = filled(words, own) if span in gaps else combined(words, own, span)
        return SongLines(lines_of(words), language)

    def _look(
        self, audio: Samples, spans: Sequence[Span], votes: Votes | None = None
    ) -> list[tuple[Span, list[Word], _Decoded]]:
        """Timestamps also keep Whisper's place in a chorus, where without them it loops."""
        clips = [cut(audio, SPEECH_RATE, *span)[: round(WINDOW * SPEECH_RATE)] for span in spans]
        rules = [
            replace(self._rules(clip, timed=True), revise=partial(votes.revised, span) if votes else None)
            for clip, span in zip(clips, spans, strict=True)
        ]
        found = []
        for span, each in zip(spans, self._decoded(clips, rules), strict=True):
            cuts = [time for time in span if 0 < time < len(audio) / SPEECH_RATE - 1]
            is_speech = None if self._has_heads else each.is_speech
            words = sung_words(each.best, self._vocabulary, each.language, span, cuts, is_speech)
            found.append((span, words, each))
        return found

    def _rules(self, clip: Samples, *, timed: bool) -> Rules:
        own = self._vocabulary
        return Rules(own.end, own.first_stamp, own.suppressed, len(clip) / SPEECH_RATE, timed)

    def _decoded(self, clips: Sequence[Samples], rules: Sequence[Rules]) -> list[_Decoded]:
        """Each batch is spread over all the clips, so that the first can choose their language."""
        require_short(self.name, clips, self.longest)
        count, language, found = math.ceil(len(clips) / _BATCH), self.language, dict[int, _Decoded]()
        for batch in (range(first, len(clips), count) for first in range(count)):
            encoded, own = self._runtime.encode([clips[at] for at in batch]), [rules[at] for at in batch]
            decoded = self._search(encoded, own, language, _BEAMS)
            language = decoded[0].language
            # Beams find loops that the greedy path passes by. A chorus that does repeat is there in both.
            if looping := [at for at, each in enumerate(decoded) if own[at].has_loop(each.best)]:
                greedy = self._search(
                    [encoded[at] for at in looping], [own[at] for at in looping], language, 1
                )
                for at, other in zip(looping, greedy, strict=True):
                    decoded[at] = min(decoded[at], other, key=lambda each: len(each.best.tokens))
            found |= zip(batch, decoded, strict=True)
        return [found[at] for at in range(len(clips))]

    def _language_chances(self, logits: Matrix) -> dict[str, Matrix]:
        """For each language, its probability in each clip."""
        if not (languages := self._vocabulary.languages):
            return {ENGLISH: np.ones(len(logits), np.float32)}
        chances = np.array([np.exp(row - log_sum(row)) for row in logits[:, [*languages.values()]]])
        return dict(zip(languages, chances.T, strict=True))

    def _search(
        self, encoded: Sequence[Any], rules: Sequence[Rules], language: str | None, beams: int
    ) -> list[_Decoded]:
        decoder, rows = self._runtime.decoder(encoded), range(len(encoded))
        stepped = decoder.step(rows, [self._vocabulary.start] * len(rows))
        speechless = [math.exp(row[self._vocabulary.speechless] - log_sum(row)) for row in stepped[0]]
        chances = self._language_chances(stepped[0])
        # Over music alone Whisper leans to English, but is not sure of it.
        language = language or max(chances, key=lambda code: (chances[code] ** 2).sum())
        for token in self._vocabulary.prompt(language, timed=rules[0].timed):
            stepped = decoder.step(rows, [token] * len(rows))
        found = beam_search(decoder, stepped, rules, beams)
        return [
            _Decoded(best, language, bool(chances[language][row] >= 0.5 >= speechless[row]))
            for row, best in enumerate(found)
        ]
