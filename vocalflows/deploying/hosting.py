"""What a Space's `app.py` runs."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from huggingface_hub import get_token

from vocalflows.app.server import AppSettings, serve
from vocalflows.app.singer import Job
from vocalflows.deploying.contents import CONTENTS, INDEX, read_contents

ANSWERS_VARIABLE = "VOCALFLOWS_ANSWERS"

_log = logging.getLogger(__name__)


def hosted_settings(folder: Path) -> AppSettings:
    """A Space's disk does not last, so there the survey needs a frozen study and a dataset for answers."""
    is_deployed = (folder / CONTENTS / INDEX).is_file()
    settings = read_contents(folder / CONTENTS) if is_deployed else AppSettings()
    answers = os.environ.get(ANSWERS_VARIABLE, "").strip() or None
    if os.environ.get("SPACE_ID") and not (is_deployed and answers and get_token()):
        _log.warning("The survey is closed: it needs `vocalflows deploy --answers`, and the secret HF_TOKEN.")
        return replace(settings, survey_closed="This Space has nowhere to keep answers, so it takes none.")
    return replace(settings, answers=answers)


def host(folder: Path, on_gpu: Callable[[Job], Job] | None = None) -> None:
    """Serve what `deploy` put in `folder`, where Gradio's variables say. On ZeroGPU, pass `spaces.GPU`."""
    settings = replace(hosted_settings(folder), on_gpu=on_gpu, device="cuda" if on_gpu else None)
    serve(settings, host=None, port=None)
