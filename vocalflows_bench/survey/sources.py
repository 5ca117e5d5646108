"""A study's answers, from its folder, a store, or a mirror."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vocalflows_bench.survey.answers import Answer
from vocalflows_bench.survey.mirror import STUDIES, fetch, mirrored_answers
from vocalflows_bench.survey.store import STORE, Store
from vocalflows_bench.survey.study import KEY, Design, read_design
from vocalflows_data.errors import VocalFlowsError


@dataclass(frozen=True)
class Responses:
    """`other_studies` counts, by hash, the answers in the same place that belong to other studies."""

    design: Design
    answers: tuple[Answer, ...]
    other_studies: Mapping[str, int]


def _stored(path: Path) -> list[tuple[Design, list[Answer]]]:
    store = Store(path)
    return [(design, store.answers(design.hash)) for design in store.designs()]


def _mirrored(folder: Path) -> list[tuple[Design, list[Answer]]]:
    designs = [read_design(key.parent) for key in sorted((folder / STUDIES).glob(f"*/{KEY}"))]
    return [(design, mirrored_answers(folder, design.hash)) for design in designs]


def read_responses(source: str | Path, study: str | None = None) -> Responses:
    """Of the study with that hash; by default of a folder's own, and elsewhere of the one answered last."""
    path = Path(source)
    if (path / KEY).is_file():
        own = read_design(path)
        study = study or own.hash
        found = _stored(path / STORE) if (path / STORE).exists() else []
        found.insert(0, (own, []))  # it may not have been run yet
    else:
        found = _stored(path) if path.is_file() else _mirrored(fetch(source))
    studies = {design.hash: (design, answers) for design, answers in found}
    if not studies:
        raise VocalFlowsError(f"{source} holds no study: give a study's folder, or a survey's Hub dataset.")
    study = study or max(studies, key=lambda name: max((a.saved for a in studies[name][1]), default=""))
    if study not in studies:
        raise VocalFlowsError(f"{source} has no study {study!r}: it has {', '.join(studies)}.")
    design, answers = studies.pop(study)
    return Responses(design, tuple(answers), {name: len(rows) for name, (_, rows) in studies.items() if rows})
