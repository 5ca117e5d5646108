"""Reads a typed lyric into phrases. A genome is one way of singing a phrase."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import NamedTuple

from vocalflows_bench.takes import TakeRecord, TakesRecord, lyric_sections
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.files import printable
from vocalflows_data.lyrics import read_lyrics_text
from vocalflows_data.pronunciation import VOWELS, Word, pronounce, pronounce_line
from vocalflows_data.pronunciation.lexicon import overridden
from vocalflows_ga.music import Melody

MAX_CHARACTERS = 10_000
MAX_LINES = 100
MAX_SYLLABLES = 40  # in a line
_MAX_FILE_BYTES = 100_000

Gene = tuple[int, ...]  # the segments of one word, as rows of the bank


class Genome(NamedTuple):
    """A segment for each phoneme of a phrase, and the notes of each syllable. A raw take has no notes."""

    segments: tuple[int, ...]
    melody: Melody = ()


def _slices(sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, end) for start, end in pairwise(accumulate(sizes, initial=0)))


@dataclass(frozen=True)
class Phrase:
    """Words that are searched for and transcribed together: a line, or one word of it.

    The first line of a stanza has the name of the section that it `opens`, which may be "".
    """

    words: tuple[Word, ...]
    opens: str | None = field(default=None, compare=False)

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def phonemes(self) -> tuple[str, ...]:
        return tuple(phoneme for word in self.words for phoneme in word.phonemes)

    @cached_property
    def word_phonemes(self) -> tuple[slice, ...]:
        """Each word's part of `phonemes`, and so of a genome's segments."""
        return _slices([len(word.phones) for word in self.words])

    @cached_property
    def word_syllables(self) -> tuple[slice, ...]:
        """Each word's part of a melody."""
        return _slices([len(word.syllables) for word in self.words])

    @cached_property
    def syllable_of(self) -> tuple[int, ...]:
        """For each phoneme, its syllable's place in the phrase."""
        return tuple(
            syllables.start + phone.syllable
            for word, syllables in zip(self.words, self.word_syllables, strict=True)
            for phone in word.phones
        )

    @cached_property
    def vowels(self) -> tuple[int, ...]:
        """For each syllable, its vowel's place in `phonemes`."""
        return tuple(place for place, phoneme in enumerate(self.phonemes) if phoneme in VOWELS)

    def syllables_in(self, words: Iterable[int]) -> frozenset[int]:
        return frozenset(at for word in words for at in range(len(self.vowels))[self.word_syllables[word]])

    def phonemes_in(self, words: Iterable[int]) -> frozenset[int]:
        return frozenset(at for word in words for at in range(len(self.phonemes))[self.word_phonemes[word]])

    def genes(self, genome: Genome) -> list[Gene]:
        return [genome.segments[part] for part in self.word_phonemes]


def lyric_text(lyric: str | None, file: str | Path | None) -> str:
    """The lyric as it was given: typed, or in a file."""
    if file is not None and lyric is None:
        return read_lyrics_text(Path(file), _MAX_FILE_BYTES)
    if file is not None or lyric is None:
        raise VocalFlowsError("Give either a lyric or a file that holds one.")
    return lyric


def read_lyric(lyric: str) -> tuple[Phrase, ...]:
    """Section tags are not sung, and repeats are written out, as in a song's lyrics."""
    if not lyric.strip():
        raise VocalFlowsError("The lyric is empty: give some words to sing.")
    if len(lyric) > MAX_CHARACTERS:
        raise VocalFlowsError(
            f"The lyric has {len(lyric):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    if printable(lyric) != lyric:
        raise VocalFlowsError("The lyric holds bytes that are not UTF-8: give it in a file, with --file.")
    lines = tuple(
        Phrase(words, None if at else name)
        for name, texts in lyric_sections(lyric)
        for at, words in enumerate(filter(None, map(pronounce_line, texts)))
    )
    if not lines:
        raise VocalFlowsError("The lyric has no word that can be pronounced.")
    if len(lines) > MAX_LINES:
        raise VocalFlowsError(f"The lyric has {len(lines)} lines, and the limit is {MAX_LINES}.")
    for number, line in enumerate(lines, 1):
        if len(line.vowels) > MAX_SYLLABLES:
            raise VocalFlowsError(
                f"Line {number} has {len(line.vowels)} syllables and the limit is {MAX_SYLLABLES}: break it."
            )
    return lines


def sections_of(lines: Sequence[Phrase]) -> dict[int, str]:
    return {at: line.opens for at, line in enumerate(lines) if line.opens is not None}


def saved_lyric(record: TakesRecord) -> tuple[Phrase, ...]:
    """The phrases that saved takes sing. Up to 0.2.0, that included a lyric's chords, names and stutters."""
    sung = _sung_phrases(record.takes[0])
    try:
        lines = read_lyric(record.lyric)
    except VocalFlowsError:
        if sung:
            return sung
        raise
    now, then = ([[word.text for word in line.words] for line in own] for own in (lines, sung))
    letters = iter("".join(chain(*then)))
    # Today's reader only leaves out and joins. Other letters mean that someone has edited the lyric.
    is_same_lyric = all(letter in letters for letter in "".join(chain(*now)))
    is_read_alike = now == then and [len(line.phonemes) for line in lines] == [
        len(own.phonemes) for own in sung
    ]
    return sung if is_same_lyric and not is_read_alike else lines


def _sung_phrases(take: TakeRecord) -> tuple[Phrase, ...]:
    """From its notes' syllables and its segments. A raw take has no notes, and so gives none."""
    texts: dict[tuple[int, int], str] = defaultdict(str)
    for first, *_ in filter(None, take.syllables):
        texts[first.line, first.word] += first.syllable
    lines: dict[int, list[Word]] = defaultdict(list)
    try:
        for (line, number), text in texts.items():
            phonemes = [segment.phoneme for segment in take.segments if segment.word == number]
            word = pronounce(text)
            lines[line].append(
                word if list(word.phonemes) == phonemes else overridden(text, " ".join(phonemes))
            )
    except VocalFlowsError:
        return ()
    return tuple(Phrase(tuple(words)) for words in lines.values())
