"""What a recognizer is."""

from collections.abc import Sequence
from typing import Protocol

from vocalflows_data.audio import Samples


class Recognizer(Protocol):
    @property
    def name(self) -> str: ...

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        """The lyrics of each clip: mono, at 16 kHz."""
        ...
