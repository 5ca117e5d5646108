"""The manual's examples run, and its links resolve.

The `sh`, `python` and `pycon` blocks of a page run in order, in a folder that holds `songs`, `data` and
`song.mp3`. A comment directly above a block exempts it, or only its commands that have a given word:

    <!-- not run: it uploads to the Hub -->
    <!-- not run (app): the server runs until it is stopped -->

An exempt command must still parse, and exempt Python must still compile and use names that exist.
"""

import argparse
import ast
import builtins
import doctest
import inspect
import re
import shlex
import shutil
import textwrap
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

import vocalflows
from vocalflows.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

BLOCK = re.compile(
    r"^(?: *<!-- not run(?: \((?P<word>\S+)\))?: (?P<reason>.+) -->\n)?"
    r" *```(?P<language>\w*)\n(?P<code>(?:.*\n)*?) *```$",
    re.MULTILINE,
)
SMALL_WHISPER = "openai/whisper-tiny"


@dataclass(frozen=True)
class Savings:
    """How an example that runs differs from the page: text is replaced, and commands get more options and
    functions other defaults."""

    text: dict[str, str]
    options: dict[str, list[str]]
    keywords: dict[str, dict]


@pytest.fixture(scope="module")
def savings(folder):
    """Everything that makes the examples cheap, offline and repeatable. Other tests check the results."""
    settings = vocalflows.TrainSettings("tdnnf", "small", max_steps=2)
    vocalflows.train(folder / "data", recognizer := str(folder.with_name("untrained")), settings)
    search_options = ["--recognizer", recognizer, "--generations", "0", "--seed", "0"]
    search_keywords = {
        "recognizer": recognizer,
        "evolve": vocalflows.EvolveSettings(generations=0),
        "seed": 0,
    }
    return Savings(
        text={
            "open-songs": "data",
            "openai/whisper-small": SMALL_WHISPER,
            "--max-steps 500": "--max-steps 2",
            "max_steps=500": "max_steps=2",
        },
        options={
            **dict.fromkeys(["suggest", "refine", "survey make"], search_options),
            "transcribe": ["--recognizer", SMALL_WHISPER],
            "bench flows": ["--judge", SMALL_WHISPER],
        },
        keywords={
            **dict.fromkeys(["suggest", "refine", "make_study"], search_keywords),
            "measure_flows": {"judge": SMALL_WHISPER},
        },
    )


@pytest.fixture(scope="module")
def folder(songs, data, tmp_path_factory):
    """What the pages assume that the reader has. All songs are open, so that a model may be published."""
    folder = tmp_path_factory.mktemp("docs") / "reader"
    table = shutil.copytree(songs, folder / "songs") / "songs.csv"
    table.write_text(table.read_text().replace("All rights reserved", "CC-BY-4.0"))
    assert not vocalflows.build(folder / "songs", shutil.copytree(data, folder / "data")).failed
    shutil.copy(songs / "summer.flac", folder / "song.mp3")  # audio is recognized by its content
    return folder


@dataclass(frozen=True)
class Example:
    """One shell command or one block of Python."""

    place: str
    language: str
    code: str
    runs: bool


def examples_of(page):
    text = page.read_text("utf-8")
    blocks = list(BLOCK.finditer(text))
    assert sum(bool(block["reason"]) for block in blocks) == text.count("<!-- not run"), "a stray comment"
    for block in blocks:
        line = text.count("\n", 0, block.start("code")) + 1
        example = partial(Example, f"{page.name}:{line}", block["language"])
        code = textwrap.dedent(block["code"])
        if block["language"] in ("python", "pycon"):
            yield example(code, runs=not block["reason"])
        elif block["language"] == "sh":
            for command in filter(None, code.replace("\\\n", " ").splitlines()):
                is_exempt = block["reason"] and block["word"] in (None, *shlex.split(command, comments=True))
                yield example(command, runs=not is_exempt)


def arguments_of(command):
    """What `vocalflows` is given in a shell command, or None if the command is another program's."""
    words = shlex.split(command, comments=True)
    words = words[: words.index(">")] if ">" in words else words
    return words[words.index("vocalflows") + 1 :] if "vocalflows" in words else None


def run(example, savings, names):
    code = example.code
    for expensive, cheap in savings.text.items():
        code = code.replace(expensive, cheap)
    if example.language == "sh":
        arguments = arguments_of(code)
        assert arguments, f"{example.place}: another program's command needs a 'not run' comment"
        extra = savings.options.get(arguments[0]) or savings.options.get(" ".join(arguments[:2]), [])
        assert main([*arguments, *extra]) == 0, f"{example.place}: {example.code}"
        return
    with pytest.MonkeyPatch.context() as patch:
        for name, keywords in savings.keywords.items():
            patch.setattr(vocalflows, name, partial(getattr(vocalflows, name), **keywords))
        if example.language == "python":
            exec(compile(code, example.place, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, example.place, None, 0)
            runner = doctest.DocTestRunner(False, False, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(session, clear_globs=False).failed, example.place
            names.update(session.globs)


# The API page's examples are the docstrings', which `test_api.py` runs one by one.
RUN_PAGES = [page for page in PAGES if page.name != "api.md" and any(e.runs for e in examples_of(page))]


@pytest.mark.parametrize("page", RUN_PAGES, ids=lambda page: page.name)
def test_examples_run(page, folder, savings, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "reader"))
    names = {}
    for example in examples_of(page):
        if example.runs:
            run(example, savings, names)


class ParsedError(Exception):
    """Stops a command once its arguments have been accepted."""


@each_page
def test_commands_parse_as_written(page, monkeypatch):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, *arguments):
        raise ParsedError(parse(parser, *arguments))

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    for example in examples_of(page):
        if example.language == "sh" and (arguments := arguments_of(example.code)):
            with pytest.raises(ParsedError):
                main(arguments)


@each_page
def test_python_that_is_not_run_uses_real_names_and_parameters(page):
    for example in examples_of(page):
        if example.runs or example.language == "sh":
            continue
        code = doctest.script_from_examples(example.code) if example.language == "pycon" else example.code
        compile(code, example.place, "exec")
        nodes, names = list(ast.walk(ast.parse(code))), {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                exec(ast.unparse(node), names)
        used = [node for node in nodes if isinstance(node, ast.Name)]
        assigned = {node.id for node in used if isinstance(node.ctx, ast.Store)}
        assert {node.id for node in used} <= {*names, *assigned, *dir(builtins)}, example.place
        for node in nodes:
            path = ast.unparse(node.func if isinstance(node, ast.Call) else node)
            if re.fullmatch(r"[\w.]+", path) and path.split(".")[0] in names and isinstance(node, ast.expr):
                found = eval(path, names)
                if isinstance(node, ast.Call):
                    inspect.signature(found).bind(*node.args, **{each.arg: each for each in node.keywords})


@each_page
def test_scripts_that_are_cited_exist(page):
    for module in re.findall(r"python -m ((?:benchmarks|scripts)(?:\.\w+)+)", page.read_text("utf-8")):
        assert (ROOT / f"{module.replace('.', '/')}.py").is_file(), module


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    readme = prose_of(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
