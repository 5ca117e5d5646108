"""The study that the app runs, and where its answers go."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from vocalflows.app.errand import Errand
from vocalflows_bench.survey import Study, Survey, open_study
from vocalflows_bench.survey.study import KEY
from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.study import make_study

_log = logging.getLogger(__name__)


def default_study_folder() -> Path:
    """Among the user's lasting data, since the answers are kept in it."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "vocalflows", "study")


def default_study(**options: Any) -> Study:
    """The starter bank's study. It is made once, with `make_study`'s `options`."""
    folder = default_study_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if (folder / KEY).exists():
            return open_study(folder)
        return make_study(folder, force=True, **options)  # a run that was stopped may have left clips


@contextmanager
def opening(open_survey: Callable[[], Survey]) -> Iterator[Callable[[], Survey]]:
    """Opens a survey in the background. Until it is open, asking for it raises a message for visitors."""
    errand = Errand(open_survey)

    def survey() -> Survey:
        if not errand.future.done():
            raise VocalFlowsError("The survey is being prepared: come back in a minute.")
        try:
            return errand.result()
        except (VocalFlowsError, OSError) as error:
            _log.error("The survey cannot be opened. %s", error)  # it may name paths and private datasets
            raise VocalFlowsError("The survey cannot be opened just now: the app's log says why.") from error

    def close(opened: "Future[Survey]") -> None:
        if not opened.exception():
            opened.result().close()

    try:
        yield survey
    finally:
        if errand.future.done():
            close(errand.future)  # not as a callback, which would swallow the news of a failed last commit
        else:
            errand.future.add_done_callback(close)
