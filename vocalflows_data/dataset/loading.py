"""Opens a dataset without torchcodec or a system FFmpeg."""

import glob
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from vocalflows_data.audio import VOICE_RATE, read_audio
from vocalflows_data.bank import open_bank
from vocalflows_data.bank.reading import STARTER
from vocalflows_data.dataset.declared import (
    MARKER,
    NO_SPLIT,
    DeclaredConfig,
    card_metadata,
    declared_configs,
    default_config,
    file_names,
    matching,
    require_finished,
)
from vocalflows_data.dataset.rows import phoneme_rows
from vocalflows_data.dataset.schema import DATASETS, to_table
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.hub import CARD, dataset_folder


def _configs_in(folder: Path) -> dict[str, DeclaredConfig]:
    return declared_configs(card_metadata(folder, str(folder)), str(folder))


def _split_files(folder: Path, config: DeclaredConfig) -> dict[str, list[Path]]:
    """As in `datasets`, files that are given no split are those of `train`."""
    tables = [name for name in file_names(folder) if name.endswith(".parquet")]
    known, splits = set(tables), {}
    for split, patterns in config.patterns.items():
        found = []
        for pattern in patterns:
            if not (names := [pattern] if pattern in known else matching(pattern, tables)):
                raise VocalFlowsError(
                    f"The {CARD} of {folder} lists {pattern}, and no Parquet file is there."
                )
            found += names
        splits["train" if split == NO_SPLIT else split] = [folder / name for name in dict.fromkeys(found)]
    return splits


def config_files(source: str | Path, config: str | None) -> tuple[str, dict[str, list[Path]]]:
    """A config's name and its files by split, from a build, one of its datasets, or a Hub repo."""
    root = dataset_folder(source, [CARD, MARKER])
    require_finished(root)
    folders = [root] if _configs_in(root) else [root / name for name in DATASETS]
    declared = {name: (folder, each) for folder in folders for name, each in _configs_in(folder).items()}
    if not declared:
        raise VocalFlowsError(f"{source} holds no VocalFlows dataset: make one with `vocalflows build`.")
    config = config or default_config({name: each for name, (_, each) in declared.items()})
    if config not in declared:
        raise VocalFlowsError(f"{source} has no config {config!r}: it has {', '.join(declared)}.")
    folder, chosen = declared[config]
    if not Path(source).is_dir():
        # The Hub's "*" passes over slashes, so its "**/" would need one.
        wanted = [
            pattern.replace("**/", "*") for patterns in chosen.patterns.values() for pattern in patterns
        ]
        folder = dataset_folder(source, wanted)
    return config, _split_files(folder, chosen)


def _starter_table() -> pa.Table:
    bank = open_bank(STARTER)
    tables = []
    for number, song in enumerate(bank.songs):
        own = bank.segments[bank.segments["song"] == number]
        vocals = read_audio(bank.folder / f"{song.key}.flac", VOICE_RATE)
        rows = phoneme_rows(song.id, song.license, own[np.argsort(own["number"])], list(bank.words), vocals)
        tables.append(to_table("phonemes", rows))
    return pa.concat_tables(tables)


def load_dataset(source: str | Path, config: str | None = None, *, split: str | None = None) -> Any:
    """A `datasets.DatasetDict`, or the `Dataset` of one split.

    `source` is a build, one of its two datasets, a Hub id or "starter". Audio is decoded when a row
    is read, to `{"array", "sampling_rate", "path"}`: mono at 24 kHz, or as `cast_column` is told.
    """
    from datasets import Audio, Dataset, DatasetDict

    from vocalflows_data.dataset.decoding import with_our_decoder

    if source == STARTER:
        if config not in (None, "phonemes"):
            raise VocalFlowsError(f"The starter bank has no config {config!r}: it has phonemes.")
        splits = {"train": Dataset(_starter_table())}
    else:
        _, files = config_files(source, config)
        splits = {
            name: Dataset.from_parquet([glob.escape(str(path.resolve())) for path in paths])
            for name, paths in files.items()
        }
    if split is not None and split not in splits:
        raise VocalFlowsError(f"{source} has no split {split!r}: it has {', '.join(splits)}.")
    for name, rows in splits.items():
        for column in [column for column, feature in rows.features.items() if isinstance(feature, Audio)]:
            rows = rows.cast_column(column, Audio(sampling_rate=VOICE_RATE, num_channels=1))
        splits[name] = with_our_decoder(rows)
    return DatasetDict(splits) if split is None else splits[split]
