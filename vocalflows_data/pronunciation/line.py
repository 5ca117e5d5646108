"""Pronounces a line that a songwriter typed, with overrides such as `read{R EH1 D}`."""

import re

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.lexicon import check_spoken_word, pronounce
from vocalflows_data.pronunciation.phonemes import PHONEMES
from vocalflows_data.pronunciation.script import is_foreign
from vocalflows_data.pronunciation.spoken import spoken_words
from vocalflows_data.pronunciation.word import Word, has_vowel, make_word

_PIECE = re.compile(r"(?P<token>[^\s{}]+)(?:\s*\{(?P<override>[^{}]*)\})?|(?P<stray>\{[^{}]*\}|[{}])")


def pronounce_line(text: str) -> tuple[Word, ...]:
    """The spoken words of a line, pronounced. Punctuation and emoji are dropped, so there may be none."""
    words: list[Word] = []
    for piece in _PIECE.finditer(text):
        token, override, stray = piece.group("token", "override", "stray")
        if stray in ("{", "}"):
            raise VocalFlowsError(
                f"The lyric has an unmatched {stray!r}: write read{{R EH1 D}}, for example."
            )
        if token and is_foreign(token):
            raise VocalFlowsError(f"Cannot pronounce {token!r}: only words in Latin letters can be sung.")
        spoken = spoken_words(token or "")
        if stray or (override is not None and not spoken):
            raise VocalFlowsError(f"{piece[0]!r} needs a word before its braces, as in read{{R EH1 D}}.")
        if override is None:
            words.extend(pronounce(word) for word in spoken)
        else:
            words.append(_overridden("".join(spoken), override))
    return tuple(words)


def _overridden(text: str, override: str) -> Word:
    check_spoken_word(text)
    symbols = override.upper().replace(",", " ").split()
    written = f"{text}{{{' '.join(override.split())}}}"
    for symbol in symbols:
        if re.sub("[012]$", "", symbol) not in PHONEMES:
            raise VocalFlowsError(f"{symbol!r} in {written} is not one of the phonemes {' '.join(PHONEMES)}.")
    if not has_vowel(symbols):
        raise VocalFlowsError(f"{written} has no vowel, and a word needs one to be sung.")
    return make_word(text, symbols)
