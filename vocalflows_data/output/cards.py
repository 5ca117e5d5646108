"""Carries the changes between two generated cards over to the user's edited copy of the first."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from vocalflows_data.templates import split_card, with_metadata


def merged_lines(base: Sequence[str], edited: Sequence[str], new: Sequence[str]) -> list[str]:
    """No line that the user wrote is dropped, and none of ours that is out of date stays.

    Our new lines go beside their neighbours, and so are left out of a part that the user has removed.
    """
    blocks = SequenceMatcher(None, base, edited, autojunk=False).get_matching_blocks()
    kept = {old + step: own + step for old, own, size in blocks for step in range(size)}
    dropped, added = set(), dict[int, list[str]]()
    for change, first, last, start, end in SequenceMatcher(None, base, new, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        stale = [kept[line] for line in range(first, last) if line in kept]
        dropped.update(stale)
        before = [kept[first - 1] + 1] if first - 1 in kept and base[first - 1] else []
        after = [kept[last]] if last in kept and base[last] else []
        is_in_place = first - 1 in kept and last in kept
        if places := stale or before or after or ([kept[last]] if is_in_place else []):
            added.setdefault(places[0], []).extend(new[start:end])
    lines = []
    for place, line in enumerate(edited):
        lines += [*added.get(place, ()), *[line] * (place not in dropped)]
    return lines + added.get(len(edited), [])


def updated_card(base: bytes | None, edited: bytes, new: bytes, needed: Iterable[str]) -> bytes | None:
    """Of the metadata, only the `needed` keys change. With no `base`, None if the tables are out of date."""
    metadata, new_text = split_card(new)
    for key in needed:
        edited = with_metadata(edited, key, metadata[key])
    text = split_card(edited)[1]
    lines, new_lines = text.splitlines(), new_text.splitlines()
    if base is None:
        rows, new_rows = ({line for line in each if line.startswith("|")} for each in (lines, new_lines))
        return edited if not rows or new_rows <= rows else None
    if (merged := merged_lines(split_card(base)[1].splitlines(), lines, new_lines)) == lines:
        return edited
    line_end = "\r\n" if "\r\n" in text else "\n"
    return edited.removesuffix(text.encode()) + "".join(line + line_end for line in merged).encode()
