"""Separators that are external programs. They are given temporary files, never a song's own name.

Spleeter, the thesis's separator, is one: its pinned libraries conflict with ours.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from filelock import FileLock

from vocalflows_data.audio import MIX_RATE, Samples, Seconds
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.io.files import write_bytes
from vocalflows_data.separation.base import ALTERNATIVES, ChunkedSeparator

_PLACEHOLDER = re.compile(r"\{(input|output)\}")
_VOCALS_NAME = re.compile(r"(?<!no[ _-])vocals", re.IGNORECASE)
_LONGEST_QUOTE = 300
_CHUNK_SECONDS = 120  # long, because the program loads its model for each chunk
_SLACK: Seconds = 0.5  # how far the vocals' length may be from the chunk's
_TIMEOUT: Seconds = 3600.0
_TEST_TONE: Seconds = 3.0

SPLEETER_MODEL = "spleeter:2stems"
_SPLEETER_COMMAND = ("spleeter", "separate", "-p", SPLEETER_MODEL, "-o", "{output}", "{input}")
_SPLEETER_ADVICE = (
    "Spleeter needs FFmpeg, a connection for its first run, and an environment of its own: "
    "run `pipx install --python python3.11 spleeter`. "
    "It installs on neither Apple silicon nor Windows: there, use --separator demucs."
)


def parse_template(template: str) -> tuple[str, ...]:
    """A command's arguments, with `{input}` and `{output}` still in them."""
    try:
        # Backslashes part folders on Windows, and shlex would drop them.
        arguments = shlex.split(template.replace("\\", "\\\\") if os.name == "nt" else template)
    except ValueError as error:
        raise SetupError(f"The separator command cannot be read: {error}.") from error
    if set(_PLACEHOLDER.findall(" ".join(arguments[1:]))) != {"input", "output"}:
        raise SetupError("A separator command is a program with both {input} and {output} in its arguments.")
    return tuple(arguments)


@dataclass(frozen=True)
class Program:
    """`advice` says how to install it, and `environment` is added to this process's."""

    arguments: tuple[str, ...]
    advice: str = "Install it, or correct the command."
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return Path(self.arguments[0]).name

    def separator(self) -> ChunkedSeparator:
        if not shutil.which(self.arguments[0]):
            raise SetupError(f"There is no program {self.arguments[0]} to run. {self.advice} {ALTERNATIVES}")
        return ChunkedSeparator(self._vocals_of, MIX_RATE, _CHUNK_SECONDS)

    def _vocals_of(self, stereo: Samples) -> Samples:
        try:
            return self._separate(stereo)
        except VocalFlowsError:
            self._require_working()
            raise

    def _require_working(self) -> None:
        """A program that fails on a plain tone too would fail on every song."""
        times = np.arange(round(_TEST_TONE * MIX_RATE)) / MIX_RATE
        tone = (0.1 * np.sin(2 * np.pi * 440 * times)).astype(np.float32)
        try:
            self._separate(np.stack([tone, tone]))
        except VocalFlowsError as error:
            raise SetupError(f"{error} It fails on a test tone too. {self.advice} {ALTERNATIVES}") from error

    def _separate(self, stereo: Samples) -> Samples:
        rate, length = MIX_RATE, stereo.shape[1]
        # Lossy files decode to peaks past full scale, which 16 bits would clip.
        peak = max(1.0, float(np.abs(stereo).max()))
        with TemporaryDirectory(prefix="vocalflows-") as name:
            folder = Path(name).absolute()
            paths = {"input": folder / "mix.wav", "output": folder / "vocals.wav"}
            write_bytes(paths["input"], encode_audio(stereo / peak, rate, "wav"))
            self.run([_PLACEHOLDER.sub(lambda found: str(paths[found[1]]), part) for part in self.arguments])
            vocals = read_audio(self._vocals_file(paths["output"]), rate)
        if abs(len(vocals) - length) > _SLACK * rate:
            raise VocalFlowsError(
                f"{self.name} returned {len(vocals) / rate:.1f} s of vocals for {length / rate:.1f} s of mix."
            )
        return np.pad(vocals[:length] * peak, (0, max(0, length - len(vocals))))

    def run(self, command: list[str]) -> None:
        try:
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**os.environ, **self.environment},
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired as error:
            raise VocalFlowsError(f"{self.name} did not finish in {error.timeout:g} s.") from error
        except OSError as error:
            raise VocalFlowsError(f"{self.name} cannot be started: {error.strerror}.") from error
        if result.returncode:
            said = (result.stderr.strip() or result.stdout.strip()).decode(errors="replace")
            last_line = said.rpartition("\n")[2][-_LONGEST_QUOTE:].rstrip(".") or "no message"
            raise VocalFlowsError(f"{self.name} failed with status {result.returncode}: {last_line}.")

    def _vocals_file(self, output: Path) -> Path:
        """Some programs write a file at `output`, and others a folder of stems."""
        if output.is_file():
            return output
        found = [path for path in output.rglob("*") if path.is_file() and _VOCALS_NAME.search(path.name)]
        if len(found) != 1:
            raise VocalFlowsError(f"{self.name} wrote {len(found)} files of vocals at {{output}}, not one.")
        return found[0]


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
    return _Spleeter(_SPLEETER_COMMAND, _SPLEETER_ADVICE, {"MODEL_PATH": models}).separator()
