"""Changes that keep a tune: new words for a line, and lines from several takes put side by side."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.draw import Hint, draw, guide_from
from vocalflows_ga.music.layout import boundaries, earliest_after, pause_ticks
from vocalflows_ga.music.notes import TICKS_PER_QUARTER, Melody
from vocalflows_ga.music.notices import hurried_syllables
from vocalflows_ga.music.prosody import syllables_of, ticks_covering
from vocalflows_ga.music.underlay import refit
from vocalflows_ga.music.variation import frame_around

_MARGINS = (0, 1, 2, 1000)  # the words on each side of a change that may give up or take over notes
_TUNE_COST = 12.0  # for each departure from a tune that must get a new rhythm


def reworded(
    old: Sequence[Word], new: Sequence[Word], melody: Melody, arrangement: Arrangement
) -> Melody | None:
    """The words that stay keep their notes, unless those that change would be hurried.

    None if the notes are too short to be split among the new syllables.
    """
    old_starts, new_starts = ([0, *accumulate(len(w.syllables) for w in words)] for words in (old, new))
    syllables = syllables_of(new)
    fits = dict[int, Melody]()  # the first fit for each count of hurried syllables
    for margin in _MARGINS:
        fitted = list(melody)
        for group in reversed(
            list(SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(margin))
        ):
            notes = slice(old_starts[group[0][1]], old_starts[group[-1][2]])
            words = syllables[new_starts[group[0][3]] : new_starts[group[-1][4]]]
            if not (part := melody[notes] and words and refit(melody[notes], words, arrangement)):
                break
            fitted[notes] = part
        else:
            fits.setdefault(hurried_syllables([new], [tuple(fitted)], arrangement), tuple(fitted))
            if 0 in fits:
                break
    return fits[min(fits)] if fits else None


def retimed(
    words: Sequence[Word],
    melodies: Sequence[Melody],
    arrangement: Arrangement,
    line: int,
    rng: np.random.Generator,
) -> Melody:
    """The pitches of one of a take's lines, in a new rhythm for more `words`, in the rests around it."""
    melody, pause = melodies[line], pause_ticks(arrangement, is_last=line + 1 == len(melodies))
    limit = melodies[line + 1][0][0].onset if line + 1 < len(melodies) else boundaries(arrangement)[-1]
    frame = replace(
        frame_around(words, melody, arrangement, line),
        starts=_starts(melodies, arrangement, line),
        end=limit - pause,
    )
    hints = guide_from(melody, 0)
    nearest = np.linspace(0, len(hints) - 1, len(frame.context.syllables)).round().astype(int)
    guide = tuple(Hint(hints[at].notes[:1], hints[at].gap, 0, _TUNE_COST, is_valid=False) for at in nearest)
    if arrangement.tune or not (drawn := draw(frame, guide, rng, 1.0, 0.0)):
        raise VocalFlowsError(
            f"Line {line + 1} now has more syllables ({len(guide)}) than its time can hold."
        )
    return drawn


def _starts(melodies: Sequence[Melody], arrangement: Arrangement, line: int) -> range:
    """From as soon as the line before allows, up to where the line starts now."""
    start = melodies[line][0][0].onset
    return range(min(start, earliest_after(melodies, arrangement, line)), start + 1)


def joined(
    lines: Sequence[Sequence[Word]],
    melodies: Sequence[Melody],
    arrangement: Arrangement,
    rng: np.random.Generator,
) -> list[Melody]:
    """A line that runs into the next one's pickup lets go of its last note sooner, or else one gives way."""
    fitted, pause = list(melodies), pause_ticks(arrangement, is_last=False)

    def redrawn(line: int, starts: range, end: int | None = None) -> Melody | None:
        frame = frame_around(lines[line], fitted[line], arrangement, line)
        frame = replace(frame, starts=starts, end=end or frame.end)
        return draw(frame, guide_from(fitted[line], _TUNE_COST), rng, 1.0, 0.0)

    for line, words in enumerate(lines[:-1]):
        melody, limit = fitted[line], fitted[line + 1][0][0].onset
        if arrangement.tune or melody[-1][-1].end <= limit - pause:
            continue
        least = ticks_covering(syllables_of(words)[-1].least_seconds(arrangement.style), arrangement.bpm)
        end = min(max(limit - pause, melody[-1][0].onset + least), melody[-1][-1].end)
        last = tuple(replace(n, length=min(n.end, end) - n.onset) for n in melody[-1] if n.onset < end)
        fitted[line] = (*melody[:-1], last)
        if end <= limit:
            continue
        if sooner := redrawn(line, _starts(fitted, arrangement, line), limit - pause):
            fitted[line] = sooner
        elif later := redrawn(line + 1, range(end + pause, end + pause + TICKS_PER_QUARTER)):
            fitted[line + 1] = later
        else:
            raise VocalFlowsError(f"Line {line + 1} runs on into line {line + 2}: pick another take for one.")
    return fitted
