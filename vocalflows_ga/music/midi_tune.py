"""Reads the melody out of a MIDI file."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import mido

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.harmony import parse_key
from vocalflows_ga.music.midi_file import DEFAULT_TEMPO, Track, read_tracks
from vocalflows_ga.music.notes import SIXTEENTH, TICKS_PER_QUARTER
from vocalflows_ga.music.tune import LEAD_IN_MARKER, Played, Tune, key_of_notes, quantised

DRUM_CHANNEL = 9
LOWEST_PITCH = 21  # below the piano's keys, notes are switches for sampled instruments
LEAD_NAMES = re.compile(r"melod|vocal|voice|vox|lead|sing|tune", re.IGNORECASE)
BACKING_NAMES = re.compile(r"bass|chord|pad|drum|perc|back|harmon|accomp", re.IGNORECASE)


@dataclass(frozen=True)
class Tolerances:
    # Notes struck within this many ticks are one chord.
    chord_ticks: float = 1.6
    # A note is accompaniment if a higher one is held through this share of it.
    covered_share: float = 0.75
    # Lyrics belong to a part if they start this share of its notes.
    worded_share: float = 0.25


TOLERANCES = Tolerances()


def read_tune(path: Path) -> Tune:
    tracks = _with_full_first_bar(read_tracks(path))
    parts = [(track, part) for track in tracks for part in _parts(track)]
    if not parts:
        raise VocalFlowsError(f"The MIDI file {path} has no notes to sing, drums aside.")
    most_notes = max(len(_top_line(part)) for _, part in parts)
    every_lyric = max(map(_lyrics, tracks), key=len)
    track, part = max(parts, key=lambda each: _likeness_to_melody(each[0], each[1], most_notes, every_lyric))
    played = _top_line(part)
    notes = quantised(played)

    events = sorted((event for track in tracks for event in track if event[1].is_meta), key=lambda e: e[0])
    tempos = [message.tempo for message in _in_force(events, "set_tempo", played)] or [DEFAULT_TEMPO]
    meters = [f"{m.numerator}/{m.denominator}" for m in _in_force(events, "time_signature", played)]
    signatures = [parse_key(message.key) for message in _in_force(events, "key_signature", played)]
    return Tune(
        notes=notes,
        bpm=round(mido.tempo2bpm(max(tempos[0], 1)), 2),
        meter=meters[0] if meters else "4/4",
        key=key_of_notes(notes, signatures[0] if signatures else None),
        changes_time=len(set(tempos)) > 1 or len(set(meters)) > 1,
        lyrics=_on_notes(_lyrics(track) or every_lyric, played),
        has_lead_in=any(not now and m.type == "marker" and m.text == LEAD_IN_MARKER for now, m in events),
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


def _parts(track: Track) -> list[list[Played]]:
    """The notes of each channel, since a type 0 file has every instrument in one track."""
    parts: dict[int, list[Played]] = defaultdict(list)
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
            parts[message.channel].append(Played(starts.pop(0), now, message.note))
    for (channel, midi), starts in held.items():
        parts[channel] += [Played(start, start + TICKS_PER_QUARTER, midi) for start in starts]
    return [part for part in parts.values() if part]


def _top_line(part: list[Played]) -> list[Played]:
    line: list[Played] = []
    for note in sorted(part, key=lambda note: (note.start, -note.midi)):
        if line and note.start - line[-1].start <= TOLERANCES.chord_ticks:
            line[-1] = max(line[-1], note, key=lambda note: note.midi)
        elif not line or not _covers(line[-1], note):
            line.append(note)
    return line


def _covers(held: Played, note: Played) -> bool:
    least_overlap = max(SIXTEENTH, TOLERANCES.covered_share * (note.end - note.start))
    return held.midi > note.midi and held.end - note.start > least_overlap


def _lyrics(track: Track) -> list[tuple[float, str]]:
    """Karaoke files have them as text, after headers that start with "@"."""
    is_karaoke = any(message.type == "text" and message.text.startswith("@") for _, message in track)
    texts = [(now, m.text) for now, m in track if m.type == "lyrics" or (is_karaoke and m.type == "text")]
    return [(now, text) for now, text in texts if not text.startswith(("@", "%"))]


def _on_notes(lyrics: list[tuple[float, str]], line: list[Played]) -> tuple[str, ...]:
    """The text that starts with each note, or nothing if few notes have any."""
    starts, texts, opens_line = [note.start for note in line], [""] * len(line), False
    for now, text in lyrics:
        opens_line |= text.startswith(("/", "\\", "\r", "\n"))
        after = bisect_left(starts, now, hi=len(starts) - 1)
        at = min(max(after - 1, 0), after, key=lambda at: abs(starts[at] - now))
        if re.search(r"\w", text) and abs(starts[at] - now) <= SIXTEENTH:
            texts[at] += "\n" * (opens_line and not texts[at]) + text.strip("/\\\r\n")
            opens_line = False
        opens_line |= text.rstrip(" ").endswith(("\r", "\n"))
    return tuple(texts) if sum(map(bool, texts)) >= TOLERANCES.worded_share * len(line) else ()


def _likeness_to_melody(
    track: Track, part: list[Played], most_notes: int, lyrics: list[tuple[float, str]]
) -> float:
    """A melody is named so, has the lyrics, or plays many notes singly, by small steps, above the bass."""
    line, name = _top_line(part), _track_name(track)
    worded = 4 * sum(map(bool, _on_notes(lyrics, line))) / max(len(lyrics), len(line))
    named = 3 * bool(LEAD_NAMES.search(name)) - 4 * bool(BACKING_NAMES.search(name))
    steps = [0 < abs(second.midi - first.midi) <= 2 for first, second in pairwise(line)]
    pitch = fmean(note.midi for note in line)
    out_of_voice = max(0.0, 57 - pitch, pitch - 79) / 8
    enough_notes = min(1.0, 3 * len(line) / most_notes)
    return named + worded + 2 * len(line) / len(part) + fmean(steps or [0]) + 2 * enough_notes - out_of_voice


def _in_force(events: Track, kind: str, line: list[Played]) -> list[mido.Message]:
    """The message of this kind that holds at the first note, then those that come during the tune."""
    start = line[0].start + TOLERANCES.chord_ticks
    of_kind = [(now, message) for now, message in events if message.type == kind and now < line[-1].end]
    before = [message for now, message in of_kind if now <= start]
    return before[-1:] + [message for now, message in of_kind if now > start]
