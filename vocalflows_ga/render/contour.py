"""The pitch of a sung line, moment by moment: its notes, the glides between them, and vibrato."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vocalflows_ga.music import Arrangement, Note

_VIBRATO_HZ = 5.5
_VIBRATO_DELAY_SECONDS = 0.25  # a singer settles on a note first
_VIBRATO_RISE_SECONDS = 0.2


def pitch_contour(
    notes: Sequence[Note], arrangement: Arrangement, times: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The MIDI pitch at each of `times`, which rise and are in seconds from the take's start."""
    style = arrangement.style
    onsets = np.array([arrangement.seconds(note.onset) for note in notes])
    ends = np.array([arrangement.seconds(note.end) for note in notes])
    # A glide straddles its onset, or lies in the rest before it.
    half = np.minimum(style.glide_seconds, np.diff(onsets) / 2) / 2
    middles = (ends[:-1] + onsets[1:]) / 2
    knots = np.column_stack([middles - half, middles + half]).ravel()
    steps = np.interp(times, [times[0] - 1, *knots], [0, *np.repeat(np.arange(len(notes)), 2)[1:-1]])
    eased = np.floor(steps) + np.sin(np.pi / 2 * (steps % 1)) ** 2
    pitch = np.interp(eased, np.arange(len(notes)), [note.midi for note in notes])
    current = np.maximum(np.searchsorted(onsets, times, "right") - 1, 0)
    held = times - onsets[current] - _VIBRATO_DELAY_SECONDS
    depth = np.clip(np.minimum(held, 2 * (ends[current] - times)) / _VIBRATO_RISE_SECONDS, 0, 1)
    return np.asarray(pitch + style.vibrato_cents / 100 * depth * np.sin(2 * np.pi * _VIBRATO_HZ * held))
