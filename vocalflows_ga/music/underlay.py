"""Sets words under notes that are there already: a given tune's, or those of other words."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.grid import Grid
from vocalflows_ga.music.notes import EIGHTH, SIXTEENTH, Accent, Melody, Note, notes_of
from vocalflows_ga.music.prosody import Stress, Syllable, syllables_of, ticks_covering
from vocalflows_ga.music.tune import Tune


@dataclass(frozen=True)
class UnderlayCosts:
    # For each note beyond the first, by the syllable's stress; and on the last syllable of a line.
    melisma: tuple[float, float, float] = (1.2, 0.7, 0.35)
    final_melisma: float = 0.25
    # Grows with the square of a melisma's length, so that surplus notes are shared out.
    crowding: float = 0.06
    # For each second of a rest that falls within a word, or between the words of a line.
    rest_in_word: float = 12.0
    rest_in_line: float = 2.0
    phrase_crossed: float = 3.0  # besides, if the rest lasts half a second
    repeat_in_melisma: float = 2.0  # a new note on the same pitch usually has a syllable
    line_without_breath: float = 1.5
    line_on_short_note: float = 4.0  # one that is too short to take a breath from
    stress_off_the_beat: float = 0.4
    weak_on_strong_beat: float = 0.5
    rushed: float = 2.0
    # Against the file's own lyrics: for leaving the note that has this very syllable, for starting one in
    # the midst of a melisma, and for singing on over the end of a line.
    unpinned: float = 100.0
    in_melisma: float = 5.0
    line_crossed: float = 4.0


COSTS = UnderlayCosts()
_LONG_SECONDS = 1.0


def underlay(lines: Sequence[Sequence[Word]], tune: Tune, arrangement: Arrangement) -> tuple[Melody, ...]:
    """A melody for each line that keeps every onset and pitch. Needs a note or more for each syllable.

    If the tune has these words among others, only their notes are sung.
    """
    syllables, style = [syllable for words in lines for syllable in syllables_of(words)], arrangement.style
    line_starts = [0, *accumulate(sum(len(word.syllables) for word in words) for words in lines)]
    line_ends = {start - 1 for start in line_starts[1:]}
    part, pins = _pins([piece for words in lines for word in words for piece in word.syllables], tune.lyrics)
    notes = tune.notes[part]
    cuts, _ = _cheapest_cuts(syllables, line_ends, notes, arrangement, tune.lyrics[part], pins)
    sung = []
    for index, (syllable, (first, stop)) in enumerate(zip(syllables, pairwise(cuts), strict=True)):
        last = notes[stop - 1]
        least_end = notes[first].onset + ticks_covering(syllable.least_seconds(style), arrangement.bpm)
        end = max(last.end, least_end)
        if stop < len(notes):
            following = notes[stop].onset
            if index in line_ends:
                breath = ticks_covering(style.breath_seconds, arrangement.bpm)
                end = max(min(end, following - breath), least_end, last.onset + min(last.length, SIXTEENTH))
            elif not syllable.ends_word or following - end <= SIXTEENTH:
                end = following
            end = min(end, following)
        sung.append(_legato(notes[first:stop], end))
    return tuple(tuple(sung[start:stop]) for start, stop in pairwise(line_starts))


def _legato(notes: Sequence[Note], end: int) -> tuple[Note, ...]:
    ends = [*(note.onset for note in notes[1:]), end]
    return tuple(replace(note, length=stop - note.onset) for note, stop in zip(notes, ends, strict=True))


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _pins(pieces: Sequence[str], lyrics: Sequence[str]) -> tuple[slice, dict[int, int]]:
    """The notes to sing, and for some syllables the one among them on which the file starts it."""
    typed, stored = [*map(_letters, pieces)], [*map(_letters, lyrics)]
    notes = {
        at: note
        for note, at in enumerate(accumulate(map(len, stored), initial=0))
        if note == len(stored) or stored[note]
    }
    start = "".join(stored).find("".join(typed))
    places = [*accumulate(map(len, typed), initial=start)]
    if start in notes and places[-1] in notes and notes[places[-1]] - notes[start] >= len(typed):
        pins = {
            index: notes[at] - notes[start]
            for index, at in enumerate(places[:-1])
            if at in notes and typed[index]
        }
        return slice(notes[start], notes[places[-1]]), pins
    return slice(None), {}


def _cheapest_cuts(
    syllables: Sequence[Syllable],
    line_ends: set[int],
    notes: Sequence[Note],
    arrangement: Arrangement,
    lyrics: Sequence[str] = (),
    pins: Mapping[int, int] = {},
) -> tuple[list[int], float]:
    """The index of each syllable's first note and then the number of notes, and what that costs."""
    tick, style = arrangement.seconds(1), arrangement.style
    starts = tick * np.array([*(note.onset for note in notes), notes[-1].end])
    rest_after = starts[1:] - tick * np.array([note.end for note in notes])
    rest_before = np.concatenate([[0.0], np.cumsum(rest_after)])
    accents = arrangement.meter.accents([note.onset for note in notes])
    ends_phrase = rest_after >= _LONG_SECONDS / 2
    repeats = np.cumsum([0, *(first.midi == second.midi for first, second in pairwise(notes))])
    in_melisma = np.array([not _letters(text) for text in lyrics] or [False] * len(notes))
    opens_line = np.array([*(text.startswith("\n") for text in lyrics or [""] * len(notes)), False])

    # Row: the note after the syllable. Column: how many notes the syllable has, less one.
    widest = max([4 + 3 * math.ceil(len(notes) / len(syllables)), *np.diff([*pins.values(), len(notes)])])
    surplus = np.arange(min(len(notes) - len(syllables) + 1, widest))
    stop = np.arange(len(notes) + 1)[:, None]
    last, first = np.maximum(stop - 1, 0), np.maximum(stop - 1 - surplus, 0)
    bridged = COSTS.rest_in_word * (rest_before[last] - rest_before[first])
    bridged += COSTS.line_crossed * (opens_line.cumsum()[last] - opens_line.cumsum()[first])
    bridged += COSTS.repeat_in_melisma * (repeats[last] - repeats[first])
    bridged += COSTS.in_melisma * in_melisma[first]
    shared = np.where(stop > surplus, bridged + COSTS.crowding * surplus**2, np.inf)

    best = np.where(stop[:, 0] == 0, 0.0, np.inf)
    choices = []
    for index, syllable in enumerate(syllables):
        cost = best[first] + shared
        if index in line_ends:
            breathless = np.maximum(0, 1 - rest_after[last] / style.breath_seconds) * ~opens_line[stop]
            cost += COSTS.final_melisma * surplus + COSTS.line_without_breath * breathless
            cost += COSTS.line_on_short_note * np.maximum(
                0, 1 - (starts[stop] - starts[last]) / _LONG_SECONDS
            )
        else:
            rest_cost = COSTS.rest_in_line if syllable.ends_word else COSTS.rest_in_word
            cost += COSTS.melisma[syllable.stress] * surplus + rest_cost * rest_after[last]
            cost += COSTS.line_crossed * opens_line[stop] + COSTS.phrase_crossed * ends_phrase[last]
        if index in pins:
            cost += COSTS.unpinned * (first != pins[index])
        if syllable.stress == Stress.STRONG:
            cost += COSTS.stress_off_the_beat * (accents[first] < Accent.BEAT)
        elif syllable.stress == Stress.WEAK:
            cost += COSTS.weak_on_strong_beat * (accents[first] == Accent.STRONG_BEAT)
        seconds = starts[stop] - starts[first]
        cost += COSTS.rushed * np.maximum(0, 1 - seconds / syllable.clear_seconds(style))
        choices.append(cost.argmin(axis=1))
        best = cost.min(axis=1)

    cuts = [len(notes)]
    for choice in reversed(choices):
        cuts.append(cuts[-1] - 1 - int(choice[cuts[-1]]))
    return cuts[::-1], float(best[-1])


def _splits(notes: Sequence[Note], grid: Grid) -> list[list[Note]]:
    """Each way of making two notes out of one, the longest note first and the more even halves first."""
    cuts = [
        (-note.length, abs(2 * tick - note.onset - note.end), at, tick)
        for at, note in enumerate(notes)
        for tick in grid.places(note.onset + 1, note.end - 1).tolist()
    ]
    return [
        [*notes[:at], *_legato([notes[at], replace(notes[at], onset=tick)], notes[at].end), *notes[at + 1 :]]
        for *_, at, tick in sorted(cuts)
    ]


def with_enough_notes(notes: Sequence[Note], count: int, grid: Grid) -> list[Note] | None:
    """The longest notes are halved until there are `count`. None if they are too short for that."""
    notes = list(notes)
    while len(notes) < count:
        at = max(range(len(notes)), key=lambda at: notes[at].length)
        if not (halves := _splits(notes[at : at + 1], grid)):
            return None
        notes[at : at + 1] = halves[0]
    return notes


def refit(melody: Melody, syllables: Sequence[Syllable], arrangement: Arrangement) -> Melody | None:
    """The same tune for other syllables, or None if its notes are too short to be split among them.

    A note is split in two on its pitch, and a syllable that gets two notes of one pitch joins them.
    """
    notes, ends = notes_of(melody), {len(syllables) - 1}
    if len(melody) == len(syllables):
        cuts = [0, *accumulate(map(len, melody))]
    else:
        grid = arrangement.grid_under(note.onset for note in notes)
        notes = with_enough_notes(notes, len(syllables) - 1, grid) or []
        ways = [notes] if len(notes) >= len(syllables) else _splits(notes, grid)
        if not ways:
            return None
        fits = [(_cheapest_cuts(syllables, ends, way, arrangement), way) for way in ways]
        (cuts, _), notes = min(fits, key=lambda fit: fit[0][1] + sum(n.onset % EIGHTH > 0 for n in fit[1]))
    sung = []
    for syllable, (first, stop) in zip(syllables, pairwise(cuts), strict=True):
        own = [notes[at] for at in range(first, stop) if at == first or notes[at].midi != notes[at - 1].midi]
        is_tied_on = stop < len(notes) and not syllable.ends_word
        sung.append(_legato(own, notes[stop].onset if is_tied_on else notes[stop - 1].end))
    return tuple(sung)
