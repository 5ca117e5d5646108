"""Reduces Latin letters to ASCII, and tells them from other scripts."""

import re
import unicodedata
from itertools import groupby

# Letters and marks that Unicode does not decompose, and characters that are invisible inside a word.
_PLAIN = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "th", "þ": "th", "ł": "l", "ı": "i", "ŋ": "ng"}
    | {"ħ": "h", "ə": "e", "½": " half "}
    | dict.fromkeys("’‘‛ʼʻ`´′", "'")
    | dict.fromkeys("‐‑", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
)
# Signs of Western keyboards that Unicode takes for letters, some of them Greek: micro, ohm, florin, accents.
_SIGNS = str.maketrans({"\u00b5": "u", "\u2126": " ohm ", "ƒ": "f"} | dict.fromkeys("ˆˇˈˌː", ""))
# Lyrics sites watermark English words with Cyrillic letters of the same shape.
_LOOKALIKES = str.maketrans("аеорсух", "aeopcyx")


def decomposed(text: str) -> str:
    """NFKD. Python's own takes quadratic time to put a long pile of accents in order."""
    apart = "".join(unicodedata.normalize("NFKD", char) for char in text)
    if unicodedata.is_normalized("NFKD", apart):
        return apart
    runs = groupby(apart, key=lambda char: unicodedata.combining(char) > 0)
    return "".join(char for _, run in runs for char in sorted(run, key=unicodedata.combining))


def fold(token: str) -> str:
    """A token in lower case, with straight apostrophes and no accents."""
    if token.isascii():
        return token.lower().translate(_PLAIN)
    # Symbols go first, as some decompose into letters: ™ would become "tm".
    text = "".join(" " if unicodedata.category(char) == "So" else char for char in token)
    text = decomposed(text.lower().translate(_PLAIN)).lower().translate(_PLAIN)
    text = "".join(char for char in text if not unicodedata.combining(char))
    if re.search("[a-z]", text) and not _has_other_letters(repaired := text.translate(_LOOKALIKES)):
        return repaired
    return text


def fold_sung(token: str) -> str:
    """`fold`, which song ids rest on, and with signs that look like letters made readable."""
    return fold(token.translate(_SIGNS))


def is_foreign(token: str) -> bool:
    """Whether a token has letters that English pronunciation cannot read."""
    return _has_other_letters(fold_sung(token))


def _has_other_letters(text: str) -> bool:
    return any(char.isalpha() and not char.isascii() for char in text)
