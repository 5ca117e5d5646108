"""Models and datasets from a folder or the Hugging Face Hub."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vocalflows_data.errors import SetupError, VocalFlowsError


@contextmanager
def hub_errors(what: str) -> Iterator[None]:
    """Whatever the Hub's client raises, as one sentence that begins with `what`."""
    try:
        yield
    except Exception as error:  # its faults share no base class with those of its HTTP library
        raise SetupError(f"{what}: {first_line(error)}") from error


def is_hub_id(name: str) -> bool:
    """Whether it reads as OWNER/NAME."""
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name))


def require_one_destination(repo_id: str | None, to_dir: str | Path | None) -> None:
    if (repo_id is None) == (to_dir is None):
        raise VocalFlowsError("Give either a repo id or --to-dir.")


def model_folder(name: str, *, code: bool = False) -> Path:
    """A model's files, with its Python only if `code`. The Hub is asked only when the cache lacks them."""
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise SetupError(f"The folder {name} holds no model: it has no config.json.")
        return Path(name)
    if not is_hub_id(name):
        raise SetupError(f"The model {name} is no folder here, and no Hub id of the form OWNER/NAME.")
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "model.safetensors", "*.model", "model-*.safetensors", *["*.py"] * code]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        needed = ["*.safetensors", "config.json", "vocab.json", *["*.py"] * code]
        if all(any(folder.glob(pattern)) for pattern in needed):
            return folder
    with hub_errors(f"The model {name} is no folder here, and cannot be downloaded"):
        folder = Path(snapshot_download(name, allow_patterns=patterns))
    if not any(folder.glob("*.safetensors")):
        raise SetupError(f"The model {name} has no safetensors weights, and pickled ones are not read.")
    return folder


def dataset_folder(source: str | Path, patterns: list[str]) -> Path:
    """A local folder as it is, or the files of a Hub dataset that match `patterns`."""
    if Path(source).is_dir():
        return Path(source)
    # "data/songs" may be a slip in a path, and a local path is no business of the Hub's.
    if not isinstance(source, str) or not is_hub_id(source) or Path(source).parent.is_dir():
        raise VocalFlowsError(f"There is no folder {source}.")
    from huggingface_hub import snapshot_download

    with hub_errors(f"{source} is no folder here, and cannot be downloaded"):
        return Path(snapshot_download(str(source), repo_type="dataset", allow_patterns=patterns))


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
