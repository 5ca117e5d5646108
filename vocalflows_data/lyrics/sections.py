"""Reads the marks on one row of lyrics: a section's tag, a repeat, and the braces of a pronunciation."""

import re
from dataclasses import dataclass

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.lexicon import is_symbol, split_symbols

MAX_REPEATS = 100

_COUNT = r"(?:[x×]\s?\d+|\d+\s?[x×])"
_REPEAT = re.compile(
    rf"""(?: [(\[{{]\s*(?: (?:repeat\s+)?{_COUNT} | repeat(?:\s+(?:\d+\s+times|twice))? )\s*[)\]}}]
           | (?<!\w){_COUNT}
         )(?=[\])}}:.]*$)""",
    re.VERBOSE | re.IGNORECASE,
)
_KINDS = (
    r"(?:(?:pre|post)[- ]?)?(?:chorus|refrain|hook)|verse|bridge|intro|outro|interlude|coda|"
    r"instrumental(?: break)?|(?:(?:guitar|piano|sax|drum|bass) )?solo"
)
_TRANSLATED_KINDS = {
    **dict.fromkeys(("coro", "estribillo", "refrão", "ritornello"), "chorus"),
    **dict.fromkeys(("couplet", "estrofa", "strofa", "strophe", "verso"), "verse"),
}
_SECTION = re.compile(
    r"(?P<repeat>repeat )?(?:the )?(?:(?:final|last|1st|2nd|3rd) )?"
    rf"(?P<kind>{_KINDS}|{'|'.join(_TRANSLATED_KINDS)})"
    r"\b ?(?P<number>\d+|one|two|three|four|i{1,3}|iv)?\b",
    re.IGNORECASE,
)
BRACKETS = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}")
_SPACED_BRACKETS = re.compile(rf"( ?)({BRACKETS.pattern})")
_PHRASE = re.compile(r"\[([^\[\]:]+ [^\[\]:]+)\]")
_DIRECTION = re.compile(
    r"\b(by|feat|ft|repeats?|spoken|music|break|riff|drop|fades?|fading|laugh\w*|applause|\w*\d\w*)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Tag:
    """A section's name: `kind` is "chorus", "verse" and so on, or "" for a direction such as [Laughs]."""

    kind: str
    number: str = ""
    is_repeat: bool = False


def split_repeat(text: str) -> tuple[str, int]:
    """A line without its closing "(x2)", and how many times it is sung."""
    mark = _REPEAT.search(text)
    if not mark:
        return text, 1
    digits = re.search(r"\d+", mark[0])
    if digits and (len(digits[0]) > 9 or int(digits[0]) > MAX_REPEATS):
        raise VocalFlowsError(f"The repeat mark {mark[0][:20]!r} is past the limit of {MAX_REPEATS}.")
    return (text[: mark.start()] + text[mark.end() :]).strip(), max(1, int(digits[0])) if digits else 2


def split_tag(text: str) -> tuple[Tag | None, str]:
    """The tag that a line starts with, if any, and the sung words that remain."""
    if bracketed := BRACKETS.match(text):
        rest = _sung(text[bracketed.end() :].lstrip(": "))
        section = _SECTION.match(bracketed[0][1:-1].strip())
        return (_tag(section) if section else None if rest else Tag("")), rest
    label, colon, rest = text.partition(":")
    name = label.strip("()*_-=#<>. ")
    section = _SECTION.fullmatch(name)
    if not section:
        return None, _sung(text)
    # Alone on a line, "Bridge" or "Solo" may well be sung; "Chorus" and "Verse" hardly ever are.
    marked = colon or name != label.rstrip(".") or name.isupper() or section["number"] or section["repeat"]
    if marked or re.search("(?i:chorus|verse|intro|outro|instrumental)|Refrain|Coro|Estribillo", name):
        return _tag(section), "" if label.startswith("(") and ")" not in label else _sung(rest)
    return None, _sung(text)


def is_sung_aside(text: str) -> bool:
    """Whether a line is a phrase in square brackets that names no section and reads as no direction."""
    phrase = _PHRASE.fullmatch(text)
    return bool(phrase and not _DIRECTION.search(text) and not re.search(rf"(?i)\b({_KINDS})\b", text))


def _tag(section: re.Match[str]) -> Tag:
    kind = re.sub("[- ]", "", section["kind"].lower())
    return Tag(_TRANSLATED_KINDS.get(kind, kind), (section["number"] or "").lower(), bool(section["repeat"]))


def _sung(text: str) -> str:
    """Without tags, and with each pronunciation joined to its word."""
    return _SPACED_BRACKETS.sub(lambda each: each[2] if _is_pronunciation(each) else " ", text).strip()


def _is_pronunciation(bracketed: re.Match[str]) -> bool:
    """Braces that touch a word count even with a slip in them, so that it is reported and not dropped."""
    before, inside = bracketed.string[: bracketed.start()][-1:], bracketed[2][1:-1].strip()
    if bracketed[2][0] != "{" or before in "]}" or before.isspace() or not (symbols := split_symbols(inside)):
        return False
    known = sum(map(is_symbol, symbols))
    if bracketed[1]:
        return known == len(symbols) and inside.isupper() and not inside.isalpha()
    is_tag = _SECTION.match(inside) or _REPEAT.match(bracketed[2])
    return not is_tag and (inside.isupper() or 2 * known >= len(symbols))
