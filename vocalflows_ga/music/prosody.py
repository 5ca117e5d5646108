"""The stress of each syllable, and the time that syllables need in order to be understood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.model import Costs
from vocalflows_ga.music.notes import SIXTEENTH, TICKS_PER_QUARTER, Accent, Integers
from vocalflows_ga.music.styles import Style


@dataclass(frozen=True)
class Diction:
    """The least time, in seconds, that each sound and silence needs."""

    consonant: float = 0.065
    vowel: float = 0.09
    stressed_vowel: float = 0.13
    before_first_vowel: float = 0.25
    after_last_note: float = 0.1


DICTION = Diction()
_MISSTRESS_IN_A_WORD = 4  # "TO-day" jars more than "THE day"

_FUNCTION_WORDS = """
    a an the and or but nor so if as than that of to in on at by for from with
    am is are was were be been has have had do does did can could shall should will would
    i me my you your he him his she her it its we us our they them their
    i'm i'll i'd i've you're you'll you'd you've he's she's it's we're we'll we've they're they'll
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


class Stress(IntEnum):
    WEAK = 0
    EITHER = 1
    STRONG = 2


@dataclass(frozen=True)
class Syllable:
    """`consonants` counts all from this vowel to the next, or to the end of the line."""

    stress: Stress
    consonants: int
    ends_word: bool
    is_whole_word: bool

    def misstress_costs(self, style: Style, accents: Integers) -> Costs:
        """On each `Accent`: of a stress off the beat, or a weak syllable on a strong one."""
        if self.stress == Stress.STRONG:
            return np.where(accents < Accent.BEAT, style.misstress_cost, 0.0)
        weight = (self.stress == Stress.WEAK) * (1 if self.is_whole_word else _MISSTRESS_IN_A_WORD)
        return np.where(accents == Accent.STRONG_BEAT, weight * style.misstress_cost, 0.0)

    def clear_seconds(self, style: Style) -> float:
        vowel = DICTION.vowel if self.stress == Stress.WEAK else DICTION.stressed_vowel
        return style.articulation * (vowel + self.consonants * DICTION.consonant)

    def least_seconds(self, style: Style) -> float:
        return min(style.least_share * self.clear_seconds(style), style.enough_seconds)


def syllables_of(words: Sequence[Word]) -> tuple[Syllable, ...]:
    phones = [(word, phone) for word in words for phone in word.phones]
    vowels = [index for index, (_, phone) in enumerate(phones) if phone.stress is not None]
    syllables = []
    for index, following in zip(vowels, [*vowels[1:], len(phones)], strict=True):
        word, vowel = phones[index]
        if word.text in FUNCTION_WORDS:
            # The "you" of "I love you" may carry the line's last beat.
            stress = Stress.EITHER if index == vowels[-1] else Stress.WEAK
        else:
            stress = {1: Stress.STRONG, 2: Stress.EITHER}.get(vowel.stress or 0, Stress.WEAK)
        last = len(word.syllables) - 1
        syllables.append(Syllable(stress, following - index - 1, vowel.syllable == last, last == 0))
    return tuple(syllables)


def tick_seconds(bpm: float) -> float:
    return 60 / (bpm * TICKS_PER_QUARTER)


def ticks_covering(seconds: float, bpm: float) -> int:
    """In whole sixteenths."""
    return SIXTEENTH * math.ceil(seconds / (SIXTEENTH * tick_seconds(bpm)) - 1e-9)
