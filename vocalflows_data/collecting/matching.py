"""Decides whether two catalogues mean the same song.

Names must be equal once normalised. A similarity score would take "Lover" for "Lovers", and wrong lyrics
harm a dataset more than a missing song does.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from vocalflows_data.collecting.records import Track
from vocalflows_data.pronunciation.script import fold

_Item = TypeVar("_Item")

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_DASH = re.compile(r" [-–—] ")
_GUESTS = re.compile(r" (?:feat\.?|ft\.|featuring) [^(\[]*", re.IGNORECASE)
_CREDIT_JOINS = re.compile(r"[,;]| (?:&|\+|/|and|with|x|vs\.?|feat\.?|ft\.?|featuring) ", re.IGNORECASE)
_PART = re.compile(r"\b(?:part|pt)s?\.? ?(\d+|i{1,3}|iv|one|two|three)\b")
_PART_NUMBERS = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "one": "1", "two": "2", "three": "3"}

# Notes that mark other words, or none: both titles must carry them.
_OTHER_WORDS = re.compile(
    r"\b(?:instrumental|karaoke|cover|tribute|parody|reprise|interlude|intro|outro|medley|skit"
    r"|translation|traduc\w+|ubersetzung|vertaling|romanized"
    r"|(?:spanish|french|german|italian|portuguese|dutch|japanese|korean|chinese)(?= version))\b"
)
# Notes that mark another performance. The plain song may stand in for one, but never the reverse.
_PERFORMANCE = re.compile(
    r"^live(?=$| (?:at|in|from|on|version)\b| ?[\d/,;-])|\blive$"
    r"|\b(?:remix|acoustic|unplugged|demo)\b"
)
_RELEASE = re.compile(
    r"\b(?:remaster\w*|version|edit|mix|mono|stereo|re-?recorded|soundtrack|bonus track)\b"
    r"|^(?:feat|ft|featuring|with|from)\b|^(?:\d{4}|single|explicit|clean|original|extended|deluxe)$"
)


@dataclass(frozen=True)
class _Title:
    """`core` is outside every note, and `full` has the subtitles too. `plain` is `full` as written."""

    plain: str
    core: str
    full: str
    other_words: frozenset[str]
    performance: frozenset[str]


def plain_title(title: str) -> str:
    """A title to search for: without guests, and notes such as "- Remastered 2011"."""
    return _read_title(title).plain


def plain_artist(artist: str) -> str:
    """An artist to search for: without guests, and notes such as "(UK Band)"."""
    return " ".join(_GUESTS.sub("", _BRACKETS.sub(" ", artist)).replace("\u200b", "").split()) or artist


def lead_artist(artist: str) -> str:
    return _CREDIT_JOINS.split(plain_artist(artist))[0].strip() or artist


def track_key(track: Track) -> str:
    """What two entries of a list share when they are one song, on whatever release."""
    title = _read_title(track.title)
    notes = sorted(title.other_words | title.performance)
    return "/".join((_squashed(plain_artist(track.artist)), title.full, *notes))


def is_match(wanted: Track, offered: Track) -> bool:
    ours, theirs = _read_title(wanted.title), _read_title(offered.title)
    return (
        # One side may lack the subtitle, but two different subtitles are two songs.
        (ours.full in (theirs.full, theirs.core) or ours.core == theirs.full)
        and ours.other_words == theirs.other_words
        and ours.performance >= theirs.performance
        and _same_artist(wanted.artist, offered.artist)
    )


def best_matches(wanted: Track, items: Iterable[_Item], track_of: Callable[[_Item], Track]) -> list[_Item]:
    """The items that are the wanted song: the very same version first, and then the nearest in length."""

    def distance(item: _Item) -> tuple[bool, float]:
        offered = track_of(item)
        gap = abs(wanted.duration - (offered.duration or 0)) if wanted.duration else 0
        return _read_title(offered.title).performance != _read_title(wanted.title).performance, gap

    return sorted((item for item in items if is_match(wanted, track_of(item))), key=distance)


def _read_title(title: str) -> _Title:
    head, *suffixes = _DASH.split(" ".join(title.split()))
    head = _GUESTS.sub(" ", head)
    notes = [fold(note).strip() for note in (*_BRACKETS.findall(head), *suffixes)]
    subtitled = _BRACKETS.sub(lambda note: note[0] if _is_subtitle(note[1]) else " ", head)
    plain = " ".join(" - ".join((subtitled, *filter(_is_subtitle, suffixes))).split()) or title
    parts = {f"part {_PART_NUMBERS.get(number, number)}" for number in _PART.findall(fold(title))}
    core, full = (
        _squashed(_PART.sub(" ", fold(text)).strip() or title) for text in (_BRACKETS.sub(" ", head), plain)
    )
    other_words = parts | {word for note in notes for word in _OTHER_WORDS.findall(note)}
    performance = {word for note in notes for word in _PERFORMANCE.findall(note)}
    return _Title(plain, core, full, frozenset(other_words), frozenset(performance))


def _is_subtitle(note: str) -> bool:
    return not any(kind.search(fold(note).strip()) for kind in (_PERFORMANCE, _RELEASE))


def _same_artist(wanted: str, offered: str) -> bool:
    if _squashed(wanted) == _squashed(offered):
        return True
    ours, theirs = _credited(wanted), _credited(offered)
    # "Hall & Oates" are "Daryl Hall & John Oates".
    by_surnames = len(ours) == len(theirs) > 1 and all(
        one.endswith(other) or other.endswith(one) for one, other in zip(ours, theirs, strict=True)
    )
    return ours[0] in theirs or theirs[0] in ours or by_surnames


def _credited(artist: str) -> list[str]:
    names = [_squashed(name) for name in _CREDIT_JOINS.split(plain_artist(artist)) if name.strip()]
    return names or [artist]


def _squashed(name: str) -> str:
    """The letters and digits of a name, spelled one way. A name that has none stays as it is."""
    text = re.sub(r"(?<=\w)!(?=\w)", "i", fold(name)).replace("$", "s").replace("&", " and ")
    words = re.findall(r"[^\W_]+", text.replace("'", ""))
    if len(words) > 1 and words[0] == "the":
        del words[0]
    # "Dancin'" is "Dancing", but "Sin" is not "Sing".
    spelled = ("and" if word == "n" else re.sub(r"^(.*[aeiouy].*in)g$", r"\1", word) for word in words)
    return "".join(spelled) or name.strip()
