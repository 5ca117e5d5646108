"""What every lyrics format is read into."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import Word, pronounce
from vocalflows_data.pronunciation.lexicon import overridden
from vocalflows_data.pronunciation.marks import MASK
from vocalflows_data.pronunciation.spoken import is_foreign, spoken_words, tidied

# Counted after repeats are expanded. An hour of fast rap has about 2,000 lines.
MAX_LINES = 10_000
_PHONES = re.compile(r"(?<=[^\s{}])\{([^{}]*)\}")
_WRITTEN_WORD = re.compile(rf"(?:{_PHONES.pattern}|\S)+")


@dataclass(frozen=True)
class Token:
    """A word as written, punctuation and all, with the one or more words that are sung for it.

    `given` has the user's pronunciation of each of `spoken`, or None. It is empty if they gave none at all.
    """

    text: str
    spoken: tuple[str, ...]
    given: tuple[Word | None, ...] = ()

    @property
    def pronounced(self) -> tuple[Word, ...]:
        """Each of `spoken`, in English. A censored word gets a stand-in, which only holds its place."""
        pairs = zip_longest(self.spoken, self.given)
        return tuple(own or pronounce(word.replace(MASK, "uh")) for word, own in pairs)

    @property
    def censored(self) -> bool:
        return any(MASK in word and not own for word, own in zip_longest(self.spoken, self.given))

    @property
    def guessed(self) -> bool:
        """Whether its phonemes are a model's guess. A censored word has none."""
        return not self.censored and any(word.guessed for word in self.pronounced)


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
    """A Line from its text, or None if nothing in it is sung. Braces after a word hold its phonemes."""
    written = _PHONES.sub("", text := tidied(text)).split()
    if any(is_foreign(token) for token in written):
        return Line(" ".join(written), (), start, end, foreign=True)
    tokens = tuple(token for word in _WRITTEN_WORD.finditer(text) if (token := _token(word[0])).spoken)
    return Line(" ".join(written), tokens, start, end) if tokens else None


@lru_cache(maxsize=4096)
def _token(written: str) -> Token:
    *pieces, rest = _PHONES.split(written)
    given = []
    for letters, phones in zip(pieces[::2], pieces[1::2], strict=True):
        if not (spoken := spoken_words(letters)):
            raise VocalFlowsError(f"{written[:60]!r} needs a word before its braces, as in read{{R EH1 D}}.")
        given.append(overridden("".join(spoken), phones))
    text, others = "".join(pieces[::2]) + rest, spoken_words(rest)
    if not given:
        return Token(text, others)
    if others and rest[0] in "'’":
        raise VocalFlowsError(f"Put the braces of {written[:60]!r} after the whole word, with its ending.")
    return Token(text, (*(word.text for word in given), *others), (*given, *(None for _ in others)))


def check_line_count(count: int) -> None:
    if count > MAX_LINES:
        raise VocalFlowsError(f"The lyrics run to more than {MAX_LINES:,} lines, which is the limit.")
