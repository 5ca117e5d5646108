"""Gives each line of a lyric its bars, and draws where in them a take's lines start."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.features import Context, start_choice
from vocalflows_ga.music.form import PHRASE_BARS, bars_for, counterparts, spans_of
from vocalflows_ga.music.grid import FEELS, STRAIGHT
from vocalflows_ga.music.model import costs_of, pick
from vocalflows_ga.music.notes import SIXTEENTH, TICKS_PER_QUARTER, Integers, Melody, Meter
from vocalflows_ga.music.prosody import DICTION, Syllable, ticks_covering

Lines = Sequence[Sequence[Syllable]]

_COMPOUND_SHARE = 0.65  # of the usual time, since 6/8 moves in eighths
_ROOM_TO_VARY = 1.15  # the time that a line wants, over the time in which it is just clear
_OTHER_START_COST = 5.0  # for a line of a later verse that does not start as the first verse's did
_HELD_SECONDS, _HELD_ALONE_SECONDS = 0.4, 1.0
_CRAMPED_COST = 2.0  # for each sixteenth by which a line lacks the time to be clear


def usual_ticks(syllables: Sequence[Syllable], arrangement: Arrangement) -> float:
    """From a line's start to the next line's."""
    style, meter = arrangement.style, arrangement.meter
    beats = style.syllable_beats * len(syllables) + style.line_beats
    share = _COMPOUND_SHARE if meter.is_compound else 0.5 if arrangement.is_double_time else 1.0
    return max(share * TICKS_PER_QUARTER * beats, _ROOM_TO_VARY * _clear_ticks(syllables, arrangement))


def _clear_ticks(syllables: Sequence[Syllable], arrangement: Arrangement) -> float:
    seconds = sum(syllable.clear_seconds(arrangement.style) for syllable in syllables)
    return (seconds + arrangement.style.breath_seconds) / arrangement.seconds(1)


def pause_ticks(arrangement: Arrangement, *, is_last: bool) -> int:
    """The least silence after a line."""
    style = arrangement.style
    seconds = DICTION.after_last_note if is_last else 0 if style.may_skip_breath else style.breath_seconds
    return ticks_covering(seconds, arrangement.bpm)


def boundaries(arrangement: Arrangement) -> list[int]:
    """Each line's first downbeat, and then the tick by which the last line and its pause are over."""
    *downbeats, end = map(arrangement.downbeat, range(len(arrangement.line_bars) + 1))
    return [*downbeats, min(arrangement.ticks, end + pause_ticks(arrangement, is_last=True))]


def earliest_tick(arrangement: Arrangement) -> int:
    """The first consonants must fit into the take."""
    return ticks_covering(DICTION.before_first_vowel, arrangement.bpm)


def _least_ticks(syllables: Sequence[Syllable], arrangement: Arrangement, feel: str) -> int:
    """In whole sixteenths, wherever on the feel's grid the line starts."""
    grid, longest = arrangement.grid(feel), 0
    leasts = [each.least_seconds(arrangement.style) / arrangement.seconds(1) - 1e-6 for each in syllables]
    for start in grid.offsets:
        now = start
        for least in leasts:
            now = grid.first_from(math.ceil(now + least))
        longest = max(longest, now - start)
    return SIXTEENTH * math.ceil(longest / SIXTEENTH)


def _easy_ticks(syllables: Sequence[Syllable], arrangement: Arrangement, *, is_alone: bool) -> int:
    """In which a line can also hold its last note and breathe. Rap may do without.

    A line that is alone has no pace to keep with others, so it gets time for a full last note.
    """
    style = arrangement.style
    held = min(arrangement.final_seconds[1], _HELD_ALONE_SECONDS) if is_alone else _HELD_SECONDS
    seconds = [*(each.least_seconds(style) for each in syllables), held, style.breath_seconds]
    return 0 if style.may_skip_breath else sum(ticks_covering(each, arrangement.bpm) for each in seconds)


def spare_ticks(lines: Lines, arrangement: Arrangement, feel: str) -> list[int]:
    """What each line's bars hold beyond the least that it needs."""
    downbeats = boundaries(arrangement)
    return [
        downbeats[at + 1]
        - downbeats[at]
        - _least_ticks(line, arrangement, feel)
        - pause_ticks(arrangement, is_last=at + 1 == len(lines))
        for at, line in enumerate(lines)
    ]


def with_bars(arrangement: Arrangement, lines: Lines, bars: int | None, start_bar: int) -> Arrangement:
    """Each line gets so many `bars` if they are given, and then there is a lead-in bar only if needed."""
    bar, feel = arrangement.meter.bar_ticks, arrangement.feel or STRAIGHT
    needs = [
        _least_ticks(line, arrangement, feel) + pause_ticks(arrangement, is_last=False) for line in lines
    ]
    fewest = [math.ceil(need / bar) for need in needs]
    for number, (line, least) in enumerate(zip(lines, fewest, strict=True), 1):
        if bars is not None and bars < least:
            raise VocalFlowsError(
                f"Line {number} has more syllables ({len(line)}) than {bars} "
                f"{'bar' if bars == 1 else 'bars'} of {arrangement.meter} at {arrangement.bpm:g} bpm can "
                f"hold: give it at least {least} bars, or a slower tempo."
            )
    needs[-1] = _least_ticks(lines[-1], arrangement, feel) + pause_ticks(arrangement, is_last=True)
    if bars is None:
        fewest = [
            max(least, math.ceil(_easy_ticks(line, arrangement, is_alone=len(lines) == 1) / bar))
            for line, least in zip(lines, fewest, strict=True)
        ]
        spans, lead_in = _in_step(arrangement, lines, fewest), start_bar == 1
    else:
        spans = [range(line * bars, (line + 1) * bars) for line in range(len(lines))]
        lead_in = start_bar == 1 and max(needs) + earliest_tick(arrangement) > bars * bar
    first = start_bar - 1 + lead_in
    return replace(
        arrangement,
        bars=first + spans[-1].stop + (needs[-1] > len(spans[-1]) * bar),
        line_bars=tuple(range(first + span.start, first + span.stop) for span in spans),
        lead_in_bars=int(lead_in),
    )


def _in_step(arrangement: Arrangement, lines: Lines, fewest: Sequence[int]) -> list[range]:
    """A section waits for the chord loop to come round, or else for the next phrase of four bars."""
    wanted = [usual_ticks(line, arrangement) / arrangement.meter.bar_ticks for line in lines]
    models, spans, bar = counterparts(arrangement.sections, len(lines)), list[range](), 0
    models.update(arrangement.repeats)
    for section, own in spans_of(arrangement.sections, len(lines)):
        loop = len(section.chords or arrangement.chords)
        loop = loop if 1 < loop <= PHRASE_BARS else PHRASE_BARS if loop else 2
        wants = [len(spans[models[at]]) if models.get(at, at) < own.start else wanted[at] for at in own]
        start = bar
        for size in bars_for(wants, fewest[own.start : own.stop], loop):
            spans.append(range(bar, bar := bar + size))
        bar += (start - bar) % loop
    return spans


def earliest_start(arrangement: Arrangement, line: int) -> int:
    return max(
        earliest_tick(arrangement), arrangement.downbeat(line) + int(start_offsets(arrangement.meter)[0])
    )


def earliest_after(melodies: Sequence[Melody], arrangement: Arrangement, line: int) -> int:
    """The `earliest_start` that also leaves the line before it, among a take's `melodies`, its pause."""
    free = melodies[line - 1][-1][-1].end + pause_ticks(arrangement, is_last=False) if line else 0
    return max(free, earliest_start(arrangement, line))


def start_offsets(meter: Meter) -> Integers:
    """A line starts within half a bar of its first downbeat."""
    half = meter.bar_ticks // 2
    return np.arange(-half, half, SIXTEENTH)


def feels_that_fit(lines: Lines, arrangement: Arrangement) -> list[str]:
    """Those that leave every line a breath."""
    margin = max(
        ticks_covering(arrangement.style.breath_seconds, arrangement.bpm),
        earliest_tick(arrangement) - arrangement.downbeat(0),
    )
    return [
        feel for feel in FEELS if feel == STRAIGHT or min(spare_ticks(lines, arrangement, feel)) >= margin
    ]


def draw_starts(
    contexts: Sequence[Context], arrangement: Arrangement, feel: str, rng: np.random.Generator
) -> list[int]:
    """The tick of each line's first syllable, such that every line has room, and repeats start alike."""
    count, meter, style, grid = len(contexts), arrangement.meter, arrangement.style, arrangement.grid(feel)
    downbeats = boundaries(arrangement)
    rooms = np.diff(downbeats).tolist()
    spare = spare_ticks([context.syllables for context in contexts], arrangement, feel)
    usual, earliest = start_offsets(meter), earliest_tick(arrangement) - downbeats[0]
    bounds = _StartBounds(spare, arrangement.uses, int(usual[0]), max(int(usual[-1]), earliest))
    bounds.narrow(0, low=earliest)
    bounds.narrow(count - 1, high=spare[-1])
    models, starts = counterparts(arrangement.sections, count), list[int]()
    paces = [room / len(context.syllables) for room, context in zip(rooms, contexts, strict=True)]
    ease = [
        room - _clear_ticks(each.syllables, arrangement) for room, each in zip(rooms, contexts, strict=True)
    ]
    for line, context in enumerate(contexts):
        offsets = np.arange(bounds.lows[line], bounds.highs[line] + 1, SIXTEENTH)
        offsets = offsets[on_grid] if (on_grid := grid.holds(offsets)).any() else offsets
        choice = start_choice(context, starts, [paces[line], line and paces[line - 1]], offsets)
        costs = costs_of(choice) + style.start_costs(offsets, starts[-1:], meter)
        costs += context.syllables[0].misstress_costs(style, meter.accents(offsets))
        if line in models:
            costs += _OTHER_START_COST * (offsets != starts[models[line]])
        elif (model := context.kin.model) is not None and len(contexts[model].syllables) == len(
            context.syllables
        ):
            costs += style.echo_pull * (offsets != starts[model])
        lack = np.maximum(0, starts[-1] - offsets - ease[line - 1]) if line else 0
        lack += np.maximum(0, offsets - ease[line])
        starts.append(int(offsets[pick(costs + _CRAMPED_COST * lack / SIXTEENTH, rng)]))
        bounds.narrow(line, low=starts[-1], high=starts[-1])
    return [downbeat + start for downbeat, start in zip(downbeats, starts, strict=False)]


class _StartBounds:
    """How early and late each line may start after its downbeat. Any start within them can be completed.

    A line may start later than the next one does by its `spare` ticks at most.
    """

    def __init__(self, spare: Sequence[int], uses: Sequence[Sequence[int]], low: int, high: int) -> None:
        self._spare, self._uses = spare, uses
        self.lows, self.highs = [low] * len(spare), [high] * len(spare)

    def narrow(self, line: int, *, low: int = -(2**31), high: int = 2**31) -> None:
        pending = [(line, low, high)]
        while pending:
            line, low, high = pending.pop()
            if low <= self.lows[line] and high >= self.highs[line]:
                continue
            for use in self._uses[line]:
                self.lows[use], self.highs[use] = max(low, self.lows[use]), min(high, self.highs[use])
                if use + 1 < len(self._spare):
                    pending.append((use + 1, self.lows[use] - self._spare[use], 2**31))
                if use:
                    pending.append((use - 1, -(2**31), self.highs[use] + self._spare[use - 1]))
