"""What the public functions' keyword options have in common."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from vocalflows_data.errors import VocalFlowsError, require_one_of

# True draws a bar on standard error. A function is given the share of the current step that is done, 0 to 1.
Progress = bool | Callable[[float], None]

Settings = TypeVar("Settings")


def progress_bar(
    progress: Progress, items: Iterable[Any] | None = None, desc: str = "", **layout: Any
) -> Any:
    """A `tqdm` that reports as `progress` asks."""
    from tqdm import tqdm

    if not callable(progress):
        return tqdm(items, desc, disable=not progress, **layout)

    report = progress

    class Reporter(tqdm):
        def refresh(self, *_: Any, **__: Any) -> None:
            report(min(1.0, self.n / self.total) if self.total else 0.0)

    return Reporter(items, file=io.StringIO(), **layout | {"mininterval": 0, "miniters": 0})


def option_names(settings: Any) -> list[str]:
    return [field.name for field in fields(settings)]


def with_options(settings: Settings, options: Mapping[str, Any]) -> Settings:
    """A settings dataclass, with the fields that a caller gave as keywords. None leaves one as it is."""
    if unknown := [name for name in options if name not in option_names(settings)]:
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
    given = {name: value for name, value in options.items() if value is not None}
    return replace(settings, **given)  # type: ignore[type-var]


def chosen_format(format: str | None, out: Path | None, suffixes: Mapping[str, str], default: str) -> str:
    """The one that was asked for, or that the extension of the file `out` implies. The two must agree."""
    by_suffix = {suffix.lower(): name for name, suffix in suffixes.items()}
    implied = by_suffix.get(out.suffix.lower()) if out else None
    chosen = format or implied or default
    require_one_of("format", chosen, suffixes)
    if out and implied and implied != chosen:
        raise VocalFlowsError(f"{out.name} would hold {chosen}: end its name in {suffixes[chosen]}.")
    return chosen
