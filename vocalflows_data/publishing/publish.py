"""`publish`: a build to a Hub dataset repo, or to a folder laid out as one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vocalflows_data.building.store import Build, BuiltSong
from vocalflows_data.dataset.declared import MARKER, PUBLISHED_VERSION
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import read_versioned
from vocalflows_data.hub import require_one_destination
from vocalflows_data.output import Output, OutputFolder, output_repo
from vocalflows_data.publishing.staging import PUBLISHED, identities, is_open, stage
from vocalflows_data.songs.finding import BUILD_MANIFEST

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PublishResult:
    """`place` is the folder, or the repo's address and who can see it."""

    place: str
    open_songs: int
    restricted_songs: int


def _ever_open(out: Output, build: Build, songs: Sequence[BuiltSong], *, force: bool) -> set[str]:
    """What the place has shared in full, provided that it is safe to publish there."""
    if not out.has(MARKER):
        if not force and any(not name.startswith(".") for name in out.names()):
            raise VocalFlowsError(
                f"{out.place} holds something else: choose another, or pass --force to write there."
            )
        return set()
    shared = read_versioned(out.fetch(MARKER), PUBLISHED_VERSION).get("ever_open")
    if not isinstance(shared, list) or not all(isinstance(each, str) for each in shared):
        raise VocalFlowsError(f"The {MARKER} of {out.place} is damaged: it lacks its list of open songs.")
    if exposed := [s.id for s in songs if not is_open(s) and not identities(build, s).isdisjoint(shared)]:
        raise VocalFlowsError(
            f"{out.place} was given the audio and lyrics of {', '.join(exposed)}, now restricted. "
            "A repo's history keeps them: delete it, and publish again."
        )
    return set(shared)


def _own_folder(build: Build, folder: Path) -> OutputFolder:
    if any(folder.rglob(BUILD_MANIFEST)) or folder.resolve().is_relative_to(build.folder.resolve()):
        raise VocalFlowsError(
            f"{folder} is a build, holds one or lies in one: publish to a folder of its own."
        )
    return OutputFolder(folder, PUBLISHED, force=True)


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
    manifest = build.manifest()
    songs = manifest.songs
    if not songs:
        raise VocalFlowsError(f"The build in {data} is not finished: run `vocalflows build` again.")

    if not manifest.stems_checked and any(map(is_open, songs)):
        _log.warning(
            "An earlier release made this build, and could give a row's open licence to another file of that "
            "name. Running `vocalflows build` again checks that, and analyses nothing anew."
        )

    def send(out: Output, title: str) -> None:
        ever_open = _ever_open(out, build, songs, force=force)
        out.replace(unfinished=stage(build, manifest, out, title, ever_open, progress=progress))

    if to_dir is None:
        with output_repo(str(repo_id), "dataset", PUBLISHED, action="publish", public=public) as repo:
            send(repo, str(repo_id).rpartition("/")[2])
        place = repo.address(public=public)
    else:
        folder, place = _own_folder(build, Path(to_dir)), str(to_dir)
        _ever_open(folder, build, songs, force=force)  # a folder that is refused gets no lock
        with folder.writing():
            send(folder, folder.path.resolve().name)
    shared = sum(map(is_open, songs))
    return PublishResult(place, shared, len(songs) - shared)
