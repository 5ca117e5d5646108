"""A lyric's form: its sections, the lines that rhyme or repeat, and the bars that each line gets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.chords import Bar, plain_name
from vocalflows_ga.music.prosody import syllables_of

LINES_RECALLED = 8
PHRASE_BARS = 4
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_RHYME_REACH = 4  # lines
_SAME_WORDS = 7
# Added to a line's squared doublings away from the bars that it wants.
_UNEVEN_COST, _OPEN_END_COST = 0.08, 0.4


@dataclass(frozen=True)
class Section:
    """A stanza from `line` on, named like "Verse 2" or not at all. Its own `chords` loop from its start."""

    name: str
    line: int
    chords: tuple[Bar, ...] = ()

    @property
    def kind(self) -> str:
        return plain_name(self.name.partition(" ")[0])

    @property
    def is_chorus(self) -> bool:
        return self.kind in ("chorus", "refrain", "hook")


@dataclass(frozen=True)
class Kin:
    """The earlier line most like a line, how alike they are, and the earlier line that it rhymes with."""

    model: int | None = None
    likeness: int = 0
    rhyme: int | None = None


def rhyme_of(words: Sequence[Word]) -> tuple[str, ...]:
    """The sounds from the last word's last stressed vowel on. "Memory" rhymes on its last syllable."""
    phones = words[-1].phones
    vowels = [at for at, phone in enumerate(phones) if phone.stress is not None]
    return words[-1].phonemes[next((at for at in reversed(vowels[-2:]) if phones[at].stress), vowels[-1]) :]


def first_uses(lines: Sequence[Sequence[Word]]) -> tuple[int, ...]:
    """For each line, the first that has its words."""
    firsts: dict[tuple[Word, ...], int] = {}
    return tuple(firsts.setdefault(tuple(words), line) for line, words in enumerate(lines))


def kin_of(lines: Sequence[Sequence[Word]]) -> list[Kin]:
    stresses = [[syllable.stress for syllable in syllables_of(words)] for words in lines]
    rhymes = [rhyme_of(words) for words in lines]

    def likeness(line: int, other: int) -> int:
        apart = abs(len(stresses[line]) - len(stresses[other]))
        return 1 + max(0, 2 - apart) + 3 * (rhymes[line] == rhymes[other])

    def rank(line: int, other: int) -> tuple[float, int]:
        own, others = stresses[line], stresses[other]
        same = sum(first == second for first, second in zip(own, others, strict=False)) / len(own)
        echo = (lines[line][0] == lines[other][0]) + 0.5 * (line - other in (2, 4, 8))
        return likeness(line, other) - 1.5 * (rhymes[line] == rhymes[other]) + 2 * same + echo, other

    kin = [Kin()]
    for line, first in list(enumerate(first_uses(lines)))[1:]:
        recent = range(max(0, line - LINES_RECALLED), line)
        rhyme = next((at for at in reversed(recent[-_RHYME_REACH:]) if rhymes[at] == rhymes[line]), None)
        model = max(rank(line, other) for other in recent)[1]
        kin.append(
            Kin(first, _SAME_WORDS, rhyme) if first < line else Kin(model, likeness(line, model), rhyme)
        )
    return kin


def spans_of(sections: Sequence[Section], lines: int) -> list[tuple[Section, range]]:
    stops = [*(section.line for section in sections[1:]), lines]
    return [(section, range(section.line, stop)) for section, stop in zip(sections, stops, strict=True)]


def counterparts(sections: Sequence[Section], lines: int) -> dict[int, int]:
    """For a line of a later verse or chorus, the line in its place in the first."""
    firsts: dict[str, range] = {}
    pairs: dict[int, int] = {}
    for section, span in spans_of(sections, lines):
        if section.kind and (first := firsts.setdefault(section.kind, span)) != span:
            pairs.update(zip(span, first, strict=False))
    return pairs


def bars_for(wanted: Sequence[float], fewest: Sequence[int], loop: int) -> list[int]:
    """A power of two for each line of a section, near what it wants and in step with the lines before it.

    A line of two bars starts on an odd bar, and a longer one with a phrase of four. Several lines would
    rather end with the `loop` of chords.
    """
    cycle = math.lcm(PHRASE_BARS, loop)
    # By the bar that comes next and the last line's size: the cost and the sizes so far.
    paths: dict[tuple[int, int], tuple[float, tuple[int, ...]]] = {(0, 0): (0.0, ())}
    for want, least in zip(wanted, fewest, strict=True):
        onward: dict[tuple[int, int], tuple[float, tuple[int, ...]]] = {}
        for size in (size for size in _SIZES if least <= size <= 2 * max(least, want, PHRASE_BARS / 2)):
            for (bar, before), (cost, sizes) in paths.items():
                cost += math.log2(size / want) ** 2 + _UNEVEN_COST * (size != before)
                state = (bar + size) % cycle, size
                if bar % min(size, PHRASE_BARS) == 0 and cost < onward.get(state, (math.inf,))[0]:
                    onward[state] = cost, (*sizes, size)
        paths = onward
    open_end = _OPEN_END_COST * (len(wanted) > 1)
    best = min(paths, key=lambda state: paths[state][0] + open_end * (state[0] % loop > 0))
    return list(paths[best][1])
