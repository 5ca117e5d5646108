"""Decides whether two catalogues mean the same song.

Names must be equal once normalised. A similarity score would take "Lover" for "Lovers", and wrong lyrics
harm a dataset more than a missing song does.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from vocalflows_data.collecting.records import Track
from vocalflows_data.songs.names import credited, plain_artist, read_title, squashed

_Item = TypeVar("_Item")


def track_key(track: Track) -> str:
    """What two entries of a list share when they are one song, on whatever release."""
    title = read_title(track.title)
    notes = sorted(title.other_words | title.performance)
    return "/".join((squashed(plain_artist(track.artist)), title.full, *notes))


def is_match(wanted: Track, offered: Track) -> bool:
    ours, theirs = read_title(wanted.title), read_title(offered.title)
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
        return read_title(offered.title).performance != read_title(wanted.title).performance, gap

    return sorted((item for item in items if is_match(wanted, track_of(item))), key=distance)


def _same_artist(wanted: str, offered: str) -> bool:
    if squashed(wanted) == squashed(offered):
        return True
    ours, theirs = credited(wanted), credited(offered)
    # "Hall & Oates" are "Daryl Hall & John Oates".
    by_surnames = len(ours) == len(theirs) > 1 and all(
        one.endswith(other) or other.endswith(one) for one, other in zip(ours, theirs, strict=True)
    )
    return ours[0] in theirs or theirs[0] in ours or by_surnames
