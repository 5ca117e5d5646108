"""No network, a full disk, Ctrl-C and two runs into one folder: one message, and earlier output intact."""
# ruff: noqa: F811  (the imported fixtures)

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import vocalflows
from tests.data.short_songs import data, songs  # noqa: F401
from tests.dummies import files_of, write_song
from vocalflows.cli import main
from vocalflows_data.io.files import locked

resource = pytest.importorskip("resource")

TAKES = ["--takes", "1", "--generations", "1", "--seed", "0"]
INTERRUPTED = "Interrupted. Files that were already complete are kept."


def messages(errors):
    """What stays on a terminal, less the progress bars."""
    return [row for row in errors.replace("\r", "\n").splitlines() if row.strip() and "%|" not in row]


@contextmanager
def full_disk(handler=signal.SIG_IGN):
    """`handler` is called at the first write that finds no room."""
    limits, usual = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, handler)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, usual)


@pytest.fixture(scope="module")
def earlier(songs, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    vocalflows.publish(data, to_dir=folder / "repo")
    vocalflows.export(data, "textgrid", folder / "grids")
    assert main(["suggest", "go", "--out", str(folder / "takes"), *TAKES]) == 0
    (folder / "new").mkdir()
    for path in songs.glob("morning.*"):
        shutil.copy(path, folder / "new" / path.name.replace("morning", "one"))
    (folder / "new" / "one.txt").write_text("the river bends")  # other lyrics, so that it must be analysed
    return folder


@pytest.fixture(params=["build", "voice", "regenerate", "publish", "export", "suggest", "refine"])
def rerun(request, earlier, data, songs, tmp_path):
    """A command that would replace the content of a folder, and that folder."""
    out = tmp_path / "out"
    before, *command = {
        "build": (data, earlier / "new", "--out", out),
        "voice": (data, earlier / "new", "--out", out),
        "regenerate": (data, earlier / "repo", "--songs", songs, "--out", out),
        "publish": (earlier / "repo", data, "--to-dir", out),
        "export": (earlier / "grids", data, "--format", "textgrid", "--out", out),
        "suggest": (earlier / "takes", "no", "--out", out, *TAKES),
        "refine": (earlier / "takes", out, "--like", "1", "--out", out, *TAKES),
    }[request.param]
    return [request.param, *map(str, command), "--force"], shutil.copytree(before, out)


def test_a_second_run_a_full_disk_and_ctrl_c_in_mid_write(rerun, capsys):
    command, out = rerun
    before = files_of(out)
    capsys.readouterr()
    with locked(out):
        assert main(command) == 1
    assert messages(capsys.readouterr().err) == [f"Another run is writing to {out}: wait for it to end."]
    with full_disk():
        status = main(command)
    (message,) = messages(capsys.readouterr().err)
    assert status == 1 and message.startswith(str(out)) and message.endswith(": File too large.")
    assert ".draft" not in message and files_of(out) == before
    with full_disk(signal.default_int_handler):
        status = main(command)
    assert (status, messages(capsys.readouterr().err)) == (130, [INTERRUPTED])
    assert files_of(out) == before


@pytest.fixture
def ctrl_c_enabled():
    """A shell's background job starts with it ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("ctrl_c_enabled")
def test_ctrl_c_while_new_takes_replace_the_old_leaves_a_whole_set(earlier, tmp_path, monkeypatch, capsys):
    out, unlink = shutil.copytree(earlier / "takes", tmp_path / "out"), os.unlink

    def interrupted(path, **options):
        unlink(path, **options)
        if str(path) == str(out / "takes.json"):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "unlink", interrupted)
    assert main(["suggest", "no", "--out", str(out), "--force", *TAKES]) == 130
    assert messages(capsys.readouterr().err) == [INTERRUPTED]
    assert files_of(out).keys() == files_of(earlier / "takes").keys()
    assert b'"lyric": "no"' in files_of(out)["takes.json"]


def test_ctrl_c_stops_the_workers_silently(own_data, data, tmp_path):
    """One worker waits for a separator that never ends, and the other is idle."""
    write_song(tmp_path / "songs", "endless", [0], stem=False)
    write_song(tmp_path / "songs", "short", [0])
    (tmp_path / "songs" / "short.flac").write_bytes(b"")
    separator = f"""sh -c 'touch "$0"; exec sleep 600' '{tmp_path}/started' {{input}} {{output}}"""
    command = ["build", tmp_path / "songs", "--out", own_data, "--workers", "2", "--separator", separator]
    with subprocess.Popen(
        [sys.executable, "-m", "vocalflows", *command],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not (tmp_path / "started").exists() and run.poll() is None:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        assert messages(run.communicate()[1]) == [INTERRUPTED]
    assert run.returncode == 130 and files_of(own_data) == files_of(data)


def test_no_network_and_no_model(earlier, own_data, data, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listening
        offline = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-m", "vocalflows", "build", earlier / "new", "--out", own_data]
        run = subprocess.run(command, env=offline, capture_output=True, text=True)
    (message,) = messages(run.stderr)
    assert "openai/whisper-base is no folder here, and cannot be downloaded" in message
    assert run.returncode == 1 and files_of(own_data) == files_of(data)
