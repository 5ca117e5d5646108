"""`publish`: a build to a Hub dataset repo, or to a folder laid out as one."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vocalflows_data.building.store import Build, BuiltSong
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import draft_folder, locked, read_versioned, uninterrupted
from vocalflows_data.hub import hub_errors, require_one_destination
from vocalflows_data.publishing.staging import MARKER, PUBLISHED_VERSION, identities, is_open, is_ours, stage
from vocalflows_data.songs.finding import BUILD_MANIFEST


@dataclass(frozen=True)
class PublishResult:
    """`place` is the folder, or the repo's address and who can see it."""

    place: str
    open_songs: int
    restricted_songs: int


def _files_of(folder: Path) -> list[str]:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(name.as_posix() for name in names if not any(part.startswith(".") for part in name.parts))


def _ever_open(
    place: str,
    held: Sequence[str],
    marker: Path | None,
    build: Build,
    songs: Sequence[BuiltSong],
    *,
    force: bool,
) -> set[str]:
    """What `place` has shared in full, provided that it is safe to publish there."""
    if marker is None:
        if held and not force:
            raise VocalFlowsError(
                f"{place} holds something else: choose another, or pass --force to write there."
            )
        return set()
    shared = set(read_versioned(marker, PUBLISHED_VERSION)["ever_open"])
    if exposed := [song.id for song in songs if not is_open(song) and identities(build, song) & shared]:
        raise VocalFlowsError(
            f"{place} was given the audio and lyrics of {', '.join(exposed)}, now restricted. "
            "A repo's history keeps them: delete it, and publish again."
        )
    return shared


def _to_folder(build: Build, songs: Sequence[BuiltSong], folder: Path, *, force: bool, progress: bool) -> str:
    if any(folder.rglob(BUILD_MANIFEST)) or folder.resolve().is_relative_to(build.folder.resolve()):
        raise VocalFlowsError(
            f"{folder} is a build, holds one or lies in one: publish to a folder of its own."
        )

    def ever_open() -> set[str]:
        marker = folder / MARKER if (folder / MARKER).exists() else None
        return _ever_open(str(folder), _files_of(folder), marker, build, songs, force=force)

    ever_open()  # a folder that is refused gets no lock file
    with locked(folder), draft_folder(folder) as draft:
        stage(build, songs, draft, folder.resolve().name, ever_open(), progress=progress)
        names = _files_of(draft)
        with uninterrupted():
            for name in sorted(
                names, key=lambda name: (name != MARKER, name.endswith(".json"), name == "README.md")
            ):
                (folder / name).parent.mkdir(exist_ok=True)
                (draft / name).replace(folder / name)
            for stale in set(filter(is_ours, _files_of(folder))) - set(names):
                (folder / stale).unlink()
    return str(folder)


def _to_hub(
    build: Build, songs: Sequence[BuiltSong], repo_id: str, *, public: bool, force: bool, progress: bool
) -> str:
    from huggingface_hub import HfApi

    api = HfApi()
    with hub_errors(f"Cannot publish to {repo_id}"):
        address = api.create_repo(repo_id, repo_type="dataset", private=not public, exist_ok=True)
        held = [name for name in api.list_repo_files(address.repo_id, repo_type="dataset") if name[0] != "."]
        marker = (
            Path(api.hf_hub_download(address.repo_id, MARKER, repo_type="dataset"))
            if MARKER in held
            else None
        )
    shared = _ever_open(repo_id, held, marker, build, songs, force=force)
    with tempfile.TemporaryDirectory(prefix=".draft-") as draft:
        stage(build, songs, Path(draft), repo_id.rpartition("/")[2], shared, progress=progress)
        stale = sorted(set(filter(is_ours, held)) - set(_files_of(Path(draft))))
        with hub_errors(f"Cannot publish to {repo_id}"):
            api.upload_folder(
                repo_id=address.repo_id,
                repo_type="dataset",
                folder_path=draft,
                delete_patterns=stale or None,
                commit_message=f"Publish {len(songs)} songs",
            )
    visibility = "its visibility unchanged" if held else "public" if public else "private if it is new"
    return f"{address} ({visibility})"


def publish(
    data: str | Path,
    repo_id: str | None = None,
    *,
    to_dir: str | Path | None = None,
    public: bool = False,
    force: bool = False,
    progress: bool = False,
) -> PublishResult:
    """Of a restricted song only identifiers and timings are shared. A new repo is private unless `public`."""
    require_one_destination(repo_id, to_dir)
    build = Build(Path(data))
    songs = build.manifest().songs
    if not songs:
        raise VocalFlowsError(f"The build in {data} is not finished: run `vocalflows build` again.")
    if to_dir is not None:
        place = _to_folder(build, songs, Path(to_dir), force=force, progress=progress)
    else:
        place = _to_hub(build, songs, str(repo_id), public=public, force=force, progress=progress)
    shared = sum(map(is_open, songs))
    return PublishResult(place, shared, len(songs) - shared)
