"""What a dataset's card declares: its configs, and the files of their splits."""

import glob
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import read_versioned
from vocalflows_data.hub import CARD, first_line

MARKER, PUBLISHED_VERSION = "vocalflows.json", 1  # what `publish` adds to a dataset
NO_SPLIT = ""


@dataclass(frozen=True)
class DeclaredConfig:
    """`patterns` are globs inside the dataset, by split. Those of `NO_SPLIT` were given none."""

    patterns: Mapping[str, list[str]]
    is_default: bool


def require_finished(folder: Path) -> None:
    if (folder / MARKER).is_file() and read_versioned(folder / MARKER, PUBLISHED_VERSION).get("unfinished"):
        raise VocalFlowsError("The dataset's upload is not finished: its owner must run `publish` again.")


def card_metadata(folder: Path, owner: str) -> dict[str, Any]:
    """The YAML at the top of the card, or nothing. `owner` names the dataset in errors."""
    from huggingface_hub import metadata_load

    try:
        return ((folder / CARD).is_file() and metadata_load(folder / CARD)) or {}
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise VocalFlowsError(f"Cannot read the {CARD} of {owner}: {first_line(error)}") from error


def declared_configs(metadata: Mapping[str, Any], owner: str) -> dict[str, DeclaredConfig]:
    """By name, in the card's order."""
    try:
        return {
            str(each["config_name"]): DeclaredConfig(_patterns(each), bool(each.get("default")))
            for each in metadata.get("configs") or ()
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise VocalFlowsError(f"The configs in the {CARD} of {owner} are malformed.") from error


def default_config(configs: Mapping[str, DeclaredConfig]) -> str:
    marked = next((name for name, config in configs.items() if config.is_default), None)
    return marked or ("default" if "default" in configs else next(iter(configs)))


def _patterns(config: Mapping[str, Any]) -> dict[str, list[str]]:
    """`data_files` is a glob, a list of globs or of `{split, path}`, or a mapping of splits to paths."""
    entries = config.get("data_files") or "**"
    if isinstance(entries, dict) and "path" not in entries:
        entries = [{"split": split, "path": path} for split, path in entries.items()]
    patterns: dict[str, list[str]] = {}
    for entry in entries if isinstance(entries, list) else [entries]:
        split, paths = (NO_SPLIT, entry) if isinstance(entry, str) else (str(entry["split"]), entry["path"])
        patterns.setdefault(split, []).extend(
            posixpath.normpath(posixpath.join(config.get("data_dir") or "", path))
            for path in (paths if isinstance(paths, list) else [paths])
        )
    return patterns


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Those of a dataset's paths that a card's glob stands for."""
    from fsspec.utils import glob_translate

    try:
        return list(filter(re.compile(glob_translate(pattern)).match, names))
    except (ValueError, re.error) as error:
        raise VocalFlowsError(f"The {CARD} lists {pattern}, which is not a valid pattern.") from error


def file_names(folder: Path) -> list[str]:
    """The paths of all files inside `folder` that are not hidden."""
    found = (Path(name) for name in glob.iglob("**", root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(name.as_posix() for name in found if (folder / name).is_file())
