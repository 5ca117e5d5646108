"""`vocalflows bench`."""

from vocalflows.cli import bench_ranking, bench_scoring, flows
from vocalflows.cli.common import Commands


def register(commands: Commands) -> None:
    summary = "Benchmark lyrics transcription, and measure generated flows."
    parser = commands.add_parser("bench", help=summary, description=summary)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (bench_scoring, bench_ranking, flows):
        module.register(subcommands)
