"""The melody's part in the search for one phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from vocalflows_data.audio import Seconds
from vocalflows_ga.music import Arrangement, Melody, loosen, rhythm_of, singability, tune_of
from vocalflows_ga.music.variety import rhythms_wanted
from vocalflows_ga.phrase import Phrase


@dataclass(frozen=True)
class Tunesmith:
    """Raw takes have no `arrangement`. A word searched on its own has no `line`, and keeps its notes."""

    phrase: Phrase
    arrangement: Arrangement | None = None
    line: int | None = None
    kept: frozenset[int] = frozenset()

    def notes(self, melody: Melody) -> list[tuple[float, Seconds]]:
        """Each syllable's mean pitch and its length."""
        if self.arrangement is None:
            return []
        seconds = self.arrangement.seconds
        return [(fmean(n.midi for n in notes), seconds(notes[-1].end - notes[0].onset)) for notes in melody]

    def cost(self, melody: Melody) -> float:
        if self.arrangement is None or self.line is None:
            return 0.0
        return singability(self.phrase.words, melody, self.arrangement, self.line)

    def keeps_variety(self, melodies: Sequence[Melody], niche: int, new: Melody) -> bool:
        """Whether the takes have as many tunes, and enough rhythms, once a niche has a new melody."""
        changed = [*melodies[:niche], new, *melodies[niche + 1 :]]
        rhythms = min(len(set(map(rhythm_of, melodies))), rhythms_wanted(len(melodies)))
        has_tunes = len(set(map(tune_of, changed))) >= len(set(map(tune_of, melodies)))
        return has_tunes and len(set(map(rhythm_of, changed))) >= rhythms

    def loosen(self, melodies: Sequence[Melody], niche: int, word: int, rng: np.random.Generator) -> Melody:
        """A niche's melody with more time for a word, where that leaves the takes as varied."""
        if self.arrangement is None or self.line is None:
            return melodies[niche]
        syllables, locked = self.phrase.syllables_in({word}), self.phrase.syllables_in(self.kept)
        looser = loosen(
            self.phrase.words, melodies[niche], self.arrangement, self.line, rng, syllables, locked=locked
        )
        return looser if self.keeps_variety(melodies, niche, looser) else melodies[niche]
