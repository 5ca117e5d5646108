"""Word and character errors as jiwer counts them, on normalised text. The reference always comes first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import jiwer
from rapidfuzz.distance import Levenshtein

from vocalflows_bench.normalizer import normalize


@dataclass(frozen=True)
class Errors:
    """`length` counts the reference's words or characters."""

    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    length: int = 0

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        return self.total / max(1, self.length)


def pooled(errors: Iterable[Errors]) -> Errors:
    rows = [(e.substitutions, e.deletions, e.insertions, e.length) for e in errors]
    return Errors(*map(sum, zip(*rows, strict=True)))


def _counted(reference: Sequence[str], heard: Sequence[str]) -> Errors:
    """By the alignment that jiwer calls. Its own lists of every character take far longer than that does."""
    edits = Counter(edit[0] for edit in Levenshtein.editops(reference, heard).as_list())
    return Errors(edits["replace"], edits["delete"], edits["insert"], len(reference))


def word_errors(reference: str, heard: str) -> Errors:
    return _counted(normalize(reference).split(), normalize(heard).split())


def character_errors(reference: str, heard: str) -> Errors:
    return _counted(normalize(reference), normalize(heard))


def normalized_errors(reference: str, heard: str) -> tuple[Errors, Errors]:
    """The word and the character errors of two texts that are normalised already."""
    return _counted(reference.split(), heard.split()), _counted(reference, heard)


def aligned_words(reference: str, heard: str) -> list[tuple[str, str]]:
    """Each normalised word beside what was heard for it. A deletion or an insertion has "" on one side."""
    output = jiwer.process_words(normalize(reference), normalize(heard))
    return [
        pair
        for chunk in output.alignments[0]
        for pair in zip_longest(
            output.references[0][chunk.ref_start_idx : chunk.ref_end_idx],
            output.hypotheses[0][chunk.hyp_start_idx : chunk.hyp_end_idx],
            fillvalue="",
        )
    ]


def words_heard(reference: str, heard: str) -> list[tuple[str, bool]]:
    """Each normalised word of the reference, and whether it was heard right."""
    return [(word, word == answer) for word, answer in aligned_words(reference, heard) if word]
