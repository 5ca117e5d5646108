"""How alike two clips sound, after one is warped onto the other."""

from vocalflows_bench.similarity.features import Sound, sound_of
from vocalflows_bench.similarity.scores import (
    SCORES,
    THRESHOLDS,
    Similarity,
    compare,
    normalized_score,
    read_sound,
    similarity,
)

__all__ = [
    "SCORES",
    "THRESHOLDS",
    "Similarity",
    "Sound",
    "compare",
    "normalized_score",
    "read_sound",
    "similarity",
    "sound_of",
]
