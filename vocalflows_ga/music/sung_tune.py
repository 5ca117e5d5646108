"""Hears the notes of a hummed or sung recording."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, frame_levels, peak_of, shifted
from vocalflows_data.audio.codec import read_audio
from vocalflows_data.audio.pitch import PITCH_FRAME_SECONDS, track_pitch
from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.notes import EIGHTH, SIXTEENTH, TICKS_PER_QUARTER, Meter
from vocalflows_ga.music.pulse import Floats, sung_rhythm
from vocalflows_ga.music.tune import MAX_MINUTES, Played, Tune, key_of_notes, quantised

_HOP = round(PITCH_FRAME_SECONDS * SPEECH_RATE)
_MAJOR_SCALE = np.isin(np.arange(12), (0, 2, 4, 5, 7, 9, 11))


@dataclass(frozen=True)
class TuneSettings:
    """Lengths are in frames of the pitch track, and pitches in semitones."""

    quiet_db: float = 30.0  # below the loud notes, pitch is a hum in the room or an echo
    dip_db: float = 5.5  # on both sides of a consonant, or of a break in a hum
    dip_frames: int = 15
    shortest: int = 4
    # A voiced consonant is this much quieter than the vowels around it, and shorter than this.
    consonant_db: float = 7.0
    consonant_frames: int = 10
    slip_frames: int = 12  # the longest that the tracker stays in the wrong octave
    # A new note must save this much error, summed over frames, of which each has at most `worst_error`.
    note_cost: float = 2.5
    worst_error: float = 1.5
    least_step: float = 0.6
    # A cycle of vibrato, and the longest and widest swing from its peak to its trough.
    vibrato_frames: int = 11
    swing_frames: int = 8
    widest_swing: float = 3.0
    # A piece that is shorter than this and not level is a scoop, a glide or a fall.
    glide_frames: int = 11
    level_frames: int = 5
    level_within: float = 0.3
    tuning_seconds: Seconds = 15.0  # over which a singer's tuning drifts
    key_pull: float = 0.25  # by which a note between two semitones leans to the one in the scale
    legato: Seconds = 0.15  # a shorter gap is a consonant or a breath, and no rest


SETTINGS = TuneSettings()


@dataclass(frozen=True)
class SungNote:
    """In seconds from the start of the recording."""

    start: Seconds
    end: Seconds
    midi: int


def hear_tune(path: Path, *, bpm: float | None = None, meter: Meter = Meter()) -> Tune:
    """One voice with no accompaniment. A given `bpm` should be near the tempo that it sings at."""
    sung = sung_notes(read_audio(path, SPEECH_RATE, longest=60 * MAX_MINUTES))
    if not sung:
        raise VocalFlowsError(
            f"No tune was heard in {path.name}: nothing in it has the pitch of a sung note."
        )
    starts, ends = np.array([(note.start, note.end) for note in sung]).T
    ticks, tempo = sung_rhythm(starts, ends, meter, bpm)
    lengths = (ends - starts + SETTINGS.legato / 2) * tempo / 60 * TICKS_PER_QUARTER
    # Singers let go of a note at no exact time, so a rest begins on an eighth.
    stops = np.rint((ticks + lengths) / EIGHTH) * EIGHTH
    stops[:-1] = np.where(starts[1:] - ends[:-1] < SETTINGS.legato, ticks[1:], stops[:-1])
    line = [Played(tick, stop, note.midi) for tick, stop, note in zip(ticks, stops, sung, strict=True)]
    notes = quantised(line, ((SIXTEENTH, 0.0),))
    key = key_of_notes(notes)
    count = "1 note" if len(notes) == 1 else f"{len(notes):,} notes"
    notice = f"Heard {count} in {path.name}, at {tempo:g} bpm in {key}."
    return Tune(notes, tempo, str(meter), key, (notice,), is_sung=True)


def sung_notes(samples: Samples) -> list[SungNote]:
    """The notes of audio at `SPEECH_RATE`, on its own clock."""
    if len(samples) < SETTINGS.shortest * _HOP:
        return []
    pitch = track_pitch(samples).astype(float)
    levels = _levels(samples / np.float32(peak_of(samples) + 1e-9), len(pitch))
    if not pitch.any():
        return []
    pitch[levels < np.percentile(levels[pitch > 0], 90) - SETTINGS.quiet_db] = 0
    found = []
    for first, last in _syllables(pitch, levels):
        contour = _without_slips(pitch[first:last])
        found += [(first + start, first + end, held) for start, end, held in _notes_of(contour)]
    if not found:
        return []
    starts, ends, pitches = np.array(found).T
    starts, ends = starts * PITCH_FRAME_SECONDS, ends * PITCH_FRAME_SECONDS
    notes: list[SungNote] = []
    for start, end, midi in zip(
        starts.tolist(), ends.tolist(), _in_tune(pitches, starts, ends - starts), strict=True
    ):
        is_held = notes and (notes[-1].end, notes[-1].midi) == (start, midi)
        notes.append(SungNote(notes.pop().start if is_held else start, end, midi))
    return notes


def _levels(samples: Samples, count: int) -> Floats:
    """Decibels in the two hops around each frame's centre, which hold whole periods of a low voice."""
    power = 10 ** (frame_levels(shifted(samples, -_HOP, (count + 1) * _HOP), _HOP).astype(float) / 10)
    return 10 * np.log10((power[1:] + power[:-1]) / 2)


def _syllables(pitch: Floats, levels: Floats) -> list[tuple[int, int]]:
    """The runs of pitched frames, cut at each dip in loudness, but for those that are consonants."""
    from scipy.signal import find_peaks

    # The slope keeps digital silence from being one wide dip.
    slope = np.linspace(0, 1e-3, len(levels))
    dips, _ = find_peaks(slope - levels, prominence=SETTINGS.dip_db, wlen=2 * SETTINGS.dip_frames + 1)
    is_sung = pitch > 0
    is_sung[dips] = False
    runs = np.flatnonzero(np.diff(is_sung, prepend=False, append=False)).reshape(-1, 2).tolist()

    def is_consonant(first: int, last: int) -> bool:
        around = levels[max(0, first - SETTINGS.dip_frames) : last + SETTINGS.dip_frames].max()
        is_weak = levels[first:last].max() < around - SETTINGS.consonant_db
        return last - first < (SETTINGS.consonant_frames if is_weak else SETTINGS.shortest)

    return [(first, last) for first, last in runs if not is_consonant(first, last)]


def _without_slips(contour: Floats) -> Floats:
    """A voice glides through a leap, so a brief octave that begins within one frame is the tracker's."""
    jumps = np.flatnonzero(np.abs(np.diff(contour)) > 9) + 1
    pieces = np.split(contour.copy(), jumps)
    longest = int(np.argmax([len(piece) for piece in pieces]))
    for index in (*range(longest + 1, len(pieces)), *range(longest - 1, -1, -1)):
        piece = pieces[index]
        leap = piece[0] - pieces[index - 1][-1] if index > longest else piece[-1] - pieces[index + 1][0]
        if len(piece) <= SETTINGS.slip_frames:
            piece -= 12 * round(leap / 12)
    return np.concatenate(pieces)


def _steps(contour: Floats) -> list[int]:
    """The edges of the staircase that best fits the contour, by Viterbi."""
    heights = np.arange(contour.min(), contour.max() + 0.2, 0.2)
    costs, since, starts = np.zeros(len(heights)), np.zeros(len(heights), int), []
    for frame, value in enumerate(contour):
        moved = costs.min() + SETTINGS.note_cost
        since[costs > moved] = frame
        costs = np.minimum(costs, moved) + np.minimum((heights - value) ** 2, SETTINGS.worst_error)
        starts.append(int(since[costs.argmin()]))
    edges = [len(contour)]
    while edges[-1]:
        edges.append(starts[edges[-1] - 1])
    return edges[::-1]


def _notes_of(contour: Floats) -> list[tuple[int, int, float]]:
    """The first frame, end and pitch of each note in one syllable."""
    from scipy.ndimage import grey_closing, grey_opening

    # Midway between its envelopes, a contour has lost its vibrato and kept its steps.
    width = SETTINGS.vibrato_frames
    upper, lower = grey_closing(contour, width, mode="nearest"), grey_opening(contour, width, mode="nearest")
    centre = np.where(_has_vibrato(contour), (upper + lower) / 2, contour)
    pieces = list(pairwise(_steps(centre)))

    def is_note(first: int, last: int) -> bool:
        level = np.abs(centre[first:last] - np.median(centre[first:last])) < SETTINGS.level_within
        return last - first >= SETTINGS.glide_frames or level.sum() >= SETTINGS.level_frames

    kept = [piece for piece in pieces if is_note(*piece)] or [max(pieces, key=lambda p: p[1] - p[0])]
    notes: list[tuple[int, int, float]] = []
    for first, last in kept:
        start, held = notes[-1][1] if notes else 0, float(np.median(centre[first:last]))
        if notes and abs(held - notes[-1][2]) < SETTINGS.least_step:
            start = notes.pop()[0]
            held = float(np.median(centre[start:last]))
        notes.append((start, len(contour) if last == kept[-1][1] else last, held))
    return notes


def _has_vibrato(contour: Floats) -> NDArray[np.bool_]:
    """Whether each frame lies among four or more quick, small turns of pitch."""
    from scipy.signal import find_peaks

    turns = np.sort(
        np.concatenate([find_peaks(sign * contour, prominence=SETTINGS.level_within)[0] for sign in (1, -1)])
    )
    is_swing = (np.diff(turns) <= SETTINGS.swing_frames) & (
        abs(np.diff(contour[turns])) < SETTINGS.widest_swing
    )
    found = np.zeros(len(contour), bool)
    for index in range(len(is_swing) - 2):
        if is_swing[index : index + 3].all():
            found[max(0, turns[index] - 3) : turns[index + 3] + 4] = True
    return found


def _in_tune(pitches: Floats, times: Floats, lengths: Floats) -> list[int]:
    """Rounds to semitones in the singer's own tuning, which may drift."""
    weights = np.minimum(lengths, 0.6)
    turns = weights * np.exp(2j * np.pi * pitches)
    near = np.array([turns @ np.exp(-np.abs(times - time) / SETTINGS.tuning_seconds) for time in times])
    tuning = np.unwrap(np.angle(near)) / (2 * np.pi)
    tuned = pitches - tuning + np.rint(np.median(tuning))
    sung = np.bincount(np.rint(tuned).astype(int) % 12, weights, 12)
    scale = max((np.roll(_MAJOR_SCALE, tonic) for tonic in range(12)), key=lambda scale: sung[scale].sum())
    below = np.floor(tuned).astype(int)
    pull = SETTINGS.key_pull * (scale[(below + 1) % 12].astype(int) - scale[below % 12])
    return (below + (tuned - below + pull > 0.5)).tolist()
