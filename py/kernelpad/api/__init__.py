"""The Python front door. Import its names from `kernelpad`.

Compiling must not import NumPy, so the runtime is imported only where it is used.
"""

from kernelpad.api.arrays import DeviceArray, to_device
from kernelpad.api.compiling import compile, parse
from kernelpad.api.program import Program, Result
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
