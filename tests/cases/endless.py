"""Kernels with a loop that would never end. Its line is marked `// here`."""

from tests.cases.kernels import Case


def _stepping(type, step, compare=""):
    body = f"""%step = memref.load %a[%c0] : !a
      %first = arith.constant 0 : {type}
      %last = arith.constant 9 : {type}
      scf.for {compare} %i = %first to %last step %step : {type} {{ // here
        memref.store %i, %a[%c1] : !a
      }}"""
    return Case(body, {"a": (type, [step, 0], None)}, (1,), (2,))


def _waiting(inside):
    """Every thread of many blocks waits for a count of twos to be odd."""
    body = f"""%odd = memref.load %a[%c0] : !a
      %zero = arith.constant 0 : i32
      %two = arith.constant 2 : i32
      %end = scf.while (%i = %zero) : (i32) -> i32 {{ // here
        %more = arith.cmpi ne, %i, %odd : i32
        scf.condition(%more) %i : i32
      }} do {{
      ^bb0(%i: i32):
        {inside}
        %next = arith.addi %i, %two : i32
        scf.yield %next : i32
      }}
      memref.store %end, %b_[%g] : !b_"""
    return Case(body, {"a": ("i32", [7], None), "b_": ("i32", [0] * 6400, None)}, (100,), (64,))


STUCK = {
    "index of 0": _stepping("index", 0),
    "index of -1": _stepping("index", -1),
    "i32 of -2": _stepping("i32", -2),
    "i64 of 0": _stepping("i64", 0),
    "unsigned i8 of 0": _stepping("i8", 0, "unsigned"),
}
ENDLESS = {"alone": _waiting(""), "with a barrier": _waiting("gpu.barrier")}
# On a small GPU the limit counts these trips too, and the outer loop gets few turns.
_INNER = """%many = arith.muli %n, %n : index
  scf.for %k = %c0 to %many step %c1 { memref.store %i, %b_[%g] : !b_ }"""
AROUND_A_LONG_LOOP = _waiting(_INNER)


def marked_line(case):
    return case.source[: case.source.index("// here")].count("\n") + 1
