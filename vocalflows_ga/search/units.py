"""Unit selection: the segments that suit a phrase and join well, by costs that need no recognizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.bank import NO_PHONEME, Segments
from vocalflows_data.pronunciation import MANNER, PHONEMES, VOICELESS, VOWELS, Phone, phoneme_distance
from vocalflows_ga.lyric import Phrase
from vocalflows_ga.music import Arrangement, Melody
from vocalflows_ga.search.pool import SegmentPool

Costs = NDArray[np.float64]

_CLEAR_SECONDS = {
    "stop": 0.09,
    "affricate": 0.12,
    "fricative": 0.11,
    "nasal": 0.08,
    "liquid": 0.08,
    "glide": 0.08,
}
_STRESSED_SECONDS, _UNSTRESSED_SECONDS = 0.2, 0.11


@dataclass(frozen=True)
class UnitSettings:
    """The weights of the target cost, then those of the join cost."""

    candidates: int = 48
    consonant_context: float = 0.9
    vowel_context: tuple[float, float] = (1.6, 2.4)  # left and right: a vowel carries its neighbours' cues
    across_words: float = 0.6  # the share paid for a neighbour in another word
    word_edge: float = 0.3
    other_word: float = 0.15
    stress: float = 0.3
    doubt: float = 0.8
    short: float = 0.9
    long: float = 0.5
    unvoiced: float = 1.0
    quiet: float = 0.07  # for each dB that a consonant lies more than 15 dB under its vowel
    pitch: float = 0.06  # for each semitone from the voice's centre
    raising: float = 0.05  # for each semitone, beyond two, up to the note
    lowering: float = 0.22
    stretch: float = 0.5
    cut: float = 0.4
    timbre: float = 0.01
    leap: float = 0.06  # for each semitone between neighbours, in raw takes
    other_singer: float = 0.4
    easy_join: float = 0.5  # the share paid between words, or at a closure or a hiss


@cache
def _context_distances() -> Costs:
    """Between two phonemes as contexts; the last is a pause. Any mismatch has a cost, however small."""
    table = np.full((NO_PHONEME + 1, NO_PHONEME + 1), 0.7)
    table[:-1, :-1] = [[0.3 + 0.7 * phoneme_distance(a, b) for b in PHONEMES] for a in PHONEMES]
    np.fill_diagonal(table, 0)
    return table


def _target_costs(
    segments: Segments,
    phone: Phone,
    around: Sequence[int],
    edges: Sequence[bool],
    word: int,
    settings: UnitSettings,
) -> Costs:
    distances = _context_distances()
    weights = settings.vowel_context if phone.phoneme in VOWELS else (settings.consonant_context,) * 2
    cost = np.zeros(len(segments))
    for side, wanted, weight, at_edge in zip(("left", "right"), around, weights, edges, strict=True):
        cost += weight * (settings.across_words if at_edge else 1) * distances[wanted][segments[side]]
    cost += settings.word_edge * ((segments["place"] == 0) != edges[0])
    cost += settings.word_edge * (segments["ends_word"] != edges[1])
    cost += settings.other_word * (segments["word"] != word)
    cost -= settings.doubt * np.log(segments["confidence"] * segments["word_confidence"] + 1e-3)
    if phone.phoneme in VOWELS:
        clear = _STRESSED_SECONDS if phone.stress else _UNSTRESSED_SECONDS
        cost += settings.stress * ((segments["stress"] > 0) != bool(phone.stress))
        cost += settings.unvoiced * (1 - segments["voiced"])
    else:
        clear = _CLEAR_SECONDS[MANNER[phone.phoneme]]
        cost += settings.quiet * np.maximum(segments["vowel_loudness"] - segments["loudness"] - 15, 0)
    excess = np.log((segments["end"] - segments["start"]) / clear)
    return np.asarray(cost + np.maximum(settings.long * excess, -settings.short * excess))


def _join_costs(
    before: Segments,
    after: Segments,
    artists: NDArray[np.intp],
    weight: float,
    raw: bool,
    settings: UnitSettings,
) -> Costs:
    """(before, after). Segments that were neighbours in a song join for nothing."""
    timbre = before["tail"].astype(np.float32)[:, None] - after["head"].astype(np.float32)
    cost = settings.cut + settings.timbre * np.linalg.norm(timbre, axis=2)
    if raw:
        both_pitched = np.outer(before["pitch"] > 0, after["pitch"] > 0)
        cost += settings.leap * both_pitched * np.abs(np.subtract.outer(before["pitch"], after["pitch"]))
    changes_singer = np.not_equal.outer(artists[before["song"]], artists[after["song"]])
    cost = weight * cost + settings.other_singer * changes_singer
    neighbours = np.equal.outer(before["song"], after["song"]) & np.equal.outer(before["end"], after["start"])
    return np.where(neighbours, 0.0, cost)


class Lattice:
    """The best candidates for each phoneme of a phrase, with their target and join costs."""

    def __init__(
        self,
        phrase: Phrase,
        pool: SegmentPool,
        settings: UnitSettings,
        arrangement: Arrangement | None = None,
        given: Sequence[Sequence[int | None]] = (),
    ) -> None:
        """Raw takes have no `arrangement`. The segments of the `given` genomes are always candidates."""
        self._phrase, self._settings, self._arrangement = phrase, settings, arrangement
        self.rows: list[NDArray[np.intp]] = []
        self._targets: list[Costs] = []
        index = pool.bank.segments
        codes = [NO_PHONEME, *map(PHONEMES.index, phrase.phonemes), NO_PHONEME]
        for word in phrase.words:
            for place, phone in enumerate(word.phones):
                at = len(self.rows)
                rows = pool.candidates(phone.phoneme)
                segments = index[rows[0] : rows[-1] + 1]
                edges = place == 0, place == len(word.phones) - 1
                known_as = pool.bank.words.get(word.text, len(pool.bank.words))
                costs = _target_costs(segments, phone, codes[at : at + 3 : 2], edges, known_as, settings)
                off_centre = np.abs(segments["pitch"] - pool.pitch) * (segments["pitch"] > 0)
                costs = (costs + settings.pitch * off_centre)[rows - rows[0]]
                best = np.argpartition(costs, min(settings.candidates, len(costs)) - 1)[: settings.candidates]
                known = [row for genome in given if (row := genome[at]) is not None]
                chosen = np.union1d(best, np.flatnonzero(np.isin(rows, known)))
                self.rows.append(rows[chosen])
                self._targets.append(costs[chosen])
        self._segments = [index[rows] for rows in self.rows]
        word_starts = {part.start for part in phrase.word_phonemes}
        self._joins = []
        for at, (before, after) in enumerate(pairwise(self._segments), 1):
            is_easy = at in word_starts or not VOICELESS.isdisjoint(phrase.phonemes[at - 1 : at + 1])
            weight = settings.easy_join if is_easy else 1.0
            self._joins.append(
                _join_costs(before, after, pool.artists, weight, arrangement is None, settings)
            )

    def target_costs(self, melody: Melody = ()) -> list[Costs]:
        """Each candidate's cost, with that of moving and stretching the vowels to the melody's notes."""
        costs, settings = [cost.copy() for cost in self._targets], self._settings
        if self._arrangement is None:
            return costs
        for at, notes in zip(self._phrase.vowels, melody, strict=False):
            segments, pitch = self._segments[at], fmean(note.midi for note in notes)
            seconds = self._arrangement.seconds(notes[-1].end - notes[0].onset)
            rise = pitch - segments["pitch"]
            up, down = np.maximum(rise - 2, 0), np.maximum(-rise - 2, 0)
            stretch = np.log(0.5 * seconds / (segments["end"] - segments["start"]))
            costs[at] += settings.raising * up + settings.lowering * down
            costs[at] += settings.stretch * np.maximum(stretch, 0)
        return costs

    def select(self, costs: Sequence[Costs], fixed: Sequence[int | None]) -> tuple[int, ...]:
        """The cheapest path that keeps the `fixed` rows, by Viterbi."""
        costs = [
            cost if row is None else np.where(rows == row, 0, np.inf)
            for cost, rows, row in zip(costs, self.rows, fixed, strict=True)
        ]
        total, pointers = costs[0], []
        for join, cost in zip(self._joins, costs[1:], strict=True):
            arrivals = total[:, None] + join
            pointers.append(arrivals.argmin(axis=0))
            total = arrivals.min(axis=0) + cost
        path = [int(total.argmin())]
        for pointer in reversed(pointers):
            path.append(int(pointer[path[-1]]))
        return tuple(int(rows[choice]) for rows, choice in zip(self.rows, reversed(path), strict=True))
