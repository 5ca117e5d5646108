"""A user's own Python function as a recognizer."""

import pkgutil
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.provenance import Provenance
from vocalflows_bench.recognizers.protocol import USUAL_WINDOW
from vocalflows_data.audio import Samples, Seconds
from vocalflows_data.errors import SetupError
from vocalflows_data.files import file_digest


def names_function(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", name))


@dataclass(frozen=True)
class FunctionRecognizer:
    """`function` takes one clip and returns its lyrics. `revision` is the digest of its module's file."""

    name: str
    function: Callable[[Samples], str]
    revision: str
    longest: Seconds

    def provenance(self) -> Provenance:
        return Provenance(self.name, self.revision)

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        heard = [self.function(clip.copy()) for clip in clips]  # a clip is a view of its song
        for text in heard:
            if not isinstance(text, str):
                raise SetupError(f"{self.name} must return a string, and returned {type(text).__name__}.")
        return heard


def load_function(name: str) -> FunctionRecognizer:
    """The module is installed, or lies in the working folder. The function may have `longest`."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SetupError(f"The recognizer {name} cannot be imported: {error}.") from error
    if not callable(function):
        raise SetupError(f"{name} is no function.")
    file = getattr(sys.modules[name.partition(":")[0]], "__file__", None)
    revision = f"sha256:{file_digest(Path(file))[:40]}" if file else "unknown"
    if not (longest := getattr(function, "longest", USUAL_WINDOW)) >= 2:
        raise SetupError(f"{name}.longest must be at least 2 seconds, not {longest}.")
    return FunctionRecognizer(name, function, revision, longest)
