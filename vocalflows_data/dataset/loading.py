"""Opens a dataset without torchcodec or a system FFmpeg."""

import glob
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import yaml

from vocalflows_data.audio import VOICE_RATE, read_audio
from vocalflows_data.bank import open_bank
from vocalflows_data.bank.reading import STARTER
from vocalflows_data.dataset.rows import phoneme_rows
from vocalflows_data.dataset.schema import CONFIGS, DATASETS, audio_columns, to_table
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.hub import dataset_folder


def declared_files(folder: Path) -> dict[str, dict[str, list[Path]]]:
    """The Parquet files that a dataset's card lists, by config and split. Empty without such a card."""
    card = folder / "README.md"
    parts = card.read_text("utf-8").split("---\n", 2) if card.is_file() else []
    configs = yaml.safe_load(parts[1]).get("configs", []) if len(parts) == 3 and not parts[0] else []
    return {
        config["config_name"]: {
            files["split"]: [path for name in files["path"] for path in sorted(folder.glob(name))]
            for files in config["data_files"]
        }
        for config in configs
    }


def config_files(source: str | Path, config: str | None) -> tuple[str, dict[str, list[Path]]]:
    """A config's name and its files by split, from a build, one of its datasets, or a Hub repo."""
    root = dataset_folder(source, ["README.md", f"{config or CONFIGS[0]}/**"])
    declared = declared_files(root)
    for name in DATASETS if not declared else ():
        declared |= declared_files(root / name)
    if not declared:
        raise VocalFlowsError(f"{source} holds no VocalFlows dataset: make one with `vocalflows build`.")
    config = config or next(iter(declared))
    if config not in declared:
        raise VocalFlowsError(f"{source} has no config {config!r}: it has {', '.join(declared)}.")
    return config, declared[config]


def _starter_table() -> pa.Table:
    bank = open_bank(STARTER)
    tables = []
    for number, song in enumerate(bank.songs):
        own = bank.segments[bank.segments["song"] == number]
        vocals = read_audio(bank.folder / f"{song.key}.flac", VOICE_RATE)
        rows = phoneme_rows(song.id, song.license, own[np.argsort(own["number"])], list(bank.words), vocals)
        tables.append(to_table("phonemes", rows))
    return pa.concat_tables(tables)


def _decode(columns: list[str], batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
    def decoded(cell: dict[str, Any]) -> dict[str, Any]:
        return {
            "path": cell["path"],
            "array": read_audio(cell["bytes"], VOICE_RATE),
            "sampling_rate": VOICE_RATE,
        }

    return batch | {
        name: [cell and decoded(cell) for cell in batch[name]] for name in columns if name in batch
    }


def load_dataset(source: str | Path, config: str | None = None, *, split: str | None = None) -> Any:
    """A `datasets.DatasetDict`, or the `Dataset` of one split.

    `source` is a build, one of its two datasets, a Hub id or "starter". Audio is decoded when a row
    is read, to `{"array", "sampling_rate", "path"}`: mono at 24 kHz.
    """
    from datasets import Audio, Dataset, DatasetDict

    if source == STARTER:
        if config not in (None, "phonemes"):
            raise VocalFlowsError(f"The starter bank has no config {config!r}: it has phonemes.")
        config, splits = "phonemes", {"train": Dataset(_starter_table())}
    else:
        config, files = config_files(source, config)
        splits = {
            name: Dataset.from_parquet([glob.escape(str(path.resolve())) for path in paths])
            for name, paths in files.items()
        }
    if split is not None and split not in splits:
        raise VocalFlowsError(f"{source} has no split {split!r}: it has {', '.join(splits)}.")
    dataset = DatasetDict(splits)
    for column in audio_columns(config):
        dataset = dataset.cast_column(column, Audio(decode=False))
    dataset = dataset.with_transform(partial(_decode, audio_columns(config)))
    return dataset if split is None else dataset[split]
