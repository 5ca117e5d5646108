"""What a melody costs, in nats: the rules that the model does not know, and `singability`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.chords import Chord
from vocalflows_ga.music.features import Context, RhythmSoFar, Slot, TuneSoFar
from vocalflows_ga.music.grid import Grid
from vocalflows_ga.music.harmony import Key
from vocalflows_ga.music.model import Choice, Costs, costs_of, surprise
from vocalflows_ga.music.notes import TICKS_PER_QUARTER, Accent, Integers, Melody, Meter, Note, notes_of
from vocalflows_ga.music.prosody import Stress, Syllable, syllables_of


@dataclass(frozen=True)
class Rules:
    # For the share of its time that a syllable lacks in order to be clear.
    rushed: float = 6.0
    # Large but finite, so that a rule gives way when no note of the range can keep it.
    foreign_note: float = 200.0
    off_chord: float = 40.0
    # Where a note is held into another chord, or its line comes again over another.
    off_later_chord: float = 2.5
    long_note: int = 2 * TICKS_PER_QUARTER
    closing_off_tonic: float = 7.0
    # A chorus lies this many semitones above the middle of the range and the rest below it, held there at
    # this cost for each semitone to the other side.
    lift: int = 2
    off_register: float = 0.45
    # Speech falls by so many semitones over a line, and rises by so many on a stress.
    declination: float = 3.5
    stress_rise: float = 2.0


RULES = Rules()
LONGEST_GAP, _REACH = 6 * TICKS_PER_QUARTER, 12  # of the choices that the model was fitted to
_RANDOM_MELODY_COST = 7.0  # for each syllable, with random notes at random times

ChordAt = Callable[[int], Chord | None]


def rushed_costs(syllables: Sequence[Syllable], gaps: Integers, arrangement: Arrangement) -> Costs:
    """Of the ticks from each vowel to the next. `gaps` has a row for each syllable, or one for all."""
    clear = np.array([[syllable.clear_seconds(arrangement.style)] for syllable in syllables])
    return np.asarray(RULES.rushed * np.maximum(0, 1 - arrangement.seconds(1) * gaps / clear))


def _heard_at(note: Note, meter: Meter) -> int:
    """A note between beats that is held into the next chord anticipates it."""
    return note.onset + (note.onset % meter.beats.step > 0) * min(note.length // 2, meter.beats.step)


def slots_of(melody: Melody, grid: Grid, meter: Meter, chord_at: ChordAt) -> list[Slot]:
    notes = [(at, rank, note) for at, own in enumerate(melody) for rank, note in enumerate(own)]
    times = grid.read([(note.onset, note.end) for _, _, note in notes]).tolist()
    return [
        Slot(onset, end - onset, at, rank > 0, chord_at(_heard_at(note, meter)))
        for (at, rank, note), (onset, end) in zip(notes, times, strict=True)
    ]


@lru_cache(maxsize=256)
def _outside(key: Key, chord: Chord | None) -> tuple[Costs, Costs]:
    """For each pitch class: whether it cannot be sung over the chord at all, and whether it is no chord tone.

    A chord tone outside the key takes the place of its neighbour, as G# does that of G over E7 in A minor.
    """
    foreign, off_chord = np.ones(12), np.full(12, float(chord is not None))
    foreign[list(key.pitch_classes)] = 0
    if chord:
        for tone, fifths in zip(chord.pitch_classes, chord.fifths, strict=True):
            if tone not in key.pitch_classes:
                foreign[(tone + (-1 if fifths > key.sharps + 2 else 1)) % 12] = 1
        foreign[list(chord.pitch_classes)] = off_chord[list(chord.pitch_classes)] = 0
    return foreign, off_chord


def harmony_costs(melody: Melody, arrangement: Arrangement, line: int) -> Costs:
    """Of each pitch class (columns) in the place of each note (rows), wherever the line is sung."""
    key, meter, notes = arrangement.key, arrangement.meter, notes_of(melody)
    costs = np.zeros((len(notes), 12))
    shifts = [arrangement.downbeat(use) - arrangement.downbeat(line) for use in arrangement.uses[line]]
    accents = meter.accents([note.onset for note in notes])
    for row, note, accent in zip(costs, notes, accents, strict=True):
        heard = _heard_at(note, meter)
        ticks = [heard, *range(heard + meter.beats.step, note.end - meter.beats.step + 1, meter.beats.step)]
        over = dict.fromkeys(arrangement.chord_at(tick + shift) for shift in shifts for tick in ticks)
        stands_out = accent == Accent.STRONG_BEAT or note.length >= RULES.long_note or note is notes[-1]
        for rank, chord in enumerate(over):
            foreign, off_chord = _outside(key, chord)
            row += RULES.foreign_note / (1 + (rank > 0)) * foreign
            row += stands_out * (RULES.off_later_chord if rank else RULES.off_chord) * off_chord
    if arrangement.closes(line):
        chord = arrangement.chord_at(_heard_at(notes[-1], meter) + shifts[-1])
        # Over a last chord without the tonic, its root takes the tonic's place.
        home = chord.pitch_classes[0] if chord and key.triad[0] not in chord.pitch_classes else key.triad[0]
        costs[-1] += RULES.closing_off_tonic * (np.arange(12) != home)
    return costs


def _side(arrangement: Arrangement, line: int) -> int:
    """1 for a line that is ever in a chorus, -1 for the song's other lines, and 0 if it has no chorus."""
    in_chorus = any(arrangement.section_of(use).is_chorus for use in arrangement.uses[line])
    return arrangement.has_chorus * (2 * in_chorus - 1)


def centre_of(arrangement: Arrangement, line: int) -> int:
    lift = min(RULES.lift, (arrangement.high - arrangement.low) // 5)
    return (arrangement.low + arrangement.high) // 2 + lift * _side(arrangement, line)


def tune_costs(
    slots: Sequence[Slot],
    syllables: Sequence[Syllable],
    pitches: Integers,
    arrangement: Arrangement,
    line: int,
) -> Costs:
    """(note, pitch): of leaving the section's register, and in rap the contour of speech."""
    style, above = arrangement.style, pitches - centre_of(arrangement, line)
    across = _side(arrangement, line) * ((arrangement.low + arrangement.high) / 2 - pitches)
    stressed = np.array([syllables[slot.syllable].stress == Stress.STRONG for slot in slots])
    spoken = RULES.stress_rise * (stressed - 0.5) + RULES.declination * np.linspace(0.5, -0.5, len(slots))
    spoken[-1] -= RULES.stress_rise * stressed[-1]
    return np.asarray(
        style.intonation * np.abs(above - spoken[:, None])
        + style.register_cost * np.abs(above)
        + RULES.off_register * np.maximum(0, across)
    )


def choices_in(
    melody: Melody, context: Context, grid: Grid, limit: int, tune: TuneSoFar
) -> Iterator[tuple[Choice, int]]:
    """The choices that would give `melody`, each with the candidate that it took. The next line starts at
    `limit`. A note that is off the grid or far out of the range gives none.
    """
    onsets = [notes[0].onset for notes in melody]
    rhythm = RhythmSoFar(context, int(grid.read(onsets[0])), int(grid.read(limit)))
    for before, onset in pairwise(onsets):
        places = grid.places(before + 1, min(before + LONGEST_GAP, max(limit - 1, onset)))
        if onset in places and grid.holds(before):
            yield rhythm.choice(grid.read(places)), int(places.searchsorted(onset))
        rhythm.add(int(grid.read(onset)))
    pitches = np.arange(tune.centre - _REACH, tune.centre + _REACH + 1)
    for note in notes_of(melody):
        if pitches[0] <= note.midi <= pitches[-1]:
            yield tune.choice(pitches), int(note.midi - pitches[0])
        tune.add(note.midi)


def singability(words: Sequence[Word], melody: Melody, arrangement: Arrangement, line: int) -> float:
    """How unlikely and how rushed a melody is, for each syllable: about 1 for random notes."""
    syllables, grid = syllables_of(words), arrangement.grid_under(notes[0].onset for notes in melody)
    context = Context(syllables, grid.meter)
    slots = slots_of(melody, grid, arrangement.meter, arrangement.chord_at)
    tune = TuneSoFar(context, slots, arrangement.key, centre_of(arrangement, line))
    limit = min(arrangement.downbeat(line + 1), melody[-1][-1].end + arrangement.meter.bar_ticks)
    choices = choices_in(melody, context, grid, limit, tune)
    gaps = np.diff([*(notes[0].onset for notes in melody), melody[-1][-1].end])[:, None]
    total = sum(surprise(costs_of(choice), taken) for choice, taken in choices)
    return float(total + rushed_costs(syllables, gaps, arrangement).sum()) / (
        _RANDOM_MELODY_COST * len(melody)
    )
