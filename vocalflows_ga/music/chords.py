"""Chord symbols, and bars of them as musicians write them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.harmony import Key, best_key
from vocalflows_ga.music.notes import (
    EIGHTH,
    NAME_PATTERN,
    Meter,
    capitalised,
    fifths_from_c,
    name_at_fifths,
    pitch_class,
    plain_accidentals,
)

# Each kind of chord's semitones above its root.
QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "5": (0, 7),
    "6": (0, 4, 7, 9),
    "m6": (0, 3, 7, 9),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "m7": (0, 3, 7, 10),
    "mmaj7": (0, 3, 7, 11),
    "9": (0, 4, 7, 10, 14),
    "maj9": (0, 4, 7, 11, 14),
    "m9": (0, 3, 7, 10, 14),
    "11": (0, 4, 7, 10, 14, 17),
    "maj11": (0, 4, 7, 11, 14, 17),
    "m11": (0, 3, 7, 10, 14, 17),
    "13": (0, 4, 7, 10, 14, 21),
    "maj13": (0, 4, 7, 11, 14, 21),
    "m13": (0, 3, 7, 10, 14, 21),
    "sus2": (0, 2, 7),
    "sus4": (0, 5, 7),
    "dim": (0, 3, 6),
    "dim7": (0, 3, 6, 9),
    "m7b5": (0, 3, 6, 10),
    "aug": (0, 4, 8),
}
# What may follow the kind: the semitones that it takes out of the chord, and those that it puts in.
CHANGES: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "b5": ((7,), (6,)),
    "#5": ((7,), (8,)),
    "b9": ((14,), (13,)),
    "#9": ((14,), (15,)),
    "#11": ((17,), (18,)),
    "b13": ((21,), (20,)),
    "add9": ((), (14,)),
    "add11": ((), (17,)),
    "add13": ((), (21,)),
    "sus2": ((3, 4), (2,)),
    "sus4": ((3, 4), (5,)),
    "no3": ((3, 4), ()),
    "no5": ((7,), ()),
}
# Other ways to write them, rewritten in this order.
_SPELLINGS = {
    r"[(), ]": "",
    r"^(min(or)?|mi|-)": "m",
    r"^(m?)(Δ|\^)(?!\d)": r"\1maj7",
    r"^(m?)(major|maj|ma(?!d)|M|Δ|\^)": r"\1maj",
    r"^maj(?![79]|1[13])": "",
    r"^[°o]": "dim",
    r"^[øØ]7?": "m7b5",
    r"^(\+|aug)([79])": r"\2#5",
    r"^\+$": "aug",
    r"(?<=\d)(\+|aug)$": "#5",
    r"(?<=\d)\+": "#",
    r"(?<=\d)-": "b",
    r"^(m?6)/?9": r"\1add9",
    r"^(m?)2$": r"\1add9",
    r"^4$": "sus4",
    r"add2": "add9",
    r"add4": "add11",
    r"add6": "add13",
    r"sus(?![24])": "sus4",
    r"^7?alt$": "7#5#9",
}
_CHANGE = "|".join(CHANGES)
_SUFFIX = re.compile(rf"({'|'.join(sorted(QUALITIES, key=len, reverse=True))})((?:{_CHANGE})*)")
_SYMBOL = re.compile(rf"({NAME_PATTERN})(.*?)(?:/({NAME_PATTERN}))?")
_NO_CHORD = re.compile(r"(?i)\(?(n\.?c\.?|n/c)\)?")
_LABEL = re.compile(r"\[([^\[\]]+)\]:?|\b((?:(?:pre|post)[- ]?)?[a-z]{4,}(?: ?\d+)?) ?:", re.IGNORECASE)
_FIFTHS = (0, -5, 2, -3, 4, -1, -6, 1, 8, 3, -2, 5)  # from the root, by semitones
_HOLDS = ("/", ".")
MAX_CHARACTERS = 10_000


@dataclass(frozen=True)
class Chord:
    root: str
    quality: str = ""
    bass: str | None = None
    changes: tuple[str, ...] = ()

    def __str__(self) -> str:
        suffix = "".join((self.quality, *self.changes)).replace("6add9", "6/9")
        # "Cb5" would be a chord on C flat.
        suffix = f"({suffix})" if suffix.startswith(("b", "#")) else suffix
        return self.root + suffix + (f"/{self.bass}" if self.bass else "")

    @property
    def pitch_classes(self) -> tuple[int, ...]:
        """The chord tones, root first. The bass of a slash chord is left to the accompaniment."""
        steps = QUALITIES[self.quality]
        for out, new in map(CHANGES.__getitem__, self.changes):
            steps = tuple(sorted({*steps}.difference(out).union(new)))
        return tuple(dict.fromkeys((pitch_class(self.root) + step) % 12 for step in steps))

    @property
    def fifths(self) -> tuple[int, ...]:
        """How each chord tone is spelled, as fifths from C."""
        root = self.pitch_classes[0]
        return tuple(fifths_from_c(self.root) + _FIFTHS[(tone - root) % 12] for tone in self.pitch_classes)

    def moved(self, fifths: int) -> "Chord":
        def name(old: str) -> str:
            place = fifths_from_c(old) + fifths
            return name_at_fifths(place + 12 * (place < -6) - 12 * (place > 10))

        return replace(self, root=name(self.root), bass=self.bass and name(self.bass))


# The chords that share a bar. None is no chord, and one that is held for several beats comes several times.
Bar = tuple[Chord | None, ...]


def changes_in(bar: Bar, meter: Meter) -> list[tuple[int, Chord | None]]:
    """Each chord with its tick in the bar. Where the beats do not divide, the earlier chords get more."""
    places = meter.beats if len(bar) <= len(meter.beats) else range(0, meter.bar_ticks, EIGHTH)
    if len(bar) > len(places):
        raise VocalFlowsError(f"A bar of {meter} cannot hold {len(bar)} chords: {chords_text([bar])}.")
    return [
        (places[math.ceil(at * len(places) / len(bar))], chord)
        for at, chord in enumerate(bar)
        if not at or chord != bar[at - 1]
    ]


def chords_text(bars: Sequence[Bar]) -> str:
    """What `parse_chords` reads back. Bar lines are written only if a bar has several chords."""
    texts = [" ".join(str(chord or "N.C.") for chord in bar) for bar in bars]
    return f"| {' | '.join(texts)} |" if any(len(bar) > 1 for bar in bars) else " ".join(texts)


def plain_name(name: str) -> str:
    """Of a section, so that "Pre-chorus" is "prechorus"."""
    return re.sub(r"[\W_]", "", name).lower()


def parse_chart(text: str) -> dict[str, tuple[Bar, ...]]:
    """The bars after each label, as in "Verse: Am F; Chorus: C G". Those before any label are under ""."""
    if len(text) > MAX_CHARACTERS:
        raise VocalFlowsError(f"The chords are longer than the limit of {MAX_CHARACTERS:,} characters.")
    text = _LABEL.sub(lambda label: f" {label[1]} " if label[1] and _chord(label[1]) else label[0], text)
    labels = [label for label in _LABEL.finditer(text) if not _chord(label[1] or label[2])]
    stops = [*(label.start() for label in labels), len(text)]
    chart = {"": parse_chords(text[: stops[0]])} if text[: stops[0]].strip() or not labels else {}
    for label, stop in zip(labels, stops[1:], strict=True):
        if plain_name(name := (label[1] or label[2]).strip()) in map(plain_name, chart):
            raise VocalFlowsError(f'The chords of "{name}" are given twice.')
        chart[name] = parse_chords(text[label.end() : stop])
    return chart


def parse_chords(text: str) -> tuple[Bar, ...]:
    """With bar lines, the chords between two of them share a bar. Without, each chord has its own."""
    plain = plain_accidentals(text).replace("–", "-").replace("—", "-").replace("−", "-")
    if "|" in plain:
        # Dashes part chords, but in "C - - G" or "C - G -" they are beats.
        plain = "|".join(
            bar.replace(" -", " / ") if re.search(r" - +-| - *$", bar) else bar for bar in plain.split("|")
        )
    bars: list[Bar] = []
    opening = 0  # of the stretch that a repeat sign plays again
    for piece in re.split(r"(\|+:|:\|+:?)|[|\n;]", plain) if "|" in plain else [plain]:
        if piece and "|" in piece:
            bars += bars[opening:] * piece.startswith(":")
            opening = len(bars)
        elif symbols := _symbols(piece or "", dashes_part=bool(re.search(r"m7?-(\s|$)", plain))):
            for own in [symbols] if "|" in plain else [[symbol] for symbol in symbols]:
                bars.append(bars[-1] if own == ["%"] and bars else _bar(own, bars, "|" in plain))
    if not bars:
        raise VocalFlowsError(f'There is no chord in "{text.strip()}": write them like "Am F C G".')
    return tuple(bars)


def _symbols(text: str, *, dashes_part: bool) -> list[str]:
    """A dash that ends a symbol means minor, as in "C- F-", unless minor is also written "m-"."""
    symbols = []
    for word in re.findall(r"(?:\([^()]*\)|[^\s,;])+", text):
        word = word.rstrip("-") if dashes_part else word
        if re.fullmatch(r"\([^()]*\)", word) and not _NO_CHORD.fullmatch(word):
            symbols += _symbols(word[1:-1], dashes_part=dashes_part)
            continue
        parts = [word] if _chord(word) else re.split(r"-(?=[A-Ga-gNn%])", word)
        symbols += [part for part in parts if part.strip("-")]
    return symbols


def _bar(symbols: Sequence[str], earlier: Sequence[Bar], has_bar_lines: bool) -> Bar:
    chords: list[Chord | None] = [earlier[-1][-1]] if earlier else []
    for symbol in symbols:
        if symbol in (*_HOLDS, "%") and not chords:
            raise VocalFlowsError(f'"{symbol}" repeats a chord, but none comes before it.')
        if symbol in _HOLDS and not has_bar_lines:
            raise VocalFlowsError(f'"{symbol}" holds a chord for a beat, so mark the bars: "C / / G | Am".')
        if symbol in (*_HOLDS, "%"):
            chords.append(chords[-1])
        elif (chord := _chord(symbol)) or _NO_CHORD.fullmatch(symbol):
            chords.append(chord)
        else:
            raise VocalFlowsError(
                f'Unknown chord "{symbol[:40]}": write chords like C, F#m, G7, Bbmaj7, Dsus4, E7#9 or C/E.'
            )
    return tuple(chords[bool(earlier) :])


def _chord(symbol: str) -> Chord | None:
    # "a-b5" is two chords.
    if not (written := _SYMBOL.fullmatch(symbol)) or written[2].startswith("-b"):
        return None
    # Only the case of a lone M matters: "CM7" is major, and "CMIN7" minor.
    for suffix in (written[2].replace("Maj", "maj"), written[2].lower()):
        for spelling, usual in _SPELLINGS.items():
            suffix = re.sub(spelling, usual, suffix)
        if read := _SUFFIX.fullmatch(suffix):
            bass = written[3] and capitalised(written[3])
            return Chord(capitalised(written[1]), read[1], bass, tuple(re.findall(_CHANGE, read[2])))
    return None


def key_of_chords(chords: Sequence[Chord]) -> Key:
    weights = [float(sum(degree in chord.pitch_classes for chord in chords)) for degree in range(12)]
    return best_key(weights, [chords[0].pitch_classes, chords[-1].pitch_classes])
