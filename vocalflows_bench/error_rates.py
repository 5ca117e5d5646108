"""Word and character errors by jiwer, on normalised text. The reference always comes first."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

import jiwer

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


def _counted(output: jiwer.WordOutput | jiwer.CharacterOutput) -> Errors:
    length = output.hits + output.substitutions + output.deletions
    return Errors(output.substitutions, output.deletions, output.insertions, length)


def word_errors(reference: str, heard: str) -> Errors:
    return _counted(jiwer.process_words(normalize(reference), normalize(heard)))


def character_errors(reference: str, heard: str) -> Errors:
    return _counted(jiwer.process_characters(normalize(reference), normalize(heard)))


def normalized_errors(reference: str, heard: str) -> tuple[Errors, Errors]:
    """The word and the character errors of two texts that are normalised already."""
    return _counted(jiwer.process_words(reference, heard)), _counted(
        jiwer.process_characters(reference, heard)
    )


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
