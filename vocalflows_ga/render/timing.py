"""When each phoneme of a tuned phrase sounds. Vowels land on their notes, and only vowels stretch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from vocalflows_data.audio import Seconds
from vocalflows_ga.phrase import Phrase

Span = tuple[Seconds, Seconds]


@dataclass(frozen=True)
class TimingSettings:
    longest_consonant: Seconds = 0.16
    consonant_share: float = 0.62  # the most of a syllable's time that consonants may take
    shortest_rest: Seconds = 0.06  # a shorter one is sung through
    lead: Seconds = 0.24  # for the consonants before a line's first vowel
    tail: Seconds = 0.06  # how far the last consonants may run past the line's last note


def _fitted(lengths: Sequence[Seconds], room: Seconds) -> list[Seconds]:
    scale = min(1.0, room / sum(lengths)) if lengths else 1.0
    return [length * scale for length in lengths]


def _chain(start: Seconds, lengths: Sequence[Seconds]) -> list[Span]:
    return list(pairwise(start + sum(lengths[:count]) for count in range(len(lengths) + 1)))


def place_phonemes(
    phrase: Phrase,
    natural: Sequence[Seconds],
    syllables: Sequence[Span],
    settings: TimingSettings = TimingSettings(),
) -> list[Span]:
    """A span for each phoneme, from the segments' `natural` lengths and each syllable's notes."""
    lengths = [min(length, settings.longest_consonant) for length in natural]
    opening = _fitted(lengths[: phrase.vowels[0]], settings.lead)
    spans = _chain(syllables[0][0] - sum(opening), opening)
    for number, (vowel, (onset, end)) in enumerate(zip(phrase.vowels, syllables, strict=True)):
        is_last = number + 1 == len(syllables)
        following = len(lengths) if is_last else phrase.vowels[number + 1]
        limit = end + settings.tail if is_last else syllables[number + 1][0]
        consonants = _fitted(lengths[vowel + 1 : following], settings.consonant_share * (limit - onset))
        closing_count = phrase.syllable_of[vowel + 1 : following].count(number)
        closing, opening = consonants[:closing_count], consonants[closing_count:]
        close = limit - sum(opening)
        if close - end >= settings.shortest_rest - 1e-9 and not closing:
            close = end
        elif close - end >= settings.shortest_rest:
            close = min(close, max(end + settings.tail, onset + sum(closing) / settings.consonant_share))
        spans += [(onset, close - sum(closing)), *_chain(close - sum(closing), closing)]
        spans += _chain(limit - sum(opening), opening)
    return spans
