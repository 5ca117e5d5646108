"""The files that make a Space run.

A Space installs its requirements before it has the repo's other files, so they cannot name a wheel in the
repo. The packages' source goes beside `app.py` instead, where Python finds it.
"""

import shutil
from importlib.metadata import files, requires, version
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from vocalflows import PACKAGES
from vocalflows_bench.survey.store import STORE
from vocalflows_data.files import files_in

_INSTALLED = Path(__file__).parents[2]
_SPACE = _INSTALLED / "space"
_ZEROGPU_PYTHON = "3.12.12"  # it has 3.10 and 3.12, and the package needs 3.11 or later
# A Space installs the card's Gradio with its extra "mcp", which holds pydantic back.
_LEFT_TO_THE_SPACE = ("gradio", "pydantic")


def _requirements() -> str:
    """Those of `space/`, then the package's at the versions installed here."""
    fixed = (_SPACE / "requirements.txt").read_text("utf-8")
    named = {
        *_LEFT_TO_THE_SPACE,
        *(Requirement(line).name for line in fixed.splitlines() if line and line[0] != "#"),
    }
    needed = map(Requirement, requires("vocalflows") or ())
    names = [
        r.name for r in needed if r.name not in named and (not r.marker or r.marker.evaluate({"extra": ""}))
    ]
    return fixed + "".join(f"{name}=={Version(version(name)).public}\n" for name in names)


def _card(*, zerogpu: bool) -> str:
    _, header, text = (_SPACE / "README.md").read_text("utf-8").split("---\n", 2)
    metadata = yaml.safe_load(header) | {"sdk_version": version("gradio")}
    if zerogpu:
        metadata["python_version"] = _ZEROGPU_PYTHON
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)}---\n{text}"


def source_files() -> list[str]:
    names = (
        f"{package}/{name}" for package in (*PACKAGES, "cards") for name in files_in(_INSTALLED / package)
    )
    return [name for name in names if "/__pycache__/" not in name and "/." not in name]


def write_program(folder: Path, *, zerogpu: bool) -> None:
    for name in source_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_INSTALLED / name, folder / name)
    texts = {
        "app.py": (_SPACE / "app.py").read_text("utf-8"),
        "README.md": _card(zerogpu=zerogpu),
        "requirements.txt": _requirements(),
        "LICENSE": next(file for file in files("vocalflows") or () if file.name == "LICENSE").read_text(),
        # For a folder that is tried out, and then pushed by hand.
        ".gitignore": f"__pycache__/\n{STORE}*\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
