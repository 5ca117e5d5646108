"""Spleeter, the thesis's separator. Its pinned libraries conflict with ours, so it runs as a program."""

import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from vocalflows_data.separation.chunks import ChunkedSeparator
from vocalflows_data.separation.programs import Program

SPLEETER_MODEL = "spleeter:2stems"
_ARGUMENTS = ("spleeter", "separate", "-p", SPLEETER_MODEL, "-o", "{output}", "{input}")
_ADVICE = (
    "Spleeter needs FFmpeg, a connection for its first run, and an environment of its own: "
    "run `pipx install --python python3.11 spleeter`."
)


class _Spleeter(Program):
    def run(self, command: list[str]) -> None:
        weights = Path(self.environment["MODEL_PATH"]) / "2stems"
        if any(weights.glob("*")):
            return super().run(command)
        # Spleeter takes the empty folder of a failed or unfinished download for the weights.
        with FileLock(weights.with_suffix(".lock")):
            with suppress(OSError):
                weights.rmdir()
            return super().run(command)


def load_spleeter() -> ChunkedSeparator:
    from huggingface_hub import cached_assets_path

    # Left alone, Spleeter downloads its weights into whichever folder it is started in.
    models = os.environ.get("MODEL_PATH") or str(cached_assets_path("vocalflows", "spleeter"))
    return _Spleeter(_ARGUMENTS, _ADVICE, {"MODEL_PATH": models}).separator()
