"""Spleeter, the thesis's separator. Its pinned libraries conflict with ours, so it runs as a program."""

import os
from pathlib import Path

from vocalflows_data.separation.chunks import ChunkedSeparator
from vocalflows_data.separation.programs import Program

SPLEETER_MODEL = "spleeter:2stems"
_ARGUMENTS = ("spleeter", "separate", "-p", SPLEETER_MODEL, "-o", "{output}", "{input}")
_ADVICE = (
    "Spleeter needs FFmpeg, a connection for its first run, and an environment of its own: "
    "run `pipx install --python python3.11 spleeter`."
)


def load_spleeter() -> ChunkedSeparator:
    # Left alone, Spleeter downloads its weights into whichever folder it is started in.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    weights = os.environ.get("MODEL_PATH") or str(cache / "vocalflows" / "spleeter")
    return Program(_ARGUMENTS, _ADVICE, {"MODEL_PATH": weights}).separator()
