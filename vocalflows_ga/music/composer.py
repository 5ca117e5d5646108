"""Composes the melodies of several takes, line by line."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.draw import Frame, Guide, Hint, draw_pitches, draw_rhythm, guide_from
from vocalflows_ga.music.features import Context, Sung
from vocalflows_ga.music.form import counterparts, kin_of
from vocalflows_ga.music.grid import FEELS, STRAIGHT, Grid
from vocalflows_ga.music.layout import boundaries, draw_starts, earliest_after, feels_that_fit, pause_ticks
from vocalflows_ga.music.notes import Melody
from vocalflows_ga.music.prosody import syllables_of
from vocalflows_ga.music.underlay import refit
from vocalflows_ga.music.variety import is_dull, reuses_rhythm, tune_of

Take = tuple[Melody, ...]


@dataclass(frozen=True)
class ComposerSettings:
    # A short or cramped line has few likely melodies. While a take's is like another take's, it is drawn
    # again with these temperatures, and then with more melismas too.
    temperatures: tuple[float, ...] = (1, 1, 1.2, 1.5, 1.5, 2, 2, 3, 3, 4, 4, 6, 6, 8, 8, 8, 12, 12, 20, 20)
    melisma_per_temperature: float = 0.15
    syllables_drawn: int = 36  # for a line, after which any tune of its own will do
    # A later verse keeps the first one's tune at this cost, if its line is this near in syllables.
    verse_pull: float = 7.0
    verse_syllable_difference: int = 3


SETTINGS = ComposerSettings()


def compose(
    lines: Sequence[Sequence[Word]], arrangement: Arrangement, count: int, rng: np.random.Generator
) -> list[Take]:
    """`count` takes, each with a melody for every line. With a given tune, all have that tune."""
    if arrangement.tune:
        return [arrangement.tune] * count
    composer, takes = _Composer(lines, arrangement, rng), list[Take]()
    fitting = feels_that_fit([context.syllables for context in composer.contexts], arrangement)
    chances = np.isin(FEELS, fitting) * arrangement.style.feels
    for _ in range(count):
        feel = arrangement.feel or FEELS[rng.choice(len(FEELS), p=chances / chances.sum())]
        starts = draw_starts(composer.contexts, arrangement, feel, rng)
        takes.append(composer.take([None] * len(lines), starts, arrangement.grid(feel), takes, count))
    return takes


def recompose(
    lines: Sequence[Sequence[Word]],
    arrangement: Arrangement,
    takes: Sequence[Take],
    redone: Set[int],
    rng: np.random.Generator,
) -> list[Take]:
    """The `takes` with new melodies for some lines, unlike the old ones. A line starts where it did."""
    if arrangement.tune:
        return list(takes)
    composer, new, old = _Composer(lines, arrangement, rng), list[Take](), list(dict.fromkeys(takes))
    for take in takes:
        kept = [None if line in redone else melody for line, melody in enumerate(take)]
        grid = arrangement.grid_under(notes[0].onset for notes in take[min(redone)])
        starts = [melody[0][0].onset for melody in take]
        new.append(composer.take(kept, starts, grid, [*old, *new], len(takes), fallback=take))
    return new


class _Composer:
    def __init__(
        self, lines: Sequence[Sequence[Word]], arrangement: Arrangement, rng: np.random.Generator
    ) -> None:
        self._arrangement, self._rng = arrangement, rng
        self._models = counterparts(arrangement.sections, len(lines))
        self.contexts = [
            Context(syllables_of(words), arrangement.meter, kin, closes=arrangement.closes(line))
            for line, (words, kin) in enumerate(zip(lines, kin_of(lines), strict=True))
        ]

    def take(
        self,
        kept: Sequence[Melody | None],
        starts: Sequence[int],
        grid: Grid,
        others: Sequence[Take],
        count: int,
        fallback: Take = (),
    ) -> Take:
        """Fills in the lines that are not `kept`, each unlike its melodies in the `others`."""
        arrangement, melodies, earlier = self._arrangement, list[Melody](), list[Sung]()
        limits = [*starts[1:], boundaries(arrangement)[-1]]
        for line, melody in enumerate(kept):
            uses = arrangement.uses[line]
            if melody is None and uses[0] < line:
                melody = arrangement.repeated(melodies[uses[0]], uses[0], line)
            elif melody is None:
                end = starts[line] + min(
                    limits[use] - starts[use] - pause_ticks(arrangement, is_last=use + 1 == len(kept))
                    for use in uses
                )
                context = replace(self.contexts[line], meter=grid.meter, earlier=earlier)
                slack = arrangement.style.start_slack * (len(uses) == 1)
                earliest = max(starts[line] - slack, earliest_after(melodies, arrangement, line))
                at = range(min(earliest, starts[line]), starts[line] + slack + 1)
                frame = Frame(arrangement, line, context, grid, at, end, self._rhyme(line, melodies))
                rivals = [other[line] for other in others]
                melody = self._line(frame, self._guide(line, melodies), rivals, count) or fallback[line]
            melodies.append(melody)
            onsets = grid.read([notes[0].onset for notes in melody]).tolist()
            earlier.append(Sung(tuple(onsets), tune_of(melody)))
        return tuple(melodies)

    def _rhyme(self, line: int, melodies: Sequence[Melody]) -> int | None:
        if (partner := self.contexts[line].kin.rhyme) is None:
            return None
        onset = melodies[partner][-1 - self.contexts[partner].after_rhyme][0].onset
        return onset % self._arrangement.meter.bar_ticks

    def _guide(self, line: int, melodies: Sequence[Melody]) -> Guide:
        """A later verse follows the first one's tune, and other lines lean to the rhythm of one like them."""
        arrangement, context = self._arrangement, self.contexts[line]
        model, pulls = self._models.get(line), (SETTINGS.verse_pull, SETTINGS.verse_pull)
        if (
            model is None
            or abs(len(melodies[model]) - len(context.syllables)) > SETTINGS.verse_syllable_difference
        ):
            model, pulls = context.kin.model, (arrangement.style.echo_pull, 0.0)
            if model is None or len(melodies[model]) != len(context.syllables):
                return ()
        fitted = refit(arrangement.repeated(melodies[model], model, line), context.syllables, arrangement)
        hints = guide_from(fitted, 0) if fitted else ()
        return tuple(Hint(hint.notes, hint.gap, *pulls, is_valid=False) for hint in hints)

    def _line(self, frame: Frame, guide: Guide, rivals: Sequence[Melody], count: int) -> Melody | None:
        """A later verse need only have a tune of its own: its first verse is unlike its rivals already."""
        arrangement, rng, follows = self._arrangement, self._rng, bool(guide and guide[0].pitch_pull)
        tunes = set(map(tune_of, rivals))
        best: Melody | None = None
        tries = max(2, SETTINGS.syllables_drawn // len(frame.context.syllables))
        for attempt, temperature in enumerate(SETTINGS.temperatures, 1):
            melisma = max(arrangement.style.melisma, SETTINGS.melisma_per_temperature * (temperature - 2))
            is_fussy = attempt < min(tries, len(SETTINGS.temperatures)) and not follows
            # Once there is a melody, only its pitches are at fault, until it takes a melisma to vary them.
            keeps_rhythm = best and melisma == arrangement.style.melisma
            rhythm = best if keeps_rhythm else draw_rhythm(frame, guide, rng, temperature, melisma)
            if rhythm is None:
                # Its start is off a swung or triplet grid, or the line is too long for one.
                grid = arrangement.grid(STRAIGHT)
                frame = replace(frame, grid=grid, context=replace(frame.context, meter=grid.meter))
            elif not (is_fussy and reuses_rhythm(rhythm, rivals, count)):
                best = draw_pitches(frame, rhythm, guide, rng, temperature)
                if tune_of(best) not in tunes and not (is_fussy and is_dull(best, rivals)):
                    break
        return best
