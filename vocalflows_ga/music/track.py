"""A backing track that the user gives."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vocalflows_data.audio import Samples, Seconds
from vocalflows_ga.music.notes import Meter

if TYPE_CHECKING:
    from vocalflows_ga.music.backing import Heard


@dataclass(frozen=True, eq=False)
class Track:
    """Mono samples. They are analysed once for each meter and tempo."""

    samples: Samples = field(repr=False)
    rate: int
    _heard: dict[tuple[Meter, float | None], "Heard"] = field(default_factory=dict, init=False, repr=False)

    def heard(self, meter: Meter, bpm: float | None = None) -> "Heard":
        from vocalflows_ga.music.backing import hear_backing

        if (meter, bpm) not in self._heard:
            found = self._heard[meter, bpm] = hear_backing(self.samples, self.rate, meter=meter, bpm=bpm)
            self._heard.setdefault((meter, found.bpm), found)
        return self._heard[meter, bpm]

    def downbeat(self, meter: Meter, bpm: float) -> Seconds | None:
        """The time of its first bar line at this tempo, or None if it has no beat."""
        return self.heard(meter, bpm).downbeat if self.heard(meter).bpm else None
