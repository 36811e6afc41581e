import os
from functools import partial

import pytest

from kernelpad.executable.target import Limits
from kernelpad.runtime import native

os.environ["JAX_PLATFORMS"] = "cpu"


@pytest.fixture
def default_limits(monkeypatch):
    """Runs get a real device that has only what WebGPU promises of every adapter."""
    monkeypatch.setattr(native, "native_device", partial(native.native_device, Limits()))


@pytest.fixture(scope="session", autouse=True)
def no_stored_tunings(tmp_path_factory):
    """Whoever runs the tests may have tuned."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield
