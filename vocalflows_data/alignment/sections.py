"""Aligns the phonemes of a long recording a few minutes at a time, so that the HMM's tables stay small."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from vocalflows_data.alignment import bands
from vocalflows_data.alignment.acoustics import FRAME_SECONDS, Matrix
from vocalflows_data.alignment.phonemes import PhonemeSettings, PhonemeSpan, align_phonemes
from vocalflows_data.alignment.words import WordSpan
from vocalflows_data.audio import Samples
from vocalflows_data.pronunciation import Word

_SECTION_FRAMES = 18_000  # from its first word's onset to its last one's
_MARGIN_FRAMES = 3000  # kept around those onsets; the rest of a longer pause holds none of the words
_REST_FRAMES = 20


def _first_words(onsets: NDArray[np.intp], first: int, last: int) -> Iterator[int]:
    """Where the sections of words `first` to `last` begin: at the longest waits near each middle."""
    own = onsets[first:last]
    length = own[-1] - own[0]
    if length <= _SECTION_FRAMES:
        yield first
        return
    is_central = (own[1:] >= own[0] + length / 4) & (own[:-1] <= own[-1] - length / 4)
    cut = first + 1 + int(np.argmax(np.diff(own) * is_central))
    yield from _first_words(onsets, first, cut)
    yield from _first_words(onsets, cut, last)


def align_sections(
    lines: Sequence[Sequence[Word]],
    spans: Sequence[WordSpan],
    cepstra: Matrix,
    loudness: Samples,
    settings: PhonemeSettings,
) -> list[PhonemeSpan]:
    """As `align_phonemes`. Each section is cut where it is quietest, and learns its own singer."""
    if len(cepstra) * FRAME_SECONDS <= bands.WHOLE_SONG_SECONDS:
        return align_phonemes(lines, spans, cepstra, loudness, settings)
    words = [(number, word) for number, line in enumerate(lines) for word in line]
    onsets = np.array([round(span.start / FRAME_SECONDS) for span in spans])
    firsts, quietness = list(_first_words(onsets, 0, len(onsets))), uniform_filter1d(loudness, _REST_FRAMES)
    cuts = [0, *(onsets[n - 1] + quietness[onsets[n - 1] : onsets[n]].argmin() for n in firsts[1:]), np.inf]
    found = []
    for (first, last), (before, after) in zip(pairwise([*firsts, len(words)]), pairwise(cuts), strict=True):
        start = int(max(before, onsets[first] - _MARGIN_FRAMES))
        frames = slice(start, int(min(after, onsets[last - 1] + _MARGIN_FRAMES)))
        offset = start * FRAME_SECONDS
        own = align_phonemes(
            [[word for _, word in line] for _, line in groupby(words[first:last], lambda pair: pair[0])],
            [replace(span, start=span.start - offset, end=span.end - offset) for span in spans[first:last]],
            cepstra[frames],
            loudness[frames],
            settings,
        )
        if not own:
            return []
        found += [replace(span, start=span.start + offset, end=span.end + offset) for span in own]
    return found
