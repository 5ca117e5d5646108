"""Text normalisation: turns one written token, with its accents, numbers and signs, into sung words."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from vocalflows_data.pronunciation.dictionary import is_listed
from vocalflows_data.pronunciation.hyphens import close_up_pieces, join_pieces
from vocalflows_data.pronunciation.marks import split_censored, without_emoticons, without_emphasis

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

_NUMBER = re.compile(
    r"""
      (?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)(?!\d)
    | (?P<prefix>[$£€\#])?
      (?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)
      (?:\.(?P<fraction>\d+))?
      (?P<suffix>(?:st|nd|rd|th|'?s|k)(?![a-z])|[%$£€¢])?
    """,
    re.VERBOSE,
)
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro", "¢": "cent"}
_IDIOMS = {"911": "nine one one", "007": "double oh seven", "808": "eight oh eight"}
# Past the trillions, a string of digits is a code rather than an amount.
_MAX_DIGITS = 15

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
_SPOKEN_SIGNS = str.maketrans({"&": " and ", "+": " plus ", "@": " at "})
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
    A censored word has a `MASK` for its missing letters.
    """
    if is_foreign(token):
        return ()
    pieces = enumerate(split_censored(without_emoticons(fold_sung(token))))
    return tuple(word for at, piece in pieces for word in ((piece,) if at % 2 else _plain_words(piece)))


def tidied(text: str) -> str:
    """A text without the marks that reach over its spaces, so that each token can be read alone."""
    return close_up_pieces(without_emphasis(text))


def _plain_words(text: str) -> tuple[str, ...]:
    text = _speak_numbers(_HELD_VOWEL.sub(r"\1\1\1", join_pieces(text)))
    text = _INITIALS.sub(_name_letters, text).translate(_SPOKEN_SIGNS)
    text = re.sub(r"(?<=[a-z]{2})'n'(?=[a-z]{2})", " 'n' ", text)
    words = (_without_quotes(word) for word in re.findall(r"'?[a-z]+(?:'[a-z]+)*'?", text))
    return tuple(part for word in words for part in _ABBREVIATIONS.get(word, word).split())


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
    """`fold`, with signs that look like letters made readable. `fold` must not change: song ids use it."""
    text = fold(token.translate(_SIGNS))
    return text if text.isascii() else "".join(map(_base_letter, text))


def _base_letter(char: str) -> str:
    """By its Unicode name: "open e" is e, "b with hook" is b, and "gamma" is g."""
    name = re.fullmatch(r"LATIN \w+ LETTER (?:.*? )??(\w+)(?: WITH .*)?", unicodedata.name(char, ""))
    return name[1][0].lower() if name else char


def is_foreign(token: str) -> bool:
    """Whether a token has letters that English pronunciation cannot read."""
    return not token.isascii() and _has_other_letters(fold_sung(token))


def _has_other_letters(text: str) -> bool:
    return any(char.isalpha() and not char.isascii() for char in text)


def _speak_numbers(text: str) -> str:
    """Lower-case `text` with each number, and its sign or ending, replaced by words."""
    text = re.sub(r"(?<=\d)([ap])m\b", r"\1.m.", text)
    return _NUMBER.sub(lambda match: f" {_time(match) if match['hour'] else _amount(match)} ", text)


def _time(match: re.Match[str]) -> str:
    minute = "o'clock" if match["minute"] == "00" else _whole(match["minute"])
    return f"{_words(match['hour'])} {minute}"


def _amount(match: re.Match[str]) -> str:
    whole, fraction, prefix, suffix = match.group("whole", "fraction", "prefix", "suffix")
    currency = _CURRENCIES.get(prefix) or _CURRENCIES.get(suffix)
    digits = whole.replace(",", "")
    if suffix in ("st", "nd", "rd", "th") and not fraction:
        return _words(digits, "ordinal")
    words = _words(digits) if currency or fraction or suffix in ("%", "k") else _whole(whole)
    has_cents = currency and fraction and len(fraction) == 2 and suffix != "k"
    if fraction and not has_cents:
        words += " point " + _digit_by_digit(fraction)
    if suffix == "k":
        words += " thousand"
    if currency:
        words += f" {currency}" if words == "one" else f" {currency}s"
        return f"{words} {_words(fraction)}" if has_cents and int(fraction) else words
    if suffix in ("s", "'s"):
        return re.sub("x$", "xe", re.sub("y$", "ie", words)) + "s"
    return "number " * (prefix == "#") + words + " percent" * (suffix == "%")


def _whole(written: str) -> str:
    if written in _IDIOMS:
        return _IDIOMS[written]
    if len(written) > 1 and written.startswith("0"):
        return _digit_by_digit(written.replace(",", ""))
    if len(written) == 4 and 1100 <= int(written) < 2100:
        return _words(written, "year")
    return _words(written.replace(",", ""))


def _digit_by_digit(digits: str) -> str:
    return " ".join(_words(digit) if int(digit) else "oh" for digit in digits)


def _words(digits: str, form: str = "cardinal") -> str:
    return _digit_by_digit(digits) if len(digits) > _MAX_DIGITS else _named(int(digits), form)


@lru_cache(maxsize=4096)
def _named(number: int, form: str) -> str:
    from num2words import num2words

    return str(num2words(number, to=form))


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
