"""`publish` for a model: to a Hub model repo, or to a folder laid out as one."""

from pathlib import Path

from vocalflows_bench.provenance import TRAINING_RECORD
from vocalflows_bench.training.folder import CONFIG, MODEL_FILES, UNFINISHED, copy_model
from vocalflows_bench.training.record import read_training
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import locked, require_free
from vocalflows_data.hub import hub_errors, require_one_destination
from vocalflows_data.licenses import terms_of

_NAMES_SHOWN = 3


def is_model(folder: Path) -> bool:
    return any((folder / name).exists() for name in (CONFIG, TRAINING_RECORD, UNFINISHED))


def _require_shareable(model: Path, *, allow_restricted: bool) -> None:
    record = read_training(model)
    if record is None:
        raise VocalFlowsError(
            f"{model} has no {TRAINING_RECORD} of ours, so what it heard is unknown: "
            "only a model that `vocalflows train` has finished can be published."
        )
    if missing := [name for name in MODEL_FILES if not (model / name).is_file()]:
        raise VocalFlowsError(f"The model in {model} lacks {', '.join(missing)}.")
    restricted = [song for song in record.songs if not terms_of(song.license).open]
    if restricted and not allow_restricted:
        names = ", ".join(f"{song.title or song.id} ({song.license})" for song in restricted[:_NAMES_SHOWN])
        more = f" and {len(restricted) - _NAMES_SHOWN:,} more" if restricted[_NAMES_SHOWN:] else ""
        raise VocalFlowsError(
            f"{model} has heard restricted recordings, and weights can hold lyrics by heart: {names}{more}. "
            "Train without them, or pass --allow-restricted if you have the right to share it."
        )


def _to_hub(model: Path, repo_id: str, *, public: bool, force: bool) -> str:
    from huggingface_hub import HfApi

    api = HfApi()
    with hub_errors(f"Cannot publish to {repo_id}"):
        address = api.create_repo(repo_id, private=not public, exist_ok=True)
        held = [name for name in api.list_repo_files(address.repo_id) if name[0] != "."]
    if held and not force:
        raise VocalFlowsError(f"{repo_id} is not empty: choose another, or pass --force to write there.")
    with hub_errors(f"Cannot publish to {repo_id}"):
        api.upload_folder(
            repo_id=address.repo_id,
            folder_path=model,
            allow_patterns=list(MODEL_FILES),
            commit_message="Publish a recognizer",
        )
    visibility = "its visibility unchanged" if held else "public" if public else "private"
    return f"{address} ({visibility}{'' if held else ' if it is new'})"


def publish_model(
    model: str | Path,
    repo_id: str | None = None,
    *,
    to_dir: str | Path | None = None,
    public: bool = False,
    allow_restricted: bool = False,
    force: bool = False,
) -> str:
    """Share the weights, card and record, and say where they went. A new repo is private unless `public`."""
    require_one_destination(repo_id, to_dir)
    model = Path(model)
    _require_shareable(model, allow_restricted=allow_restricted)
    if to_dir is None:
        return _to_hub(model, str(repo_id), public=public, force=force)
    folder = Path(to_dir)
    if folder.resolve() == model.resolve():
        raise VocalFlowsError(f"{folder} is the model itself: publish to a folder of its own.")
    require_free(folder, force=force)
    with locked(folder):
        copy_model(model, folder)
    return str(folder)
