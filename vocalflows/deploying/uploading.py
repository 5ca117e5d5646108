"""`deploy`: the app to a Space, or to a folder laid out as one."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import HfApi, SpaceHardware
from huggingface_hub.errors import HfHubHTTPError

from vocalflows.app.server import AppSettings
from vocalflows.deploying.contents import CONTENTS, INDEX, RENEWED, write_contents
from vocalflows.deploying.hosting import ANSWERS_VARIABLE
from vocalflows.deploying.program import PACKAGES, write_program
from vocalflows_data.bank.reading import STARTER
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import remove, require_free
from vocalflows_data.hub import hub_errors, is_hub_id, require_one_destination

HARDWARE = {"zerogpu": SpaceHardware.ZERO_A10G, "cpu": SpaceHardware.CPU_BASIC}
_OF_A_NEW_SPACE = {".gitattributes", "README.md"}
_PAYMENT_REQUIRED = 402
_UNPAID = {
    "zerogpu": "this account cannot have another ZeroGPU Space: see its plan on the Hub.",
    "cpu": "a Gradio Space on a CPU needs a paid plan. --hardware zerogpu is free.",
}


def _create(api: HfApi, repo_id: str, hardware: str, *, public: bool) -> str:
    """The Space's full id."""
    try:
        return api.create_repo(
            repo_id,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=HARDWARE[hardware],
            private=not public,
            exist_ok=True,
        ).repo_id
    except HfHubHTTPError as error:
        if error.response.status_code == _PAYMENT_REQUIRED:
            raise VocalFlowsError(_UNPAID[hardware]) from error
        raise


def _to_hub(
    draft: Path, repo_id: str, hardware: str, answers: str | None, *, public: bool, force: bool
) -> str:
    api = HfApi()
    with hub_errors(f"Cannot deploy to {repo_id}"):
        space = _create(api, repo_id, hardware, public=public)
        held = set(api.list_repo_files(space, repo_type="space"))
        is_ours = f"{CONTENTS}/{INDEX}" in held
        if held - _OF_A_NEW_SPACE and not is_ours and not force:
            raise VocalFlowsError("it holds something else. Choose another, or pass --force to write there.")
        if answers:
            api.add_space_variable(space, ANSWERS_VARIABLE, answers)
        api.upload_folder(
            repo_id=space,
            repo_type="space",
            folder_path=draft,
            delete_patterns=[f"{folder}/*" for folder in (*PACKAGES, *RENEWED) if is_ours],
            commit_message="Deploy VocalFlows",
        )
    return f"{api.endpoint}/spaces/{space}"


def _to_folder(draft: Path, folder: Path) -> str:
    if (folder / CONTENTS / INDEX).exists():
        for stale in RENEWED:
            remove(folder / stale)
    theirs, ours = folder / ".gitignore", draft / ".gitignore"
    if theirs.exists():  # even without --force, as hidden files do not count against a folder
        rules = dict.fromkeys(theirs.read_bytes().splitlines() + ours.read_bytes().splitlines())
        ours.write_bytes(b"\n".join(rules) + b"\n")
    return str(shutil.copytree(draft, folder, dirs_exist_ok=True))


def deploy(
    repo_id: str | None = None,
    *,
    to_dir: str | Path | None = None,
    bank: str | Path = STARTER,
    study: str | Path | None = None,
    test_sets: Sequence[str | Path] = (),
    results: str | Path | None = None,
    answers: str | None = None,
    hardware: str = "zerogpu",
    public: bool = False,
    force: bool = False,
) -> str:
    """The Space's address, or the folder. `hardware` and `public` are for a Space that is new.

    `answers` is the private Hub dataset that is to keep the survey's answers. No token is ever uploaded.
    """
    require_one_destination(repo_id, to_dir)
    if hardware not in HARDWARE:
        raise VocalFlowsError(f"There is no hardware {hardware!r}: choose from {', '.join(HARDWARE)}.")
    if answers is not None and not is_hub_id(answers):
        raise VocalFlowsError(f"--answers takes a Hub dataset as OWNER/NAME, not {answers!r}.")
    if to_dir is not None:
        if answers:
            raise VocalFlowsError(f"A folder has no variables: set {ANSWERS_VARIABLE} where it runs.")
        require_free(Path(to_dir), force=force)
    with tempfile.TemporaryDirectory(prefix="vocalflows-") as temporary:
        draft = Path(temporary, "space")
        write_contents(AppSettings(bank, study, test_sets, results), draft / CONTENTS)
        write_program(draft, zerogpu=hardware == "zerogpu")
        if to_dir is None:
            return _to_hub(draft, str(repo_id), hardware, answers, public=public, force=force)
        return _to_folder(draft, Path(to_dir))
