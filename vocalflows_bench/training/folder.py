"""A model's folder: the files that make the model, and the state of a run that is not finished."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vocalflows_bench.provenance import TRAINING_RECORD
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import keep_only, locked, read_versioned, remove, require_free, staged, write_json

CARD, FIGURE, CONFIG = "README.md", "training.png", "config.json"
PREPROCESSOR = "preprocessor_config.json"
SIDE_FILES = ("vocab.json", "tokenizer_config.json", PREPROCESSOR)
# The config comes last: a folder without one is no model, so half of one is never loaded.
MODEL_FILES = (TRAINING_RECORD, CARD, FIGURE, *SIDE_FILES, "model.safetensors", CONFIG)
# Decoded songs, and the Trainer's checkpoints with the optimizer's state in torch's pickle format.
UNFINISHED = "unfinished-training"
_RUN, _VERSION = "run.json", 1


def require_usable(out: Path, *, force: bool) -> None:
    if not (out / UNFINISHED).is_dir():
        require_free(out, force=force)


@contextmanager
def claimed(out: Path, run: str, *, force: bool) -> Iterator[None]:
    """Hold `out` for the run whose digest is `run`. That run's own state is kept, and no other's."""
    work = out / UNFINISHED
    with locked(out):
        if not (work / _RUN).is_file() or read_versioned(work / _RUN, _VERSION)["run"] != run:
            if not force and any(work.glob("stage-*/*.json")):
                raise VocalFlowsError(
                    f"{out} holds an unfinished run with other data or settings: "
                    "repeat that run's command to go on with it, or pass --force to begin again."
                )
            if not force and any(path != work and path.name[0] != "." for path in out.iterdir()):
                require_free(out, force=False)
            remove(work)
            write_json(work / _RUN, {"format_version": _VERSION, "run": run})
        keep_only(work)
        yield
        remove(work)


def copy_model(source: Path, target: Path) -> None:
    """Only `MODEL_FILES`, whatever else lies beside them."""
    (target / CONFIG).unlink(missing_ok=True)
    for name in MODEL_FILES:
        with staged(target / name) as draft:
            shutil.copyfile(source / name, draft)
