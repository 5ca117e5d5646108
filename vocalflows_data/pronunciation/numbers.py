"""Writes out the numbers in a text as a singer would say them."""

import re
from functools import lru_cache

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


def speak_numbers(text: str) -> str:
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
