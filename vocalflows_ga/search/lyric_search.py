"""Runs one of the searches over a whole lyric, a line or a word at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from vocalflows_bench.metrics import word_errors
from vocalflows_bench.recognizers import CtcRecognizer, Recognizer
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.options import Progress, progress_bar
from vocalflows_ga.lyric import Genome, Phrase
from vocalflows_ga.music import Melody
from vocalflows_ga.render.take import Renderer, Take
from vocalflows_ga.search.evolve import Evolution, EvolveSettings, Scored, Seed, SegmentOverlap
from vocalflows_ga.search.pool import SegmentPool
from vocalflows_ga.search.scorer import CandidateScorer
from vocalflows_ga.search.thesis import ThesisSettings, random_individual, thesis_search
from vocalflows_ga.search.units import Lattice

_BAR = "Singing {percentage:3.0f}%|{bar}| {elapsed}"
Genomes = Sequence[Sequence[Genome]]  # by line, then by take


def _joined(parts: Sequence[Genome]) -> Genome:
    segments, melodies = zip(*parts, strict=True)
    return Genome(tuple(chain(*segments)), tuple(chain(*melodies)))


@dataclass
class LyricSearch:
    """`melodies` and `seeds` are by line, then by take. Raw melodies are empty."""

    renderer: Renderer
    pool: SegmentPool
    recognizer: Recognizer
    rng: np.random.Generator
    progress: Progress
    by_word: bool = False
    _scorers: list[CandidateScorer] = field(default_factory=list, init=False)

    @property
    def recognizer_calls(self) -> int:
        return sum(scorer.calls for scorer in self._scorers)

    def random(self, melodies: Sequence[Sequence[Melody]]) -> list[Take]:
        """In the order drawn: choosing among them would make it a search."""
        genomes = [
            [Genome(random_individual(line, self.pool, self.rng), melody) for melody in own]
            for line, own in zip(self.renderer.lines, melodies, strict=True)
        ]
        return self._takes(genomes, self._scorer(self.renderer))

    def thesis(self, melodies: Sequence[Sequence[Melody]], settings: ThesisSettings) -> list[Take]:
        """The thesis's search scores raw segments. Melodies, if there are any, are added afterwards."""
        scorer = self._scorer(Renderer(self.renderer.lines, self.pool.bank, None, settings.word_gap))
        genomes = []
        with self._reporting() as reporter:
            for line, own in zip(self.renderer.lines, melodies, strict=True):
                phrases = [Phrase((word,)) for word in line.words] if self.by_word else [line]
                found = [
                    thesis_search(p, self.pool, scorer, settings, self.rng, reporter(p)) for p in phrases
                ]
                ranks = zip(own, *found, strict=False)
                genomes.append([Genome(_joined(parts).segments, melody) for melody, *parts in ranks])
        return self._takes(genomes, self._scorer(self.renderer) if self.renderer.arrangement else scorer)

    def evolve(
        self,
        seeds: Sequence[Sequence[Seed]],
        settings: EvolveSettings,
        kept: Sequence[frozenset[int]] = (),
        favourites: Sequence[Sequence[Seed]] = (),
        *,
        ranked: bool = True,
    ) -> list[Take]:
        """If `ranked`, best first: by word errors, then by fitness. A repeated line is searched once.

        `kept` has each line's locked words, and `favourites` the genomes behind the seeds.
        """
        if not isinstance(self.recognizer, CtcRecognizer):
            raise VocalFlowsError(
                f"The evolve method needs a CTC recognizer, and {self.recognizer.name} is not one."
            )
        scorer, overlap = self._scorer(self.renderer, costs=True), SegmentOverlap()
        lines, arrangement = self.renderer.lines, self.renderer.arrangement

        def search(phrase: Phrase, own: Sequence[Seed], line: int | None = None) -> list[Scored]:
            given = [each.segments for each in favourites[line]] if favourites and line is not None else []
            locked = kept[line] if kept and line is not None else frozenset()
            lattice = Lattice(phrase, self.pool, settings.units, arrangement, given)
            evolution = Evolution(
                phrase, lattice, scorer, overlap, settings, self.rng, arrangement, line, locked
            )
            return evolution.run(own, reporter(phrase))

        genomes: list[list[Genome]] = []
        costs = np.zeros(len(seeds[0]))
        with self._reporting() as reporter:
            for number, (line, own) in enumerate(zip(lines, seeds, strict=True)):
                if arrangement and (first := arrangement.uses[number][0]) < number:
                    genomes.append(
                        [
                            Genome(g.segments, arrangement.repeated(g.melody, first, number))
                            for g in genomes[first]
                        ]
                    )
                    reporter(line)(1)
                elif self.by_word:
                    found = []
                    for at, word in enumerate(line.words):
                        phonemes, syllables = line.word_phonemes[at], line.word_syllables[at]
                        parts = [Seed(seed.segments[phonemes], seed.melody[syllables]) for seed in own]
                        found.append(search(Phrase((word,)), parts))
                    genomes.append([_joined([s.genome for s in niche]) for niche in zip(*found, strict=True)])
                    costs += [sum(result.costs) for result in scorer.score(line, genomes[-1])]
                else:
                    niches = search(line, own, number)
                    genomes.append([scored.genome for scored in niches])
                    costs += [scored.cost for scored in niches]
        firsts = [uses[0] for uses in arrangement.uses] if arrangement else None
        takes, lyric = self._takes(genomes, scorer, firsts), " ".join(line.text for line in lines)
        errors = [word_errors(lyric, take.heard).total for take in takes]
        return [takes[index] for index in np.lexsort(np.array([costs, errors]))] if ranked else takes

    def _scorer(self, renderer: Renderer, *, costs: bool = False) -> CandidateScorer:
        self._scorers.append(CandidateScorer(self.recognizer, renderer, costs=costs))
        return self._scorers[-1]

    @contextmanager
    def _reporting(self) -> Iterator[Callable[[Phrase], Callable[[float], None]]]:
        """Gives each phrase in turn a function to call with the share of its search that is done."""
        total, started = sum(len(line.phonemes) for line in self.renderer.lines), 0

        def reporter(phrase: Phrase) -> Callable[[float], None]:
            nonlocal started
            before, started = started, started + len(phrase.phonemes)
            return lambda share: bar.update(before + share * len(phrase.phonemes) - bar.n)

        with progress_bar(self.progress, total=total, bar_format=_BAR, leave=False) as bar:
            yield reporter

    def _takes(
        self, genomes: Genomes, scorer: CandidateScorer, firsts: Sequence[int] | None = None
    ) -> list[Take]:
        """`firsts` has, for each line, the first that sounds the same."""
        results = [scorer.score(self.renderer.lines[at], genomes[at]) for at in firsts or range(len(genomes))]
        return [
            Take(self.renderer, own, "\n".join(result.text for result in by_line))
            for own, by_line in zip(zip(*genomes, strict=True), zip(*results, strict=True), strict=True)
        ]
