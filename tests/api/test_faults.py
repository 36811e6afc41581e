"""What can go wrong around a program, and in Kernelpad itself."""

import base64
import json
import os
import resource
import signal
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest

import kernelpad
from kernelpad import compiler
from kernelpad.runtime import host as host_code
from kernelpad.specialize import kernels
from tests.api.test_api import AXPY
from tests.cli.test_cli import cli  # noqa: F401
from tests.read.test_refusals import host, keep, kernel
from tests.read.test_text import SPLIT, printing

# ruff: noqa: F811

FOREVER = """%true = arith.constant true
  scf.while : () -> () { scf.condition(%true) } do { BODY scf.yield }"""
READY = 'vector.print str "ready\\n"\n'
# Ready only after more turns than the stepper would take, so in compiled code.
ENDLESS_COUNT = host(f"""%due = arith.constant 50000000 : index
  %end = scf.while (%i = %c0) : (index) -> index {{
    %is_due = arith.cmpi eq, %i, %due : index
    scf.if %is_due {{ {READY} }}
    %goes_on = arith.cmpi sge, %i, %c0 : index
    scf.condition(%goes_on) %i : index
  }} do {{
  ^bb0(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }}""")
# Short loops, which no driver cuts, in more threads than any device can finish.
ENDLESS_LAUNCH = host(f"""{READY}
  %many = arith.constant 60000 : index
  %width = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %many, %gy = %many, %gz = %c1)
             threads(%i, %ty, %tz) in (%sx = %width, %sy = %c1, %sz = %c1) {{
    %y = scf.for %k = %c0 to %many step %c1 iter_args(%z = %x) -> f32 {{
      %w = math.sin %z : f32
      scf.yield %w : f32
    }}
    memref.store %y, %a[%c0] : memref<4xf32>
    gpu.terminator
  }}""")


@pytest.fixture
def start(tmp_path):
    """Starts the real command, which is ended with the test."""
    processes = []

    def launch(source, *options, **settings):
        (tmp_path / "in.mlir").write_text(source)
        command = [sys.executable, "-u", "-m", "kernelpad", "run", "in.mlir", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes, **settings))
        return processes[-1]

    yield launch
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize(
    "source",
    [host(READY + FOREVER.replace("BODY", "")), ENDLESS_COUNT, ENDLESS_LAUNCH],
    ids=["host", "compiled", "kernel"],
)
def test_ctrl_c_ends_a_run_that_never_would(start, tmp_path, source):
    def listen():  # A background job inherits a SIGINT that is ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = start(source, "--save", "out.npz", preexec_fn=listen)
    assert process.stdout.readline() == "ready\n"
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.5)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert "Traceback" not in (said := process.stderr.read())
    if source is not ENDLESS_LAUNCH:  # Inside a GPU's driver the process is ended without a word.
        assert "interrupted" in said
    assert os.listdir(tmp_path) == ["in.mlir"]


def test_a_closed_pipe_ends_the_run_quietly(start):
    process = start(host(FOREVER.replace("BODY", READY)), "--device", "cpu")
    assert process.stdout.readline() == "ready\n"
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, "")


def test_a_run_needs_no_standard_output(start):
    process = start(printing(1), "--device", "cpu", preexec_fn=lambda: os.close(1))
    assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_write_that_fails_leaves_the_old_file(start, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    (tmp_path / "out.npz").write_text("old")
    source = "func.func @main(%a: memref<100000xf32>) { return }"
    process = start(source, "--device", "cpu", "--save", "out.npz", preexec_fn=fill_disk)
    assert process.wait(60) == 2
    assert "cannot write out.npz" in process.stderr.read()
    assert sorted(os.listdir(tmp_path)) == ["in.mlir", "out.npz"]
    assert (tmp_path / "out.npz").read_text() == "old"


@pytest.mark.parametrize("path", ["absent/out.npz", ".", "new/", "in.mlir/out.npz"])
def test_an_output_that_cannot_be_written_is_found_before_the_run(cli, path):
    status, out, err = cli("run", printing(1), "--save", path)
    assert (status, out) == (2, "")
    assert f"cannot write {path}" in err


def test_a_missing_file_is_named(cli, capsys):
    assert kernelpad.cli.main(["run", "absent.mlir"]) == 2
    assert "cannot read absent.mlir: No such file" in capsys.readouterr().err
    assert "cannot read absent.npy" in cli("run", AXPY, "--arg", "x=absent.npy")[2]


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((2, 2), np.float32), "needs the shape [?], not [2, 2]"),
        (np.zeros(2, np.complex64), "holds f32, and the array given holds complex64"),
        (np.array([None]), "not a .npy file of numbers"),
    ],
)
def test_a_wrong_argument_is_told_from_the_right_one(cli, array, words):
    np.save("x.npy", array)
    status, _, err = cli("run", AXPY, "--arg", "x=x.npy")
    assert status
    assert words in err


def test_the_flags_choose_a_part_and_set_the_memory(cli):
    assert cli("run", printing(1) + SPLIT + printing(2), "--part", "2")[:2] == (0, "4\n")
    assert cli("link", printing(1), "--part", "2")[:2] == (1, "")
    source = "func.func @main(%a: memref<512xf32>) { return }"
    statuses = [cli("run", source, "--memory", size)[0] for size in ("2K", "1.5KiB", "lots")]
    assert statuses == [0, 1, 2]


def linked(message):
    assert "a fault in Kernelpad, not in your program" in message
    payload = base64.urlsafe_b64decode(message.partition("#v1.")[2] + "==")
    return json.loads(zlib.decompress(payload, -zlib.MAX_WBITS))


@pytest.mark.parametrize(
    ("module", "name"), [(compiler, "check_kernels"), (host_code, "print_step")]
)
def test_an_exception_of_ours_comes_with_a_link_and_no_traceback(cli, monkeypatch, module, name):
    monkeypatch.setattr(module, name, None)
    with pytest.raises(kernelpad.KernelpadError, match="TypeError in kernelpad") as caught:
        kernelpad.compile(printing(1)).run()
    assert linked(caught.value.diagnostic.message)["source"] == printing(1)
    status, report, _ = cli("run", printing(1), "--json", "--f64", "f32")
    link = linked(report["diagnostics"][-1]["message"])
    assert (status, link["source"], link["f64"]) == (1, printing(1), "f32")


@pytest.mark.parametrize("options", [{}, {"check": True}], ids=str)
def test_a_shader_that_the_device_rejects_is_our_fault(monkeypatch, options):
    def print_badly(*arguments, print_shader=kernels.print_shader):
        shader = print_shader(*arguments)
        text = shader.listing.text.replace("f32(", "nonsense(")
        return replace(shader, listing=replace(shader.listing, text=text))

    monkeypatch.setattr(kernels, "print_shader", print_badly)
    with pytest.raises(kernelpad.KernelpadError, match="nonsense") as caught:
        kernelpad.compile(source := kernel(keep("%i"))).run(**options)
    assert linked(caught.value.diagnostic.message)["source"] == source
