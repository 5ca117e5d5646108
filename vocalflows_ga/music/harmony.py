"""Keys: reading them, spelling notes in them, and finding the key of some music."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.notes import (
    NAME_PATTERN,
    alteration,
    capitalised,
    fifths_from_c,
    name_at_fifths,
    pitch_class,
    plain_accidentals,
)

# The sharps that each mode adds to the signature of the major key on the same tonic.
MODE_SHARPS = {
    "major": 0,
    "minor": -3,
    "dorian": -2,
    "phrygian": -4,
    "lydian": 1,
    "mixolydian": -1,
    "locrian": -5,
}
MODE_ALIASES = {
    "": "major",
    "maj": "major",
    "ionian": "major",
    "m": "minor",
    "min": "minor",
    "aeolian": "minor",
}


@dataclass(frozen=True)
class Key:
    tonic: str
    mode: str

    def __str__(self) -> str:
        return f"{self.tonic} {self.mode}"

    @property
    def sharps(self) -> int:
        """The key signature; flats are negative."""
        return fifths_from_c(self.tonic) + MODE_SHARPS[self.mode]

    @property
    def pitch_classes(self) -> tuple[int, ...]:
        """The seven degrees, from the tonic up."""
        tonic = pitch_class(self.tonic)
        scale = (7 * fifths % 12 for fifths in range(self.sharps - 1, self.sharps + 6))
        return tuple(sorted(scale, key=lambda degree: (degree - tonic) % 12))

    @property
    def triad(self) -> tuple[int, ...]:
        return self.pitch_classes[0:5:2]

    def transposed(self, semitones: int) -> "Key":
        """With the signature that has the fewest accidentals."""
        sharps = (self.sharps + 7 * semitones + 5) % 12 - 5 if semitones % 12 else self.sharps
        return Key(name_at_fifths(sharps - MODE_SHARPS[self.mode]), self.mode)

    def spell(self, midi: int, chord_fifths: Sequence[int] = ()) -> tuple[str, int]:
        """The name and octave of a pitch, such as ("Bb", 3). Outside the key, a chord may spell it."""
        # Twelve consecutive fifths name each pitch class once; these reach a minor key's leading note.
        flattest = self.sharps - 3
        fifths = flattest + (7 * midi - flattest) % 12
        if midi % 12 not in self.pitch_classes:
            fifths = next((own for own in chord_fifths if (own - fifths) % 12 == 0), fifths)
        name = name_at_fifths(fifths)
        return name, (midi - alteration(name)) // 12 - 1

    def note_name(self, midi: int) -> str:
        name, octave = self.spell(midi)
        return f"{name}{octave}"


COMMON_KEYS = tuple(
    Key(name_at_fifths(sharps - MODE_SHARPS[mode]), mode)
    for sharps in sorted(range(-6, 7), key=abs)
    for mode in ("major", "minor")
)


def parse_key(text: str) -> Key:
    """A key from "A minor", "Am", "f# major", "Bb", "E flat" or "D dorian"."""
    plain = re.sub(r"[ -]?sharp", "#", plain_accidentals(text), flags=re.IGNORECASE)
    plain = re.sub(r"[ -]?flat", "b", plain, flags=re.IGNORECASE)
    match = re.fullmatch(rf"({NAME_PATTERN})[\s_-]*([A-Za-z]*)", plain)
    if match:
        mode = "major" if match[2] == "M" else MODE_ALIASES.get(match[2].lower(), match[2].lower())
        if mode in MODE_SHARPS:
            return _with_writable_signature(Key(capitalised(match[1]), mode))
    raise VocalFlowsError(
        f'Unknown key "{text}": give a note and a mode, such as "A minor", "Bb" or "D dorian".'
    )


def _with_writable_signature(key: Key) -> Key:
    """D# major would need nine sharps, so it becomes Eb major."""
    if abs(key.sharps) <= 7:
        return key
    return Key(name_at_fifths(fifths_from_c(key.tonic) + (-12 if key.sharps > 0 else 12)), key.mode)


def best_key(weights: Sequence[float], homes: Sequence[Sequence[int]]) -> Key:
    """The major or minor key that holds most of the twelve pitch classes' `weights`.

    Among equals it takes the one whose tonic chord is most like `homes`: the chords or single notes, root
    first, that the music opens or closes on, the most telling first.
    """

    def fit(key: Key) -> tuple[float, float, float]:
        at_home = sum(
            ((home[0] == key.triad[0]) + 0.5 * (set(home[:3]) <= set(key.triad))) / rank
            for rank, home in enumerate(homes, start=1)
        )
        in_scale = sum(weights[degree] for degree in key.pitch_classes)
        # A minor key's raised seventh, as in the E of "Am Dm E", is hardly foreign to it.
        if key.mode == "minor" and any(home[0] == key.triad[0] for home in homes):
            in_scale += 0.9 * weights[(key.triad[0] - 1) % 12]
        return round(in_scale, 6), at_home, sum(weights[degree] for degree in key.triad)

    return max(COMMON_KEYS, key=fit)
