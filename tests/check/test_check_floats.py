"""`--check` excuses what docs/numerics.md lets a GPU do to floats, and no more."""

from dataclasses import replace

import numpy as np
import pytest

from kernelpad.check.run import check
from kernelpad.compiler import compile_text
from kernelpad.runtime.local_device import local_device
from kernelpad.runtime.steps import complete
from tests.support.kernels import kernel, line_of


def checked(written, computed, values):
    """The reference takes %x to %y as `written`, and the GPU as `computed`."""

    def text(body):
        body = f"%x = memref.load %f[%t] : !f\n{body}\nmemref.store %y, %f[%t] : !f"
        return kernel(body, threads=len(values), arguments="%f: !f")

    program = replace(compile_text(text(computed)), text=text(written))
    given = [np.array(values, "f4")]
    return complete(check(program, program.entry(None), given, local_device("gpu"))), program.text


SCALED = "%h = arith.constant 0.3 : f32  %p = arith.mulf %x, %h : f32"
ROUNDED = f"""{SCALED}  %k = arith.constant 12582912.0 : f32
%u = arith.addf %p, %k FLAGS : f32  %y = arith.subf %u, %k FLAGS : f32"""
SUMMED = """%n = arith.constant 1000 : index  %start = arith.constant {start} : f32
%sum:2 = scf.for %j = %c0 to %n step %c1 iter_args(%s = %start, %c = %f0) -> (f32, f32) {{
  %term = arith.subf %x, %c FLAGS : f32  %next = arith.addf %s, %term FLAGS : f32
  %gain = arith.subf %next, %s FLAGS : f32  %lost = arith.subf %gain, %term FLAGS : f32
  scf.yield %next, %lost : f32, f32
}}
%y = arith.subf %sum#0, %start : f32"""
RESCALED = """%tiny = arith.constant 3.0e-8 : f32  %u = arith.subf %x, %f1 FLAGS : f32
%w = arith.mulf %u, %f2 FLAGS : f32  %y = arith.addf %w, %tiny FLAGS : f32"""


def _summed(start, values):
    written = SUMMED.format(start=start)
    return written, written.replace("%next, %lost", "%next, %f0").replace("FLAGS", ""), values


REORDERED = {
    "rounding trick": (ROUNDED, SCALED.replace("%p", "%y"), range(128)),
    "rounding trick on a few": (ROUNDED, SCALED.replace("%p", "%y"), range(8)),
    "lost terms": _summed("1.0e8", [1, 3]),
    "lost last digits": _summed("0.0", [0.11]),
    "folded constants": (
        RESCALED,
        "%w = arith.mulf %x, %f2 : f32  %y = arith.subf %w, %f2 : f32",
        1 + np.arange(8) * 2.0**-23,
    ),
}


@pytest.mark.parametrize("name", REORDERED)
def test_arithmetic_may_be_reordered_only_under_fastmath(name):
    written, computed, values = REORDERED[name]
    report, _ = checked(written.replace("FLAGS", ""), computed, values)
    assert [each.message[:29] for each in report.diagnostics] == ["%f differs from the reference"]
    assert checked(written.replace("FLAGS", "fastmath<fast>"), computed, values)[0].ok


def test_the_rounding_of_a_product_may_not_be_lost():
    written = f"{SCALED}  %minus = arith.negf %p : f32  %y = math.fma %x, %h, %minus : f32"
    assert not checked(written, "%y = arith.mulf %x, %f0 : f32", [3, 5, 7])[0].ok


def test_a_product_may_fuse_into_its_sum():
    written = f"{SCALED}  %y = arith.subf %p, %f3 : f32"
    wide = """%h = arith.constant 0.3 : f32  %three = arith.constant 3.0 : f64
    %a = arith.extf %x : f32 to f64  %k = arith.extf %h : f32 to f64  %p = arith.mulf %a, %k : f64
    %d = arith.subf %p, %three : f64  %y = arith.truncf %d : f64 to f32"""
    report, _ = checked(written, wide, 10 + np.arange(8) * 1e-5)
    (array,) = report.arrays.values()
    assert (report.diagnostics, np.allclose(array.actual, array.expected, 1e-3, 0)) == ([], False)


FLUSHED = """%small = arith.constant 1.0e-20 : f32  %large = arith.constant {large} : f32
%p = arith.mulf %x, %small : f32 // HERE
%y = arith.mulf %p, %large : f32"""
AS_IF_FLUSHED = """%small = arith.constant 1.0e-20 : f32  %large = arith.constant {large} : f32
%limit = arith.constant 1.0e-18 : f32  %low = arith.cmpf olt, %x, %limit : f32
%kept = arith.select %low, %f0, %x : f32
%p = arith.mulf %kept, %small : f32  %y = arith.mulf %p, %large : f32"""


@pytest.mark.parametrize(
    ("values", "large", "severity"),
    [
        ([1e-20, 1], "1.0e30", "warning"),
        ([1e-20, 2e-20], "1.0", "warning"),
        ([1e-20, 1], "1.0", "note"),
    ],
)
def test_a_flushed_subnormal_is_told_on_its_line(values, large, severity):
    report, text = checked(FLUSHED.format(large=large), AS_IF_FLUSHED.format(large=large), values)
    (found,) = report.diagnostics
    assert (found.severity, found.line) == (severity, line_of(text, "HERE"))
    assert "flushes the subnormal 1e-40 to zero" in found.message
