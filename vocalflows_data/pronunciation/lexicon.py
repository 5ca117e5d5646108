"""Pronounces words and lines: by the dictionary, else as a lyric spelling, else by a model."""

import re
from dataclasses import replace
from functools import lru_cache

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.dictionary import Symbols, look_up, spell_out
from vocalflows_data.pronunciation.marks import MASK
from vocalflows_data.pronunciation.phonemes import MANNER, PHONEMES
from vocalflows_data.pronunciation.spellings import add_ending, respell, unstretched
from vocalflows_data.pronunciation.spoken import is_foreign, spoken_words
from vocalflows_data.pronunciation.word import Word, has_vowel, make_word

MAX_WORD_LETTERS = 200
# Letters with no vowel are initials ("rnb"), unless they have the shape of a noise: skrrt, pfft, hmph.
_NOISE = re.compile(r"(s?[ckpt]|[bdfgv]|[st]h)(r+(?:[dkpt]+|sh)s?)|(.)(?=.*(?:ff|mm|ss|zz|ph|sh|sk|ft))(.+)")
_TRILL = re.compile("([^aeiouyr']{1,3})r{2,}")  # "prrr" is not a held "P.R."
_PIECE = re.compile(r"(?P<token>[^\s{}]+)(?:\s*\{(?P<override>[^{}]*)\})?|(?P<stray>\{[^{}]*\}|[{}])")


@lru_cache(maxsize=8192)
def pronounce(word: str) -> Word:
    """The likeliest pronunciation of one spoken word in a song."""
    text = word.lower()
    if MASK in text:
        raise VocalFlowsError(f"Cannot pronounce the censored word {text[:40]!r}: write it out.")
    _check_spoken_word(text)
    if variants := look_up(text):
        return make_word(text, next(filter(has_vowel, variants), with_vowel(variants[0])))
    if not _TRILL.fullmatch(text) and (symbols := respell(text)):
        return make_word(text, with_vowel(symbols))
    symbols, guessed = _guess(text)
    return replace(make_word(text, with_vowel(symbols)), guessed=guessed)


def with_vowel(symbols: Symbols) -> Symbols:
    """A note needs a vowel, so a noise such as "hmm" gets one."""
    return symbols if has_vowel(symbols) else (*symbols[:-1], "AH1", symbols[-1])


def pronounce_line(text: str) -> tuple[Word, ...]:
    """Returns the spoken words of a line, pronounced. `read{R EH1 D}` gives a word's phonemes.

    Punctuation and emoji are dropped, so there may be no words.
    """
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
            words.append(overridden("".join(spoken), override))
    return tuple(words)


def _check_spoken_word(text: str) -> None:
    if len(text) > MAX_WORD_LETTERS:
        raise VocalFlowsError(f"The word {text[:20]!r}… is longer than {MAX_WORD_LETTERS} letters.")
    if not re.fullmatch(r"'*[a-z][a-z']*", text):
        raise VocalFlowsError(f"Cannot pronounce {text!r}: one word has only a to z and apostrophes.")


def _guess(text: str) -> tuple[Symbols, bool]:
    """The symbols, and whether they are a guess: the possessive of a lyric spelling is none."""
    from vocalflows_data.pronunciation.g2p import predict

    if text.endswith("'s") and (stem := text[:-2].strip("'")):
        symbols, guessed = (known, False) if (known := respell(stem)) else _guess(stem)
        return add_ending(symbols, "'s"), guessed
    letters = f"{trill[1]}ur" if (trill := _TRILL.fullmatch(text)) else unstretched(text).replace("'", "")
    if not re.search(r"[aeiouy]|(.)\1$", letters):
        if not (noise := _NOISE.fullmatch(letters)):
            return spell_out(letters), True
        letters = "u".join(filter(None, noise.groups()))
    return predict(letters) or spell_out(letters), True


def split_symbols(phones: str) -> Symbols:
    return tuple(phones.upper().replace(",", " ").split())


def is_symbol(symbol: str) -> bool:
    return (symbol[:-1] if symbol.endswith(("0", "1", "2")) else symbol) in MANNER


def parse_symbols(phones: str, where: str) -> Symbols:
    """The phonemes that a user wrote, in either case. `where` is what an error quotes."""
    symbols = split_symbols(phones)
    for symbol in symbols:
        if not is_symbol(symbol):
            raise VocalFlowsError(f"{symbol!r} in {where} is not one of the phonemes {' '.join(PHONEMES)}.")
    return symbols


def given_word(text: str, symbols: Symbols) -> Word:
    _check_spoken_word(text := text.replace(MASK, "u"))
    return make_word(text, symbols)


def overridden(text: str, override: str) -> Word:
    """The spoken word `text`, with the phonemes in the braces after it."""
    written = f"{text}{{{' '.join(override.split())}}}"
    if not has_vowel(symbols := parse_symbols(override, written)):
        raise VocalFlowsError(f"{written} has no vowel, and a word needs one to be sung.")
    return given_word(text, symbols)
