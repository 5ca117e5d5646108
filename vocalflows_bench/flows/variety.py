"""How far apart the takes of one suggestion are."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from vocalflows_bench.flows.folders import SavedTake
from vocalflows_bench.similarity import normalized_score
from vocalflows_bench.similarity.features import MFCCS, analysed, trimmed
from vocalflows_bench.similarity.scores import Variant
from vocalflows_bench.takes import shared_share
from vocalflows_data.audio import SPEECH_RATE, Seconds, read_audio

COMPARED_SECONDS = 20  # of each take, since every pair is warped
# Takes have their words in common, so the coefficients that follow pitch and voice must count.
_EVERY_COEFFICIENT = Variant(MFCCS - 1, slopes=False)
_SAME_GAP: Seconds = 0.005  # saved times are rounded


@dataclass(frozen=True)
class Variety:
    """A measure is None where the takes lack what it needs: notes, segments, or two takes that sound."""

    distinct_takes: int
    distinct_tunes: int | None
    distinct_rhythms: int | None
    mean_shared: float | None
    most_shared: float | None
    audio_similarity: float | None


def distinct_tunes(takes: Sequence[SavedTake]) -> int:
    """By the steps between notes, so that a transposition is no new tune."""
    return len({tuple(np.diff(take.pitches)) for take in takes})


def distinct_rhythms(takes: Sequence[SavedTake]) -> int:
    """By the gaps between onsets, so that a later start is no new rhythm."""
    rhythms = [np.diff(take.onsets) for take in takes]
    return sum(
        not any(
            len(own) == len(other) and np.allclose(own, other, 0, _SAME_GAP) for other in rhythms[:number]
        )
        for number, own in enumerate(rhythms)
    )


def variety_of(takes: Sequence[SavedTake]) -> Variety:
    digests, sounds = set(), []
    for take in takes:
        samples = read_audio(take.audio, SPEECH_RATE)
        digests.add(hashlib.sha256(samples.tobytes()).digest())
        if len(sung := trimmed(samples)[: COMPARED_SECONDS * SPEECH_RATE]):
            sounds.append(analysed(sung.copy()))
    alike = [normalized_score(*pair, _EVERY_COEFFICIENT) for pair in combinations(sounds, 2)]
    shared = [shared_share(*pair) for pair in combinations([t.segments for t in takes if t.segments], 2)]
    has_notes = all(take.pitches for take in takes)
    return Variety(
        distinct_takes=len(digests),
        distinct_tunes=distinct_tunes(takes) if has_notes else None,
        distinct_rhythms=distinct_rhythms(takes) if has_notes else None,
        mean_shared=fmean(shared) if shared else None,
        most_shared=max(shared, default=None),
        audio_similarity=fmean(alike) if alike else None,
    )
