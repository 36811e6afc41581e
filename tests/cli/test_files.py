"""What the command line may do to the user's files."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kernelpad.runtime import tunings
from kernelpad.runtime.native import native_device
from tests.api.test_api import AXPY
from tests.cli.test_cli import cli  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("target", ["in.mlir", "./in.mlir", "X.NPY", "soft", "hard"])
def test_saving_never_replaces_what_the_run_reads(cli, target):
    with open("X.NPY", "wb") as file:
        np.save(file, np.ones(16, np.float32))
    os.symlink("in.mlir", "soft")
    os.link("X.NPY", "hard")
    status, _, err = cli("run", AXPY, "--arg", "x=X.NPY", "--save", target)
    assert (status, "Save under another name" in err) == (2, True)
    assert (Path("in.mlir").read_text(), np.load("X.NPY").sum()) == (AXPY, 16)


def test_saving_follows_a_link_and_keeps_the_mode(cli):
    (real := Path("r" * 250)).write_text("old")
    real.chmod(0o640)
    os.symlink(real, "out.npz")
    assert cli("run", AXPY, "--device", "cpu", "--save", "out.npz")[0] == 0
    assert (Path("out.npz").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "arg0" in np.load(real)


SIGNALLED_WHILE_SAVING = """
import os, signal, sys
import numpy as np
from kernelpad.cli import main

def write_half(file, **arrays):
    file.write(b"half")
    os.kill(os.getpid(), number)

np.savez, number = write_half, int(sys.argv.pop())
signal.signal(number, signal.SIG_DFL)
main()
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_saving_leaves_the_old_file_and_no_other(tmp_path, number):
    (out := tmp_path / "out.npz").write_text("old")
    options = ["run", "-", "--device", "cpu", "--save", out, str(int(number))]
    command = [sys.executable, "-c", SIGNALLED_WHILE_SAVING, *options]
    assert subprocess.run(command, input=AXPY, text=True).returncode == -number
    assert (os.listdir(tmp_path), out.read_text()) == (["out.npz"], "old")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(native_device(), "tunings", {})
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert tunings.path().is_relative_to(tmp_path)
    tunings.path().parent.mkdir(parents=True)
    return tunings.path()


@pytest.mark.parametrize(
    "data",
    [b"", b'{"version": 1, "adapters": {"a": {"b', b"[]", b"\xff\x00\x80", b"[" * 9999],
    ids=range(5),
)
def test_a_damaged_tunings_file_stops_nothing_and_is_kept(stored, data):
    stored.write_bytes(data)
    assert tunings.load("a") == {}
    kept = tunings.remember("a", {"loop": "default"})
    assert (tunings.load("a"), kept.read_bytes() if kept else b"") == ({"loop": "default"}, data)


def test_a_newer_tunings_file_is_left_alone(cli, stored):
    stored.write_text(newer := json.dumps({"version": 2, "gpus": []}))
    assert tunings.load("a") == {}
    status, out, err = cli("tune", AXPY)
    assert (status, "<- kept" in out, "newer Kernelpad" in err) == (2, True, True)
    assert stored.read_text() == newer


def test_a_run_needs_no_home(tmp_path):
    (file := tmp_path / "file").touch()
    environment = {**os.environ, "HOME": str(file), "XDG_DATA_HOME": str(file)}
    command = [sys.executable, "-m", "kernelpad", "run", "-"]
    assert subprocess.run(command, input=AXPY, text=True, env=environment).returncode == 0


def test_processes_that_tune_at_once_keep_every_entry(stored):
    script = """import sys
from kernelpad.runtime import tunings
for n in range(50):
    tunings.remember("a", {f"{sys.argv[1]}{n}": "default"})"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "xyz"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(tunings.load("a")) == 150
