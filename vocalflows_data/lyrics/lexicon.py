"""Reads `lexicon.txt`: a user's own pronunciations, in rows as CMUdict and the MFA write them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.text import read_text, without_terminal_codes
from vocalflows_data.lyrics.lines import Lyrics, Token
from vocalflows_data.pronunciation.dictionary import Symbols
from vocalflows_data.pronunciation.lexicon import given_word, parse_symbols, with_vowel
from vocalflows_data.pronunciation.spoken import fold

LEXICON_NAME = "lexicon.txt"
Lexicon = Mapping[str, Symbols]

_COMMENT = re.compile(r"(?:^|\s)(?:#|;;;).*")
_VARIANT = re.compile(r"\(\d+\)$")
_PROBABILITY = re.compile(r"\d+(?:\.\d+)?(?:e-?\d+)?")
_NOISES = (["sil"], ["spn"])  # the Montreal Forced Aligner's rows for silence and unknown words
_WITHOUT_PUNCTUATION = re.compile(r"[\w'](?:.*[\w'])?")


def lexicons_among(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.name.lower() == LEXICON_NAME]


def with_lexicons(lyrics: Lyrics, paths: Sequence[Path]) -> Lyrics:
    """The lyrics with the pronunciations of these files, of which a later one overrides an earlier."""
    lexicon = {word: symbols for path in paths for word, symbols in _read(path).items()}
    if not lexicon:
        return lyrics
    lines = (replace(line, tokens=tuple(_applied(t, lexicon) for t in line.tokens)) for line in lyrics.lines)
    return Lyrics(tuple(lines))


def _read(path: Path) -> Lexicon:
    try:
        return _parse(without_terminal_codes(read_text(path)))
    except ValueError as error:
        raise VocalFlowsError(f"{path.name}, {error}") from error


@lru_cache(4)  # one file serves many songs, and may be a whole dictionary
def _parse(text: str) -> Lexicon:
    lexicon: dict[str, Symbols] = {}
    for number, row in enumerate(text.split("\n"), start=1):
        if not (cells := _COMMENT.sub("", row).split()):
            continue
        word, phones = cells[0], [cell for cell in cells[1:] if not _PROBABILITY.fullmatch(cell)]
        if phones in _NOISES:
            continue
        try:
            symbols = parse_symbols(" ".join(phones), repr(" ".join(cells)[:60]))
        except VocalFlowsError as error:
            raise ValueError(f"line {number}: {error}") from error
        if not symbols:
            raise ValueError(f"line {number}: {word[:60]!r} has no phonemes after it, as in read R EH1 D.")
        lexicon.setdefault(_key(_VARIANT.sub("", word)), with_vowel(symbols))
    return lexicon


def _key(written: str) -> str:
    bare = _WITHOUT_PUNCTUATION.search(fold(written))
    return bare[0] if bare else written


def _applied(token: Token, lexicon: Lexicon) -> Token:
    """A row may be for the whole written word, such as "AC/DC", or for one of the words sung for it."""
    key = _key(token.text)
    if not token.given and (symbols := lexicon.get(key) or lexicon.get(key.strip("'"))):
        word = given_word("".join(token.spoken), symbols)
        return Token(token.text, (word.text,), (word,))
    given = tuple(
        own or (given_word(word, lexicon[word]) if word in lexicon else None)
        for word, own in zip(token.spoken, token.given or [None] * len(token.spoken), strict=True)
    )
    return replace(token, given=given) if any(given) else token
