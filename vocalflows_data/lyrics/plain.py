"""Reads untimed lyrics, and writes out their repeats."""

from dataclasses import dataclass, field
from itertools import pairwise

from vocalflows_data.lyrics.genius import strip_genius
from vocalflows_data.lyrics.markup import Tag, is_sung_aside, split_repeat, split_tag
from vocalflows_data.lyrics.records import Line, check_line_count, make_line

_REFRAINS = ("chorus", "refrain", "hook")


@dataclass
class _Stanza:
    """The lines up to the next blank line or tag."""

    tag: Tag | None = None
    times: int = 1
    lines: list[Line] = field(default_factory=list)


def parse_plain(text: str) -> list[Line]:
    lines: list[Line] = []
    sections: dict[tuple[str, str], list[Line]] = {}
    for stanza in _join_spaced_tags(_stanzas(strip_genius(text))):
        sung = stanza.lines
        if stanza.tag and sung:
            sections[stanza.tag.kind, stanza.tag.number] = sections[stanza.tag.kind, "latest"] = sung
        elif stanza.tag:
            sung = _recall(stanza.tag, sections)
        check_line_count(len(lines) + len(sung) * stanza.times)
        lines += sung * stanza.times
    return lines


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
    """The stripped rows, without the blank one after each that some pastes add."""
    rows = [row.strip() for row in text.strip().split("\n")]
    return rows[::2] if len(rows) > 8 and not any(rows[1::2]) and not all(rows[::2]) else rows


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
