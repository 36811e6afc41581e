"""The passes that need each kernel whole, after its calls are inlined."""

from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import on_module
from kernelpad.lower.byte_views import lower_byte_views
from kernelpad.lower.subgroups import lower_subgroups

PASSES = [
    Pass(
        "lower-subgroups",
        on_module(lower_subgroups),
        "Fixes the size of each kernel's subgroups, and computes their ids from the thread's.",
    ),
    Pass(
        "lower-byte-views",
        on_module(lower_byte_views),
        "Gives typed arrays to the views of raw bytes, such as those of dynamic workgroup memory.",
    ),
]
