"""Changes that keep a tune: new words for a line, and lines from several takes put side by side."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.draw import draw, guide_from
from vocalflows_ga.music.layout import earliest_start, pause_ticks
from vocalflows_ga.music.notes import TICKS_PER_QUARTER, Melody
from vocalflows_ga.music.notices import hurried_syllables
from vocalflows_ga.music.prosody import syllables_of, ticks_covering
from vocalflows_ga.music.underlay import refit
from vocalflows_ga.music.variation import frame_around

_MARGINS = (0, 1, 2, 1000)  # the words on each side of a change that may give up or take over notes
_KEEP_COST = 12.0


def reworded(
    old: Sequence[Word], new: Sequence[Word], melody: Melody, arrangement: Arrangement, line: int
) -> Melody:
    """The words that stay keep their notes, unless those that change would be hurried."""
    old_starts, new_starts = ([0, *accumulate(len(w.syllables) for w in words)] for words in (old, new))
    syllables, fits = syllables_of(new), list[Melody]()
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
            fits.append(tuple(fitted))
    if not fits:
        raise VocalFlowsError(
            f"Line {line + 1} now has more syllables ({len(syllables)}) than its tune can be split into."
        )
    return min(fits, key=lambda fit: hurried_syllables([new], [fit], arrangement))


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
        return draw(frame, guide_from(fitted[line], _KEEP_COST), rng, 1.0, 0.0)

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
        free = max(earliest_start(arrangement, line), fitted[line - 1][-1][-1].end + pause if line else 0)
        start = melody[0][0].onset
        if sooner := redrawn(line, range(min(free, start), start + 1), limit - pause):
            fitted[line] = sooner
        elif later := redrawn(line + 1, range(end + pause, end + pause + TICKS_PER_QUARTER)):
            fitted[line + 1] = later
        else:
            raise VocalFlowsError(f"Line {line + 1} runs on into line {line + 2}: pick another take for one.")
    return fitted
