"""Says what a text is, when it is not MLIR."""

import re

from kernelpad.ir.diagnostics import Diagnostic

_WRITE = "Kernelpad reads MLIR"
# A file's first bytes, however they were decoded.
_BINARY = {
    r"ML[^ -~]{0,3}R[\0-\x1f].*?(?i:stablehlo)": (  # mlir-opt lacks that dialect.
        "StableHLO as bytecode. In JAX, save the text of as_text() or mlir_module() instead; or "
        "turn this to text with stablehlo-opt FILE -o FILE.mlir"
    ),
    r"ML[^ -~]{0,3}R[\0-\x1f]": "MLIR bytecode. Turn it to text with mlir-opt FILE -o FILE.mlir",
    r"BC[^ -~]": f"LLVM bitcode. {_WRITE}: use the IR from before it was lowered to LLVM",
    r"\x03\x02#\x07": f"a SPIR-V binary. {_WRITE}: use the IR from before it was lowered",
    r".?NUMPY": "a NumPy array, not a program. Give it as an argument: --arg N=FILE.npy",
    r"PK\x03\x04": "a zip archive, such as a Word file. Save the program as plain text",
    r"\{\\rtf": "rich text. Save the program as plain text",
    r"[^\0]{0,2}(?:[^\0]\0){4}": "UTF-16 read as UTF-8. Save the file as UTF-8",
    r"[^\0]{0,200}\0.{0,200}\0": f"binary data. {_WRITE} as text",
}
# The start of a line that MLIR never has.
_LINES = {
    r"HloModule\b|ENTRY %?\w|\{ *lambda\b[^\n]*;": (
        f"XLA's HLO or a jaxpr. {_WRITE}: paste what jax.jit(f).lower(x).as_text() prints"
    ),
    r"@compute\b|@group\(|@workgroup_size|var<\w|fn \w+\(": (
        "WGSL, which is what Kernelpad writes. Give it the MLIR instead"
    ),
    r"(?:extern \"C\" +|static +)?__(?:global|device|shared)__|#include *<cuda|.*\bthreadIdx\.x": (
        f"CUDA. {_WRITE}: write the kernel as a gpu.launch, or convert it with Polygeist's cgeist"
    ),
    r"define [^\n]*@|declare [^\n]*@|; ModuleID|target (?:triple|datalayout)": (
        f"LLVM IR. {_WRITE}: use the IR from before it was lowered to LLVM"
    ),
    r"\.version \d|\.visible \.entry": f"PTX. {_WRITE}: use the IR from before it was lowered",
    r"#version \d|layout *\(|\[numthreads|(?:__)?kernel void": (
        f"a kernel in GLSL, HLSL, Metal or OpenCL. {_WRITE}: write it as a gpu.launch"
    ),
    r"#include\b|#pragma\b|template *<|(?:static +)?(?:void|int|float|double) +\w+ *\(": (
        f"C or C++. {_WRITE}: convert it with Polygeist's cgeist"
    ),
    r"import \w|from [\w.]+ import |def \w+\(|print\(": (
        f"Python. {_WRITE}: paste the text that the script builds or prints"
    ),
    r"(?i:<!doctype html|<html)": "a web page. Save the raw file, or copy the program out of it",
}


def identify_binary(text: str) -> Diagnostic | None:
    for start, what in _BINARY.items():
        if re.match(start, text, re.DOTALL):
            return Diagnostic("error", 1, 1, f"this is {what}.")
    return None


def identify_language(text: str, line: int | None) -> Diagnostic | None:
    """For a text that stopped being MLIR at `line`, before it defined any value."""
    for start, what in _LINES.items():
        if re.search(rf"(?m)^[ \t\ufeff]*+(?!//)(?:{start})", text[:20_000]):
            return Diagnostic("error", line, 1, f"this looks like {what}.")
    return None
