"""Our genetic algorithm, in which each take is a niche.

A niche holds one genome, seeded by a noisy unit selection. A child replaces its own parent only, and
only if it is fitter and stays unlike the other niches, so the population cannot collapse. The CTC cost
is split among the words: a child keeps its parent's clear words, takes better ones from the other
niches (crossover), and draws the rest afresh (mutation).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from vocalflows_data.errors import require_between
from vocalflows_ga.lyric import Gene, Genome, Phrase
from vocalflows_ga.music import Arrangement, Melody, loosen, rhythm_of, singability, tune_of
from vocalflows_ga.music.variety import rhythms_wanted
from vocalflows_ga.search.scorer import CandidateScorer
from vocalflows_ga.search.units import Costs, Lattice, UnitSettings

Member = tuple[int, Genome]  # a genome and its niche
_ATTEMPTS = 80  # at a unit selection that shares few enough segments with the other niches


@dataclass(frozen=True)
class EvolveSettings:
    """The settings of `suggest(method="evolve")` and of `refine`. Costs are CTC nats.

    In each of the `generations`, every take that still has an unclear word has one child. No two takes share
    more than the share `most_shared` of their segments.
    """

    generations: int = 6
    most_shared: float = 0.5
    clear_cost: float = 2.5  # a word that costs less is left alone
    leader_strictness: float = 2.5  # the best take is played first, so its words must be this much clearer
    crossover: float = 0.6  # the chance that an unclear word is borrowed, where a clearer one is known
    noise: float = 0.35
    learning: float = 1.0  # how much a segment's scores so far count in unit selection
    leader_children: int = 2
    singability: float = 2.0  # nats per syllable for a wholly unsingable melody
    loosen: float = 0.3  # the chance that a child gives its parent's worst word more time
    units: UnitSettings = UnitSettings()

    def __post_init__(self) -> None:
        require_between("generations", self.generations, 0, 1000)
        require_between("crossover", self.crossover, 0, 1)


@dataclass(frozen=True)
class Seed:
    """Where a niche starts. A segment of None is for unit selection to choose."""

    segments: tuple[int | None, ...]
    melody: Melody = ()


@dataclass(frozen=True)
class Scored:
    """`cost` is the sum of the `word_costs` and the melody's."""

    genome: Genome
    word_costs: tuple[float, ...]
    cost: float


@dataclass
class SegmentOverlap:
    """The segments that each take has used in earlier phrases of its lyric."""

    earlier: dict[int, Counter[int]] = field(default_factory=dict)

    def record(self, take: int, segments: Sequence[int]) -> None:
        self.earlier.setdefault(take, Counter()).update(segments)

    def added(self, take: int, own: Sequence[int], other: int, others: Sequence[int]) -> int:
        """How many more segments two takes share once each has sung its part of this phrase."""
        return max(self._added(take, own, other, others), self._added(other, others, take, own))

    def _added(self, take: int, own: Sequence[int], other: int, others: Sequence[int]) -> int:
        mine, theirs, new = self.earlier.get(take, Counter()), self.earlier.get(other, Counter()), set(others)
        now = sum(segment in new or segment in theirs for segment in own)
        return now + sum(mine[segment] for segment in new if segment not in theirs)


@dataclass
class _WordHistory:
    """For each gene that one word has had: the niche and the cost, each time that it was scored."""

    scores: dict[Gene, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))

    def expected(self, gene: Gene, niche: int) -> float:
        """A gene's cost in a niche. Its scores there come first, as they had the same tune and neighbours."""
        own = [cost for scored_in, cost in self.scores[gene] if scored_in == niche]
        return fmean(own or [cost for _, cost in self.scores[gene]])


@dataclass
class Evolution:
    """The search for one phrase. `kept` words stay as they were seeded.

    Raw takes have no `arrangement`. A word that is searched on its own has no `line`, and keeps its notes.
    """

    phrase: Phrase
    lattice: Lattice
    scorer: CandidateScorer
    overlap: SegmentOverlap
    settings: EvolveSettings
    rng: np.random.Generator
    arrangement: Arrangement | None
    line: int | None
    kept: frozenset[int]

    def __post_init__(self) -> None:
        self._histories = [_WordHistory() for _ in self.phrase.words]
        self._free = sorted(self.phrase.phonemes_in(set(range(len(self.phrase.words))) - self.kept))
        self._niches: list[Scored] = []
        self._singabilities: dict[Melody, float] = {}

    def run(self, seeds: Sequence[Seed], progress: Callable[[float], None]) -> list[Scored]:
        """The best genome of each seed's niche, in the seeds' order."""
        founders: list[Member] = []
        for niche, seed in enumerate(seeds):
            founders.append((niche, self._complete(niche, seed, founders, self.settings.noise * (niche > 0))))
        self._niches = self._score(founders)
        for generation in range(self.settings.generations):
            progress((generation + 1) / (self.settings.generations + 1))
            children = self._breed(is_last=generation + 1 == self.settings.generations)
            for (niche, _), child in zip(children, self._score(children), strict=True):
                if child.cost < self._niches[niche].cost and self._may_replace(niche, child.genome):
                    self._niches[niche] = child
        for niche, scored in enumerate(self._niches):
            self.overlap.record(niche, [scored.genome.segments[at] for at in self._free])
        return self._niches

    def _score(self, genomes: Sequence[Member]) -> list[Scored]:
        results = self.scorer.score(self.phrase, [genome for _, genome in genomes])
        scored = []
        for (niche, genome), result in zip(genomes, results, strict=True):
            genes = self.phrase.genes(genome)
            for history, gene, cost in zip(self._histories, genes, result.costs, strict=True):
                history.scores[gene].append((niche, cost))
            scored.append(Scored(genome, result.costs, sum(result.costs) + self._melody_cost(genome.melody)))
        return scored

    def _melody_cost(self, melody: Melody) -> float:
        if self.arrangement is None or self.line is None:
            return 0.0
        if melody not in self._singabilities:
            self._singabilities[melody] = singability(self.phrase.words, melody, self.arrangement, self.line)
        return self.settings.singability * len(melody) * self._singabilities[melody]

    def _keeps_variety(self, niche: int, new: Melody) -> bool:
        """Whether the takes have as many tunes, and enough rhythms, once a niche has a new melody."""
        melodies = [scored.genome.melody for scored in self._niches]
        changed = [*melodies[:niche], new, *melodies[niche + 1 :]]
        rhythms = min(len(set(map(rhythm_of, melodies))), rhythms_wanted(len(melodies)))
        has_tunes = len(set(map(tune_of, changed))) >= len(set(map(tune_of, melodies)))
        return has_tunes and len(set(map(rhythm_of, changed))) >= rhythms

    def _loosened(self, niche: int, word: int) -> Melody:
        """A niche's melody with more time for a word, where that leaves the takes as varied."""
        words, melody = self.phrase.words, self._niches[niche].genome.melody
        if self.arrangement is None or self.line is None:
            return melody
        syllables, locked = self.phrase.syllables_in({word}), self.phrase.syllables_in(self.kept)
        looser = loosen(words, melody, self.arrangement, self.line, self.rng, syllables, locked=locked)
        return looser if self._keeps_variety(niche, looser) else melody

    def _incumbents(self) -> list[Member]:
        return [(niche, scored.genome) for niche, scored in enumerate(self._niches)]

    def _too_close(self, niche: int, segments: Sequence[int], rivals: Sequence[Member]) -> list[Member]:
        own, limit = [segments[at] for at in self._free], int(self.settings.most_shared * len(self._free))
        return [
            (other, genome)
            for other, genome in rivals
            if other != niche
            and self.overlap.added(niche, own, other, [genome.segments[at] for at in self._free]) > limit
        ]

    def _may_replace(self, niche: int, child: Genome) -> bool:
        rivals, parent = self._incumbents(), self._niches[niche].genome
        now, before = (len(self._too_close(niche, genome.segments, rivals)) for genome in (child, parent))
        return now <= before and self._keeps_variety(niche, child.melody)

    def _breed(self, *, is_last: bool) -> list[Member]:
        leader, *others = sorted(range(len(self._niches)), key=lambda niche: self._niches[niche].cost)
        children: list[Member] = []
        for niche in [leader] * self.settings.leader_children + others[::-1]:
            clear = self.settings.clear_cost / (self.settings.leader_strictness if niche == leader else 1)
            rivals = self._incumbents() + children
            child = self._child(niche, rivals, clear, only_borrow=is_last and niche != leader)
            if child and (niche, child) not in children and not self.scorer.has_scored(self.phrase, child):
                children.append((niche, child))
        return children

    def _child(
        self, niche: int, rivals: Sequence[Member], clear: float, *, only_borrow: bool
    ) -> Genome | None:
        parent = self._niches[niche]
        costs = parent.word_costs
        unclear = [w for w, cost in enumerate(costs) if cost > clear and w not in self.kept]
        if not unclear:
            return None
        unclear.sort(key=lambda word: -costs[word])
        segments, fresh = list(parent.genome.segments), []
        for word in unclear:
            may_borrow = only_borrow or self.rng.random() < self.settings.crossover
            if gene := may_borrow and self._donor(niche, word, segments, rivals):
                segments[self.phrase.word_phonemes[word]] = gene
            elif not only_borrow:
                fresh.append(word)
        # Most new draws are worse than what they replace, so a child risks its worst words only.
        drawn = self.phrase.phonemes_in(fresh[: max(1, len(costs) // 2)])
        melody = parent.genome.melody
        if not only_borrow and self.rng.random() < self.settings.loosen:
            melody = self._loosened(niche, unclear[0])
        seed = Seed(tuple(None if at in drawn else row for at, row in enumerate(segments)), melody)
        return self._complete(niche, seed, rivals, self.settings.noise, novel=True)

    def _donor(self, niche: int, word: int, segments: Sequence[int], rivals: Sequence[Member]) -> Gene | None:
        """The clearest known gene for a word, if it beats the niche's own and keeps it unlike its rivals."""
        history, part = self._histories[word], self.phrase.word_phonemes[word]
        current = self._niches[niche].word_costs[word]
        for gene in sorted(history.scores, key=lambda gene: history.expected(gene, niche)):
            if history.expected(gene, niche) > 0.8 * current:
                break
            trial = [*segments[: part.start], *gene, *segments[part.stop :]]
            if gene != tuple(segments[part]) and not self._too_close(niche, trial, rivals):
                return gene
        return None

    def _learnt_costs(self) -> list[Costs]:
        """For each candidate, how much worse than usual the genes that held it scored."""
        totals = [np.zeros((2, len(rows))) for rows in self.lattice.rows]
        for history, part in zip(self._histories, self.phrase.word_phonemes, strict=True):
            quality = {gene: np.log1p(fmean(c for _, c in own)) for gene, own in history.scores.items()}
            usual = np.percentile(list(quality.values()), 35) if quality else 0
            for gene, value in quality.items():
                for at, row in enumerate(gene, part.start):
                    totals[at][:, np.searchsorted(self.lattice.rows[at], row)] += value - usual, 1
        return [self.settings.learning * total / (count + 1) for total, count in totals]

    def _complete(
        self, niche: int, seed: Seed, rivals: Sequence[Member], noise: float, *, novel: bool = False
    ) -> Genome:
        """Fill a seed's open places, raising the cost of overused segments until it is unlike its rivals."""
        if None not in seed.segments:
            return Genome(tuple(row for row in seed.segments if row is not None), seed.melody)
        costs = self.lattice.target_costs(seed.melody)
        for cost, learnt in zip(costs, self._learnt_costs(), strict=True):
            cost += learnt - noise * self.rng.gumbel(size=len(cost))
        for attempt in range(_ATTEMPTS):
            segments = self.lattice.select(costs, seed.segments)
            overused = {
                row
                for other, genome in self._too_close(niche, segments, rivals)
                for row in segments
                if row in genome.segments
                or row in self.overlap.earlier.get(other, ())
                or row in self.overlap.earlier.get(niche, ())
            }
            for history, part in zip(self._histories, self.phrase.word_phonemes, strict=True):
                if novel and None in seed.segments[part] and segments[part] in history.scores:
                    overused.update(segments[part])
            open_places = [
                at for at, row in enumerate(segments) if row in overused and seed.segments[at] is None
            ]
            if not open_places:
                break
            for at in open_places:
                costs[at][self.lattice.rows[at] == segments[at]] += (0.4 + 0.05 * attempt) * self.rng.random()
        return Genome(segments, seed.melody)
