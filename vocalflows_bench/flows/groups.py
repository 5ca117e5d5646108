"""Which suggestions were made alike, and may be pooled."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vocalflows_bench.flows.folders import SavedSuggestion

# Key, tempo and chords are left out: they are drawn anew for each suggestion.
_WAY = ("method", "unit", "raw", "style", "bank", "voice", "recognizer")
_SHOWN_CHARACTERS = 40


def _way_of(suggestion: SavedSuggestion) -> dict[str, str]:
    settings = suggestion.settings
    search = settings["search"] if isinstance(settings.get("search"), dict) else {}
    way = search | {name: settings.get(name) for name in _WAY} | {"refined": "like" in settings or None}
    return {name: str(value) for name, value in way.items() if value is not None}


def _shown(text: str) -> str:
    """With no local path, and nothing that a terminal would obey."""
    return "".join(filter(str.isprintable, Path(text).name))[:_SHOWN_CHARACTERS]


def _label(way: dict[str, str], ways: Sequence[dict[str, str]]) -> str:
    """The method, and the settings that tell it from other ways of that method."""
    rivals = [other for other in ways if other.get("method") == way.get("method")]
    telling = [name for name in way if any(other.get(name) != way[name] for other in rivals)]
    return ", ".join(
        [_shown(way.get("method", "unknown")), *(f"{_shown(name)} {_shown(way[name])}" for name in telling)]
    )


def grouped(suggestions: Sequence[SavedSuggestion]) -> dict[str, list[SavedSuggestion]]:
    """By a label for the way that they were made."""
    members: dict[tuple[tuple[str, str], ...], list[SavedSuggestion]] = {}
    for suggestion in suggestions:
        members.setdefault(tuple(sorted(_way_of(suggestion).items())), []).append(suggestion)
    ways, seen = [dict(way) for way in members], Counter[str]()
    groups: dict[str, list[SavedSuggestion]] = {}
    for way, own in zip(ways, members.values(), strict=True):
        seen[label := _label(way, ways)] += 1
        groups[label if seen[label] == 1 else f"{label} (group {len(groups) + 1})"] = own
    return groups
