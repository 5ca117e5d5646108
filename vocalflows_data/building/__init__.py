"""A songs folder to a build: both datasets, the bank and a report."""

from vocalflows_data.building.analysis import BuildSettings
from vocalflows_data.building.pipeline import BuildResult, build

__all__ = ["BuildResult", "BuildSettings", "build"]
