"""Saved takes, opened so that they can be edited and bred."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice

import numpy as np

from vocalflows_bench.takes import RECORD, SourceSegment, TakeRecord, TakesRecord
from vocalflows_data.errors import VocalFlowsError, require_between
from vocalflows_data.pronunciation import PHONEMES
from vocalflows_ga.lyric import Phrase, read_lyric, saved_lyric, sections_of
from vocalflows_ga.music import Arrangement, Melody
from vocalflows_ga.music.editing import joined, retimed, reworded
from vocalflows_ga.music.notes import moved
from vocalflows_ga.music.notices import chord_notices, hurried_syllables, voice_notices
from vocalflows_ga.search.evolve import Seed
from vocalflows_ga.search.pool import SegmentPool
from vocalflows_ga.takes import saved_arrangement, saved_melodies

Picks = str | Sequence[str] | Mapping[int, int]
_FURTHEST_TRANSPOSITION = 24
_LOWEST_NOTE, _HIGHEST_NOTE = 21, 108  # the piano's


def read_picks(picks: Picks, lines: int, takes: int) -> dict[int, int]:
    """The take's number for each line's, from a mapping or from text such as "1:2 2:5"."""
    if isinstance(picks, Mapping):
        picks = [f"{line}:{take}" for line, take in picks.items()]
    chosen: dict[int, int] = {}
    for item in " ".join([picks] if isinstance(picks, str) else map(str, picks)).replace(",", " ").split():
        if not (pair := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,9})", item)):
            raise VocalFlowsError(f"Cannot pick {item[:40]!r}: write a line and a take, as in 1:2.")
        line, take = int(pair[1]), int(pair[2])
        require_between("picked line", line, 1, lines)
        require_between("picked take", take, 1, takes)
        if chosen.setdefault(line, take) != take:
            raise VocalFlowsError(f"Line {line} is picked from two takes.")
    return chosen


@dataclass(frozen=True)
class Draft:
    """`takes` has a seed for each line. A word that is new has no segments yet."""

    lyric: str
    lines: tuple[Phrase, ...]
    arrangement: Arrangement | None
    takes: tuple[tuple[Seed, ...], ...]
    notices: tuple[str, ...] = ()

    @classmethod
    def open(cls, record: TakesRecord, numbers: Sequence[int], pool: SegmentPool) -> "Draft":
        lines, arrangement = saved_lyric(record), saved_arrangement(record.arrangement)
        takes = tuple(_seeds(record.takes[number - 1], lines, arrangement, pool) for number in numbers)
        return cls(record.lyric, lines, arrangement, takes)._with_true_repeats()

    def uses(self, line: int) -> list[int]:
        return self.arrangement.uses[line] if self.arrangement else [line]

    def picked(self, picks: Mapping[int, int], rng: np.random.Generator) -> "Draft":
        """One take, with each line from the take at the index that `picks` gives it, or else from the first.

        A line's repeats come with it, unless they are picked too.
        """
        sources = {use: take for line, take in picks.items() for use in self.uses(line)} | dict(picks)
        seeds = [self.takes[sources.get(line, 0)][line] for line in range(len(self.lines))]
        if not self.arrangement:
            return replace(self, takes=(tuple(seeds),))
        melodies = joined(
            [line.words for line in self.lines], [s.melody for s in seeds], self.arrangement, rng
        )
        notices = [
            f"Line {number} has a new rhythm, as it ran into its neighbour."
            for number, (seed, melody) in enumerate(zip(seeds, melodies, strict=True), 1)
            if [notes[0].onset for notes in seed.melody] != [notes[0].onset for notes in melody]
        ]
        take = tuple(Seed(seed.segments, melody) for seed, melody in zip(seeds, melodies, strict=True))
        return replace(self, takes=(take,), notices=(*self.notices, *notices))._with_true_repeats()

    def reworded(self, lyric: str, rng: np.random.Generator) -> "Draft":
        lines = read_lyric(lyric)
        if len(lines) != len(self.lines):
            raise VocalFlowsError(
                f"The new lyric has {len(lines)} lines, and the takes have {len(self.lines)}: "
                "give the whole lyric, with a line for each of theirs."
            )
        takes, notices, refusals, arrangement = [], list[str](), list[str](), self.arrangement
        for take in self.takes:
            melodies = [seed.melody for seed in take]
            try:
                notices += self._fit(melodies, lines, arrangement, rng) if arrangement else []
            except VocalFlowsError as error:
                refusals.append(str(error))
                continue
            takes.append(tuple(map(Seed, map(_kept_segments, self.lines, lines, take), melodies)))
        if not takes:
            raise VocalFlowsError(refusals[0])
        if refusals:
            notices.append(f"The new words do not fit {len(refusals)} of the takes, which are left out.")
        if arrangement and sections_of(lines) != sections_of(self.lines):
            notices.append("The new lyric has other sections, but the music keeps the old ones.")
        if arrangement and arrangement.tune:
            arrangement = replace(arrangement, tune=tuple(seed.melody for seed in takes[0]))
        return Draft(lyric, lines, arrangement, tuple(takes), (*self.notices, *notices))._with_true_repeats()

    def _fit(
        self,
        melodies: list[Melody],
        lines: Sequence[Phrase],
        arrangement: Arrangement,
        rng: np.random.Generator,
    ) -> list[str]:
        """Changes one take's `melodies` for the new `lines`, and returns what to say about that."""
        notices = []
        for line, (old, new, melody) in enumerate(zip(self.lines, lines, melodies.copy(), strict=True)):
            fitted = reworded(old.words, new.words, melody, arrangement)
            melodies[line] = fitted or retimed(new.words, melodies, arrangement, line, rng)
            before, after = (
                hurried_syllables([own.words], [sung], arrangement)
                for own, sung in ((old, melody), (new, melodies[line]))
            )
            if not fitted:
                notices.append(f"Line {line + 1} gets a new rhythm where its notes are too short to split.")
            elif after > before:
                notices.append(f"Line {line + 1} now hurries some syllables, which may be unclear.")
        return notices

    def transposed(self, semitones: int, voice_pitch: float) -> "Draft":
        require_between("transposition", semitones, -_FURTHEST_TRANSPOSITION, _FURTHEST_TRANSPOSITION)
        if not self.arrangement:
            raise VocalFlowsError("Raw takes have no notes, so they cannot be transposed.")
        arrangement = self.arrangement.transposed(semitones)
        if arrangement.low < _LOWEST_NOTE or arrangement.high > _HIGHEST_NOTE:
            raise VocalFlowsError(f"Moved by {semitones} semitones, the takes would leave the piano's range.")
        takes = tuple(
            tuple(Seed(s.segments, moved(s.melody, semitones=semitones)) for s in take) for take in self.takes
        )
        # The old notices name the old key, chords and range.
        arrangement = replace(
            arrangement, notices=(*chord_notices(arrangement), *voice_notices(arrangement, voice_pitch))
        )
        return replace(self, arrangement=arrangement, takes=takes)

    def _with_true_repeats(self) -> "Draft":
        """Without those whose words, notes or sounds have come to differ."""
        if not (arrangement := self.arrangement):
            return self

        def still_repeats(line: int, first: int) -> bool:
            return self.lines[line] == self.lines[first] and all(
                take[line]
                == Seed(take[first].segments, arrangement.repeated(take[first].melody, first, line))
                for take in self.takes
            )

        repeats = tuple(pair for pair in arrangement.repeats if still_repeats(*pair))
        return replace(self, arrangement=replace(arrangement, repeats=repeats))


def _kept_segments(old: Phrase, new: Phrase, seed: Seed) -> tuple[int | None, ...]:
    segments: list[int | None] = [None] * len(new.phonemes)
    for start, place, size in SequenceMatcher(
        None, old.words, new.words, autojunk=False
    ).get_matching_blocks():
        for at in range(size):
            segments[new.word_phonemes[place + at]] = seed.segments[old.word_phonemes[start + at]]
    return tuple(segments)


def _seeds(
    take: TakeRecord, lines: Sequence[Phrase], arrangement: Arrangement | None, pool: SegmentPool
) -> tuple[Seed, ...]:
    melodies = saved_melodies(take.ticks)
    syllables = [len(line.vowels) if arrangement else 0 for line in lines]
    if (
        len(take.segments) != sum(len(line.phonemes) for line in lines)
        or any(segment.phoneme not in PHONEMES for segment in take.segments)
        or [len(melody) for melody in melodies] != syllables
        or not all(map(all, melodies))
        or (arrangement and len(arrangement.line_bars) != len(lines))
    ):
        raise VocalFlowsError(f"The lyric in {RECORD} does not match its takes' segments and notes.")
    rows = (_row_of(segment, pool) for segment in take.segments)
    return tuple(
        Seed(tuple(islice(rows, len(line.phonemes))), melody)
        for line, melody in zip(lines, melodies, strict=True)
    )


def _row_of(segment: SourceSegment, pool: SegmentPool) -> int:
    bank, rows = pool.bank, pool.rows(segment.phoneme)
    songs = [number for number, song in enumerate(bank.songs) if song.id == segment.song_id]
    matches = np.isin(bank.segments["song"][rows], songs)
    for edge, seconds in (("start", segment.start), ("end", segment.end)):
        matches &= np.abs(bank.segments[edge][rows] - seconds) < 0.004
    if not matches.any():
        raise VocalFlowsError(
            f"The bank {bank.name} no longer offers the {segment.phoneme} at {segment.start} s of "
            f"{segment.song_id}: give the bank that made these takes with --bank."
        )
    return int(rows[matches.argmax()])
