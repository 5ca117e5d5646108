"""A model's `training.json`. It is published with the model, so it holds no lyrics and no local path."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vocalflows_bench.provenance import TRAINING_RECORD, TRAINING_VERSION, HeardSong, training_record
from vocalflows_data.files import write_json


@dataclass(frozen=True)
class StageRecord:
    """`hours` is the length of its clips, which overlap if they are phrases. `hours_heard` sums the epochs.

    `history` has rows of `step` with `loss` and `learning_rate`, or with `validation_loss`, `cer` and `wer`.
    """

    name: str
    data: list[str]
    clips: int
    hours: float
    validation_clips: int
    left_out: dict[str, int]
    steps: int
    hours_heard: float
    minutes: float
    history: list[dict[str, int | float]]

    @property
    def validation(self) -> dict[str, float] | None:
        """The last figures."""
        return next((row for row in reversed(self.history) if "wer" in row), None)


@dataclass(frozen=True)
class TrainingRecord:
    """`songs` are all that it was trained or validated on. They and `stages` begin with those of its base.

    `pretrained` names the first ancestor if that has no record, so that what it heard is unknown.
    """

    arch: str
    parameters: int
    base: str | None
    pretrained: str | None
    settings: dict[str, Any]
    stages: list[StageRecord]
    validation_songs: list[str]
    songs: list[HeardSong]

    def write(self, folder: Path) -> None:
        write_json(folder / TRAINING_RECORD, {"format_version": TRAINING_VERSION} | asdict(self))


def read_training(folder: Path) -> TrainingRecord | None:
    return training_record(folder, TrainingRecord)
