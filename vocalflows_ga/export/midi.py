"""A take as a Standard MIDI File."""

import io
from collections.abc import Sequence

import mido

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.export.notation import FILE_TICKS, section_marks, sung_syllables, voicing
from vocalflows_ga.music import TICKS_PER_QUARTER, Arrangement, Key, Melody
from vocalflows_ga.music.notes import name_at_fifths
from vocalflows_ga.music.tune import LEAD_IN_MARKER

VOICE_PROGRAM = 53  # General MIDI's "Voice Oohs"
VELOCITY, CHORD_VELOCITY = 90, 56
CHORD_CHANNEL = 1
MELISMA = "-"  # the only text that OpenUtau reads as the syllable going on

_Event = tuple[int, mido.Message | mido.MetaMessage]


def midi_bytes(
    lines: Sequence[Sequence[Word]], melodies: Sequence[Melody], arrangement: Arrangement
) -> bytes:
    """A type 1 file of whole bars: tempo and sections, the voice with its lyrics, and any chords."""
    meter = arrangement.meter
    marks = [(0, LEAD_IN_MARKER)] * arrangement.lead_in_bars + section_marks(arrangement)
    time = {"numerator": meter.count, "denominator": meter.unit, "clocks_per_click": meter.beats.step}
    conductor: list[_Event] = [
        (0, mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(arrangement.bpm))),
        (0, mido.MetaMessage("time_signature", **time)),
        (0, mido.MetaMessage("key_signature", key=_signature(arrangement.key))),
        *(
            (bar * meter.bar_ticks, mido.MetaMessage("marker", text=name))
            for bar, name in sorted(marks, key=lambda mark: mark[0])
        ),
    ]
    voice: list[_Event] = [
        (0, mido.MetaMessage("track_name", name="Voice")),
        (0, mido.Message("program_change", program=VOICE_PROGRAM)),
    ]
    for syllable in sung_syllables(lines, melodies):
        for rank, note in enumerate(syllable.notes):
            voice.append(
                (note.onset, mido.MetaMessage("lyrics", text=MELISMA if rank else syllable.hyphenated))
            )
            voice.append((note.onset, mido.Message("note_on", note=note.midi, velocity=VELOCITY)))
            voice.append((note.end, mido.Message("note_off", note=note.midi)))
    parts = [conductor, voice, _chords(arrangement)] if arrangement.chart else [conductor, voice]
    tracks = [_track(events, arrangement.ticks) for events in parts]
    buffer = io.BytesIO()
    mido.MidiFile(type=1, ticks_per_beat=FILE_TICKS, tracks=tracks).save(file=buffer)
    return buffer.getvalue()


def _chords(arrangement: Arrangement) -> list[_Event]:
    events: list[_Event] = [(0, mido.MetaMessage("track_name", name="Chords"))]
    for start, end, chord in arrangement.chord_spans():
        events.append((start, mido.MetaMessage("text", text=str(chord))))
        for tick, kind in ((start, "note_on"), (end, "note_off")):
            events += [
                (tick, mido.Message(kind, note=midi, velocity=CHORD_VELOCITY, channel=CHORD_CHANNEL))
                for midi in voicing(chord)
            ]
    return events


def _signature(key: Key) -> str:
    """MIDI knows only major and minor, so another mode is written as the major key with its notes."""
    return f"{key.tonic}m" if key.mode == "minor" else name_at_fifths(key.sharps)


def _track(events: Sequence[_Event], end: int) -> mido.MidiTrack:
    track, now = mido.MidiTrack(), 0
    for tick, message in [*events, (end, mido.MetaMessage("end_of_track"))]:
        track.append(message.copy(time=(tick - now) * FILE_TICKS // TICKS_PER_QUARTER))
        now = tick
    return track
