"""A four-line verse over chords, on a given tune, and refined with words kept.

python -m benchmarks.verse --bank DATA --work WORK
"""

import argparse
from pathlib import Path

import mido

from vocalflows import EvolveSettings, Take, refine, suggest
from vocalflows_ga.export.midi import CHORD_CHANNEL
from vocalflows_ga.music import notes_of

VERSE = "the lamp is low\nthe night is long\nI wait for you\nand hum this song"
KEPT = {"lamp": 1, "song": 15}
_UNSEARCHED = EvolveSettings(generations=0)  # the search never touches a given tune's notes


def notes_in_midi(path: Path) -> list[tuple[float, int]]:
    notes, now = [], 0.0
    for message in mido.MidiFile(path):
        now += message.time
        if message.type == "note_on" and message.velocity and message.channel != CHORD_CHANNEL:
            notes.append((round(now, 2), message.note))
    return notes


def kept_part(take: Take) -> list[object]:
    return [item for items in (take.notes, take.segments) for item in items if item.word in KEPT.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bank", default="starter")
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    takes = suggest(VERSE, bank=options.bank, chords="Am F C G", seed=0)
    folder, arrangement = takes.save(options.work / "verse", force=True), takes[0].renderer.arrangement
    assert arrangement is not None
    on_chord = [
        note.midi % 12 in chord.pitch_classes
        for take in takes
        for genome in take.genomes
        for note in notes_of(genome.melody)
        if note.onset % arrangement.meter.bar_ticks in arrangement.meter.strong_beats
        and (chord := arrangement.chord_at(note.onset))
    ]
    print(f"Chord tones among notes on strong beats: {sum(on_chord)} of {len(on_chord)}")

    tune = folder / "take-03.mid"
    given = suggest(VERSE, bank=options.bank, melody=tune, seed=1, evolve=_UNSEARCHED)
    same = sum(
        [(round(note.start, 2), note.midi) for note in take.notes] == notes_in_midi(tune) for take in given
    )
    print(f"Takes that sing a given tune note for note: {same} of {len(given)}")

    refined = refine(folder, 1, keep=list(KEPT), seed=2)
    same = sum(kept_part(take) == kept_part(takes[0]) for take in refined)
    print(f"Refined takes whose kept words have the same segments and notes: {same} of {len(refined)}")


if __name__ == "__main__":
    main()
