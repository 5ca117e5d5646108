"""Writing that never leaves half a file, and reading that checks a format's version."""

import errno
import hashlib
import io
import json
import re
import shutil
import signal
import threading
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.errors import VocalFlowsError

_DRAFT = ".draft-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """A write that finds no room names no file, or only a draft."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(error.errno, error.strerror, str(target)) from error


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A temporary path beside `target`. The file or folder made there replaces `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{_DRAFT}{uuid.uuid4().hex}")
    retired = draft.with_suffix(".old")
    try:
        with _blaming(target):
            yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(retired)
        try:
            draft.replace(target)
        except BaseException:
            if retired.exists():
                retired.rename(target)
            raise
        remove(retired)
    finally:
        remove(draft)


@contextmanager
def draft_folder(folder: Path) -> Iterator[Path]:
    """A temporary folder inside `folder`, for files that are all made before any is moved in."""
    with _blaming(folder), TemporaryDirectory(prefix=_DRAFT, dir=folder) as draft:
        yield Path(draft)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back for the moment in which earlier files give way to new ones."""
    if threading.current_thread() is not threading.main_thread():
        yield  # no other thread is interrupted
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


def printable(text: str) -> str:
    """A file name need not be UTF-8, and then cannot be written into a report or a dataset as it is."""
    return text.encode("utf-8", "replace").decode()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def keep_only(folder: Path, wanted: Container[Path] = (), ours: str = "") -> None:
    """Remove the drafts of killed runs from `folder`, and unwanted files whose names match `ours`."""
    for path in list(folder.glob("*")):
        if path.name.startswith(_DRAFT) or (re.fullmatch(ours, path.name) and path not in wanted):
            remove(path)


def require_free(folder: Path, *, force: bool) -> None:
    """Refuse an output folder that holds anything, unless the user said to overwrite."""
    if folder.exists() and not folder.is_dir():
        raise VocalFlowsError(f"{folder} is a file, and a folder is needed.")
    if not force and any(not path.name.startswith(".") for path in folder.glob("*")):
        raise VocalFlowsError(
            f"{folder} is not empty: choose another folder, or pass --force to write there."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` and hold it against other runs. The drafts of killed runs are cleared away."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout as error:
        raise VocalFlowsError(f"Another run is writing to {folder}: wait for it to end.") from error
    with lock:
        keep_only(folder)
        yield


def array_bytes(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def write_bytes(path: Path, data: bytes) -> None:
    with staged(path) as draft:
        draft.write_bytes(data)


def write_json(path: Path, record: dict[str, Any]) -> None:
    write_bytes(path, (json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode())


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """A JSON record of ours whose `format_version` this release can read."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        found = int(record["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise VocalFlowsError(f"{path} is damaged, or was not written by VocalFlows.") from error
    if found > version:
        raise VocalFlowsError(
            f"{path} has format version {found}, and this release reads up to {version}: upgrade VocalFlows."
        )
    return record


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
