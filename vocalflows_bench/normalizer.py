"""The one text normaliser for scoring lyrics: two spellings of the same singing become the same words.

Normalisers made for speech corrupt lyrics: they turn "oh, oh, oh" into a number and drop backing vocals.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from vocalflows_data.lyrics import spoken_words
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
# A leaderboard meets the same words in every submission. Both bounds keep uploads from filling the memory.
_TOKENS_REMEMBERED, _LONGEST_REMEMBERED = 2**16, 40


def normalize(text: str) -> str:
    """Lower-case words with single spaces. Words in other scripts stay, so that they count as errors."""
    tokens = tidied(without_sound_tags(text)).split()
    is_ordinary = max(map(len, tokens), default=0) <= _LONGEST_REMEMBERED
    return " ".join(filter(None, map(_remembered if is_ordinary else cache(_normal), tokens)))


def _normal(token: str) -> str:
    return " ".join(_words(token))


_remembered = lru_cache(_TOKENS_REMEMBERED)(_normal)


def _words(token: str) -> list[str]:
    if not is_foreign(token):
        return list(map(cache(_standard), spoken_words(token)))  # "la-la-la" and long numbers repeat words
    # Marks count as letters: Devanagari and Thai write their vowels with them.
    token = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", decomposed(token)).lower())
    runs = groupby(token, key=lambda char: unicodedata.category(char)[0] in "LMN" or char in "'’")
    pieces = ["".join(run).strip("'’") for is_word, run in runs if is_word]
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
