"""What LRC files and subtitles share: rows of text with a time, and often a translation under each."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from vocalflows_data.lyrics.language import are_two_languages
from vocalflows_data.lyrics.lines import Line, make_line
from vocalflows_data.lyrics.sections import split_repeat, split_tag
from vocalflows_data.lyrics.unsung import sung_rows
from vocalflows_data.pronunciation.spoken import is_foreign

SAME_TIME = 0.05  # seconds
_MOST_ROWS = 0.8
_MUSIC_SIGN = re.compile("^# | #$")  # in teletext, which has no ♪
_TAIL = re.compile(r"(.+?) (?:[/|] ([^/|]+)|(\([^()]+\)))")
_TITLE_AND_ARTIST = re.compile(r"[^-–]+ [-–] [^-–]+")


class Cue(NamedTuple):
    """`backing` is sung with `rows`. `number` is the caller's own."""

    start: float
    end: float | None
    rows: list[str]
    backing: str = ""
    number: int = 0

    def line(self) -> Line | None:
        repeats = map(split_repeat, [*self.rows, self.backing])
        text = " ".join(words for row, times in repeats for words in [split_tag(row)[1]] * times)
        return make_line(text, self.start, self.end)


def sung_cues(cues: Sequence[Cue]) -> list[Cue]:
    """The cues, which are in the order of their times, with only the rows that are sung."""
    rows = iter(sung_rows([_MUSIC_SIGN.sub("", row) for cue in cues for row in cue.rows], timed=True))
    kept = [cue._replace(rows=[row for row in islice(rows, len(cue.rows)) if row]) for cue in cues]
    # Lyrics services put "Artist - Title" at the very start.
    if len(kept) > 1 and kept[0].start == 0 and _TITLE_AND_ARTIST.fullmatch(" ".join(kept[0].rows)):
        kept[0] = kept[0]._replace(rows=[])
    return _untranslated(_with_tails_apart(kept))


def _with_tails_apart(cues: list[Cue]) -> list[Cue]:
    """Some players save a translation at the end of each row."""

    def split(row: str) -> list[str]:
        at = next((at for at, char in enumerate(row) if is_foreign(char)), 0)
        if row[:at].strip(" (（【") and not any(
            re.fullmatch(r"\W*[a-z]+\W*", each) for each in row[at:].split()
        ):
            return [row[:at].rstrip(" /|(（【「"), row[at:]]
        return [tail[1], tail[2] or tail[3]] if (tail := _TAIL.fullmatch(row)) else [row]

    rows = [split(row) for cue in cues for row in cue.rows]
    if sum(len(own) > 1 for own in rows) <= _MOST_ROWS * len(rows):
        return cues
    own = iter(rows)
    return [cue._replace(rows=[row for two in islice(own, len(cue.rows)) for row in two]) for cue in cues]


def _untranslated(cues: list[Cue]) -> list[Cue]:
    """The rows of one time may also be a wrapped line, or a duet. Only their languages tell."""
    groups: list[list[tuple[int, str]]] = []  # of each time, its rows with their cues' places
    for place, cue in enumerate(cues):
        if cue.rows and not (groups and cue.start - cues[groups[-1][0][0]].start <= SAME_TIME):
            groups.append([])
        if cue.rows:
            groups[-1] += [(place, row) for row in cue.rows]
    sung = _first_rows(groups) or [
        row for group in groups for row in group if not (is_foreign(row[1]) and not is_foreign(group[0][1]))
    ]
    rows: list[list[str]] = [[] for _ in cues]
    for place, row in sung:
        rows[place].append(row)
    return [cue._replace(rows=own) for cue, own in zip(cues, rows, strict=True)]


def _first_rows(groups: list[list[tuple[int, str]]]) -> list[tuple[int, str]]:
    """The rows that are sung, if half the times have a translation. Otherwise none."""
    pairs = [group for group in groups if len(group) > 1]
    if 2 * len(pairs) < len(groups) or not pairs:
        return []
    # A translator copies lines such as "Oh yeah".
    differing = [(group[0][1], group[-1][1]) for group in pairs if group[0][1] != group[-1][1]]
    if not differing or not are_two_languages([a for a, _ in differing], [b for _, b in differing]):
        return []
    # A translation may have the time of its line's end, and then stands above the next line.
    if len(groups[0]) == len(groups[-1]) == 1 and len(pairs) == len(groups) - 2 and _is_late(groups):
        return [group[-1] for group in groups[:-1]]
    return [group[0] for group in groups]


def _is_late(groups: list[list[tuple[int, str]]]) -> bool:
    return are_two_languages(
        [group[-1][1] for group in groups[:-1]], [group[0][1] for group in groups[1:]], 1.0
    )
