"""What a recognizer is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds
from vocalflows_data.errors import VocalFlowsError

USUAL_WINDOW: Seconds = 30.0
TOKENS_A_SECOND = 12  # more than anyone sings, and an end to a repetition loop
Span = tuple[Seconds, Seconds]


class Recognizer(Protocol):
    """It may also have `longest`, the most seconds in one clip, `device`, `provenance()` and
    `in_language(code)`."""

    @property
    def name(self) -> str: ...

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        """The lyrics of each clip: mono, at 16 kHz."""
        ...


@dataclass(frozen=True)
class TimedLine:
    """Times are seconds from the start of the transcribed audio."""

    start: Seconds
    end: Seconds
    text: str


class SongLines(NamedTuple):
    """`language` is None unless the recognizer can tell."""

    lines: list[TimedLine]
    language: str | None = None


@runtime_checkable
class LineRecognizer(Protocol):
    def lines(self, audio: Samples, spans: Sequence[Span]) -> SongLines:
        """The timed lines in one or more `spans` of a song. A span that has no singing gives none."""
        ...


def in_language(recognizer: Recognizer, code: str | None) -> Recognizer:
    """It for a song in that language, or with None one that detects it. Most models have no choice."""
    return recognizer.in_language(code) if hasattr(recognizer, "in_language") else recognizer


def longest_of(recognizer: Recognizer) -> Seconds:
    return getattr(recognizer, "longest", USUAL_WINDOW)


def require_short(name: str, clips: Sequence[Samples], longest: Seconds) -> None:
    if (seconds := max(map(len, clips), default=0) / SPEECH_RATE) > longest:
        raise VocalFlowsError(f"{name} takes clips of {longest:g} s at most, not {seconds:.1f} s.")
