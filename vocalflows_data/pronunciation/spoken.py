"""Turns one written token into the words that are sung for it."""

import re

from vocalflows_data.pronunciation.dictionary import is_listed
from vocalflows_data.pronunciation.numbers import speak_numbers
from vocalflows_data.pronunciation.script import fold_sung, is_foreign

# The word "a" is AH, so the letter needs a spelling of its own. Every other letter reads as its name.
LETTER_A = "ay"

_ABBREVIATIONS = {
    "mr": "mister",
    "mrs": "missus",
    "dr": "doctor",
    "st": "saint",
    "jr": "junior",
    "vs": "versus",
    "etc": "et cetera",
}
_SIGNS = str.maketrans({"&": " and ", "+": " plus ", "@": " at "})
# Elisions that the dictionary lacks. Any other edge apostrophe is a quotation mark.
_ELISION = re.compile(
    "'(fore|neath|tween|cept|cos|coz|cuz|nother|nuff|twere|twill|gainst|ello|ere|im|er)"
    "|(an|lil|li'l|jus|yo|ya|mo|fo|po|wit|n|t|th)'"
)
_INITIALS = re.compile(r"(?<![a-z'])[a-z](?:[.\-&][a-z](?![a-z]))+(?:\.(?='s))?")
_HELD_VOWEL = re.compile(r"(?<=[a-z])([aeiouy])(?:-\1){2,}")


def spoken_words(token: str) -> tuple[str, ...]:
    """The words of one whitespace-delimited token, in lower-case a to z and apostrophes.

    "1973" gives nineteen, seventy, three. Punctuation, emoji and tokens in other scripts give nothing.
    """
    if is_foreign(token):
        return ()
    text = speak_numbers(_HELD_VOWEL.sub(r"\1\1\1", fold_sung(token)))
    text = _INITIALS.sub(_name_letters, text).translate(_SIGNS)
    text = re.sub(r"(?<=[a-z]{2})'n'(?=[a-z]{2})", " 'n' ", text)
    words = (_without_quotes(word) for word in re.findall(r"'?[a-z]+(?:'[a-z]+)*'?", text))
    return tuple(part for word in words for part in _ABBREVIATIONS.get(word, word).split())


def _name_letters(match: re.Match[str]) -> str:
    letters = re.findall("[a-z&]", match[0])
    if set(letters) == {"a"} and "-" in match[0]:
        return match[0]  # "a-a-a" is a held vowel
    return " ".join(LETTER_A if letter == "a" else letter for letter in letters)


def _without_quotes(word: str) -> str:
    bare = word.strip("'")
    if word == bare or word == "'n'":
        return word
    if word.startswith("'") and word.endswith("'"):
        # In quotes, only a dropped g is beyond doubt: 'round' is a quotation, 'runnin' is not.
        return bare + "'" if bare.endswith("in") and not is_listed(bare) else bare
    if _ELISION.fullmatch(word) or is_listed(word):
        return word
    dropped_g = word.endswith("in'") and (not is_listed(bare) or (len(bare) > 4 and is_listed(bare + "g")))
    return word if dropped_g else bare
