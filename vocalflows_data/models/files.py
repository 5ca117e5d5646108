"""Finds a model's files, and checks them for pickles and code before `transformers` reads them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vocalflows_data.errors import SetupError
from vocalflows_data.io.hub import hub_errors, is_hub_id, library_errors

ADAPTER = "adapter_model.safetensors"
_FILES = ("*.json", "*.txt", "*.jinja", "*.model", "model.safetensors", "model-*.safetensors", ADAPTER)
_TOKENIZERS = ("vocab.json", "tokenizer.json", "tekken.json", "*.model")
_INSTALLED_AS = {"mistral-common": "-U 'mistral-common[audio]'"}  # an old version counts as missing


def model_folder(name: str, *, trust_remote_code: bool = False) -> Path:
    """By Hub id or folder. Pickled weights are refused, and so is code, unless it is trusted."""
    folder = _located(name, code=False)
    try:
        config = model_config(folder)
        # A config or an index may name a pickle as the weights, and `use_safetensors` does not stop that.
        files = [str(config.get("transformers_weights") or "model.safetensors").removesuffix(".index.json")]
        for index in folder.rglob("*.safetensors.index.json"):
            files += map(str, json.loads(index.read_bytes())["weight_map"].values())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SetupError(f"The model {name} has a damaged config.json or index of weights.") from error
    if not (folder / ADAPTER).is_file():  # `transformers` then reads a pickled adapter, if peft is installed
        files += map(str, folder.glob("adapter_model.bin"))
    if not all(file.endswith(".safetensors") for file in files):
        raise SetupError(f"The model {name} names weights that are not safetensors, and those are not read.")
    if not has_code(config):
        return folder
    if not trust_remote_code:
        raise SetupError(
            f"{name} comes with Python code of its own. Read it, then pass --trust-remote-code to "
            "`transcribe` or `bench`: no other command runs a model's code."
        )
    return _located(name, code=True)


def require_model_name(name: str) -> None:
    if not (name and Path(name).is_dir()) and not is_hub_id(name):
        raise SetupError(f"The model {name} is no folder here, and no Hub id of the form OWNER/NAME.")


def _located(name: str, *, code: bool) -> Path:
    """The Hub is asked only when the cache lacks the files."""
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise SetupError(f"The folder {name} holds no model: it has no config.json.")
        return Path(name)
    require_model_name(name)
    from huggingface_hub import snapshot_download

    patterns = [*_FILES, *["*.py"] * code]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        needed = ["model*.safetensors", "config.json", *["*.py"] * code]
        if all(_holds(folder, pattern) for pattern in needed) and _holds(folder, *_TOKENIZERS):
            return folder
    with hub_errors(f"The model {name} is no folder here, and cannot be downloaded"):
        folder = Path(snapshot_download(name, allow_patterns=patterns))
    if not _holds(folder, "model*.safetensors"):
        raise SetupError(f"The model {name} has no safetensors weights, and pickled ones are not read.")
    return folder


def _holds(folder: Path, *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def model_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config


def has_code(config: dict[str, Any]) -> bool:
    return "auto_map" in config or _names_kernel(config)


def _names_kernel(config: object) -> bool:
    """Whether it, or a part of it, takes its attention from a repo of code on the Hub."""
    return isinstance(config, dict) and any(
        "/" in str(value) if "attn_implementation" in key else _names_kernel(value)
        for key, value in config.items()
    )


@contextmanager
def model_errors(what: str) -> Iterator[None]:
    """`transformers` meets a damaged or missing file with whatever its parsing happens to raise."""
    builtin = (ValueError, RuntimeError, ImportError, LookupError, TypeError, AttributeError, AssertionError)
    with library_errors(what, *builtin):
        try:
            yield
        except ImportError as error:
            if not (found := re.search(r"requires the ([\w-]+) library", str(error))):
                raise
            install = f"pip install {_INSTALLED_AS.get(found[1], found[1])}"
            raise SetupError(f"{what}: it needs the package {found[1]}, so run `{install}`.") from error


def load_weights(auto_class: Any, folder: Path, *, may_lack: Sequence[str] = (), **options: Any) -> Any:
    """`transformers` fills weights that the files lack with random numbers, and only logs that."""
    quiet_transformers()
    model, report = auto_class.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **options
    )
    # wav2vec2's vector for masked frames is used only in its own training.
    unused = (*may_lack, "masked_spec_embed")
    if missing := sorted(name for name in report["missing_keys"] if not any(part in name for part in unused)):
        raise SetupError(
            f"The model in {folder.name} lacks {len(missing)} of its weights, such as {missing[0]}: "
            "they were saved under other names, or for another architecture."
        )
    return model.eval()


def quiet_transformers() -> None:
    """Turn off its load reports and progress bars."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
