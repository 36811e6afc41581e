"""The harness's device passes for a small GPU, whose limit counts inner loops too."""

import pytest

from e2e.harness.device import page_device
from kernelpad import KernelpadError
from kernelpad.calls.opening import open_session
from kernelpad.compiler import compile_text
from kernelpad.runtime.steps import complete
from tests.cases.endless import AROUND_A_LONG_LOOP, ENDLESS, marked_line


def test_an_endless_loop_ends_on_a_small_gpu(browser):
    with page_device(browser) as device:
        for case in (AROUND_A_LONG_LOOP, *ENDLESS.values()):
            program = compile_text(case.source)
            session = open_session(
                program, program.entry(None), case.inputs(), device, print, [1], [4]
            )
            with pytest.raises(KernelpadError, match=f"^{marked_line(case)}:.*may never end"):
                complete(session.call())
                complete(session.finish())
