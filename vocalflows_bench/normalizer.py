"""The one text normaliser for scoring lyrics: two spellings of the same singing become the same words.

Normalisers made for speech corrupt lyrics: they turn "oh, oh, oh" into a number and drop backing vocals.
"""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from vocalflows_data.lyrics import spoken_words
from vocalflows_data.lyrics.language import ENGLISH, UNSPACED
from vocalflows_data.lyrics.sounds import without_sound_tags
from vocalflows_data.pronunciation.dictionary import is_listed, look_up, spell_out
from vocalflows_data.pronunciation.marks import MASK
from vocalflows_data.pronunciation.spellings import unstretched
from vocalflows_data.pronunciation.spoken import LETTER_A, decomposed, is_foreign, tidied

# Scores are comparable only under one version. Raise it with any change to what `normalize` returns.
NORMALIZER_VERSION = 2

_SAME_WORD = {
    LETTER_A: "a",
    "ahh": "ah",
    "aah": "ah",
    "alright": "all right",
    "cos": "cause",
    "coz": "cause",
    "cuz": "cause",
    "ev'ry": "every",
    "hm": "hmm",
    "hmmm": "hmm",
    "ohh": "oh",
    "ok": "okay",
    "oo": "ooh",
    "oooh": "ooh",
    "til": "till",
    "woah": "whoa",
}
_ELIDED = {"'n'": "and", "'n": "and", "n'": "and", "an'": "and", "ol'": "old"}
# Words in their own right, though the dictionary also lists them with a g.
_WHOLE_WORD = re.compile(
    "[^aeiou]*in|aspirin|basin|berlin|bobbin|calvin|coffin|collin|dustin|griffin|lain|martin|puffin|raisin"
)
# In other languages, letters that people write in more than one way. Lyrics often lack their accents.
_ROMANCE = str.maketrans("áàâãäéèêëíìîïóòôõöúùûüÿç", "aaaaaeeeeiiiiooooouuuuyc") | {ord("œ"): "oe"}
_SAME_LETTERS: dict[str, Mapping[int, Any]] = dict.fromkeys(("ca", "es", "fr", "it", "pt"), _ROMANCE) | {
    "de": str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"}),
    "ru": str.maketrans("ё", "е"),
    "tr": str.maketrans("ı", "i", "\u0307"),  # a capital I may stand for either
}
_AND = {"ca": "i", "de": "und", "es": "y", "fr": "et", "it": "e", "nl": "en", "pt": "e"}
_ELIDING = ("ca", "fr", "it")  # an apostrophe parts two words: j'ai. Elsewhere it lies inside one: geht's
# A leaderboard meets the same words in every submission. Both bounds keep uploads from filling the memory.
_TOKENS_REMEMBERED, _LONGEST_REMEMBERED = 2**16, 40


def normalize(text: str, language: str = ENGLISH) -> str:
    """Lower-case words with single spaces. Words in other scripts stay, so that they count as errors."""
    tokens = tidied(without_sound_tags(text)).split()
    if language != ENGLISH:
        return " ".join(word for token in tokens for word in _words_in(language, token))
    is_ordinary = max(map(len, tokens), default=0) <= _LONGEST_REMEMBERED
    return " ".join(filter(None, map(_remembered if is_ordinary else cache(_normal), tokens)))


def _words_in(language: str, token: str) -> list[str]:
    """For any language but English."""
    token = re.sub(r"\d+", lambda digits: f" {_number(digits[0], language)} ", _composed(token))
    token = re.sub("['’‘ʼ`]", " " * (language in _ELIDING), token.replace("&", f" {_AND.get(language, '')} "))
    token = re.sub(r"(\w)\1{2,}", r"\1", token.casefold().translate(_SAME_LETTERS.get(language, {})))
    if language in UNSPACED:
        token = re.sub(r"[^\0-\x7f]", r" \g<0> ", token)
    words = _letter_runs(token, MASK)
    return [word[0] + 2 * MASK if MASK in word else word for word in words]


def _number(digits: str, language: str) -> str:
    from num2words import num2words

    with suppress(NotImplementedError):  # it lacks the language
        return str(num2words(int(digits), lang=language)) if len(digits) < 10 else digits
    return digits


def _composed(token: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", decomposed(token)).lower())


def _letter_runs(token: str, others: str) -> list[str]:
    """Marks count as letters: Devanagari and Thai write their vowels with them."""
    runs = groupby(token, key=lambda char: unicodedata.category(char)[0] in "LMN" or char in others)
    return ["".join(run) for is_word, run in runs if is_word]


def _normal(token: str) -> str:
    return " ".join(_words(token))


_remembered = lru_cache(_TOKENS_REMEMBERED)(_normal)


def _words(token: str) -> list[str]:
    if not is_foreign(token):
        return list(map(cache(_standard), spoken_words(token)))  # "la-la-la" and long numbers repeat words
    pieces = [run.strip("'’") for run in _letter_runs(_composed(token), "'’")]
    return [word for piece in pieces for word in ([piece] if is_foreign(piece) else _words(piece))]


def _standard(word: str) -> str:
    if MASK in word:
        return word[0] + 2 * MASK  # people leave different letters: f**k, f***
    if word in _ELIDED:
        return _ELIDED[word]
    bare = unstretched(word.strip("'"))
    if _has_dropped_g(bare, marked=word.endswith("'")):
        bare = unstretched(bare + "g")
    # Shortening may have uncovered an abbreviation: "mrrr".
    words = [part for spoken in spoken_words(bare) for part in _SAME_WORD.get(spoken, spoken).split()]
    return " ".join(" ".join(part) if _is_initials(part) else part for part in words)


def _has_dropped_g(word: str, *, marked: bool) -> bool:
    if not word.endswith("in"):
        return False
    return not _WHOLE_WORD.fullmatch(word) and (marked or is_listed(word + "g"))


def _is_initials(word: str) -> bool:
    """Whether a word is said letter by letter, so that "DNA" equals "D.N.A."."""
    if len(word) < 2 or "'" in word or not is_listed(word):
        return False
    said, spelled = look_up(word)[0], spell_out(word)
    return [symbol.rstrip("012") for symbol in said] == [symbol.rstrip("012") for symbol in spelled]
