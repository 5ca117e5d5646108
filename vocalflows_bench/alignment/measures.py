"""One song's word onsets against the reference, by `mir_eval.alignment`. The reference comes first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from vocalflows_data.alignment.result import TOLERANCE
from vocalflows_data.audio import Seconds
from vocalflows_data.audio.codec import MAX_AUDIO_SECONDS
from vocalflows_data.errors import VocalFlowsError

FAR: Seconds = 1.0  # one that is further off than this should have been flagged

Onset = Annotated[float, Field(ge=0, le=MAX_AUDIO_SECONDS)]


@dataclass(frozen=True)
class Prediction:
    """A start for each word of a song. `doubtful` is None where the aligner marks no doubt."""

    onsets: tuple[Onset, ...]
    doubtful: tuple[bool, ...] | None = None


@dataclass(frozen=True)
class Measures:
    """`correct_onsets` is the share within 0.3 s. Errors are absolute, in seconds. The rest run 0 to 1."""

    correct_onsets: float
    mean_error: Seconds
    median_error: Seconds
    correct_segments: float
    perceptual: float


@dataclass(frozen=True)
class Flags:
    """How many words are over 1 s off, how many are within 0.3 s, and how many of each are flagged."""

    far: int
    far_flagged: int
    correct: int
    correct_flagged: int


def validate(song: str, reference: Sequence[Seconds], prediction: Prediction | None) -> None:
    if not reference or max(reference) <= reference[0]:
        raise VocalFlowsError(f"{song} cannot be scored: its reference has no word after the first.")
    if (latest := max(reference)) > MAX_AUDIO_SECONDS:
        raise VocalFlowsError(f"{song} has a word at {latest:g} s: the limit is {MAX_AUDIO_SECONDS:g} s.")
    for values in (prediction.onsets, prediction.doubtful) if prediction else ():
        if values is not None and len(values) != len(reference):
            raise VocalFlowsError(f"{song} has {len(reference)} words, but {len(values)} are predicted.")


def measures(reference: Sequence[Seconds], prediction: Prediction | None) -> Measures:
    """With no prediction nothing is correct, and the errors are those of every word at time 0."""
    from mir_eval import alignment

    if prediction is None:
        return Measures(0.0, float(np.mean(reference)), float(np.median(reference)), 0.0, 0.0)
    truth, onsets = np.array(reference, float), np.array(prediction.onsets, float)
    # mir_eval rejects times that go backwards. All measures but the segments' depend only on each word's
    # offset, so it is given the offsets in rising order, and a word out of order costs only itself.
    offsets = np.sort(onsets - truth)
    errors, zeros, lead = np.sort(np.abs(offsets)), np.zeros(len(truth)), abs(offsets[0])
    median, mean = alignment.absolute_error(zeros, errors)
    segments = alignment.percentage_correct_segments(*map(np.maximum.accumulate, (truth, onsets)))
    return Measures(
        float(alignment.percentage_correct(zeros, errors, TOLERANCE)),
        float(mean),
        float(median),
        float(segments),
        float(alignment.karaoke_perceptual_metric(zeros + lead, offsets + lead)),
    )


def flags(reference: Sequence[Seconds], prediction: Prediction | None) -> Flags | None:
    if prediction is None or prediction.doubtful is None:
        return None
    errors, doubtful = np.abs(np.subtract(prediction.onsets, reference)), np.array(prediction.doubtful)
    far, correct = errors > FAR, errors <= TOLERANCE
    return Flags(*(int(words.sum()) for words in (far, far & doubtful, correct, correct & doubtful)))
