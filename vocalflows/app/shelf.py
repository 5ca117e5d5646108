"""The folder of all visitors' takes, kept to a size."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path

from vocalflows_data.errors import VocalFlowsError


@dataclass(frozen=True)
class Shelf:
    """Each entry is a suggestion's folder."""

    folder: Path
    most_bytes: int

    def new_entry(self) -> Path:
        """A path that nobody can guess."""
        return self.folder / secrets.token_hex(16)

    def entry(self, name: str) -> Path:
        if not (self.folder / name).is_dir():
            raise VocalFlowsError("These takes were cleared away to make room: sing the lyric again.")
        return self.folder / name

    def trim(self, keep: Path) -> None:
        """Remove the oldest entries until the rest fit. `keep` always stays."""
        entries = sorted(self.folder.iterdir(), key=lambda entry: entry.stat().st_mtime_ns)
        sizes = {entry: sum(file.stat().st_size for file in entry.iterdir()) for entry in entries}
        excess = sum(sizes.values()) - self.most_bytes
        for entry in entries:
            if excess > 0 and entry != keep:
                shutil.rmtree(entry)
                excess -= sizes[entry]
