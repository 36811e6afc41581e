"""Wraps a few lines of MLIR in a launch, for the tests of the CPU reference."""

import re

from kernelpad.check.run import check
from kernelpad.compiler import lower_text
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.steps import complete

CONSTANTS = "\n".join(
    f"%c{n} = arith.constant {n} : index  %i{n} = arith.constant {n} : i32  "
    f"%f{n} = arith.constant {n}.0 : f32"
    for n in (0, 1, 2, 3, 4, 8, 32)
)


def function(body, arguments="%a: !a"):
    return f"""!a = memref<?xi32>
!f = memref<?xf32>
!tile = memref<8xi32, #gpu.address_space<workgroup>>
func.func @main({arguments}) {{
{CONSTANTS}
{body}
return
}}"""


def kernel(body, blocks=1, threads=8, arguments="%a: !a", before="", after=""):
    """In the body, %t is the thread, %b the block, %g the two together, and %id that as an i32."""
    return function(
        f"""%blocks = arith.constant {blocks} : index  %threads = arith.constant {threads} : index
{before}
gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
    threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile: !tile) {{
%g = gpu.global_id x  %id = arith.index_cast %g : index to i32
{body}
gpu.terminator
}}
{after}""",
        arguments,
    )


def line_of(text, words):
    (line,) = [at for at, line in enumerate(text.split("\n"), 1) if re.search(words, line)]
    return line


def checked(text, *given, **options):
    """Looks for faults only."""
    program = lower_text(text)
    return complete(check(program, program.entry(None), given, Cpu(), **options))
