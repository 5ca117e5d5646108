"""Reads untimed lyrics: drops section tags and what Genius adds to a page, and writes out repeats."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from vocalflows_data.lyrics.lines import Line, check_line_count, make_line
from vocalflows_data.lyrics.sections import Tag, is_sung_aside, split_repeat, split_tag
from vocalflows_data.lyrics.unsung import sung_rows

# Genius's header runs from the contributor count to "Lyrics", or to "Read More" after a description.
_HEADER = re.compile(r"\A\s*\d+\s*Contributors?.{0,1000}?Lyrics(?:.{0,1000}?Read More)?", re.DOTALL)
_TITLE = re.compile(r"\A\s*[^\n]{1,200}? Lyrics(?=[A-Z\[(]|[ \t]*\n\s*\[)")
_TITLE_LINE = re.compile(r"\A\s*[^\n]{1,200}? Lyrics")
_TICKETS = re.compile(r"See [^\n]{1,80}? Live\s*Get tickets(?: as low as \$\d+)?")
# Sung, these words would be followed by a space and more of their line.
_SUGGESTIONS = re.compile(r"You might also like(?![ ,]+[a-z])")
_FOOTER = re.compile(r"(?:\d{1,6}(?:\.\d)?K?)?\s{0,2}Embed(?:Share URLCopyEmbedCopy)?\Z")

_REFRAINS = ("chorus", "refrain", "hook")


@dataclass
class _Stanza:
    """The lines up to the next blank line or tag."""

    tag: Tag | None = None
    times: int = 1
    lines: list[Line] = field(default_factory=list)


def parse_stanzas(text: str) -> list[tuple[str, list[Line]]]:
    """Each stanza as often as it is sung, with a name such as "Verse 2", or "" if it has no tag."""
    stanzas: list[tuple[str, list[Line]]] = []
    sections: dict[tuple[str, str], list[Line]] = {}
    count = 0
    for stanza in _join_spaced_tags(_stanzas(strip_genius(text))):
        sung, tag = stanza.lines, stanza.tag
        if tag and sung:
            sections[tag.kind, tag.number] = sections[tag.kind, "latest"] = sung
        elif tag:
            sung = _recall(tag, sections)
        check_line_count(count := count + len(sung) * stanza.times)
        if sung:
            stanzas += [(f"{tag.kind.capitalize()} {tag.number}".strip() if tag else "", sung)] * stanza.times
    return stanzas


def strip_genius(text: str) -> str:
    """`text` without Genius's header, adverts and footer; other lyrics pass unchanged."""
    text, footers = _FOOTER.subn("", text.rstrip())
    text, headers = _HEADER.subn("", text)
    if not headers:
        text = (_TITLE_LINE if footers else _TITLE).sub("", text)
    for advert in (_TICKETS, _SUGGESTIONS):
        # An advert on its own line must leave no blank one, which would end the stanza.
        text = re.sub(rf"(?m)^(?:{advert.pattern})[ \t]*\n", "", text)
        text = advert.sub(_gap, text)
    return text


def _gap(advert: re.Match[str]) -> str:
    """A line break where an advert was all that stood between two lines."""
    before, after = advert.string[: advert.start()][-1:], advert.string[advert.end() :][:1]
    return "\n" if before.strip() and after.strip() else ""


def _stanzas(text: str) -> list[_Stanza]:
    stanzas = [_Stanza()]
    rows = _rows(text)
    # A writer who tags no sections uses brackets inside a stanza as others use parentheses.
    tags_sections = any(tag and tag.kind for tag, _ in map(split_tag, rows))
    for row in rows:
        rest, times = split_repeat(row)
        current = stanzas[-1]
        is_aside = current.lines and not tags_sections and is_sung_aside(rest)
        tag, words = (None, rest) if is_aside else split_tag(rest)
        if tag and (tag.kind or times > 1):
            stanzas.append(_Stanza(tag, 1 if words else times))
            if tag.is_repeat:
                stanzas.append(_Stanza())
        elif not row:
            stanzas.append(_Stanza())
        elif not rest:
            # A mark on its own line closes the stanza above it, or else opens the one below.
            current.times = times
            if current.lines:
                stanzas.append(_Stanza())
        if line := make_line(words):
            stanzas[-1].lines += [line] * times
    stanzas = [stanza for stanza in stanzas if stanza.tag or stanza.lines or stanza.times > 1]
    for above, stanza in pairwise(stanzas):
        if not stanza.tag and not stanza.lines:
            above.times = stanza.times
    return stanzas


def _rows(text: str) -> list[str]:
    """The rows with tags or sung words, and the blank ones, but for that which some pastes add after each."""
    rows = [row.strip() for row in text.strip().split("\n")]
    rows = rows[::2] if len(rows) > 8 and not any(rows[1::2]) and not all(rows[::2]) else rows
    return [row for row in sung_rows(rows) if row is not None]


def _join_spaced_tags(stanzas: list[_Stanza]) -> list[_Stanza]:
    """Gives a tag the stanza that follows it after a blank line, unless the tag stands for a repeat."""
    joined: list[_Stanza] = []
    openings: dict[str, Line] = {}
    for stanza in stanzas:
        above = joined[-1] if joined else _Stanza()
        if above.tag and not above.tag.is_repeat and not above.lines and not stanza.tag and stanza.lines:
            opening = openings.get(above.tag.kind)
            if opening is None or not _can_repeat(above.tag) or _same_words(opening, stanza.lines[0]):
                stanza = _Stanza(above.tag, max(above.times, stanza.times), stanza.lines)
                joined.pop()
        if stanza.tag and stanza.lines:
            openings[stanza.tag.kind] = stanza.lines[0]
        joined.append(stanza)
    return joined


def _recall(tag: Tag, sections: dict[tuple[str, str], list[Line]]) -> list[Line]:
    """The lines that a tag with none of its own stands for."""
    if _can_repeat(tag):
        return sections.get((tag.kind, tag.number)) or sections.get((tag.kind, "latest"), [])
    if tag.is_repeat or (tag.kind == "verse" and tag.number):
        return sections.get((tag.kind, tag.number), [])
    return []


def _can_repeat(tag: Tag) -> bool:
    """A bare [Chorus] is the chorus again, but a bare [Bridge] or [Outro] is as likely instrumental."""
    return tag.kind.endswith(_REFRAINS)


def _same_words(a: Line, b: Line) -> bool:
    return [token.spoken for token in a.tokens] == [token.spoken for token in b.tokens]
