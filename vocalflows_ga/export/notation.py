"""What the exports share: written syllables with their notes, sections, voiced chords and note values."""

from collections.abc import Sequence
from dataclasses import dataclass

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music import TICKS_PER_QUARTER, Arrangement, Chord, Melody, Meter, Note
from vocalflows_ga.music.notes import pitch_class

# Ticks in a quarter note of the files that are written.
FILE_TICKS = 480
# The lowest MIDI pitch of the bass, and of the octave in which a chord is voiced.
_BASS_FROM, _CHORD_FROM = 36, 55


@dataclass(frozen=True)
class NoteValue:
    ticks: int
    name: str
    dotted: bool = False
    triplet: bool = False


_PLAIN = {"whole": 96, "half": 48, "quarter": 24, "eighth": 12, "16th": 6, "32nd": 3}
_TRIPLET = {"quarter": 16, "eighth": 8, "16th": 4, "32nd": 2, "64th": 1}
_STRAIGHT_VALUES = sorted(
    [NoteValue(ticks, name) for name, ticks in _PLAIN.items()]
    + [NoteValue(ticks * 3 // 2, name, dotted=True) for name, ticks in _PLAIN.items() if ticks % 2 == 0],
    key=lambda value: -value.ticks,
)
_TRIPLET_VALUES = [NoteValue(ticks, name, triplet=True) for name, ticks in _TRIPLET.items()]


@dataclass(frozen=True)
class SungSyllable:
    text: str
    starts_word: bool
    ends_word: bool
    notes: tuple[Note, ...]

    @property
    def hyphenated(self) -> str:
        return self.text if self.ends_word else f"{self.text}-"


def sung_syllables(lines: Sequence[Sequence[Word]], melodies: Sequence[Melody]) -> list[SungSyllable]:
    sung = []
    for words, melody in zip(lines, melodies, strict=True):
        # A word with more syllables than letters, such as "w", has empty pieces, which editors would drop.
        written = [
            (text or "_", index == 0, index == len(word.syllables) - 1)
            for word in words
            for index, text in enumerate(word.syllables)
        ]
        sung += [SungSyllable(*syllable, notes) for syllable, notes in zip(written, melody, strict=True)]
    return sung


def section_marks(arrangement: Arrangement) -> list[tuple[int, str]]:
    """Each section's first bar and its name. A stanza with no tag is named by its number."""
    return [
        (arrangement.first_bar(section), section.name or f"Part {number}")
        for number, section in enumerate(arrangement.sections, 1)
    ]


def voicing(chord: Chord) -> list[int]:
    """The bass note, and the chord tones within one octave above it."""
    bass = _BASS_FROM + (pitch_class(chord.bass or chord.root) - _BASS_FROM) % 12
    return [bass, *(_CHORD_FROM + (tone - _CHORD_FROM) % 12 for tone in chord.pitch_classes)]


def note_values(start: int, end: int, meter: Meter, *, is_rest: bool) -> list[tuple[int, NoteValue]]:
    """The values, with their onsets, that fill `start` to `end` and leave the beats easy to see."""
    pieces = []
    while start < end:
        room = min(end, start + _longest_from(start % meter.bar_ticks, end - start, meter, is_rest)) - start
        is_straight = start % 3 == 0 and room % 3 == 0
        value = next(v for v in (_STRAIGHT_VALUES if is_straight else _TRIPLET_VALUES) if v.ticks <= room)
        pieces.append((start, value))
        start += value.ticks
    return pieces


def _longest_from(place: int, wanted: int, meter: Meter, is_rest: bool) -> int:
    beat = meter.beats.step
    to_bar_line = meter.bar_ticks - place
    to_strong_beat = min([tick - place for tick in meter.strong_beats if tick > place] + [to_bar_line])
    if place % 3 or min(wanted, to_bar_line) % 3:
        # Triplets are written beat by beat.
        return min(TICKS_PER_QUARTER - place % TICKS_PER_QUARTER, to_bar_line)
    if place % beat:
        is_plain_syncopation = not is_rest and not meter.is_compound and 2 * (place % beat) == beat
        crosses_whole = is_plain_syncopation and wanted in (beat, 3 * beat // 2) and wanted <= to_strong_beat
        return wanted if crosses_whole else min(beat - place % beat, to_bar_line)
    longest = min(wanted, to_strong_beat if is_rest else to_bar_line)
    ends_on_beat_or_dot = longest < beat or (
        not is_rest and not meter.is_compound and 2 * longest == 3 * beat
    )
    if ends_on_beat_or_dot:
        return longest
    beats = longest // beat
    # Three compound beats have no single value.
    return beat * (2 if meter.is_compound and beats == 3 else beats)
