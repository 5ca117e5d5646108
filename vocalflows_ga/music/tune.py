"""A tune that the user gives, and how notes that were played or sung freely are put on the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.harmony import Key, best_key
from vocalflows_ga.music.notes import SIXTEENTH, TICKS_PER_QUARTER, Note

MAX_NOTES = 5000  # setting a lyric under them takes memory by the square of their number
MAX_MINUTES = 10
LEAD_IN_MARKER = "Lead-in"
# The grids that a beat may be on, in ticks, each with the ticks of error by which it must win.
Grids = Sequence[tuple[int, float]]
_GRIDS: Grids = ((6, 0.0), (8, 1.4), (3, 1.3), (4, 1.45), (1, 6.0))
# Many programs write C major whatever was played, so a signature must hold this share of the tune.
_IN_KEY_SHARE = 0.9


@dataclass(frozen=True)
class Tune:
    """One note at a time, with the tempo, meter and key in force at the first.

    `lyrics` has, for each note, the text that the file starts on it. It is empty if the file has none,
    and a text that opens a line starts with a line break. `has_lead_in`: its first bar is marked as one.
    """

    notes: tuple[Note, ...]
    bpm: float
    meter: str
    key: Key
    notices: tuple[str, ...] = ()
    changes_time: bool = False
    lyrics: tuple[str, ...] = ()
    has_lead_in: bool = False
    is_sung: bool = False


@dataclass(frozen=True)
class Played:
    """In ticks, which need not be whole."""

    start: float
    end: float
    midi: int


def quantised(line: Sequence[Played], grids: Grids = _GRIDS) -> tuple[Note, ...]:
    """Snaps each beat to sixteenths, unless it was clearly played in triplets or thirty-seconds."""
    if len(line) > MAX_NOTES:
        raise VocalFlowsError(f"The tune has {len(line):,} notes, and the limit is {MAX_NOTES:,}.")
    chosen: dict[int, int] = {}
    onsets: list[int] = []
    for beat, notes in groupby(line, key=lambda note: _beat_of(note.start)):
        starts = [note.start for note in notes]
        chosen[beat] = _best_grid(starts, grids)
        for start in starts:
            onsets.append(max(_snap(start, chosen[beat]), onsets[-1] + 1 if onsets else 0))
    snapped = []
    for note, onset, following in zip(line, onsets, [*onsets[1:], None], strict=True):
        end = _snap(note.end, chosen.get(_beat_of(note.end), SIXTEENTH))
        end = max(end, onset + chosen[_beat_of(note.start)])
        snapped.append(Note(onset, min(end, following or end) - onset, note.midi))
    return tuple(snapped)


def _beat_of(tick: float) -> int:
    # A note played just ahead of a beat belongs to it.
    return int((tick + 2.5) // TICKS_PER_QUARTER)


def _snap(tick: float, grid: int) -> int:
    return grid * round(tick / grid)


def _best_grid(starts: list[float], grids: Grids) -> int:
    def misfit(candidate: tuple[int, float]) -> tuple[int, float]:
        grid, handicap = candidate
        merged = len(starts) - len({_snap(start, grid) for start in starts})
        errors = [abs(start - _snap(start, grid)) for start in starts]
        return merged, max(errors) + handicap

    return min(grids, key=misfit)[0]


def key_of_notes(notes: Sequence[Note], signature: Key | None = None) -> Key:
    weights = [float(sum(note.length for note in notes if note.midi % 12 == degree)) for degree in range(12)]
    if signature and sum(weights[tone] for tone in signature.pitch_classes) >= _IN_KEY_SHARE * sum(weights):
        return signature
    return best_key(weights, [[notes[-1].midi % 12], [notes[0].midi % 12]])
