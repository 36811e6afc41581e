"""Finds this machine's device, for a process that may use it."""

import ctypes
import os
from typing import Literal

from kernelpad.ir.diagnostics import error
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device, DeviceError

Where = Literal["gpu", "cpu"]
_driver_process: int | None = None  # That which started the driver, whose threads no fork has.
_devices: set[Device] = set()

if hasattr(os, "register_at_fork"):
    # A fork must never free them, not even as it exits: the driver would wait for those threads.
    os.register_at_fork(
        after_in_child=lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(_devices))
    )


def local_device(where: Where) -> Device:
    """The CPU needs neither wgpu nor an adapter."""
    global _driver_process
    if where == "cpu":
        return Cpu()
    _driver_process = _driver_process or os.getpid()
    if _driver_process != os.getpid():
        raise error(
            None,
            "this process is a fork of one that had used the GPU, and a GPU's driver does not "
            'survive that. Start it with multiprocessing.get_context("spawn").',
        )
    try:
        from kernelpad.runtime.native import native_device

        _devices.add(device := native_device())
        return device
    except (DeviceError, ImportError) as failure:
        cause = str(failure).rstrip(".")
        raise error(None, f"WebGPU failed: {cause}. --device cpu runs without it.") from None
