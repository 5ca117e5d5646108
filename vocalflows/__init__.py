"""VocalFlows: an open toolkit for sung lyrics. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vocalflows_data.errors import VocalFlowsError

if TYPE_CHECKING:
    from vocalflows.app.server import AppSettings, running_app
    from vocalflows.deploying import deploy
    from vocalflows_bench.benchmark import (
        add_to_model_card,
        compare,
        export_items,
        leaderboard,
        metric_path,
        run_benchmark,
        score_predictions,
        submit,
    )
    from vocalflows_bench.corpora import clips_of, load_corpus
    from vocalflows_bench.flows import measure_flows
    from vocalflows_bench.recognizers import load_recognizer
    from vocalflows_bench.similarity import similarity
    from vocalflows_bench.survey.report import survey_report
    from vocalflows_bench.training.publishing import publish_model
    from vocalflows_bench.training.running import train
    from vocalflows_bench.training.settings import TrainSettings
    from vocalflows_bench.transcription import Transcript, transcribe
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
    from vocalflows_ga.statistical import compose_statistical, train_statistical
    from vocalflows_ga.study import make_study
    from vocalflows_ga.suggesting import suggest
    from vocalflows_ga.takes import Suggestion, Take

__version__ = "0.2.0"
PACKAGES = ("vocalflows", "vocalflows_data", "vocalflows_bench", "vocalflows_ga")
__all__ = [
    "AppSettings",
    "BuildSettings",
    "EvolveSettings",
    "Suggestion",
    "Take",
    "ThesisSettings",
    "TrainSettings",
    "Transcript",
    "VocalFlowsError",
    "add_to_model_card",
    "build",
    "build_voice",
    "clips_of",
    "collect",
    "compare",
    "compose_statistical",
    "deploy",
    "export",
    "export_items",
    "leaderboard",
    "load_corpus",
    "load_dataset",
    "load_recognizer",
    "make_study",
    "measure_flows",
    "metric_path",
    "open_bank",
    "publish",
    "publish_model",
    "refine",
    "regenerate",
    "run_benchmark",
    "running_app",
    "score_predictions",
    "similarity",
    "submit",
    "suggest",
    "survey_report",
    "train",
    "train_statistical",
    "transcribe",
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
    "AppSettings": "vocalflows.app.server",
    "running_app": "vocalflows.app.server",
    "deploy": "vocalflows.deploying",
    "add_to_model_card": "vocalflows_bench.benchmark",
    "compare": "vocalflows_bench.benchmark",
    "export_items": "vocalflows_bench.benchmark",
    "leaderboard": "vocalflows_bench.benchmark",
    "metric_path": "vocalflows_bench.benchmark",
    "run_benchmark": "vocalflows_bench.benchmark",
    "score_predictions": "vocalflows_bench.benchmark",
    "submit": "vocalflows_bench.benchmark",
    "clips_of": "vocalflows_bench.corpora",
    "load_corpus": "vocalflows_bench.corpora",
    "measure_flows": "vocalflows_bench.flows",
    "load_recognizer": "vocalflows_bench.recognizers",
    "similarity": "vocalflows_bench.similarity",
    "survey_report": "vocalflows_bench.survey.report",
    "TrainSettings": "vocalflows_bench.training.settings",
    "publish_model": "vocalflows_bench.training.publishing",
    "train": "vocalflows_bench.training.running",
    "Transcript": "vocalflows_bench.transcription",
    "transcribe": "vocalflows_bench.transcription",
    "compose_statistical": "vocalflows_ga.statistical",
    "train_statistical": "vocalflows_ga.statistical",
    "make_study": "vocalflows_ga.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vocalflows' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
