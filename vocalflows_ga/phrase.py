"""What is to be sung, and one way of singing it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from vocalflows_data.pronunciation import VOWELS, Word
from vocalflows_ga.music import Melody

Gene = tuple[int, ...]  # the segments of one word, as rows of the bank


class Genome(NamedTuple):
    """A segment for each phoneme of a phrase, and the notes of each syllable. A raw take has no notes."""

    segments: tuple[int, ...]
    melody: Melody = ()


def _slices(sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, end) for start, end in pairwise(accumulate(sizes, initial=0)))


@dataclass(frozen=True)
class Phrase:
    """Words that are searched for and heard together: a line, or one word of it."""

    words: tuple[Word, ...]

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def phonemes(self) -> tuple[str, ...]:
        return tuple(phoneme for word in self.words for phoneme in word.phonemes)

    @cached_property
    def word_phonemes(self) -> tuple[slice, ...]:
        """Each word's part of `phonemes`, and so of a genome's segments."""
        return _slices([len(word.phones) for word in self.words])

    @cached_property
    def word_syllables(self) -> tuple[slice, ...]:
        """Each word's part of a melody."""
        return _slices([len(word.syllables) for word in self.words])

    @cached_property
    def syllable_of(self) -> tuple[int, ...]:
        """For each phoneme, its syllable's place in the phrase."""
        return tuple(
            syllables.start + phone.syllable
            for word, syllables in zip(self.words, self.word_syllables, strict=True)
            for phone in word.phones
        )

    @cached_property
    def vowels(self) -> tuple[int, ...]:
        """For each syllable, its vowel's place in `phonemes`."""
        return tuple(place for place, phoneme in enumerate(self.phonemes) if phoneme in VOWELS)

    def syllables_in(self, words: Iterable[int]) -> frozenset[int]:
        return frozenset(at for word in words for at in range(len(self.vowels))[self.word_syllables[word]])

    def phonemes_in(self, words: Iterable[int]) -> frozenset[int]:
        return frozenset(at for word in words for at in range(len(self.phonemes))[self.word_phonemes[word]])

    def genes(self, genome: Genome) -> list[Gene]:
        return [genome.segments[part] for part in self.word_phonemes]
