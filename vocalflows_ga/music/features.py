"""What the melody model is told about each choice: where a line starts, each next syllable, each pitch.

Times are ticks as a `Grid` reads them. Any change here needs `scripts/melody/fit.py` to be run again.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vocalflows_ga.music.chords import Chord
from vocalflows_ga.music.form import LINES_RECALLED, Kin
from vocalflows_ga.music.harmony import Key
from vocalflows_ga.music.model import VALUES, Choice
from vocalflows_ga.music.notes import EIGHTH, SIXTEENTH, Accent, Integers, Meter
from vocalflows_ga.music.prosody import Syllable

_LENGTHS = np.array([4, 6, 9, 12, 16, 18, 24, 30, 36, 42, 48, 60, 72, 84, 96, 120, 144, 192])
_SHARES = np.array([0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7])
_LONGEST_ECHO = 4
_ABSENT = VALUES - 1
_NO_STRESS = 3


class Sung(NamedTuple):
    """An earlier line: the onsets of its syllables, and the pitches of its notes."""

    onsets: tuple[int, ...]
    pitches: tuple[int, ...]


@dataclass(frozen=True)
class Context:
    """A line, and the take's lines before it. `closes`: it ends the song."""

    syllables: Sequence[Syllable]
    meter: Meter
    kin: Kin = Kin()
    earlier: Sequence[Sung] = ()
    closes: bool = False
    is_art_song: bool = False  # such scores teach the model, but no style follows them

    @property
    def after_rhyme(self) -> int:
        """How many syllables follow the last word's last stress."""
        return int(
            len(self.syllables) > 1 and not self.syllables[-2].ends_word and self.stress(-2) > self.stress(-1)
        )

    @property
    def recalled(self) -> Sequence[Sung]:
        return self.earlier[-LINES_RECALLED:]

    @property
    def model(self) -> Sung | None:
        return None if self.kin.model is None or not self.earlier else self.earlier[self.kin.model]

    @property
    def shared(self) -> list[int]:
        meter = 5 if self.meter.is_compound else min(4, self.meter.bar_ticks // (2 * EIGHTH))
        return [self.is_art_song, meter, self.kin.likeness, self.closes]

    def stress(self, at: int) -> int:
        return self.syllables[at].stress if at < len(self.syllables) else _NO_STRESS


class _Echoes:
    """Tells how long a run of the line so far, followed by a candidate, has come before."""

    def __init__(self, earlier: Iterable[Iterable[int]]) -> None:
        self._followers: dict[tuple[int | None, ...], set[int]] = defaultdict(set)
        self.counts: Counter[int] = Counter()
        self._line: tuple[int | None, ...] = (None,)
        for line in earlier:
            for value in line:
                self.add(value)
            self._line = (None,)

    def _runs(self) -> list[tuple[int | None, ...]]:
        """The last is the whole line, so that an opening is told from any other run."""
        return [*(self._line[-n:] for n in range(1, min(len(self._line), _LONGEST_ECHO + 1))), self._line]

    def add(self, value: int) -> None:
        for run in self._runs():
            self._followers[run].add(value)
        self.counts[value] += 1
        self._line += (value,)

    def features(self, candidates: Integers) -> list[ArrayLike]:
        lengths = {
            value: len(run) if run[0] is not None else _LONGEST_ECHO + min(len(run), 6)
            for run in self._runs()
            for value in self._followers.get(run, ())
        }
        values, total = candidates.tolist(), self.counts.total() + 2
        shares = [self.counts.get(value, 0) / total for value in values]
        return [[lengths.get(value, 0) for value in values], _SHARES.searchsorted(shares)]


@cache
def _accents(meter: Meter) -> Integers:
    """Of each tick of a bar, with the downbeat above the other strong beats."""
    accents = meter.accents(np.arange(meter.bar_ticks))
    accents[0] = Accent.STRONG_BEAT + 1
    return accents


def _place(ticks: ArrayLike, meter: Meter) -> list[Integers]:
    """The accent, and the sixteenths to the bar line."""
    ahead = -np.asarray(ticks) % meter.bar_ticks
    return [_accents(meter)[-ahead], ahead // SIXTEENTH]


def _length(ticks: float) -> int:
    return bisect_left(_LENGTHS, ticks)


def _pace(ticks: ArrayLike, syllables: int) -> Integers:
    """Quarters of a doubling in the time for each syllable, where the last counts for three."""
    return np.asarray(4 * np.log2(np.maximum(ticks, 1) / (3 * (syllables + 2))), np.int64)


def _near(differences: ArrayLike, reach: int) -> Integers:
    return np.asarray(np.minimum(np.maximum(differences, -reach), reach) + reach)


def start_choice(
    context: Context, starts: Sequence[int], paces: Sequence[float], offsets: Integers
) -> Choice:
    """Of the ticks by which a line starts after its first downbeat, given the earlier lines' `starts`.

    `paces` has the ticks of this line's bars for each of its syllables, and the same for the line before.
    """
    absent, recent = np.full(len(offsets), _ABSENT), np.array(starts[-LINES_RECALLED:], np.int64)
    kin = [context.kin.model, len(starts) - 1, len(starts) - 2, len(starts) - 4]
    return Choice(
        "start",
        [
            *context.shared,
            *map(context.stress, range(4)),
            len(context.syllables),
            len(recent),
            *(int(3 * math.log2(max(1, pace / 3))) for pace in paces),
        ],
        [
            *_place(offsets, context.meter),
            _near(offsets // SIXTEENTH, 12),
            (offsets[:, None] == recent).sum(axis=1),
            *(
                absent if at is None or at < 0 else _near((offsets - starts[at]) // SIXTEENTH, 12)
                for at in kin
            ),
        ],
    )


class RhythmSoFar:
    """The onsets of a line's syllables, up to the one to be chosen. The next line starts at `limit`."""

    def __init__(self, context: Context, start: int, limit: int) -> None:
        self.onsets, self._context, self._limit = [start], context, limit
        self._echoes = _Echoes(_steps(line.onsets) for line in context.recalled)
        self._heard = {onset for line in context.earlier[-2:] for onset in line.onsets}

    def add(self, onset: int) -> None:
        self._echoes.add(onset - self.onsets[-1])
        self._heard.add(self.onsets[-1])
        self.onsets.append(onset)

    def choice(self, places: Integers) -> Choice:
        context, now, at = self._context, self.onsets[-1], len(self.onsets)
        left, gaps, before = len(context.syllables) - at, places - now, [0, 0, *_steps(self.onsets)]
        bar, counts = context.meter.bar_ticks, self._echoes.counts
        return Choice(
            "rhythm",
            [
                *context.shared,
                *map(int, _place(now, context.meter)),
                *map(context.stress, range(at - 1, at + 3)),
                context.syllables[at - 1].ends_word + 2 * context.syllables[at].ends_word,
                min(left, 12),
                min(at, 6),
                int(_pace(self._limit - now, left + 1)),
                *(_length(gap) + (gap > 0) for gap in (*before[-2:], max(before))),
                _length(sum(gap * count for gap, count in counts.items()) / max(1, counts.total())),
                min(counts.total().bit_length(), 6),
            ],
            [
                _LENGTHS.searchsorted(gaps),
                *_place(places, context.meter),
                _near(np.sign(gaps - before[-1]), 1) + 3 * (gaps == before[-2]),
                (self._limit - places) // EIGHTH,
                _pace(self._limit - places, left),
                [(p - bar in self._heard) + 2 * (p - 2 * bar in self._heard) for p in places.tolist()],
                *self._echoes.features(gaps),
                *(self._beside_model(places, index) for index in (at, -left)),
            ],
        )

    def _beside_model(self, places: Integers, index: int) -> Integers:
        """Whether the model line's syllable at `index` has the same place in its bar, and the same gap."""
        model, bar = self._context.model, self._context.meter.bar_ticks
        if not model or not -len(model.onsets) < index < len(model.onsets):
            return np.full(len(places), _ABSENT)
        before, onset = model.onsets[index - 1], model.onsets[index]
        ahead = (places - onset + bar // 2) % bar - bar // 2
        same_gap = places - self.onsets[-1] == onset - before
        return np.asarray(np.sign(ahead) + 1 + 3 * same_gap + 6 * ((self.onsets[-1] - before) % bar == 0))


class Slot(NamedTuple):
    """A note that lacks its pitch. `is_slurred`: it is not the first of its syllable."""

    onset: int
    length: int
    syllable: int
    is_slurred: bool
    chord: Chord | None


class TuneSoFar:
    """The pitches of a line's `slots`, up to the one to be chosen. `centre` is the song's mean pitch."""

    def __init__(self, context: Context, slots: Sequence[Slot], key: Key, centre: int) -> None:
        self.pitches: list[int] = []
        self._context, self._slots, self.centre = context, slots, centre
        self._is_minor = (key.triad[1] - key.triad[0]) % 12 == 3
        # The degree in the scale, so that every mode is read alike, and 7 or more for a note outside it.
        self._degrees = 7 + (np.arange(12) - key.triad[0]) % 12
        self._degrees[list(key.pitch_classes)] = range(7)
        self._before = context.earlier[-1].pitches if context.earlier else ()
        self._tunes = _Echoes(line.pitches for line in context.recalled)
        self._shapes = _Echoes(_steps(line.pitches) for line in context.recalled)

    def add(self, pitch: int) -> None:
        if self.pitches:
            self._shapes.add(pitch - self.pitches[-1])
        self._tunes.add(pitch)
        self.pitches.append(pitch)

    def choice(self, pitches: Integers) -> Choice:
        context, line, at = self._context, self.pitches, len(self.pitches)
        slot, absent = self._slots[at], np.full(len(pitches), _ABSENT)
        last = [*self._before[-3:], *line[-4:]]
        steps = [_ABSENT] * 3 + [min(max(step, -12), 12) + 12 for step in _steps(last)]
        low, high = min(line, default=pitches), max(line, default=pitches)
        return Choice(
            "pitch",
            [
                *context.shared,
                self._is_minor,
                int(_place(slot.onset, context.meter)[0]),
                _length(slot.length),
                _length(self._slots[at - 1].length) if at else _ABSENT,
                _NO_STRESS if slot.is_slurred else context.stress(slot.syllable),
                min(at, 6),
                min(len(self._slots) - at, 8),
                int(self._degrees[last[-1] % 12]) if last else _ABSENT,
                *steps[-3:],
                max(line) - min(line) if line else _ABSENT,
                min(self._tunes.counts.total().bit_length(), 6),
                self._chord_change(at),
            ],
            [
                self._degrees[pitches % 12],
                _near(pitches - self.centre, 12),
                *(_near(pitches - last[-back], 13) if len(last) >= back else absent for back in (1, 2)),
                _near(pitches - round(sum(self._before) / len(self._before)), 10) if self._before else absent,
                np.maximum(pitches - high, low - pitches).clip(-1, 8) + 1,
                [line.count(pitch) for pitch in pitches.tolist()],
                *self._tunes.features(pitches),
                *(self._shapes.features(pitches - line[-1]) if line else (absent, absent)),
                *self._beside_model(pitches, at),
                *self._beside_model(pitches, at - len(self._slots)),
                _role(slot.chord)[pitches % 12],
                _role(self._slots[min(at + 1, len(self._slots) - 1)].chord)[pitches % 12] // 12,
            ],
        )

    def _chord_change(self, at: int) -> int:
        """Whether the chord is new, and whether the note before belonged to its own."""
        if not at or not (before := self._slots[at - 1].chord):
            return 0
        return 1 + (before != self._slots[at].chord) + 2 * (self.pitches[-1] % 12 in before.pitch_classes)

    def _beside_model(self, pitches: Integers, index: int) -> list[Integers]:
        """The distance from the model line's note at `index`, and how that differs from the last note's."""
        model, absent = self._context.model, np.full(len(pitches), _ABSENT)
        if not model or not -len(model.pitches) < index < len(model.pitches):
            return [absent, absent]
        above = pitches - model.pitches[index]
        if not self.pitches:
            return [_near(above, 6), absent]
        before = self.pitches[-1] - model.pitches[index - 1]
        return [_near(above, 6), _near(above - before, 3) + 7 * (before == 0)]


@cache
def _role(chord: Chord | None) -> Integers:
    """Of each pitch class: its semitones above the root, and 12 more in the chord."""
    if chord is None:
        return np.full(12, _ABSENT)
    roles = (np.arange(12) - chord.pitch_classes[0]) % 12
    roles[list(chord.pitch_classes)] += 12
    return roles


def _steps(values: Sequence[int]) -> list[int]:
    return [second - first for first, second in pairwise(values)]
