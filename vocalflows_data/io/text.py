"""Reads users' text files, whichever encoding and line ends their editor used."""

import math
import re
from collections.abc import Callable
from pathlib import Path

from vocalflows_data.errors import VocalFlowsError

MAX_TEXT_BYTES = 20_000_000
# Left to choose among every code page, a detector reads a short English text's "é" as some other letter.
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")


def without_terminal_codes(text: str) -> str:
    """Colours, cursor moves and links come along with text that is saved from a terminal."""
    return _TERMINAL_CODE.sub("", text)


def read_text(
    path: Path, *, max_bytes: int = MAX_TEXT_BYTES, code_page_of: Callable[[bytes], str | None] | None = None
) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with no byte order mark and "\\n" line ends.

    `code_page_of` gives the one to take for Windows-1252, in a format whose files can name their own.
    """
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise VocalFlowsError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > max_bytes:
        raise VocalFlowsError(f"{path.name} is larger than the limit of {max_bytes / 1e6:g} MB.")
    encodings = [*_UNICODE, (code_page_of and code_page_of(data)) or "cp1252"]
    # With any threshold, the detector takes a text full of colour codes for noise.
    match = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise VocalFlowsError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
