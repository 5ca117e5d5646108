"""`vocalflows publish`."""

import argparse
from pathlib import Path

from vocalflows.cli.common import Commands, add_command, add_force, given
from vocalflows_data.errors import VocalFlowsError


def register(commands: Commands) -> None:
    summary = "Share a build, less what its songs' licences forbid, or a trained model."
    parser = add_command(commands, "publish", summary, _run)
    parser.add_argument("data", type=Path, metavar="DATA", help="a build, or a model's folder")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("repo_id", nargs="?", metavar="REPO_ID", help="a repo on the Hugging Face Hub")
    target.add_argument("--to-dir", type=Path, metavar="DIR", help="write to a folder instead")
    parser.add_argument("--public", action="store_true", help="make a new repo public (default: private)")
    parser.add_argument(
        "--allow-restricted", action="store_true", help="share a model that has heard restricted songs"
    )
    add_force(parser)


def _run(options: argparse.Namespace) -> int:
    from vocalflows_bench.training.publishing import is_model, publish_model
    from vocalflows_data.publishing import publish

    target = given(options, "repo_id", "to_dir", "public", "force")
    if is_model(options.data):
        place = publish_model(options.data, **target, allow_restricted=options.allow_restricted)
        print(f"Published to {place}.")
        return 0
    if options.allow_restricted:
        raise VocalFlowsError(
            "--allow-restricted is for models: a build's restricted songs are never shared."
        )
    result = publish(options.data, **target, progress=True)
    print(
        f"Published to {result.place}. Open songs, in full: {result.open_songs}. "
        f"Restricted songs, as timings only: {result.restricted_songs}."
    )
    return 0
