"""Runs a host program of `arithmetic_cases` through MLIR's own CPU pipeline."""

import re

import numpy as np

from tests.support.mlir_tools import mlir_opt, mlir_runner

# MLIR's own expm1 and log1p are the naive formulas, and libm has no rsqrt.
THROUGH_LIBM = ["--math-expand-ops=ops=rsqrt", "--convert-math-to-libm"]
TO_LLVM = [
    "--convert-math-to-funcs",
    "--convert-scf-to-cf",
    "--convert-arith-to-llvm",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]

BEYOND_MLIR = [
    r"isinf|isnormal|addui_extended .* index",  # It cannot lower these.
    r"rsqrt .*f16|fpowi .*(f16|f64)|(tofp .* i(32|64)|truncf .* f64) to bf16",  # It rounds again.
    r"clampf",  # It swaps the bounds.
    r"index\.(floor|ceil)divs",  # It traps on extreme operands.
]


def can_run(op):
    return not re.search("|".join(BEYOND_MLIR), op.text, re.MULTILINE)


def bits_type(array):
    return "i1" if array.dtype == bool else f"i{8 * array.itemsize}"


def as_stored(name, array):
    """A view of the bits that MLIR keeps: a bf16 is the high half of its f32."""
    return array.view(np.int16)[:, 1::2] if name.endswith("bf16") else array


def printing_main(arrays):
    """Holds the tables as globals, calls `@apply`, and prints the bits of each output."""
    tables, fetches, prints = [], [], []
    for name, array in arrays.items():
        side, type = name.split("_")
        data = str(array.tolist()).lower() if type == "i1" else f'"0x{array.tobytes().hex()}"'
        tables.append(f"memref.global @{name} : !{name} = dense<{data}>")
        fetches.append(f"%{name} = memref.get_global @{name} : !{name}")
        if side == "out":
            cast = "arith.index_cast" if type == "index" else "arith.bitcast"
            prints.append(f"""\
%{name}_rows = arith.constant {array.shape[0]} : index
%{name}_columns = arith.constant {array.shape[1]} : index
scf.for %row = %zero to %{name}_rows step %one {{
  scf.for %column = %zero to %{name}_columns step %one {{
    %value = memref.load %{name}[%row, %column] : !{name}
    %bits = {cast} %value : {type} to {bits_type(array)}
    vector.print %bits : {bits_type(array)}
  }}
}}""")
    operands, types = (", ".join(sigil + name for name in arrays) for sigil in "%!")
    lines = [
        *tables,
        "func.func @main() {",
        "%zero = arith.constant 0 : index",
        "%one = arith.constant 1 : index",
        *fetches,
        f"func.call @apply({operands}) : ({types}) -> ()",
        *prints,
        "func.return\n}",
    ]
    return "\n".join(lines)


def run(program, libm):
    passes = THROUGH_LIBM + TO_LLVM if libm else TO_LLVM
    arrays = {name: as_stored(name, array) for name, array in program.arrays.items()}
    lowered = mlir_opt(passes, program.text + printing_main(arrays))
    printed = map(int, mlir_runner(lowered).split())
    for name, array in arrays.items():
        if name.startswith("out"):
            bits = np.fromiter(printed, np.int64, array.size).reshape(array.shape)
            array.view(f"int{8 * array.itemsize}")[...] = bits
