"""Models and datasets from a folder or the Hugging Face Hub."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from vocalflows_data.errors import SetupError, VocalFlowsError


def model_folder(name: str) -> Path:
    """A model's files. The Hub is asked only when the cache does not hold the model."""
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise SetupError(f"The folder {name} holds no model: it has no config.json.")
        return Path(name)
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "model.safetensors", "model-*.safetensors"]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if any(folder.glob("*.safetensors")):
            return folder
    try:
        folder = Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the Hub client's faults share no base class with its HTTP library's
        raise SetupError(
            f"Cannot get the model {name}: it is no folder here, and the Hub answered: {first_line(error)}"
        ) from error
    if not any(folder.glob("*.safetensors")):
        raise SetupError(f"The model {name} has no safetensors weights, and pickled ones are not read.")
    return folder


def dataset_folder(source: str | Path, patterns: list[str]) -> Path:
    """A local folder as it is, or the files of a Hub dataset that match `patterns`."""
    if Path(source).is_dir():
        return Path(source)
    # "data/songs" may be a slip in a path, and a local path is no business of the Hub's.
    is_hub_id = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", source)
    if not is_hub_id or Path(source).parent.is_dir():
        raise VocalFlowsError(f"There is no folder {source}.")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(str(source), repo_type="dataset", allow_patterns=patterns))
    except Exception as error:
        raise VocalFlowsError(
            f"Cannot get {source}: it is no folder here, and the Hub answered: {first_line(error)}"
        ) from error


def model_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def quiet_transformers() -> None:
    """Keep its load reports and progress bars out of ours."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
