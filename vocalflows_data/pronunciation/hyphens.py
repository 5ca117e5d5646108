"""Tells one word that is written in pieces (beau-ti-ful, lo-ove, w-w-wait) from a compound (well-known)."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise

from vocalflows_data.pronunciation.dictionary import is_listed
from vocalflows_data.pronunciation.spellings import is_derived, unstretched
from vocalflows_data.pronunciation.usage import COMMON, RARE, log_chance

_SEAM = re.compile("[-–·‧_~]+")
_PIECES = re.compile(rf"(?<![a-z'])[a-z']+(?:{_SEAM.pattern}[a-z']+)+")
# Sheet music spaces its hyphens, and a chord sheet stretches them to fit the chords.
_SPACED_SEAM = re.compile(r"([ \t]{0,20}[-–‐]{1,20}[ \t]{0,20})")
_SPACED_PIECES = re.compile(rf"(?<![\w'’])[A-Za-z'’]+(?:{_SPACED_SEAM.pattern}[A-Za-z'’]+)+(?!\w)")
_HAS_SPACED_SEAM = re.compile(r"[-–‐][ \t]|[ \t][-–‐]")
_MOST_PIECES, _LONGEST_PIECE = 24, 20
# In log probability. People seldom put a hyphen in "a part", and often in "a-part".
_JOINED_BONUS, _HELD_COST, _DASH_COST = 0.7, 1.5, 1.5
_EVERYDAY = -3.8  # about the 600 most frequent words
_NO_STUTTERS = ("b-ball", "b-boy", "b-girl", "c-class", "d-day", "t-top")
_SUNG_ALONE = -5.0  # such a piece is a word of its own before another that starts alike: "la-la-land"


def join_pieces(token: str) -> str:
    """A lower-case token in which each word that was written in pieces is whole."""
    return _PIECES.sub(_rejoined, token) if _SEAM.search(token) else token


def close_up_pieces(text: str) -> str:
    """Turns "beau - ti - ful" into "beau-ti-ful". A dash between two words stays."""
    return _SPACED_PIECES.sub(_closed_up, text) if _HAS_SPACED_SEAM.search(text) else text


def _rejoined(match: re.Match[str]) -> str:
    pieces = _SEAM.split(match[0])
    if is_listed(match[0]) or match[0] in _NO_STUTTERS or not _may_be_word(pieces):
        return match[0]
    if word := _whole_word(pieces, _JOINED_BONUS) or _stuttered(pieces):
        return word
    groups = list(_grouped(pieces, _JOINED_BONUS))
    return match[0] if len(groups) == len(pieces) else "-".join("".join(pieces[own]) for own in groups)


def _closed_up(match: re.Match[str]) -> str:
    split = _SPACED_SEAM.split(match[0])
    written, seams = split[::2], split[1::2]
    pieces = [piece.lower().replace("’", "'") for piece in written]
    if not _may_be_word(pieces) or (len(pieces) == 2 and written[1].istitle()):
        return match[0]
    bonus = -_DASH_COST if all(seam[0] == seam[-1] == " " for seam in seams) and len(seams) == 1 else 0.0
    groups = [slice(0, len(pieces))] if _whole_word(pieces, bonus) else _grouped(pieces, bonus)
    return "".join("-".join(written[own]) + "".join(seams[own.stop - 1 : own.stop]) for own in groups)


def _may_be_word(pieces: Sequence[str]) -> bool:
    """Single letters are spelled out, as in D-I-S-C-O, and pa-pa-pa is sung three times."""
    if len(pieces) > 2 and len(set(pieces)) == 1:
        return False
    longest = max(len(piece.removesuffix("'s").strip("'")) for piece in pieces)
    return len(pieces) <= _MOST_PIECES and 1 < longest <= _LONGEST_PIECE


def _chance(word: str) -> float | None:
    """None unless it is a form of a dictionary word, with or without its quotes and a dropped g."""
    bare = word.strip("'")
    spellings = (word, bare, bare + "g") if bare.endswith("in") else (word, bare)
    chances = [log_chance([each]) for each in spellings if is_listed(each)]
    return max(chances, default=RARE if is_derived(word) else None)


def _whole_word(pieces: Sequence[str], bonus: float) -> str | None:
    """The one word that all the pieces make, if it is likelier than they are as words."""
    plain = "".join(pieces)
    # A repeated word is sung again, unless it makes a common one: "na-na" and "sha-la-la", but "ba-na-na".
    twice = [first for first, second in pairwise(pieces) if first == second and len(first) > 1]
    repeats = any(is_listed(piece) and (piece.strip("aeiouy") or piece == pieces[0]) for piece in twice)
    costs = {plain: 0.0}
    if not repeats:
        costs = dict.fromkeys([reduce(_held_over, pieces), unstretched(plain)], _HELD_COST + bonus) | costs
    scores = {word: chance - cost for word, cost in costs.items() if (chance := _chance(word)) is not None}
    if not scores:
        return None
    best = max(scores, key=lambda word: scores[word])
    if repeats and scores[best] < COMMON:
        return None
    if not is_listed(best) and pieces[-1] != "less" and _are_above(pieces, COMMON):
        return None  # "star-crossed", though the dictionary has "starcross"
    if pieces[0] == "a" and bonus > 0 and is_listed(plain):  # "a far" is the likelier, but has no hyphen
        return plain
    if scores[best] <= RARE and best == plain and _are_above(pieces, _EVERYDAY):
        return None  # "he-man"
    return best if scores[best] + bonus > log_chance([piece.strip("'") for piece in pieces]) else None


def _are_above(words: Sequence[str], least: float) -> bool:
    return all(log_chance([word]) > least for word in words)


def _held_over(start: str, piece: str) -> str:
    """Joins them, without the vowel that `piece` repeats: "lo" and "ove" give "love"."""
    lengths = range(len(piece) if piece[0] in "aeiouy" else 0, 0, -1)
    return start + piece[next((length for length in lengths if start.endswith(piece[:length])), 0) :]


def _stuttered(pieces: Sequence[str]) -> str | None:
    for count in range(len(pieces) - 1, 0, -1):
        starts, rest = pieces[:count], pieces[count:]
        word = rest[0] if len(rest) == 1 else _whole_word(rest, _JOINED_BONUS)
        if word and all(_is_false_start(start, word) for start in set(starts)):
            return word
    return None


def _is_false_start(piece: str, word: str) -> bool:
    if not word.startswith(piece) or not word.removeprefix(piece).strip(piece[-1] + "h"):
        return False
    return len(piece) == 1 or not re.search("[aeiouy]", piece) or log_chance([piece]) < _SUNG_ALONE


def _grouped(pieces: Sequence[str], bonus: float) -> Iterator[slice]:
    """The longest runs that make common words, from the left: "hap-py-go-luck-y" has three."""
    first = 0
    while first < len(pieces):
        ends = range(len(pieces), first + 1, -1)
        last = next((end for end in ends if _is_common_word(pieces[first:end], bonus)), first + 1)
        yield slice(first, last)
        first = last


def _is_common_word(pieces: Sequence[str], bonus: float) -> bool:
    if not is_listed(word := "".join(pieces)) or max(map(len, pieces)) == 1 or len(set(pieces)) == 1:
        return False
    if _are_above(pieces, _EVERYDAY):  # "do-or-die" has no door
        return False
    return log_chance([word]) > max(COMMON, log_chance(pieces) - bonus)
