"""Kernelpad compiles MLIR to WGSL and runs it on WebGPU.

The names here are the whole public interface. Every module in this package is private.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernelpad.api import DeviceArray, Program, Result, compile, parse, to_device
    from kernelpad.ir.diagnostics import Diagnostic, KernelpadError

__all__ = [
    "DeviceArray",
    "Diagnostic",
    "KernelpadError",
    "Program",
    "Result",
    "compile",
    "parse",
    "to_device",
]


def __getattr__(name: str) -> Any:
    """The compiler is imported late, so that the command line is ready for Ctrl-C before that."""
    if name not in __all__:
        raise AttributeError(f"module 'kernelpad' has no attribute '{name}'")
    from kernelpad import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
