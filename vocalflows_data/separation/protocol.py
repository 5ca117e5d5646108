"""What every separator takes and returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from vocalflows_data.audio import Samples, Seconds

# Ends the message of a separator that cannot run here.
ALTERNATIVES = (
    "Or use --separator spectral, which needs no weights; --separator none, which aligns the mix; "
    "or put a NAME.vocals.* stem beside each song."
)


@dataclass(frozen=True)
class Stems:
    """Mono at `VOICE_RATE`, as long as `read_audio(mix, VOICE_RATE)` and in step with it.

    There is no accompaniment where the vocals are the whole mix. `offset` is how much later a ready stem
    sounded before it was moved.
    """

    vocals: Samples
    accompaniment: Samples | None
    offset: Seconds = 0.0


class Separator(Protocol):
    def separate(self, mix: Path) -> Stems:
        """Raises `SetupError` for a fault that every song would meet, else `VocalFlowsError`."""
        ...
