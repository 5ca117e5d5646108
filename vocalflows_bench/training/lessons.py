"""A stage's clips: those to learn from, those to validate on, and a count of those left out."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from vocalflows_bench.training.clips import Clip, Recording, clips_in
from vocalflows_bench.training.settings import SPEECH
from vocalflows_bench.training.splitting import Source, is_held_out, lot
from vocalflows_data.errors import VocalFlowsError

# Validating must stay cheap beside training: a hundredth of its audio, within these bounds.
_VALIDATION_SHARE, _VALIDATION_SECONDS = 0.01, (100, 3600)

Decoded = tuple[Source, Sequence[Recording]]


@dataclass(frozen=True)
class Lesson:
    name: str
    training: Sequence[Clip]
    validation: Sequence[Clip]
    left_out: Mapping[str, int]


def _sides(
    kind: str, source: Source, audio: Sequence[Recording], by_clip: bool
) -> Iterator[tuple[Clip, bool]]:
    """Each clip, and whether it is kept from training."""
    for song, recording in zip(source.songs, audio, strict=True):
        for clip in clips_in(song, recording, kind):
            yield clip, is_held_out(clip.id) if by_clip and kind != SPEECH else song.id in source.validation


def _sample(clips: Sequence[Clip], training: Sequence[Clip]) -> Iterator[Clip]:
    least, most = _VALIDATION_SECONDS
    left = min(most, max(least, _VALIDATION_SHARE * sum(clip.seconds for clip in training)))
    for clip in sorted(clips, key=lambda clip: lot(clip.id)):
        if left > 0:
            left -= clip.seconds
            yield clip


def lesson_of(
    stage: str, sources: Mapping[str, Decoded], fault_of: Callable[[Clip], str | None], *, by_clip: bool
) -> Lesson:
    """`sources` has the recordings for each kind of clip."""
    training: list[Clip] = []
    held: list[Clip] = []
    left_out = Counter[str]()
    for kind in dict.fromkeys(stage.split("+")):
        for clip, is_held in _sides(kind, *sources[kind], by_clip):
            if fault := fault_of(clip):
                left_out[fault] += 1
            else:
                (held if is_held else training).append(clip)
    if not training:
        raise VocalFlowsError(
            f"The stage {stage} has no clip to train on. Kept for validation: {len(held)}. "
            f"Left out: {counts_text(left_out)}."
        )
    return Lesson(stage, training, list(_sample(held, training)), dict(left_out))


def counts_text(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} ({cause})" for cause, count in counts.items()) or "none"
