"""What a model's files would have `transformers` do, found out before it is given them."""

import json
from pathlib import Path
from typing import Any

from vocalflows_data.errors import SetupError
from vocalflows_data.hub import hub_errors, model_config


def vetted_config(name: str, folder: Path) -> dict[str, Any]:
    """A config or an index may name a pickle as the weights, and `use_safetensors` does not stop that."""
    with hub_errors(f"The model {name} has a damaged config.json or index of weights"):
        config = model_config(folder)
        files = [str(config.get("transformers_weights") or "model.safetensors").removesuffix(".index.json")]
        for index in folder.rglob("*.safetensors.index.json"):
            files += map(str, json.loads(index.read_bytes())["weight_map"].values())
    if not all(file.endswith(".safetensors") for file in files):
        raise SetupError(f"The model {name} names weights that are not safetensors, and those are not read.")
    return config


def names_kernel(config: object) -> bool:
    """Whether it, or a part of it, takes its attention from a repo of code on the Hub."""
    return isinstance(config, dict) and any(
        "/" in str(value) if "attn_implementation" in key else names_kernel(value)
        for key, value in config.items()
    )
