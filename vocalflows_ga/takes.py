"""A suggestion and its takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vocalflows_data.audio import VOICE_RATE, Samples, Seconds, resample
from vocalflows_data.bank import Bank, BankSong
from vocalflows_data.pronunciation import PHONEMES
from vocalflows_ga.music import Arrangement
from vocalflows_ga.phrase import Genome, Phrase
from vocalflows_ga.render import Clips, Rendering, butt, join, sing

TAKE_RATE = 44_100
_PEAK = 0.95
_RAW_BREATH_SECONDS = 0.4


@dataclass(frozen=True)
class SungNote:
    """Seconds in the take's WAV. The later notes of a syllable that has several repeat its text."""

    syllable: str
    start: Seconds
    end: Seconds
    midi: int
    line: int
    word: int


@dataclass(frozen=True)
class SourceSegment:
    """Where a sound comes from, in seconds from its song's start. `word` counts over the whole lyric."""

    phoneme: str
    song_id: str
    start: Seconds
    end: Seconds
    word: int


@dataclass(frozen=True, eq=False)
class Performance:
    """What the takes of one suggestion share. Raw takes have no `arrangement`."""

    lines: tuple[Phrase, ...]
    bank: Bank
    arrangement: Arrangement | None
    render: Callable[[Phrase, Genome], Rendering]

    @classmethod
    def of(
        cls,
        lines: Sequence[Phrase],
        bank: Bank,
        arrangement: Arrangement | None,
        word_gap: Seconds | None = None,
    ) -> "Performance":
        """With a `word_gap`, raw takes are butted together as in the thesis."""
        clips = Clips(bank, cleaned=arrangement is not None or word_gap is None)
        if arrangement is not None:
            return cls(tuple(lines), bank, arrangement, partial(sing, clips, arrangement))
        return cls(
            tuple(lines),
            bank,
            None,
            partial(join, clips) if word_gap is None else partial(butt, clips, word_gap),
        )


@dataclass(frozen=True, eq=False)
class Take:
    """One suggested flow. `heard` is what the search's recognizer made of it, a line for each line."""

    performance: Performance
    genomes: tuple[Genome, ...]
    heard: str
    rate: int = TAKE_RATE

    def _lines(self) -> Iterator[tuple[int, int, Phrase, Genome]]:
        """Each line's number and the number of its first word, with its phrase and genome."""
        first_word = 0
        for line, (phrase, genome) in enumerate(zip(self.performance.lines, self.genomes, strict=True)):
            yield line, first_word, phrase, genome
            first_word += len(phrase.words)

    @property
    def audio(self) -> Samples:
        """Dry mono at `rate`; a tuned take fills whole bars. It is rendered on each use."""
        renderings = [self.performance.render(phrase, genome) for _, _, phrase, genome in self._lines()]
        if arrangement := self.performance.arrangement:
            samples = np.zeros(round(arrangement.duration * self.rate), np.float32)
            for rendering in renderings:
                at = round(rendering.start * self.rate)
                sung = resample(rendering.samples, VOICE_RATE, self.rate)[max(0, -at) : len(samples) - at]
                samples[max(0, at) : max(0, at) + len(sung)] += sung
        else:
            breath = np.zeros(round(_RAW_BREATH_SECONDS * VOICE_RATE), np.float32)
            pieces = [piece for rendering in renderings for piece in (breath, rendering.samples)]
            samples = resample(np.concatenate(pieces[1:]), VOICE_RATE, self.rate)
        return samples * np.float32(min(1.0, _PEAK / (np.abs(samples).max() + 1e-9)))

    @property
    def notes(self) -> list[SungNote]:
        if (arrangement := self.performance.arrangement) is None:
            return []
        return [
            SungNote(
                text,
                round(arrangement.seconds(note.onset), 4),
                round(arrangement.seconds(note.end), 4),
                note.midi,
                line,
                word,
            )
            for line, first_word, phrase, genome in self._lines()
            for word, (spoken, part) in enumerate(
                zip(phrase.words, phrase.word_syllables, strict=True), first_word
            )
            for text, notes in zip(spoken.syllables, genome.melody[part], strict=True)
            for note in notes
        ]

    @property
    def segments(self) -> list[SourceSegment]:
        bank = self.performance.bank
        return [
            SourceSegment(
                PHONEMES[bank.segments[row]["phoneme"]], bank.song_of(row).id, *bank.times(row), word
            )
            for _, first_word, phrase, genome in self._lines()
            for word, gene in enumerate(phrase.genes(genome), first_word)
            for row in gene
        ]

    @property
    def songs(self) -> list[BankSong]:
        """The songs to credit."""
        used = {self.performance.bank.song_of(row) for genome in self.genomes for row in genome.segments}
        return sorted(used, key=lambda song: song.id)


@dataclass(frozen=True, eq=False)
class Suggestion:
    """Takes, best first. It can be indexed and iterated as they are."""

    lyric: str
    seed: int
    settings: dict[str, Any]
    takes: tuple[Take, ...]
    notices: tuple[str, ...]
    recognizer_calls: int

    def __len__(self) -> int:
        return len(self.takes)

    def __getitem__(self, index: int) -> Take:
        return self.takes[index]

    def __iter__(self) -> Iterator[Take]:
        return iter(self.takes)

    def save(
        self, folder: str | Path | None = None, *, backing: str | Path | None = None, force: bool = False
    ) -> Path:
        """Write the takes and their exports; without a folder, to a new one under `takes/`."""
        from vocalflows_ga.storing import read_backing, save_suggestion

        return save_suggestion(self, folder, backing=read_backing(backing), force=force)
