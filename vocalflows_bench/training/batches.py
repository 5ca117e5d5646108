"""Clips of like length in padded batches. A batch depends on its number alone, so that a run can resume."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vocalflows_bench.training.augmentation import NO_AUGMENTATION, Augmentation, resung
from vocalflows_bench.training.clips import Clip
from vocalflows_bench.training.settings import Preset
from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds
from vocalflows_data.ctc import Alphabet

Batch = dict[str, Any]
_SIZE_STEP = SPEECH_RATE // 10  # torch compiles CPU kernels for each new shape
_LENGTH_JITTER = 0.1  # so that a clip has other neighbours in each epoch


@dataclass(frozen=True)
class Batches:
    """Endless, epoch after epoch. `scale` is what the recognizer will do to a clip before hearing it."""

    clips: Sequence[Clip]
    alphabet: Alphabet
    scale: Callable[[Samples], Samples]
    preset: Preset
    augmentation: Augmentation = NO_AUGMENTATION
    seed: int = 0

    @cached_property
    def _seconds(self) -> NDArray[np.float64]:
        return np.array([clip.seconds for clip in self.clips])

    @cached_property
    def _starts(self) -> list[int]:
        """Where each batch starts among the clips, shortest first. It is the same in every epoch."""
        starts = [0]
        for place, seconds in enumerate(np.sort(self._seconds)):
            size = place - starts[-1] + 1
            if size > 1 and (size > self.preset.batch_size or size * seconds > self.preset.batch_seconds):
                starts.append(place)
        return starts

    @property
    def per_epoch(self) -> int:
        return len(self._starts)

    @cached_property
    def _latest(self) -> dict[int, list[NDArray[np.intp]]]:
        return {}

    def members(self, number: int) -> list[Clip]:
        epoch, place = divmod(number, self.per_epoch)
        if epoch not in self._latest:
            rng = np.random.default_rng([self.seed, epoch])
            order = np.argsort(self._seconds * (1 + _LENGTH_JITTER * rng.uniform(-1, 1, len(self.clips))))
            groups = np.split(order, self._starts[1:])
            self._latest.clear()
            self._latest[epoch] = [groups[index] for index in rng.permutation(len(groups))]
        return [self.clips[index] for index in self._latest[epoch][place]]

    def seconds_in(self, count: int) -> Seconds:
        """The audio in the first `count` batches, before augmentation."""
        epochs, rest = divmod(count, self.per_epoch)
        last = sum(clip.seconds for number in range(count - rest, count) for clip in self.members(number))
        return float(epochs * self._seconds.sum() + last)

    def batch(self, number: int) -> Batch:
        clips, rng = self.members(number), np.random.default_rng([self.seed, number, 1])
        tempo = self.augmentation.tempo ** rng.uniform(-1, 1)  # one for all, or most would be padding
        pitches = self.augmentation.semitones * rng.uniform(-1, 1, len(clips))
        heard = [
            self.scale(resung(c.samples(), pitch, tempo)) for c, pitch in zip(clips, pitches, strict=True)
        ]
        lengths = [len(samples) for samples in heard]
        padded = np.zeros((len(clips), max(lengths) + -max(lengths) % _SIZE_STEP), np.float32)
        for row, samples in zip(padded, heard, strict=True):
            row[: len(samples)] = samples
        labels = [self.alphabet.encode(clip.target) for clip in clips]
        return {
            "input_values": torch.from_numpy(padded),
            "lengths": torch.tensor(lengths),
            "labels": torch.tensor([symbol for label in labels for symbol in label]),
            "label_lengths": torch.tensor([len(label) for label in labels]),
        }
