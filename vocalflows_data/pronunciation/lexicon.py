"""Pronounces one spoken word: by the dictionary, else as a lyric spelling, else by a model."""

import re
from functools import lru_cache

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.dictionary import Symbols, look_up, spell_out
from vocalflows_data.pronunciation.respelling import add_ending, respell, unstretched
from vocalflows_data.pronunciation.word import Word, has_vowel, make_word

MAX_WORD_LETTERS = 200


def pronounce(word: str) -> Word:
    """The likeliest pronunciation of one spoken word in a song."""
    return pronunciations(word)[0]


@lru_cache(maxsize=8192)
def pronunciations(word: str) -> tuple[Word, ...]:
    """Every known pronunciation of one spoken word, the likeliest in a song first; never empty."""
    text = word.lower()
    check_spoken_word(text)
    variants = look_up(text) or (respell(text) or _guess(text),)
    singable = [symbols for symbols in variants if has_vowel(symbols)] or [_with_vowel(variants[0])]
    return tuple(make_word(text, symbols) for symbols in singable)


def check_spoken_word(text: str) -> None:
    if len(text) > MAX_WORD_LETTERS:
        raise VocalFlowsError(f"The word {text[:20]!r}… is longer than {MAX_WORD_LETTERS} letters.")
    if not re.fullmatch(r"'*[a-z][a-z']*", text):
        raise VocalFlowsError(f"Cannot pronounce {text!r}: one word has only a to z and apostrophes.")


def _guess(text: str) -> Symbols:
    from vocalflows_data.pronunciation.neural import predict

    if text.endswith("'s") and (stem := text[:-2].strip("'")):
        return add_ending(respell(stem) or _guess(stem), "'s")
    letters = unstretched(text).replace("'", "")
    # With no vowel and no held letter it is a set of initials ("rnb"), not a noise ("brr").
    if not re.search(r"[aeiouy]|(.)\1$", letters):
        return spell_out(letters)
    return predict(letters) or spell_out(letters)


def _with_vowel(symbols: Symbols) -> Symbols:
    """A note needs a vowel to sit on."""
    return (*symbols[:-1], "AH1", symbols[-1])
