"""The lyrics transcription benchmark: runs, scores, submissions and the leaderboard."""

from vocalflows_bench.benchmark.comparison import Comparison, compare
from vocalflows_bench.benchmark.metric import metric_path
from vocalflows_bench.benchmark.model_card import add_to_model_card
from vocalflows_bench.benchmark.outside import export_items, item_ids, score_predictions
from vocalflows_bench.benchmark.ranking import COLUMNS, Board, Leaderboard, Row, leaderboard
from vocalflows_bench.benchmark.records import Result
from vocalflows_bench.benchmark.running import run_benchmark
from vocalflows_bench.benchmark.submissions import submit
from vocalflows_bench.benchmark.summary import facts

__all__ = [
    "COLUMNS",
    "Board",
    "Comparison",
    "Leaderboard",
    "Result",
    "Row",
    "add_to_model_card",
    "compare",
    "export_items",
    "facts",
    "item_ids",
    "leaderboard",
    "metric_path",
    "run_benchmark",
    "score_predictions",
    "submit",
]
