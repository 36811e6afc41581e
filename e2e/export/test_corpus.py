"""An exported module prints just what `kernelpad run` does. KERNELPAD_EXPORT_ALL=1 tries all."""

import os
import re

import pytest

import kernelpad
from tests.programs import PROGRAMS, check_output, name_of

SAMPLE = PROGRAMS if os.environ.get("KERNELPAD_EXPORT_ALL") else PROGRAMS[::5]


@pytest.mark.parametrize("path", SAMPLE, ids=name_of)
def test_prints_what_a_run_does(modules, path):
    program = kernelpad.compile(source := path.read_text())
    printed = modules.script(modules.export(program), "return (await program.run()).stdout")
    check_output(source, printed)
    if path.parent.name == "host":  # Two GPUs may differ in a last digit.
        assert re.sub(r"0x\w+", "", printed) == re.sub(r"0x\w+", "", program.run().stdout)
