"""New melodies from old: mutation, crossover, and more time for unclear syllables.

Each draws a whole melody under a guide, so a child keeps every rule that a new melody keeps. It also fits
between its parent's neighbouring lines, without knowing them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.draw import Frame, draw, draw_pitches, draw_rhythm, guide_from
from vocalflows_ga.music.features import Context
from vocalflows_ga.music.layout import boundaries, earliest_start, pause_ticks, start_offsets
from vocalflows_ga.music.notes import Melody
from vocalflows_ga.music.prosody import syllables_of

# The costs of departing from the parent. A negative one rewards a change.
_KEEP_COST = 9.0
_CHANGE_PITCH_COST, _CHANGE_RHYTHM_COST = -8.0, -2.0
# When loosening, the other syllables give way rather than all be pushed off their beats.
_MAKE_ROOM_COST = 3.0


def frame_around(words: Sequence[Word], parent: Melody, arrangement: Arrangement, line: int) -> Frame:
    """The parent's own time, and whatever more no other line can have taken."""
    uses, last, start = arrangement.uses[line], len(arrangement.line_bars) - 1, parent[0][0].onset
    downbeat = arrangement.downbeat(line)
    earliest = earliest_start(arrangement, line) if uses == [0] else start
    latest = start if len(uses) > 1 else max(start, downbeat + int(start_offsets(arrangement.meter)[-1]))
    room = min(
        (boundaries(arrangement)[-1] if use == last else earliest_start(arrangement, use + 1))
        - pause_ticks(arrangement, is_last=use == last)
        - arrangement.downbeat(use)
        for use in uses
    )
    grid = arrangement.grid_under(notes[0].onset for notes in parent)
    context = Context(syllables_of(words), grid.meter, closes=arrangement.closes(line))
    end = max(parent[-1][-1].end, downbeat + room)
    return Frame(arrangement, line, context, grid, range(min(earliest, start), latest + 1), end)


def vary(
    words: Sequence[Word],
    melody: Melody,
    arrangement: Arrangement,
    line: int,
    rng: np.random.Generator,
    *,
    amount: float,
    locked: frozenset[int] = frozenset(),
) -> Melody:
    """A neighbour in which about `amount` of the unlocked syllables change, and at least one if any can."""
    free = [index for index in range(len(melody)) if index not in locked]
    if amount <= 0 or arrangement.tune or not free:
        return melody
    amount = min(amount, 1.0)
    guide = list(guide_from(melody, _KEEP_COST * (1 - amount / 2), locked))
    for index in rng.choice(free, size=max(1, rng.binomial(len(free), amount)), replace=False):
        rhythm_pull = _CHANGE_RHYTHM_COST if rng.random() < 0.5 else 0.0
        guide[index] = replace(guide[index], pitch_pull=_CHANGE_PITCH_COST, rhythm_pull=rhythm_pull)
    frame = frame_around(words, melody, arrangement, line)
    return draw(frame, tuple(guide), rng, 1.0, arrangement.style.melisma) or melody


def cross(
    words: Sequence[Word],
    first: Melody,
    second: Melody,
    arrangement: Arrangement,
    line: int,
    rng: np.random.Generator,
    *,
    locked: frozenset[int] = frozenset(),
) -> Melody:
    """The opening of one parent and the ending of the other, in the time of `first`. Locks hold to it too."""
    if arrangement.tune or first == second:
        return first
    own, other = guide_from(first, _KEEP_COST, locked), guide_from(second, _KEEP_COST)
    cut, opens = rng.integers(1, max(2, len(first))), rng.random() < 0.5
    guide = tuple(
        hint if hint.locked or (index < cut) == opens else other[index] for index, hint in enumerate(own)
    )
    return draw(frame_around(words, first, arrangement, line), guide, rng, 1.0, 0.0) or first


def loosen(
    words: Sequence[Word],
    melody: Melody,
    arrangement: Arrangement,
    line: int,
    rng: np.random.Generator,
    syllables: frozenset[int],
    *,
    locked: frozenset[int] = frozenset(),
) -> Melody:
    """A neighbour with as many of `syllables` lengthened as there is room for; the same melody if none."""
    if arrangement.tune:
        return melody
    frame = frame_around(words, melody, arrangement, line)
    # An unclear syllable that cannot grow must at least not be the one to make room.
    guide = tuple(
        replace(hint, rhythm_pull=100 * _KEEP_COST if index in syllables else _MAKE_ROOM_COST)
        for index, hint in enumerate(guide_from(melody, _KEEP_COST, locked))
    )
    rhythm, style = None, arrangement.style
    for index in rng.permutation(sorted(syllables - locked)):
        longest = arrangement.final_seconds[0] if index == len(melody) - 1 else style.longest_seconds
        if arrangement.seconds(guide[index].length) >= longest:
            continue
        wider = (*guide[:index], replace(guide[index], must_lengthen=True), *guide[index + 1 :])
        drawn = draw_rhythm(frame, wider, rng, 1.0, 0.0)
        if drawn and all(drawn[i][-1].end - drawn[i][0].onset >= guide[i].length for i in syllables):
            guide, rhythm = wider, drawn
    return draw_pitches(frame, rhythm, guide, rng, 1.0) if rhythm else melody
