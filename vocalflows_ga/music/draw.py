"""Draws a melody for one line from the melody model: its rhythm, and then its pitches.

A `Frame` says where the line lies. A `Guide` adds costs for departing from an earlier melody. All costs are
in nats.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.cost import LONGEST_GAP, centre_of, harmony_costs, rushed_costs, slots_of, tune_costs
from vocalflows_ga.music.features import Context, RhythmSoFar, TuneSoFar
from vocalflows_ga.music.grid import Grid
from vocalflows_ga.music.layout import pause_ticks, usual_ticks
from vocalflows_ga.music.model import Costs, costs_of, pick
from vocalflows_ga.music.notes import EIGHTH, TICKS_PER_QUARTER, Integers, Melody, Note
from vocalflows_ga.music.prosody import DICTION, Stress


@dataclass(frozen=True)
class DrawSettings:
    # A line keeps within this multiple of its usual length, plus a bar; further bars are rests.
    greatest_stretch: float = 1.5
    rhyme_cost: float = 9.0  # for landing a rhyme on another beat than its partner
    # A hint holds a syllable to its place this much less firmly than to its gap.
    place_pull_share: float = 0.5
    shortest_melisma_seconds: float = 0.16
    three_note_melisma_chance: float = 0.3
    distance_share: float = 0.1  # on top of a hint's pull, for each semitone away from it
    approach_cost: float = 0.6  # for each semitone beyond a third from a locked note that comes next


SETTINGS = DrawSettings()


@dataclass(frozen=True)
class Hint:
    """One syllable as it was, and the cost of departing from it. A negative pull pushes away."""

    notes: tuple[Note, ...]
    gap: int  # ticks to the next vowel, or to the end of the line
    rhythm_pull: float
    pitch_pull: float
    locked: bool = False
    must_lengthen: bool = False
    is_valid: bool = True  # for this syllable, which may then stay as it was

    @property
    def onset(self) -> int:
        return self.notes[0].onset

    @property
    def length(self) -> int:
        return self.notes[-1].end - self.onset


# A hint for each syllable of the line, or none at all.
Guide = tuple[Hint, ...]


def guide_from(melody: Melody, pull: float, locked: frozenset[int] = frozenset()) -> Guide:
    followers = [*(notes[0].onset for notes in melody[1:]), melody[-1][-1].end]
    return tuple(
        Hint(notes, following - notes[0].onset, pull, pull, locked=index in locked)
        for index, (notes, following) in enumerate(zip(melody, followers, strict=True))
    )


@dataclass(frozen=True, eq=False)
class Frame:
    """The line starts on one of `starts` and ends by `end`. `rhyme` is its rhyme partner's beat."""

    arrangement: Arrangement
    line: int
    context: Context
    grid: Grid
    starts: range
    end: int
    rhyme: int | None = None


def draw(
    frame: Frame, guide: Guide, rng: np.random.Generator, temperature: float, melisma: float
) -> Melody | None:
    rhythm = draw_rhythm(frame, guide, rng, temperature, melisma)
    return rhythm and draw_pitches(frame, rhythm, guide, rng, temperature)


def draw_rhythm(
    frame: Frame, guide: Guide, rng: np.random.Generator, temperature: float, melisma: float
) -> Melody | None:
    """A melody whose pitches are yet to be chosen, or None if the line and its guide do not fit the frame.

    Above 1, `temperature` flattens the model. `melisma` is a long syllable's chance of several notes.
    """
    arrangement, grid, style = frame.arrangement, frame.grid, frame.arrangement.style
    usual = usual_ticks(frame.context.syllables, arrangement)
    reach = frame.starts[-1] + round(SETTINGS.greatest_stretch * usual) + arrangement.meter.bar_ticks
    places = grid.places(frame.starts[0], min(frame.end, max(reach, guide[-1].notes[-1].end if guide else 0)))
    if len(places) < 2:
        return None
    steps, lengths = _step_costs(frame, guide, places)
    onward = _onward_costs(frame, guide, places, steps)
    if np.isinf(onward[0]).all():
        return None

    read = grid.read(places)
    path = [pick(onward[0] + (places % EIGHTH > 0), rng)]
    limit = min(frame.end + pause_ticks(arrangement, is_last=False), places[path[0]] + style.stretch * usual)
    so_far = RhythmSoFar(frame.context, int(read[path[0]]), int(grid.read(round(limit))))
    for index in range(1, len(steps)):
        costs = _from(steps[index - 1], places, path[-1]) + onward[index]
        open_places = np.flatnonzero(np.isfinite(costs))
        ticks = read[open_places]
        own = costs_of(so_far.choice(ticks)) / style.rhythm_temperature
        own += style.rhythm_costs(so_far.onsets[-1], ticks, grid.meter)
        path.append(int(open_places[pick(own / temperature + costs[open_places], rng)]))
        so_far.add(int(read[path[-1]]))
    ends = _from(steps[-1], places, path[-1]) + _release_costs(
        frame, places, places[path[-1]], rng, temperature
    )

    rhythm = []
    for index, (onset, following) in enumerate(pairwise(places[[*path, int(ends.argmin())]].tolist())):
        length, hint = int(lengths[index, following - onset]), guide[index] if guide else None
        if hint and (hint.locked or (hint.length == length and hint.pitch_pull > 0)):
            rhythm.append(tuple(replace(note, onset=note.onset + onset - hint.onset) for note in hint.notes))
        elif rng.random() < melisma and not (hint and hint.must_lengthen):
            rhythm.append(_melisma(frame, index, onset, length, rng, temperature))
        else:
            rhythm.append((Note(onset, length, 0),))
    return tuple(rhythm)


def _from(costs: Costs, places: Integers, place: int) -> Costs:
    """The `costs` of the gaps from one place to each of the others."""
    return costs[np.maximum(places - places[place], 0)]


def _step_costs(frame: Frame, guide: Guide, places: Integers) -> tuple[Costs, Integers]:
    """(syllable, gap in ticks): the cost besides the model's, and the part of the gap that is sung."""
    arrangement, syllables, style = frame.arrangement, frame.context.syllables, frame.arrangement.style
    gaps, tick = np.arange(places[-1] - places[0] + 1), arrangement.seconds(1)
    least = np.array([[syllable.least_seconds(style) / tick - 1e-6] for syllable in syllables])
    # A gap too long to hold becomes a note and a rest, but only between words.
    held = np.maximum(np.ceil(least / EIGHTH), style.longest_seconds / tick // EIGHTH).astype(int) * EIGHTH
    may_rest = np.array([[syllable.ends_word] for syllable in syllables[:-1]] + [[False]])
    lengths = np.where(may_rest & (gaps > held + EIGHTH), held, gaps)
    widest = np.maximum(held + EIGHTH, may_rest * min(LONGEST_GAP, 2 * held.min()))
    widest[-1] = len(gaps)
    costs = np.where((gaps >= least) & (gaps <= widest), rushed_costs(syllables, gaps, arrangement), np.inf)
    for index, hint in enumerate(guide):
        if hint.locked:
            rests = np.where(may_rest[index] & (gaps > hint.length), hint.rhythm_pull, np.inf)
            costs[index] = np.where((gaps == hint.gap) | (gaps == hint.length), 0.0, rests)
        elif hint.must_lengthen:
            added = lengths[index] - hint.length
            costs[index] += np.where((added > 0) & (added <= EIGHTH), 0.0, np.inf)
        else:
            costs[index] += hint.rhythm_pull * (gaps != hint.gap)
            if hint.is_valid and hint.gap < len(gaps):
                costs[index, hint.gap], lengths[index, hint.gap] = 0, hint.length
    return costs, lengths


def _onward_costs(frame: Frame, guide: Guide, places: Integers, steps: Costs) -> Costs:
    """(syllable, place): the least that the rest of the line can cost besides the model's, from there on."""
    onward = np.zeros((len(steps) + 1, len(places)))
    onward[0, (places < frame.starts[0]) | (places > frame.starts[-1])] = np.inf
    style, meter, syllables = frame.arrangement.style, frame.arrangement.meter, frame.context.syllables
    accents = frame.grid.meter.accents(frame.grid.read(places))
    for row, syllable in zip(onward, syllables, strict=False):
        row += syllable.misstress_costs(style, accents)
    left = frame.arrangement.seconds(1) * np.maximum(frame.end - places, 1)
    onward[-2] += style.short_final_cost * np.maximum(0, np.log2(frame.arrangement.final_seconds[0] / left))
    landing, beats = len(syllables) - 1 - frame.context.after_rhyme, places % meter.bar_ticks
    onward[landing] += (
        style.landing_cost * (beats > 0)
        if frame.rhyme is None
        else SETTINGS.rhyme_cost * (beats != frame.rhyme)
    )
    for index, hint in enumerate(guide):
        pull = np.inf if hint.locked else SETTINGS.place_pull_share * hint.rhythm_pull
        onward[index] += np.where(places == hint.onset, 0.0, pull)
    gaps = np.maximum(places - places[:, None], 0)
    for index in reversed(range(len(steps))):
        onward[index] += (steps[index][gaps] + onward[index + 1]).min(axis=1)
    return onward[:-1]


def _release_costs(
    frame: Frame, ends: Integers, onset: int, rng: np.random.Generator, temperature: float
) -> Costs:
    """The last note is held to the latest eighth that leaves a breath, or until the style cuts it off."""
    arrangement, style = frame.arrangement, frame.arrangement.style
    latest = onset + temperature**0.3 * rng.uniform(*arrangement.final_seconds) / arrangement.seconds(1)
    if style.may_skip_breath and frame.line + 1 < len(arrangement.line_bars):
        latest = min(latest, frame.end - style.breath_seconds / arrangement.seconds(1))
    beats = np.abs(ends - min(latest, frame.end)) / TICKS_PER_QUARTER
    return np.asarray(beats + 1.0 * (ends > latest) + 0.4 * (ends % EIGHTH > 0))


def _melisma(
    frame: Frame, index: int, onset: int, length: int, rng: np.random.Generator, temperature: float
) -> tuple[Note, ...]:
    """Splits a stressed or final syllable, as far as each note keeps some vowel before the consonants."""
    syllable, seconds = frame.context.syllables[index], frame.arrangement.seconds
    end = onset + length
    cuts = [onset]
    if syllable.stress == Stress.STRONG or index == len(frame.context.syllables) - 1:
        last_note = max(
            SETTINGS.shortest_melisma_seconds, DICTION.vowel + syllable.consonants * DICTION.consonant
        )
        for _ in range(1 + (rng.random() < SETTINGS.three_note_melisma_chance)):
            open_ticks = [
                tick
                for tick in frame.grid.places(cuts[-1], end).tolist()
                if seconds(tick - cuts[-1]) >= SETTINGS.shortest_melisma_seconds
                and seconds(end - tick) >= last_note
            ]
            if open_ticks and temperature * rng.random() > 1:
                open_ticks = [int(rng.choice(open_ticks))]
            # The earliest cut leaves the long note for last, where the phrase comes to rest.
            cuts += ([tick for tick in open_ticks if tick % EIGHTH == 0] or open_ticks)[:1]
    return tuple(Note(start, stop - start, 0) for start, stop in pairwise([*cuts, end]))


def draw_pitches(
    frame: Frame, rhythm: Melody, guide: Guide, rng: np.random.Generator, temperature: float
) -> Melody:
    arrangement, style = frame.arrangement, frame.arrangement.style
    pitches = np.arange(arrangement.low, arrangement.high + 1)
    slots = slots_of(rhythm, frame.grid, arrangement.meter, arrangement.chord_at)
    rules = harmony_costs(rhythm, arrangement, frame.line)[:, pitches % 12]
    rules += tune_costs(slots, frame.context.syllables, pitches, arrangement, frame.line) / temperature
    hints = [
        (guide[at], rank) for at, notes in enumerate(rhythm if guide else ()) for rank in range(len(notes))
    ]
    so_far = TuneSoFar(frame.context, slots, arrangement.key, centre_of(arrangement, frame.line))
    for at, slot in enumerate(slots):
        if hints and hints[at][0].locked:
            so_far.add(_hinted(*hints[at]))
            continue
        costs = costs_of(so_far.choice(pitches)) / style.pitch_temperature
        if at:
            costs += style.interval_costs(pitches, so_far.pitches, is_slurred=slot.is_slurred)
        costs = costs / temperature + rules[at] + (_hint_costs(pitches, hints[at : at + 2]) if hints else 0)
        so_far.add(int(pitches[pick(costs, rng)]))
    chosen = iter(so_far.pitches)
    return tuple(tuple(Note(note.onset, note.length, next(chosen)) for note in notes) for notes in rhythm)


def _hinted(hint: Hint, rank: int) -> int:
    return hint.notes[min(rank, len(hint.notes) - 1)].midi


def _hint_costs(pitches: Integers, hints: Sequence[tuple[Hint, int]]) -> Costs:
    """Of a note, from its own hint and the next note's: the model does not look ahead."""
    (hint, rank), *following = hints
    distance = np.abs(pitches - _hinted(hint, rank))
    costs = hint.pitch_pull * (distance > 0) + max(hint.pitch_pull, 0) * SETTINGS.distance_share * distance
    if following and hint.pitch_pull <= 0 and (following[0][0].locked or following[0][0].pitch_pull > 0):
        costs += SETTINGS.approach_cost * np.maximum(0, np.abs(pitches - _hinted(*following[0])) - 4)
    return np.asarray(costs, np.float64)
