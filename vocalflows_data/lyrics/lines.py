"""What every lyrics format is read into.

A build's cache key hashes the `repr` of a song's `Lyrics`. Renaming one of these three classes or a field,
or adding or reordering fields, would make every existing build analyse its songs again.
"""

from dataclasses import dataclass

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import Word, pronounce
from vocalflows_data.pronunciation.spoken import is_foreign, spoken_words

# Counted after repeats are expanded. An hour of fast rap has about 2,000 lines.
MAX_LINES = 10_000


@dataclass(frozen=True)
class Token:
    """A word as written, punctuation and all, with the one or more words that are sung for it."""

    text: str
    spoken: tuple[str, ...]

    @property
    def pronounced(self) -> tuple[Word, ...]:
        """Each of `spoken`, in English."""
        return tuple(map(pronounce, self.spoken))


@dataclass(frozen=True)
class Line:
    """A sung line. Times are seconds from the song's start, where the file gives them.

    LRC gives no ends, so there `end` is the next time stamp, and None on the last line. A line with words
    in a non-Latin script is `foreign` and has no tokens.
    """

    text: str
    tokens: tuple[Token, ...]
    start: float | None = None
    end: float | None = None
    foreign: bool = False


@dataclass(frozen=True)
class Lyrics:
    """A song's lines in the order they are sung, with repeats written out."""

    lines: tuple[Line, ...]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def timed(self) -> bool:
        """Whether there are lines, and each has a start."""
        return bool(self.lines) and all(line.start is not None for line in self.lines)


def make_line(text: str, start: float | None = None, end: float | None = None) -> Line | None:
    """A Line from its text, or None if nothing in it is sung."""
    written = text.split()
    if any(is_foreign(token) for token in written):
        return Line(" ".join(written), (), start, end, foreign=True)
    tokens = tuple(Token(token, spoken) for token in written if (spoken := spoken_words(token)))
    return Line(" ".join(written), tokens, start, end) if tokens else None


def check_line_count(count: int) -> None:
    if count > MAX_LINES:
        raise VocalFlowsError(f"The lyrics run to more than {MAX_LINES:,} lines, which is the limit.")
