"""What Whisper may write next. A token is text, the end, or a time stamp that opens or closes a line."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from vocalflows_bench.recognizers.beam_search import Hypothesis
from vocalflows_bench.recognizers.seq2seq import TOKENS_A_SECOND
from vocalflows_data.audio import Seconds

STAMP_SECONDS = 0.02
_MOST_TOKENS = 224  # what Whisper was trained to write for one window
_LOOP_TOKENS, _LOOP_REPEATS = 24, 4
_NATS_A_SECOND = 2.0  # more than a second of hard singing costs to write
_SLACK_SECONDS = 1.0  # how far a stamp may be from the truth


def is_looping(tokens: Sequence[int]) -> bool:
    """Whether the tokens end in one phrase over and over, for longer than a sung line does."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        span = max(_LOOP_TOKENS, period * _LOOP_REPEATS)
        if span <= len(tokens) and tokens[-span:-period] == tokens[period - span :]:
            return True
    return False


@dataclass(frozen=True)
class WhisperRules:
    """Text tokens are those below `end`, and stamps those from `first_stamp` on. `seconds` is by clip."""

    end: int
    first_stamp: int
    suppressed: Sequence[int]
    seconds: Sequence[Seconds]
    timed: bool

    def merit(self, hypothesis: Hypothesis) -> float:
        """Likelihood alone favours stopping early, and likelihood a token favours loops. Neither
        wins by the time that it covers."""
        last_stamp = max((self.first_stamp, *hypothesis.tokens))
        return hypothesis.log_prob + _NATS_A_SECOND * (last_stamp - self.first_stamp) * STAMP_SECONDS

    def has_loop(self, hypothesis: Hypothesis) -> bool:
        text = [token for token in hypothesis.tokens if token < self.end]
        return any(is_looping(text[: length + 1]) for length in range(len(text)))

    def allowed(
        self, clips: Sequence[int], written: Sequence[tuple[int, ...]], logits: torch.Tensor
    ) -> torch.Tensor:
        logits[:, self.suppressed] = -torch.inf
        logits[:, self.end + 1 : self.first_stamp if self.timed else None] = -torch.inf
        for clip, tokens, row in zip(clips, written, logits, strict=True):
            seconds = self.seconds[clip]
            is_full = len(tokens) >= min(_MOST_TOKENS, 8 + seconds * TOKENS_A_SECOND)
            if is_full or (not self.timed and is_looping(tokens)):
                self._only_end(row)
            elif self.timed:
                self._keep_time(row, tokens, seconds)
            elif not tokens:
                row[self.end] = -torch.inf
        return logits

    def _only_end(self, row: torch.Tensor) -> None:
        row[:] = -torch.inf
        row[self.end] = 0

    def _stamps_between(self, row: torch.Tensor, earliest: Seconds, latest: Seconds) -> None:
        row[self.first_stamp : self.first_stamp + round(earliest / STAMP_SECONDS)] = -torch.inf
        row[self.first_stamp + round(latest / STAMP_SECONDS) + 1 :] = -torch.inf

    def _keep_time(self, row: torch.Tensor, tokens: tuple[int, ...], seconds: Seconds) -> None:
        stamps = [at for at, token in enumerate(tokens) if token >= self.first_stamp]
        now = (tokens[stamps[-1]] - self.first_stamp) * STAMP_SECONDS if stamps else 0.0
        line = tokens[stamps[-1] + 1 :] if stamps else ()
        if len(stamps) % 2 == 0:
            row[: self.end + (not tokens)] = -torch.inf
            # A piece begins with its singing, and Whisper would sometimes skip a verse of it.
            self._stamps_between(row, now, seconds - STAMP_SECONDS if tokens else _SLACK_SECONDS)
        elif not line:
            row[self.first_stamp :] = -torch.inf
            # Whisper ends here to leave a line to the next window, but a piece holds whole lines.
            if now < seconds - _SLACK_SECONDS:
                row[self.end] = -torch.inf
        else:
            # Words take time, so a line that repeats itself runs out of it.
            self._stamps_between(row, now + len(line) / (2 * TOKENS_A_SECOND), seconds + _SLACK_SECONDS)
            if is_looping(line):
                row[: self.end] = -torch.inf
        # The chance of a stamp is spread over many neighbouring ones.
        if row[self.first_stamp :].logsumexp(0) > row[: self.first_stamp].max():
            row[: self.first_stamp] = -torch.inf
