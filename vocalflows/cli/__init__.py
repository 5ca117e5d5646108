"""The command line. A command imports its libraries when it runs, so that `--help` answers at once."""

import argparse
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from vocalflows import PACKAGES, __version__
from vocalflows.cli import align, app, bench, data, flows, sing, survey, train, transcribe
from vocalflows.cli.common import add_traceback, notify
from vocalflows_data.errors import VocalFlowsError

_COMMANDS = (
    sing.add_suggest,
    sing.add_refine,
    data.add_voice,
    align.add_align,
    data.add_collect,
    data.add_build,
    data.add_publish,
    data.add_regenerate,
    data.add_export,
    transcribe.add_transcribe,
    train.add_train,
    bench.add_bench,
    flows.add_similarity,
    survey.add_survey,
    sing.add_statistical,
    app.add_app,
    app.add_deploy,
)
_INTERRUPTED = 130

_log = logging.getLogger(__name__)


def command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="vocalflows", description="An open toolkit for sung lyrics.")
    parser.add_argument("--version", action="version", version=f"vocalflows {__version__}")
    add_traceback(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in _COMMANDS:
        add(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0, 1 when something could not be done, 2 for a wrong command line."""
    options = command_parser().parse_args(arguments)
    with _library_messages(tracebacks="traceback" in options):
        try:
            return int(options.handler(options))
        except (VocalFlowsError, OSError, KeyboardInterrupt) as error:
            _log.debug("Where it stopped:", exc_info=error)
            notify(_message(error))
            return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def _message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Files that were already complete are kept."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


@contextmanager
def _library_messages(*, tracebacks: bool) -> Iterator[None]:
    """Send our own packages' logs to standard error. Tracebacks are logged at the level DEBUG."""
    handler, loggers = logging.StreamHandler(), [logging.getLogger(package) for package in PACKAGES]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG if tracebacks else logging.NOTSET)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
