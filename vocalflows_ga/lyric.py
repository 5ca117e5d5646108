"""A typed lyric, as lines of pronounced words."""

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import printable
from vocalflows_data.lyrics import parse_lyrics
from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.phrase import Phrase

MAX_CHARACTERS = 10_000
MAX_LINES = 100
MAX_SYLLABLES = 40  # in a line
# In a song's lyrics braces hold a direction, and here a pronunciation.
_PROTECT, _RESTORE = str.maketrans("{}", "⦃⦄"), str.maketrans("⦃⦄", "{}")


def read_lyric(lyric: str) -> tuple[Phrase, ...]:
    """Section tags are dropped and repeats written out, as in a song's lyrics."""
    if not lyric.strip():
        raise VocalFlowsError("The lyric is empty: give some words to sing.")
    if len(lyric) > MAX_CHARACTERS:
        raise VocalFlowsError(
            f"The lyric has {len(lyric):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    if printable(lyric) != lyric:
        raise VocalFlowsError("The lyric holds bytes that are not UTF-8: give it in a file, with --file.")
    texts = [line.text.translate(_RESTORE) for line in parse_lyrics(lyric.translate(_PROTECT)).lines]
    lines = tuple(Phrase(words) for text in texts if (words := pronounce_line(text)))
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
