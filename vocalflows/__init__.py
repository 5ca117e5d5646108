"""VocalFlows: an open toolkit for sung lyrics. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vocalflows_data.errors import VocalFlowsError

if TYPE_CHECKING:
    from vocalflows_data.bank import open_bank
    from vocalflows_data.building import BuildSettings, build
    from vocalflows_data.dataset.loading import load_dataset

__version__ = "0.1.0"
__all__ = ["BuildSettings", "VocalFlowsError", "build", "load_dataset", "open_bank"]

_HOMES = {
    "open_bank": "vocalflows_data.bank",
    "build": "vocalflows_data.building",
    "BuildSettings": "vocalflows_data.building",
    "load_dataset": "vocalflows_data.dataset.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vocalflows' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
