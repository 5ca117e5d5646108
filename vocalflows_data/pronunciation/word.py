"""A pronounced word."""

from collections.abc import Sequence
from dataclasses import dataclass

from vocalflows_data.pronunciation.phonemes import VOWELS
from vocalflows_data.pronunciation.syllables import cut_spelling, number_syllables


@dataclass(frozen=True)
class Phone:
    """A phoneme in its word. `stress` is 0, 1 or 2 on a vowel and None on a consonant."""

    phoneme: str
    stress: int | None
    syllable: int


@dataclass(frozen=True)
class Word:
    """One spoken word, in lower-case a to z and apostrophes, with at least one vowel among its phones.

    `syllables` has one piece of the spelling per vowel, and the pieces join to `text`. A piece is empty only
    when the word has more syllables than letters.
    """

    text: str
    phones: tuple[Phone, ...]
    syllables: tuple[str, ...]

    @property
    def phonemes(self) -> tuple[str, ...]:
        return tuple(phone.phoneme for phone in self.phones)


def make_word(text: str, symbols: Sequence[str]) -> Word:
    """A Word from symbols such as "EH1". If none has a 1, the first vowel without a digit gets it."""
    phonemes = [symbol.rstrip("012") for symbol in symbols]
    syllables = number_syllables(phonemes)
    needs_stress = not any(symbol.endswith("1") for symbol in symbols)
    phones = []
    for symbol, phoneme, syllable in zip(symbols, phonemes, syllables, strict=True):
        if phoneme not in VOWELS:
            stress = None
        elif symbol != phoneme:
            stress = int(symbol[-1])
        else:
            stress, needs_stress = int(needs_stress), False
        phones.append(Phone(phoneme, stress, syllable))
    return Word(text, tuple(phones), cut_spelling(text, phonemes, syllables))


def has_vowel(symbols: Sequence[str]) -> bool:
    return any(symbol.rstrip("012") in VOWELS for symbol in symbols)
