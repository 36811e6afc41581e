"""The Python interface among threads, forks and many runs."""

import gc
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import kernelpad
from tests.api.test_api import AXPY


def test_threads_may_compile_run_and_share_device_arrays():
    shared, total = kernelpad.compile(AXPY), kernelpad.to_device(np.zeros(999, np.float32))

    def work(scale):
        program = kernelpad.compile(AXPY) if scale % 2 else shared
        y, ones = np.zeros(999, np.float32), np.ones(999, np.float32)
        for how in [{}] * 6 + [{"device": "cpu"}, {"check": True}]:
            program.run(y, ones, scale, **how)
            program.run(total, ones, 1, **how)
            assert len(set(total.numpy())) == 1
        return set(y)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{0}, {8}, {16}, {24}]
    assert set(total.numpy()) == {32}


FORKS = """
import os, signal, sys
import numpy as np
import kernelpad

axpy, ones = kernelpad.compile(sys.stdin.read()), np.ones(2, np.float32)
kept = kernelpad.to_device(ones)

def in_a_fork(*calls):
    if not os.fork():
        signal.alarm(100)  # One that hangs must not outlive the test.
        for call in calls:
            try:
                print(call(), flush=True)
            except kernelpad.KernelpadError as refusal:
                print("spawn" in str(refusal), flush=True)
        sys.exit()
    assert os.wait()[1] == 0

def run(**how):
    return axpy.run(ones.copy(), ones, 1, **how).results[1]

in_a_fork(run)
axpy.run(kept, ones, 2, keep=True)
in_a_fork(run, lambda: run(check=True), kept.numpy, lambda: run(device="cpu"))
print(run(), kept.numpy())
sys.kept = np.kept = kernelpad.kept = kept  # To be dropped as late as can be.
"""


def test_a_fork_runs_or_is_told_to_spawn_and_every_exit_is_quiet():
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKS]
    done = subprocess.run(command, input=AXPY, capture_output=True, text=True, timeout=300)
    lines = ["[2. 2.]", "True", "True", "True", "[2. 2.]", "[2. 2.] [3. 3.]"]
    assert (done.stdout.splitlines(), done.stderr, done.returncode) == (lines, "", 0)


LARGE = """!t = tensor<1000000xf32>
memref.global "private" @table : memref<1000000xf32> = dense<1.0>
func.func @main(%x: !t, %n: i32) -> !t {
  %table = memref.get_global @table : memref<1000000xf32>
  %ones = bufferization.to_tensor %table restrict : memref<1000000xf32> to !t
  %y = arith.addf %x, %ones : !t
  %q = arith.divsi %n, %n : i32
  vector.print %q : i32
  return %y : !t
}"""


@pytest.mark.parametrize(
    ("n", "how"),
    [
        (1, {}),
        (1, {"keep": True}),
        (1, {"device": "cpu"}),
        (1, {"check": True}),
        (0, {}),
        (0.5, {}),
    ],
    ids=str,
)
def test_arrays_are_freed_without_the_cycle_collector(n, how):
    program, x = kernelpad.compile(LARGE), np.ones(1_000_000, np.float32)

    def run():
        with suppress(kernelpad.KernelpadError if n != 1 else ()):
            (y,) = program.run(x, n, **how).results
            assert (y.numpy() if how.get("keep") else y)[-1] == 2

    run()
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(3):
            run()
        assert tracemalloc.get_traced_memory()[0] < x.nbytes / 4
    finally:
        tracemalloc.stop()
        gc.enable()
