"""Measures of generated flows: how well an independent judge understands takes, and how varied they are."""

from vocalflows_bench.flows.judge import JUDGE
from vocalflows_bench.flows.measuring import FlowGroup, FlowReport, measure_flows

__all__ = ["JUDGE", "FlowGroup", "FlowReport", "measure_flows"]
