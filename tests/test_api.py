"""The public API has one habit, and its reference page and examples are true."""

import argparse
import doctest
import inspect
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import vocalflows
from vocalflows.cli import command_parser
from vocalflows_data.options import Progress, option_names
from vocalflows_ga.music import MusicOptions

ROOT = Path(__file__).parents[1]
FUNCTIONS = {n: f for n in vocalflows.__all__ if inspect.isfunction(f := getattr(vocalflows, n))}
# Each command's function, and the settings whose fields that function takes as `**options`.
COMMANDS = {
    "align": ("align",),
    "bench align": ("benchmark_alignment",),
    "suggest": ("suggest", MusicOptions, vocalflows.EvolveSettings, vocalflows.ThesisSettings),
    "refine": ("refine", vocalflows.EvolveSettings),
    "voice": ("build_voice", vocalflows.BuildSettings),
    "collect": ("collect",),
    "build": ("build", vocalflows.BuildSettings),
    "publish": ("publish",),
    "regenerate": ("regenerate", vocalflows.BuildSettings),
    "export": ("export",),
    "transcribe": ("transcribe_files",),
    "train": ("train", vocalflows.TrainSettings),
    "bench run": ("run_benchmark",),
    "bench items": ("export_items",),
    "bench score": ("score_predictions",),
    "bench compare": ("compare",),
    "bench submit": ("submit",),
    "bench leaderboard": ("leaderboard",),
    "bench flows": ("measure_flows",),
    "similarity": ("similarity",),
    "survey make": ("make_study",),
    "survey report": ("survey_report",),
    "statistical train": ("train_statistical",),
    "statistical compose": ("compose_statistical",),
    "app": ("running_app", vocalflows.AppSettings),
    "deploy": ("deploy",),
}
# These only say how a command prints what its function returns or raises.
OF_THE_TERMINAL = {"help", "traceback", "json"}
# What a function works on may be optional, and still be given by position.
OPERANDS = {
    "like",
    "lyric",
    "lyrics",
    "source",
    "config",
    "split",
    "repo_id",
    "recognizer",
    "out",
    "settings",
}


def parsers(parser, path=()):
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield " ".join(path), parser
    for name, child in (item for group in groups for item in group.choices.items()):
        yield from parsers(child, (*path, name))


@pytest.mark.parametrize(
    ("command", "parser"), list(parsers(command_parser())), ids=lambda v: v if type(v) is str else ""
)
def test_every_option_of_a_command_is_a_keyword_of_its_function(command, parser):
    name, *settings = COMMANDS[command]
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    keywords = set(parameters)
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        keywords.update(*map(option_names, settings))
    if command == "publish":  # it also takes a model
        keywords.update(inspect.signature(vocalflows.publish_model).parameters)
    options = {action.dest for action in parser._actions if action.option_strings}
    assert options - OF_THE_TERMINAL <= keywords


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_says_what_it_returns_and_takes_its_options_as_keywords(name):
    assert re.search(r"\b(Returns|Yields)\b", inspect.getdoc(FUNCTIONS[name]))
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    optional = {
        n for n, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD and p.default is not p.empty
    }
    assert optional <= OPERANDS
    if progress := parameters.get("progress"):
        assert (progress.kind, progress.default, progress.annotation) == (
            progress.KEYWORD_ONLY,
            False,
            Progress,
        )


@pytest.mark.parametrize(
    "name", [n for n in vocalflows.__all__ if ">>>" in (getattr(vocalflows, n).__doc__ or "")]
)
def test_a_docstrings_example_runs(name, songs, data, tmp_path, monkeypatch):
    shutil.copytree(songs, tmp_path / "songs")
    shutil.copytree(data, tmp_path / "data")
    shutil.copy(songs / "summer.flac", tmp_path / "song.flac")
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(getattr(vocalflows, name))
    example = doctest.DocTestParser().get_doctest(text, {"vocalflows": vocalflows}, name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


def test_the_reference_page_is_up_to_date_and_whole():
    page = runpy.run_path(str(ROOT / "scripts/api_reference.py"))["page"]()
    assert sorted(re.findall("(?m)^### `(.*)`", page)) == vocalflows.__all__
    assert page == (ROOT / "docs/api.md").read_text("utf-8"), "run scripts/api_reference.py"


def test_dir_lists_the_api_without_importing_it():
    program = "import sys, vocalflows; print(*dir(vocalflows), 'numpy' in sys.modules)"
    *names, has_numpy = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"suggest", "build", "wer", "VocalFlowsError"} < set(names) and has_numpy == "False"


def test_error_rates_are_pooled_over_lists():
    assert vocalflows.wer(["one two three", "four"], ["1 2 3", "for"]) == 0.25
    assert vocalflows.cer(["go", "me"], ["go", ""]) == 0.5
    with pytest.raises(vocalflows.VocalFlowsError, match="2 references and 1 predictions"):
        vocalflows.wer(["a", "b"], "ab")


def test_no_imports_go_in_a_circle():
    graph = grimp.build_graph(*vocalflows.PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # it raises at a circle, and names it


def test_the_wheel_has_every_package_and_none_outside_our_names():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {
        ".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("vocalflows*/**/__init__.py")
    }
    assert set(listed) == found | {"vocalflows.space", "vocalflows_data.cards"}
