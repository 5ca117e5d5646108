"""Where `evaluate.load` finds the metric."""

from pathlib import Path


def metric_path() -> str:
    return str(Path(__file__).with_name("lyrics_wer.py"))
