"""An alignment's lines, words or phonemes as intervals that cover the song with no gap and no overlap."""

from collections.abc import Iterable
from typing import NamedTuple

from vocalflows_data.alignment.records import Alignment
from vocalflows_data.audio import Seconds


class Interval(NamedTuple):
    """A gap's label is empty."""

    start: Seconds
    end: Seconds
    label: str


def _covering(labelled: Iterable[Interval], duration: Seconds) -> list[Interval]:
    intervals = []
    reached = 0.0
    for start, end, label in labelled:
        # The aligner's last frame may end just past the audio.
        start, end = max(start, reached), min(end, duration)
        if end <= start:  # unsung
            continue
        if start > reached:
            intervals.append(Interval(reached, start, ""))
        intervals.append(Interval(start, end, label))
        reached = end
    if reached < duration:
        intervals.append(Interval(reached, duration, ""))
    return intervals


def line_intervals(alignment: Alignment) -> list[Interval]:
    lines = (Interval(line.start, line.end, line.text) for line in alignment.lines)
    return _covering(lines, alignment.duration)


def word_intervals(alignment: Alignment) -> list[Interval]:
    words = (Interval(word.start, word.end, word.text) for word in alignment.words())
    return _covering(words, alignment.duration)


def phoneme_intervals(alignment: Alignment) -> list[Interval]:
    """Labelled in ARPAbet, with a vowel's stress as a digit."""
    phonemes = (
        Interval(sung.start, sung.end, sung.phoneme + ("" if sung.stress is None else str(sung.stress)))
        for word in alignment.words()
        for sung in word.phonemes
    )
    return _covering(phonemes, alignment.duration)
