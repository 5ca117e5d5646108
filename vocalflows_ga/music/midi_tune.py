"""Reads the melody out of a MIDI file."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean

import mido

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.harmony import Key, best_key, parse_key
from vocalflows_ga.music.midi_file import DEFAULT_TEMPO, Track, read_tracks
from vocalflows_ga.music.notes import SIXTEENTH, TICKS_PER_QUARTER, Note

DRUM_CHANNEL = 9
LOWEST_PITCH = 21  # below the piano's keys, notes are switches for sampled instruments
MAX_NOTES = 5000  # setting a lyric under them takes memory by the square of their number
LEAD_NAMES = re.compile(r"melod|vocal|voice|vox|lead|sing|tune", re.IGNORECASE)
BACKING_NAMES = re.compile(r"bass|chord|pad|drum|perc|back|harmon|accomp", re.IGNORECASE)


@dataclass(frozen=True)
class Tolerances:
    # Notes struck within this many ticks are one chord.
    chord_ticks: float = 1.6
    # A note is accompaniment if a higher one is held through this share of it.
    covered_share: float = 0.75
    # The grids that a beat may be on, in ticks, each with the ticks of error by which it must win.
    grids: tuple[tuple[int, float], ...] = ((6, 0.0), (8, 1.4), (3, 1.3), (4, 1.45), (1, 6.0))
    # Many programs write C major whatever was played, so a signature must hold this share of the tune.
    in_key_share: float = 0.9


TOLERANCES = Tolerances()


@dataclass(frozen=True)
class Tune:
    """One note at a time, with the tempo, meter and key in force at the first."""

    notes: tuple[Note, ...]
    bpm: float
    meter: str
    key: Key
    changes_time: bool


@dataclass(frozen=True)
class _Played:
    start: float
    end: float
    midi: int


def read_tune(path: Path) -> Tune:
    tracks = _with_full_first_bar(read_tracks(path))
    parts = [(_track_name(track), part) for track in tracks for part in _parts(track)]
    if not parts:
        raise VocalFlowsError(f"The MIDI file {path} has no notes to sing, drums aside.")
    most_notes = max(len(_top_line(part)) for _, part in parts)
    _, part = max(parts, key=lambda named: _likeness_to_melody(named[0], named[1], most_notes))
    played = _top_line(part)
    if len(played) > MAX_NOTES:
        raise VocalFlowsError(f"The tune has {len(played):,} notes, and the limit is {MAX_NOTES:,}.")
    notes = _quantise(played)

    events = sorted((event for track in tracks for event in track if event[1].is_meta), key=lambda e: e[0])
    tempos = [message.tempo for message in _in_force(events, "set_tempo", played)] or [DEFAULT_TEMPO]
    meters = [f"{m.numerator}/{m.denominator}" for m in _in_force(events, "time_signature", played)]
    signatures = [parse_key(message.key) for message in _in_force(events, "key_signature", played)]
    return Tune(
        notes=notes,
        bpm=round(mido.tempo2bpm(max(tempos[0], 1)), 2),
        meter=meters[0] if meters else "4/4",
        key=_key_of(notes, signatures[0] if signatures else None),
        changes_time=len(set(tempos)) > 1 or len(set(meters)) > 1,
    )


def _with_full_first_bar(tracks: list[Track]) -> list[Track]:
    """Notation programs save a pickup as one bar of a shorter meter; it becomes the end of a whole bar."""
    meters = {now: message for track in tracks for now, message in track if message.type == "time_signature"}
    if 0 not in meters:
        return tracks
    bars = {now: 4 * TICKS_PER_QUARTER * m.numerator / m.denominator for now, m in meters.items()}
    pickup = bars[0]
    delay = bars.get(pickup, 0) - pickup
    if delay <= 0:
        return tracks
    delayed = [
        [(now + delay, m) for now, m in track if now or m.type != "time_signature"] for track in tracks
    ]
    return [[(0, meters[pickup])], *delayed]


def _track_name(track: Track) -> str:
    return next((message.name for _, message in track if message.type == "track_name"), "")


def _parts(track: Track) -> list[list[_Played]]:
    """The notes of each channel, since a type 0 file has every instrument in one track."""
    parts: dict[int, list[_Played]] = defaultdict(list)
    held: dict[tuple[int, int], list[float]] = defaultdict(list)
    for now, message in track:
        if message.type not in ("note_on", "note_off") or message.channel == DRUM_CHANNEL:
            continue
        if message.note < LOWEST_PITCH:
            continue
        starts = held[message.channel, message.note]
        if message.type == "note_on" and message.velocity > 0:
            starts.append(now)
        elif starts:
            parts[message.channel].append(_Played(starts.pop(0), now, message.note))
    for (channel, midi), starts in held.items():
        parts[channel] += [_Played(start, start + TICKS_PER_QUARTER, midi) for start in starts]
    return [part for part in parts.values() if part]


def _top_line(part: list[_Played]) -> list[_Played]:
    line: list[_Played] = []
    for note in sorted(part, key=lambda note: (note.start, -note.midi)):
        if line and note.start - line[-1].start <= TOLERANCES.chord_ticks:
            line[-1] = max(line[-1], note, key=lambda note: note.midi)
        elif not line or not _covers(line[-1], note):
            line.append(note)
    return line


def _covers(held: _Played, note: _Played) -> bool:
    least_overlap = max(SIXTEENTH, TOLERANCES.covered_share * (note.end - note.start))
    return held.midi > note.midi and held.end - note.start > least_overlap


def _likeness_to_melody(name: str, part: list[_Played], most_notes: int) -> float:
    """A melody is named so, or plays many notes, one at a time, by small steps, above the bass."""
    line = _top_line(part)
    named = 3 * bool(LEAD_NAMES.search(name)) - 4 * bool(BACKING_NAMES.search(name))
    steps = [0 < abs(second.midi - first.midi) <= 2 for first, second in pairwise(line)]
    pitch = fmean(note.midi for note in line)
    out_of_voice = max(0.0, 57 - pitch, pitch - 79) / 8
    enough_notes = min(1.0, 3 * len(line) / most_notes)
    return named + 2 * len(line) / len(part) + fmean(steps or [0]) + 2 * enough_notes - out_of_voice


def _quantise(line: list[_Played]) -> tuple[Note, ...]:
    """Snaps each beat to sixteenths, unless it was clearly played in triplets or thirty-seconds."""
    grids: dict[int, int] = {}
    onsets: list[int] = []
    for beat, notes in groupby(line, key=lambda note: _beat_of(note.start)):
        starts = [note.start for note in notes]
        grids[beat] = _best_grid(starts)
        for start in starts:
            onsets.append(max(_snap(start, grids[beat]), onsets[-1] + 1 if onsets else 0))
    quantised = []
    for note, onset, following in zip(line, onsets, [*onsets[1:], None], strict=True):
        end = _snap(note.end, grids.get(_beat_of(note.end), SIXTEENTH))
        end = max(end, onset + grids[_beat_of(note.start)])
        quantised.append(Note(onset, min(end, following or end) - onset, note.midi))
    return tuple(quantised)


def _beat_of(tick: float) -> int:
    # A note played just ahead of a beat belongs to it.
    return int((tick + 2.5) // TICKS_PER_QUARTER)


def _snap(tick: float, grid: int) -> int:
    return grid * round(tick / grid)


def _best_grid(starts: list[float]) -> int:
    def misfit(candidate: tuple[int, float]) -> tuple[int, float]:
        grid, handicap = candidate
        merged = len(starts) - len({_snap(start, grid) for start in starts})
        errors = [abs(start - _snap(start, grid)) for start in starts]
        return merged, max(errors) + handicap

    return min(TOLERANCES.grids, key=misfit)[0]


def _in_force(events: Track, kind: str, line: list[_Played]) -> list[mido.Message]:
    """The message of this kind that holds at the first note, then those that come during the tune."""
    start = line[0].start + TOLERANCES.chord_ticks
    of_kind = [(now, message) for now, message in events if message.type == kind and now < line[-1].end]
    before = [message for now, message in of_kind if now <= start]
    return before[-1:] + [message for now, message in of_kind if now > start]


def _key_of(notes: tuple[Note, ...], signature: Key | None) -> Key:
    weights = [float(sum(note.length for note in notes if note.midi % 12 == degree)) for degree in range(12)]
    if signature:
        in_key = sum(weights[degree] for degree in signature.pitch_classes)
        if in_key >= TOLERANCES.in_key_share * sum(weights):
            return signature
    return best_key(weights, [[notes[-1].midi % 12], [notes[0].midi % 12]])
