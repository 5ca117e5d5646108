"""A dataset's files, in a folder or on the Hub. Of a Hub dataset only what is asked for is downloaded."""

import posixpath
import unicodedata
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from vocalflows_data.audio import require_within_size
from vocalflows_data.dataset.declared import card_metadata, file_names
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.hub import CARD, dataset_folder, hub_errors

_DOWNLOADS_AT_ONCE = 8


@dataclass(frozen=True)
class Repo:
    """`names` are the paths of all its files inside `folder`, which for a Hub dataset is in the cache."""

    folder: Path
    names: tuple[str, ...]
    hub_id: str | None = None

    @classmethod
    def open(cls, source: str | Path) -> "Repo":
        folder = dataset_folder(source, [CARD])
        if Path(source).is_dir():
            return cls(folder.resolve(), tuple(file_names(folder)))
        from huggingface_hub import get_cached_repo_tree

        with hub_errors(f"Cannot list the files of {source}"):
            files = get_cached_repo_tree(str(source), repo_type="dataset", revision=folder.name)
        return cls(folder, tuple(sorted(file.path for file in files)), str(source))

    @property
    def name(self) -> str:
        return self.hub_id or self.folder.name

    @cached_property
    def card(self) -> dict[str, Any]:
        """The metadata at the top of its card."""
        return card_metadata(self.folder, self.name)

    @cached_property
    def _by_composed_name(self) -> dict[str, str]:
        # macOS hands back accented file names decomposed, and other systems composed.
        return {unicodedata.normalize("NFC", name): name for name in self.names}

    def find(self, written: str, beside: str = "") -> str | None:
        """The file that the table `beside` calls `written`. It is never one outside the dataset."""
        name = posixpath.normpath(posixpath.join(posixpath.dirname(beside), written.replace("\\", "/")))
        return self._by_composed_name.get(unicodedata.normalize("NFC", name))

    def require_inside(self, name: str) -> None:
        """A cloned dataset may hold a link to any file of its user's. The Hub's cache links to its blobs."""
        home = self.folder.parents[1] if self.folder.parent.name == "snapshots" else self.folder
        if not self.hub_id and not (self.folder / name).resolve().is_relative_to(home):
            raise VocalFlowsError(f"{name} is a link to a file outside {self.name}: put a copy in its place.")

    def fetch(self, names: Iterable[str]) -> list[Path]:
        """Where these files lie, once they are downloaded: all from the commit that was listed."""
        names = list(names)
        if self.hub_id:
            from huggingface_hub import hf_hub_download

            download = partial(hf_hub_download, self.hub_id, repo_type="dataset", revision=self.folder.name)
            with hub_errors(f"Cannot download {self.hub_id}"), ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
                list(pool.map(download, names))
        return [self.folder / name for name in names]


def content_of(path: Path) -> bytes:
    try:
        require_within_size(path)
        return path.read_bytes()
    except OSError as error:
        raise VocalFlowsError(f"Cannot read {path.name}: {error.strerror}.") from error
