"""VocalFlows: an open toolkit for sung lyrics. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vocalflows_data.errors import VocalFlowsError

if TYPE_CHECKING:
    from vocalflows_data.bank import open_bank
    from vocalflows_data.building import BuildSettings, build
    from vocalflows_data.collecting import collect
    from vocalflows_data.dataset.loading import load_dataset
    from vocalflows_data.exporting import export
    from vocalflows_data.publishing import publish, regenerate
    from vocalflows_data.voice import build_voice
    from vocalflows_ga.refining import refine
    from vocalflows_ga.search.evolve import EvolveSettings
    from vocalflows_ga.search.thesis import ThesisSettings
    from vocalflows_ga.suggesting import suggest
    from vocalflows_ga.takes import Suggestion, Take

__version__ = "0.1.0"
__all__ = [
    "BuildSettings",
    "EvolveSettings",
    "Suggestion",
    "Take",
    "ThesisSettings",
    "VocalFlowsError",
    "build",
    "build_voice",
    "collect",
    "export",
    "load_dataset",
    "open_bank",
    "publish",
    "refine",
    "regenerate",
    "suggest",
]

_HOMES = {
    "open_bank": "vocalflows_data.bank",
    "build": "vocalflows_data.building",
    "BuildSettings": "vocalflows_data.building",
    "load_dataset": "vocalflows_data.dataset.loading",
    "collect": "vocalflows_data.collecting",
    "export": "vocalflows_data.exporting",
    "publish": "vocalflows_data.publishing",
    "regenerate": "vocalflows_data.publishing",
    "build_voice": "vocalflows_data.voice",
    "refine": "vocalflows_ga.refining",
    "EvolveSettings": "vocalflows_ga.search.evolve",
    "ThesisSettings": "vocalflows_ga.search.thesis",
    "suggest": "vocalflows_ga.suggesting",
    "Suggestion": "vocalflows_ga.takes",
    "Take": "vocalflows_ga.takes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vocalflows' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
