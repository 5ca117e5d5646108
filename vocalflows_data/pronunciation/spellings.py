"""Pronounces the spellings that lyrics use for dictionary words: runnin', looove, ev'rybody, twentyone."""

import re
from collections.abc import Iterator
from itertools import groupby, islice, product

from vocalflows_data.pronunciation.dictionary import Symbols, is_listed, look_up
from vocalflows_data.pronunciation.phonemes import VOICELESS

_SIBILANTS = {"S", "Z", "SH", "ZH", "CH", "JH"}
_ENDINGS = {
    "'ll": "AH0 L",
    "'re": "ER0",
    "'ve": "AH0 V",
    "n't": "AH0 N T",
    "ing": "IH0 NG",
    "less": "L AH0 S",
    "ness": "N AH0 S",
    "ful": "F AH0 L",
    "ly": "L IY0",
}
# Almost any word splits into two of the dictionary's many short names, so short parts must be these.
_SHORT_PART = re.compile(
    "ah|oh|ooh|un|up|air|all|bed|boy|day|dog|eye|ice|low|man|off|one|out|red|sea|six|sky|sun|ten|two|way"
)
# Their doubled spellings are other words: "sooo" is not the name Soo.
_STRETCHED_O = frozenset({"so", "no", "go", "yo", "o"})
_MAX_SPELLINGS = 64


def respell(word: str) -> Symbols | None:
    """The pronunciation of another spelling of a dictionary word, or None."""
    word = unstretched(word)
    if is_listed(word):
        return look_up(word)[0]
    for rule in (_dropped_g, _with_ending, _elided, _repeated, _compound):
        if symbols := rule(word):
            return symbols
    return None


def is_derived(word: str) -> bool:
    """Whether it is a dictionary word with an ending, or with an apostrophe for a letter."""
    return bool(_with_ending(word) or _elided(word))


def unstretched(word: str) -> str:
    """A word without the letters that were added to show a held note: "looove" is "love"."""
    if is_listed(word):
        return word
    single = "".join(letter for letter, _ in groupby(word))
    if single in _STRETCHED_O:
        return "ooh" if single == "o" else single
    for spelling in islice(product(*_run_lengths(word)), _MAX_SPELLINGS):
        # A lone letter would be read by its name.
        if is_listed(shorter := "".join(spelling)) and len(shorter) > 1:
            return shorter
    return {"a": "ah", "i": "i"}.get(single) or re.sub(r"(.)\1{2,}", r"\1\1", word)


def _run_lengths(word: str) -> Iterator[tuple[str, ...]]:
    """For each run of one letter, the ways to write it, likeliest first."""
    for run in re.finditer(r"(.)\1*", word):
        letter = run[1]
        if len(run[0]) > 2 or (len(run[0]) == 2 and run.end() == len(word)):
            yield (letter, letter * 2) if letter in "aiuyhw" else (letter * 2, letter)
        else:
            yield (run[0],)


def _dropped_g(word: str) -> Symbols | None:
    full = word.removesuffix("'") + "g"
    if not full.endswith("ing") or not (word.endswith("'") or is_listed(full)):
        return None
    symbols = respell(full)
    return (*symbols[:-1], "N") if symbols and symbols[-1] == "NG" else None


def _with_ending(word: str) -> Symbols | None:
    for ending in ("'s", "s'", "s", "'d", "ed", *_ENDINGS):
        stem = word.removesuffix(ending)
        if stem == word or (len(stem) < 4 and "'" not in ending):
            continue
        # An e may have gone before the ending: "vibing", "lov'd".
        stems = (stem + "e", stem) if ending in ("ing", "ed") else (stem, stem + "e" * (ending == "'d"))
        for candidate in stems:
            if is_listed(candidate):
                return add_ending(look_up(candidate)[0], ending)
    return None


def add_ending(stem: Symbols, ending: str) -> Symbols:
    """A stem with a written ending, voiced or not as the stem's last sound requires."""
    if ending in _ENDINGS:
        return (*stem, *_ENDINGS[ending].split())
    merging, voiceless, voiced = (_SIBILANTS, "S", "Z") if "s" in ending else ({"T", "D"}, "T", "D")
    if stem[-1] in merging:
        return (*stem, "IH0", voiced)
    return (*stem, voiceless if stem[-1] in VOICELESS else voiced)


def _elided(word: str) -> Symbols | None:
    """An apostrophe in place of a letter (heav'n, 'ello), or one that changes no sound (lovers')."""
    if "'" not in word:
        return None
    if word.startswith("'") and is_listed("h" + word[1:]) and word[1] in "aeiou":
        return tuple(symbol for symbol in look_up("h" + word[1:])[0] if symbol != "HH")
    if is_listed(bare := word.strip("'")):
        return look_up(bare)[0]
    for letter in ("e", "o", "a", "i", ""):
        if is_listed(full := word.replace("'", letter)):
            symbols = look_up(full)[0]
            if letter and "'r" in word and "ER0" in symbols[:-1]:
                at = symbols.index("ER0")
                after = symbols[at + 1 :]
                return (*symbols[:at], "R", *(after[1:] if after[0] == "R" else after))
            return symbols
    return None


def _repeated(word: str) -> Symbols | None:
    match = re.fullmatch(r"(.{2,4}?)\1+", word)
    if match and is_listed(match[1]):
        return look_up(match[1])[0] * (len(word) // len(match[1]))
    return None


def _compound(word: str) -> Symbols | None:
    for cut in sorted(range(2, len(word) - 1), key=lambda cut: abs(2 * cut - len(word))):
        parts = word[:cut], word[cut:]
        if all(_SHORT_PART.fullmatch(part) or (len(part) > 3 and is_listed(part)) for part in parts):
            first, second = (("AH0", "N") if part == "un" else look_up(part)[0] for part in parts)
            return first + second
    return None
