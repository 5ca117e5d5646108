"""The arrangement, which all the takes of one suggestion share: key, tempo, bars, sections and chords."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from vocalflows_ga.music.chords import Bar, Chord, changes_in
from vocalflows_ga.music.form import Section
from vocalflows_ga.music.grid import Grid, feel_of, grid_of
from vocalflows_ga.music.harmony import Key
from vocalflows_ga.music.notes import Melody, Meter, moved
from vocalflows_ga.music.prosody import tick_seconds
from vocalflows_ga.music.styles import Style


@dataclass(frozen=True)
class Arrangement:
    """`line_bars` has each line's bars, counted from 0. A composed line's pickup lies in the bar before
    them, and lines of a given `tune` may share a bar.

    The `chords` loop from the end of the `lead_in_bars`, under every section that has none of its own.
    `repeats` pairs each line that is sung like an earlier one with that line.
    """

    key: Key
    bpm: float
    meter: Meter
    style: Style
    low: int
    high: int
    chords: tuple[Bar, ...]
    bars: int
    line_bars: tuple[range, ...]
    tune: tuple[Melody, ...] | None = None
    lead_in_bars: int = 0
    notices: tuple[str, ...] = ()
    sections: tuple[Section, ...] = (Section("", 0),)
    repeats: tuple[tuple[int, int], ...] = ()
    feel: str | None = None

    def seconds(self, ticks: float) -> float:
        return ticks * tick_seconds(self.bpm)

    @property
    def ticks(self) -> int:
        return self.bars * self.meter.bar_ticks

    @property
    def duration(self) -> float:
        return self.seconds(self.ticks)

    @property
    def is_double_time(self) -> bool:
        return self.bpm < self.style.double_time_below

    @property
    def final_seconds(self) -> tuple[float, float]:
        """The style's, but nearly in proportion to the beat where that is faster than the style's own."""
        scale = min(1.0, self.style.bpm / self.bpm) ** 0.8
        return scale * self.style.final_seconds[0], scale * self.style.final_seconds[1]

    def grid(self, feel: str) -> Grid:
        return grid_of(feel, self.meter, double_time=self.is_double_time)

    def grid_under(self, onsets: Iterable[int]) -> Grid:
        return self.grid(feel_of(onsets, self.meter, double_time=self.is_double_time))

    def downbeat(self, line: int) -> int:
        """The first tick of a line's bars. After the last line, their end."""
        bar = self.line_bars[line].start if line < len(self.line_bars) else self.line_bars[-1].stop
        return bar * self.meter.bar_ticks

    @cached_property
    def uses(self) -> list[list[int]]:
        """For each line, all the lines that are sung like it, itself included, in order."""
        uses = [[line] for line in range(len(self.line_bars))]
        for line, first in self.repeats:
            uses[line] = uses[first]
            uses[line].append(line)
        return uses

    def repeated(self, melody: Melody, first: int, line: int) -> Melody:
        return moved(melody, ticks=self.downbeat(line) - self.downbeat(first))

    def section_of(self, line: int) -> Section:
        return self.sections[bisect_right(self.sections, line, key=lambda section: section.line) - 1]

    def closes(self, line: int) -> bool:
        """Whether a line's tune is the last of a lyric of several lines."""
        return 0 < self.uses[line][-1] == len(self.line_bars) - 1

    def first_bar(self, section: Section) -> int:
        """That of a given tune is the bar nearest to its first note, which may be a pickup."""
        if not self.tune:
            return self.line_bars[section.line].start
        return round(self.tune[section.line][0][0].onset / self.meter.bar_ticks - 0.001)

    @cached_property
    def has_chorus(self) -> bool:
        """Whether there is a chorus, and something else for it to stand out from."""
        return len({section.is_chorus for section in self.sections}) == 2

    @cached_property
    def loop_places(self) -> list[tuple[tuple[Bar, ...], int]]:
        """For every bar, the loop of chords that plays and the bars since it began, negative in a lead-in."""
        places: list[tuple[tuple[Bar, ...], int]] = []
        loop, origin = self.chords, self.lead_in_bars
        stops = [*map(self.first_bar, self.sections[1:]), self.bars]
        for section, stop in zip(self.sections, stops, strict=True):
            if section.chords or loop is not self.chords:
                loop, origin = section.chords or self.chords, self.first_bar(section)
            places += [(loop, bar - origin) for bar in range(len(places), stop)]
        return places

    @cached_property
    def chart(self) -> tuple[Bar, ...]:
        """The chords of every bar, or nothing. A lead-in bar has the chord that follows it."""
        chart = tuple(
            (None,) if not loop else loop[0][:1] if since < 0 else loop[since % len(loop)]
            for loop, since in self.loop_places
        )
        return chart if any(map(any, chart)) else ()

    @cached_property
    def _changes(self) -> list[list[tuple[int, Chord | None]]]:
        return [changes_in(bar, self.meter) for bar in self.chart]

    def changes(self, bar: int) -> list[tuple[int, Chord | None]]:
        """A bar's chords, each with its tick from the start of the take."""
        own = self._changes[min(bar, self.bars - 1)] if self.chart else []
        return [(bar * self.meter.bar_ticks + tick, chord) for tick, chord in own]

    def all_changes(self) -> list[tuple[int, Chord | None]]:
        return [change for bar in range(self.bars) for change in self.changes(bar)]

    def chord_at(self, tick: int) -> Chord | None:
        if not self.chart:
            return None
        bar, within = divmod(tick, self.meter.bar_ticks)
        return [chord for start, chord in self._changes[min(bar, self.bars - 1)] if start <= within][-1]

    def spell(self, midi: int, tick: int) -> tuple[str, int]:
        chord = self.chord_at(tick)
        return self.key.spell(midi, chord.fifths if chord else ())

    def chord_spans(self) -> list[tuple[int, int, Chord]]:
        """Each chord's first tick and its end. Every bar line starts it anew."""
        changes = self.all_changes()
        ends = [*(tick for tick, _ in changes[1:]), self.ticks]
        return [(tick, end, chord) for (tick, chord), end in zip(changes, ends, strict=False) if chord]

    def transposed(self, semitones: int) -> "Arrangement":
        key = self.key.transposed(semitones)

        def in_key(bars: tuple[Bar, ...]) -> tuple[Bar, ...]:
            return tuple(tuple(c and c.moved(key.sharps - self.key.sharps) for c in bar) for bar in bars)

        return replace(
            self,
            key=key,
            low=self.low + semitones,
            high=self.high + semitones,
            chords=in_key(self.chords),
            tune=self.tune and tuple(moved(melody, semitones=semitones) for melody in self.tune),
            sections=tuple(replace(section, chords=in_key(section.chords)) for section in self.sections),
        )
