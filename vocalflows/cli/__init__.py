"""The command line. A command imports its libraries when it runs, so that `--help` answers at once."""

import argparse
import sys
from collections.abc import Sequence

from vocalflows import __version__
from vocalflows.cli import (
    app,
    bench,
    build,
    collect,
    deploy,
    export,
    publish,
    refine,
    regenerate,
    similarity,
    statistical,
    suggest,
    survey,
    train,
    transcribe,
    voice,
)
from vocalflows_data.errors import VocalFlowsError

_COMMANDS = (
    suggest,
    refine,
    voice,
    collect,
    build,
    publish,
    regenerate,
    export,
    transcribe,
    train,
    bench,
    similarity,
    survey,
    statistical,
    app,
    deploy,
)
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0, 1 when something could not be done, 2 for a wrong command line."""
    parser = argparse.ArgumentParser(prog="vocalflows", description="An open toolkit for sung lyrics.")
    parser.add_argument("--version", action="version", version=f"vocalflows {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        module.register(commands)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options))
    except VocalFlowsError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"{error.filename}: {error.strerror}." if error.filename else error, file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. What was finished earlier is whole.", file=sys.stderr)
        return _INTERRUPTED
    return 1
