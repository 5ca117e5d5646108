"""A pronounced word: its phonemes, their stress and syllables, and the spelling of each syllable."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from vocalflows_data.pronunciation.phonemes import PHONEMES, VOWELS

# What an English syllable may start with. "N Y" and the like are left out so that "onion" is on-ion.
_CLUSTERS = (
    "P-R P-L P-Y B-R B-L B-Y T-R T-W D-R D-W K-R K-L K-W K-Y G-R G-L G-W G-Y F-R F-L F-Y V-Y TH-R TH-W "
    "SH-R HH-Y HH-W M-Y S-P S-T S-K S-M S-N S-L S-W S-F S-P-R S-P-L S-P-Y S-T-R S-K-R S-K-W S-K-Y"
)
_ONSETS = {tuple(onset.split("-")) for onset in [*_CLUSTERS.split(), *set(PHONEMES) - VOWELS - {"NG"}]}
_USUAL_SPELLINGS = {
    phoneme: frozenset(spellings.split())
    for phoneme, spellings in {
        "AA": "a o ah ea",
        "AE": "a au",
        "AH": "a e i o u y ou io ia oo",
        "AO": "a o au aw ou oa oo augh ough",
        "AW": "ou ow ough",
        "AY": "i y ie igh eigh ye eye uy ai",
        "B": "b bb",
        "CH": "ch tch t",
        "D": "d dd ed",
        "DH": "th",
        "EH": "e ea a ai ie",
        "ER": "er ir ur or ar ear our re ure r err urr arr orr",
        "EY": "a ai ay ey ei ea e eigh aigh",
        "F": "f ff ph gh",
        "G": "g gg gh gu",
        "HH": "h wh",
        "IH": "i y e a ee ea ui",
        "IY": "e ee ea y ie i ey ei eo",
        "JH": "j g dg d",
        "K": "k c ck cc ch q x",
        "L": "l ll le",
        "M": "m mm mb mn",
        "N": "n nn kn gn",
        "NG": "ng n",
        "OW": "o oa ow oe oh ou ough",
        "OY": "oi oy",
        "P": "p pp",
        "R": "r rr wr rh",
        "S": "s ss c sc",
        "SH": "sh ti ci ssi ch s ss c",
        "T": "t tt ed",
        "TH": "th",
        "UH": "oo u ou o",
        "UW": "oo u o ew ue ou ui eau ough",
        "V": "v f",
        "W": "w wh u",
        "Y": "y i",
        "Z": "z zz s ss",
        "ZH": "s si g",
    }.items()
}
_LONGEST_SPELLING = 4


@dataclass(frozen=True)
class Phone:
    """A phoneme in its word. `stress` is 0, 1 or 2 on a vowel and None on a consonant."""

    phoneme: str
    stress: int | None
    syllable: int


@dataclass(frozen=True)
class Word:
    """One spoken word, in lower-case a to z and apostrophes, with at least one vowel among its phones.

    `syllables` has one piece of the spelling per vowel, and the pieces join to `text`. A piece is empty only
    when the word has more syllables than letters. `guessed`: its phones come from the grapheme-to-phoneme
    model or from spelling it out, and not from the dictionary, a rule or the user.
    """

    text: str
    phones: tuple[Phone, ...]
    syllables: tuple[str, ...]
    guessed: bool = field(default=False, compare=False, repr=False)

    @property
    def phonemes(self) -> tuple[str, ...]:
        return tuple(phone.phoneme for phone in self.phones)


def make_word(text: str, symbols: Sequence[str]) -> Word:
    """A Word from symbols such as "EH1". If none has a 1, the first vowel without a digit gets it."""
    phonemes = [symbol.rstrip("012") for symbol in symbols]
    syllables = _number_syllables(phonemes)
    needs_stress = not any(symbol.endswith("1") for symbol in symbols)
    phones = []
    for symbol, phoneme, syllable in zip(symbols, phonemes, syllables, strict=True):
        if phoneme not in VOWELS:
            stress = None
        elif symbol != phoneme:
            stress = int(symbol[-1])
        else:
            stress, needs_stress = int(needs_stress), False
        phones.append(Phone(phoneme, stress, syllable))
    return Word(text, tuple(phones), _cut_spelling(text, phonemes, syllables))


def has_vowel(symbols: Sequence[str]) -> bool:
    return any(symbol.rstrip("012") in VOWELS for symbol in symbols)


def _number_syllables(phonemes: Sequence[str]) -> list[int]:
    """Each phoneme's syllable. Consonants between vowels go to the later one as far as English allows."""
    vowels = [place for place, phoneme in enumerate(phonemes) if phoneme in VOWELS]
    starts = [
        next((start for start in range(left + 1, right) if tuple(phonemes[start:right]) in _ONSETS), right)
        for left, right in pairwise(vowels)
    ]
    return [sum(start <= place for start in starts) for place in range(len(phonemes))]


def _cut_spelling(text: str, phonemes: Sequence[str], syllables: Sequence[int]) -> tuple[str, ...]:
    """One piece of `text` per syllable. Where it has too few letters ("w"), the last pieces are empty."""
    count = syllables[-1] + 1
    if count == 1:
        return (text,)
    letters = [place for place, letter in enumerate(text) if letter != "'"]
    bare = text.replace("'", "")
    starts = _letter_starts(bare, phonemes)
    cuts = [0]
    for syllable in range(1, count):
        cut = starts[syllables.index(syllable)]
        if cut + 1 < len(bare) and bare[cut] == bare[cut + 1] and bare[cut] not in "aeiou":
            cut += 1  # run-ning
        elif bare[cut : cut + 2] == "ck":
            cut += 2  # luck-y
        cuts.append(max(cuts[-1] + 1, min(cut, len(bare) - (count - syllable))))
    places = [0, *(letters[cut] if cut < len(letters) else len(text) for cut in cuts[1:]), len(text)]
    return tuple(text[start:end] for start, end in pairwise(places))


def _letter_starts(letters: str, phonemes: Sequence[str]) -> list[int]:
    """Where each phoneme's letters start, in the cheapest alignment of the two."""
    # Letters used so far -> (cost, starts). Silent letters stay with the phoneme before them.
    best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
    for phoneme in phonemes:
        following: dict[int, tuple[float, list[int]]] = {}
        for start, (cost, starts) in best.items():
            for end in range(start, min(start + _LONGEST_SPELLING + 1, len(letters)) + 1):
                total = cost + _spelling_cost(phoneme, letters[start:end])
                if end not in following or total <= following[end][0]:
                    following[end] = (total, [*starts, start])
        best = following
    return best[max(best)][1]


def _spelling_cost(phoneme: str, letters: str) -> float:
    if not letters:
        return 0.8 if phoneme in ("Y", "W", "AH") else 1.5
    for length in range(len(letters), 0, -1):
        if letters[:length] in _USUAL_SPELLINGS[phoneme]:
            return sum(0.6 if silent == "e" else 1.0 for silent in letters[length:])
    return len(letters) + (0.0 if (letters[0] in "aeiouy") == (phoneme in VOWELS) else 2.0)
