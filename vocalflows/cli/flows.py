"""`vocalflows bench flows`."""

import argparse
import json
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_device, add_trust, given


def register(commands: Commands) -> None:
    summary = "Measure how well an independent judge understands takes, and how varied they are."
    parser = add_command(commands, "flows", summary, _run)
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="FOLDER", help="a folder of takes, or one that holds several"
    )
    parser.add_argument(
        "--judge",
        "--recognizer",
        metavar="R",
        help="a model's Hub id or folder, or module:function (default: openai/whisper-small)",
    )
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keep transcripts here for later runs")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    add_trust(parser)
    add_device(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_bench.flows import measure_flows
    from vocalflows_bench.flows.summary import facts

    report = measure_flows(
        *options.folders, **given(options, "judge", "device", "cache", "trust_remote_code"), progress=True
    )
    if options.json:
        print(json.dumps(report.to_record(), indent=1))
        return 0
    print(f"Judge: {report.judge} {report.precision}".rstrip())
    for group in report.groups:
        print(f"\n{group.label}")
        for name, value in facts(group).items():
            print(f"  {name}: {value}")
    if any(group.lyrics > 1 for group in report.groups):
        print("\nIn brackets: 95% intervals over lyrics, which are too narrow when there are only a few.")
    return 0
