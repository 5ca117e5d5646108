"""Pairs each written syllable with its notes."""

from collections.abc import Sequence
from dataclasses import dataclass

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music import Melody, Note


@dataclass(frozen=True)
class SungSyllable:
    text: str
    starts_word: bool
    ends_word: bool
    notes: tuple[Note, ...]

    @property
    def hyphenated(self) -> str:
        return self.text if self.ends_word else f"{self.text}-"


def sung_syllables(lines: Sequence[Sequence[Word]], melodies: Sequence[Melody]) -> list[SungSyllable]:
    sung = []
    for words, melody in zip(lines, melodies, strict=True):
        # A word with more syllables than letters, such as "w", has empty pieces, which editors would drop.
        written = [
            (text or "_", index == 0, index == len(word.syllables) - 1)
            for word in words
            for index, text in enumerate(word.syllables)
        ]
        sung += [SungSyllable(*syllable, notes) for syllable, notes in zip(written, melody, strict=True)]
    return sung
