"""Programs that go out of bounds or divide by zero on the GPU, on the line marked `// here`."""

import random
from dataclasses import dataclass, field

import numpy as np

from tests.cases.schedules import SMALL_TILES, fused, pinned
from tests.support.kernels import function, kernel, line_of

ROW = "memref<4xi32, strided<[1], offset: ?>>"
PLANE = "memref<?x?xf32>"


@dataclass
class Stray:
    source: str
    says: str
    inputs: list = field(default_factory=lambda: [words(8)])

    @property
    def line(self):
        return line_of(self.source, "// here")


def words(count):
    return np.zeros(count, np.int32)


def planes(*shapes):
    return [np.ones(shape, np.float32) for shape in shapes]


def launched(body, says, *inputs, **settings):
    return Stray(kernel(body, **settings), says, list(inputs) or [words(8)])


def looped(body, arguments, rows="%a", columns="%a"):
    return function(
        f"""%m = memref.dim {rows}, %c0 : {PLANE}  %n = memref.dim {columns}, %c1 : {PLANE}
        scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1) {{
          {body}
        }}""",
        ", ".join(each if ":" in each else f"{each}: {PLANE}" for each in arguments.split(", ")),
    )


DOUBLE = looped(
    f"""%x = memref.load %a[%i, %j] : {PLANE}  %y = arith.addf %x, %x : f32
    memref.store %y, %b[%i, %j] : {PLANE} // here""",
    "%a, %b",
)
GATHER = looped(
    f"""%at = memref.load %k[%i, %j] : memref<?x?xi32>  %p = arith.index_cast %at : i32 to index
    %x = memref.load %a[%p, %c0] : {PLANE} // here
    memref.store %x, %b[%i, %j] : {PLANE}""",
    "%a, %b, %k: memref<?x?xi32>",
    *["%b"] * 2,
)
QUOTIENTS = looped(
    f"""%d = memref.load %k[%i, %j] : memref<?x?xi32>
    %q = arith.divsi %i32, %d : i32 // here
    %x = arith.sitofp %q : i32 to f32  memref.store %x, %a[%i, %j] : {PLANE}""",
    "%a, %k: memref<?x?xi32>",
)
MATMUL = looped(
    f"""%terms = memref.dim %a, %c1 : {PLANE}
    %total = scf.for %k = %c0 to %terms step %c1 iter_args(%sum = %f0) -> f32 {{
      %x = memref.load %a[%i, %k] : {PLANE}
      %y = memref.load %b[%k, %j] : {PLANE} // here
      %more = math.fma %x, %y, %sum : f32  scf.yield %more : f32
    }}
    memref.store %total, %c[%i, %j] : {PLANE}""",
    "%a, %b, %c",
    *["%c"] * 2,
)
SUM = function(
    """%n = arith.constant 5000 : index
    %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %f0) -> f32 {
      %x = memref.load %a[%k] : !f // here
      %more = arith.addf %sum, %x : f32  scf.yield %more : f32
    }
    memref.store %total, %b[] : memref<f32>""",
    "%a: !f, %b: memref<f32>",
)
STEPS = function(
    f"""%m = memref.dim %b, %c0 : {PLANE}  %n = memref.dim %b, %c1 : {PLANE}
    scf.for %t = %c0 to %c32 step %c1 {{
      scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1) {{
        %right = arith.addi %j, %c1 : index
        %x = memref.load %a[%i, %right] : {PLANE} // here
        memref.store %x, %b[%i, %j] : {PLANE}
      }}
      scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1) {{
        %x = memref.load %b[%i, %j] : {PLANE}  %y = arith.addf %x, %f1 : f32
        memref.store %y, %a[%i, %j] : {PLANE}
      }}
    }}""",
    f"%a: {PLANE}, %b: {PLANE}",
)


def with_one(shape, others, at, value):
    array = np.full(shape, others, np.int32)
    array[at] = value
    return array


def _division(name, type):
    body = f"""%d = memref.load %a[%t] : memref<8x{type}>
      %q = {name} %d, %d : {type} // here
      memref.store %q, %a[%t] : memref<8x{type}>"""
    dtype = {"i1": np.bool_, "index": np.int64}.get(type) or f"int{type[1:]}"
    divisors = with_one(8, 1, 5, 0).astype(dtype)
    return launched(body, "division by zero", divisors, arguments=f"%a: memref<8x{type}>")


def _loaded(type, value, use, index):
    body = f"""%x = memref.load %k[] : memref<{type}>  {use}
      memref.store %id, %a[%p] : !a // here"""
    given = words(8), np.array(value, f"int{type[1:]}")
    says = f"the index [{index}] is out of bounds for %a, whose shape is [8]"
    return launched(body, says, *given, arguments=f"%a: !a, %k: memref<{type}>")


_NEXT = "%p = arith.addi %t, %c1 : index\n"
_PAST = "the index [8] is out of bounds for %{}, whose shape is [8]".format
_ALLOCATION = "the view reaches outside its allocation"
_TILE = "memref<2x4xi32, strided<[6, 1], offset: ?>>"
_TURNED = "memref<4x2xi32, strided<[1, 6], offset: ?>>"
_SPLIT = "memref<2x2x2xi32, strided<[6, 2, 1], offset: ?>>"


def in_a_tile(
    body, says="the index [0, 6] is out of bounds for %a, whose shape is [4, 6]", mark=""
):
    """Its last column lies past the end of a row, though inside the allocation."""
    return launched(
        f"""%from = arith.addi %b, %c3 : index
        %part = memref.subview %a[0, %from] [2, 4] [1, 1] : memref<4x6xi32> to {_TILE} {mark}
        {body}""",
        says,
        words((4, 6)),
        arguments="%a: memref<4x6xi32>",
        threads=4,
    )


PAST_A_ROW = {
    "subview past a row": in_a_tile(f"memref.store %i1, %part[%c0, %t] : {_TILE} // here"),
    "row of a subview past a row": in_a_tile(
        f"""%row = memref.subview %part[0, 0] [1, 4] [1, 1] : {_TILE} to {ROW}
        memref.store %i1, %row[%t] : {ROW} // here"""
    ),
    "transposed subview past a row": in_a_tile(
        f"""%turned = memref.transpose %part (i, j) -> (j, i) : {_TILE} to {_TURNED}
        memref.store %i1, %turned[%t, %c0] : {_TURNED} // here"""
    ),
    "copy of a subview past a row": in_a_tile(
        f"""%own = memref.alloca() : memref<2x4xi32>
        memref.copy %part, %own : {_TILE} to memref<2x4xi32> // here""",
        "the index [1, 6] is out of bounds for %a",
    ),
    "reshaped subview past a row": in_a_tile(
        f"""%split = memref.expand_shape %part [[0], [1, 2]] output_shape [2, 2, 2]
          : {_TILE} into {_SPLIT}
        memref.store %i1, %split[%c0, %c1, %c1] : {_SPLIT}""",
        "the index [1, 6] is out of bounds for %a",
        "// here",
    ),
    "chosen subview past a row": in_a_tile(
        f"""%other = memref.subview %a[2, %b] [2, 4] [1, 1] : memref<4x6xi32> to {_TILE}
        %odd = arith.trunci %id : i32 to i1  %either = arith.select %odd, %part, %other : {_TILE}
        memref.store %i1, %either[%c0, %t] : {_TILE}""",
        "the index [1, 6] is out of bounds for %a",
        "// here",
    ),
}
GUARDED_TILE = in_a_tile(
    f"""%in = arith.cmpi slt, %t, %c3 : index
    scf.if %in {{ memref.store %i1, %part[%c0, %t] : {_TILE} }}"""
)

STRAYS = {
    "store": launched(f"{_NEXT} memref.store %id, %a[%p] : !a // here", _PAST("a")),
    "load before the start": launched(
        """%p = arith.subi %t, %c1 : index
        %x = memref.load %a[%p] : !a // here
        memref.store %x, %tile[%t] : !tile""",
        "the index [-1] is out of bounds",
    ),
    "inner axis": launched(
        "memref.store %id, %a[%c0, %t] : memref<2x7xi32> // here",
        "the index [0, 7] is out of bounds for %a, whose shape is [2, 7]",
        words((2, 7)),
        arguments="%a: memref<2x7xi32>",
    ),
    "empty array": launched("memref.store %id, %a[%c0] : !a // here", "shape is [0]", words(0)),
    "workgroup array": launched(
        f"{_NEXT} memref.store %id, %tile[%p] : !tile // here", _PAST("tile")
    ),
    "private array": launched(
        f"""{_NEXT} %own = memref.alloca() : memref<8xi32>
        memref.store %id, %own[%p] : memref<8xi32> // here""",
        _PAST("own"),
    ),
    "atomic": launched(
        f"""{_NEXT} %old = memref.atomic_rmw addi %id, %a[%p] : (i32, !a) -> i32 // here
        memref.store %old, %tile[%t] : !tile""",
        _PAST("a"),
    ),
    "generic atomic": launched(
        f"""{_NEXT} %old = memref.generic_atomic_rmw %a[%p] : !a {{ // here
        ^bb0(%x: i32): %y = arith.muli %x, %id : i32  memref.atomic_yield %y : i32 }}""",
        _PAST("a"),
    ),
    "vector": launched(
        """%v = vector.broadcast %id : i32 to vector<2xi32>
        vector.store %v, %a[%t] : !a, vector<2xi32> // here""",
        _PAST("a"),
    ),
    "copy to a smaller array": launched(
        "memref.copy %a, %out : !a to !a // here",
        _PAST("out"),
        *(words(9), words(8)),
        arguments="%a: !a, %out: !a",
        threads=1,
    ),
    "copy from a view": launched(
        f"""%row = memref.subview %a[%t] [4] [1] : !a to {ROW}
        %own = memref.alloca() : memref<4xi32>
        memref.copy %row, %own : {ROW} to memref<4xi32> // here""",
        _ALLOCATION,
    ),
    "axis of a view": launched(
        f"""%row = memref.subview %a[%b] [4] [1] : !a to {ROW}
        memref.store %id, %row[%t] : {ROW} // here""",
        "the index [4] is out of bounds for %row, whose shape is [4]",
        threads=5,
    ),
    **PAST_A_ROW,
    "view of the host's": launched(
        f"memref.store %id, %row[%t] : {ROW} // here",
        _ALLOCATION,
        words(6),
        before=f"""%row = memref.reinterpret_cast %a to offset: [%c3], sizes: [4], strides: [1]
          : !a to {ROW}""",
        threads=4,
    ),
    "chosen array": launched(
        """%odd = arith.trunci %id : i32 to i1  %either = arith.select %odd, %a, %more : !a
        memref.store %id, %either[%t] : !a // here""",
        "the index [7] is out of bounds for %either, whose shape is [7]",
        *(words(7), words(8)),
        arguments="%a: !a, %more: !a",
    ),
    "loaded i64": _loaded("i64", 2**32 + 3, "%p = arith.index_cast %x : i64 to index", 2**32 + 3),
    "product that would wrap": _loaded(
        "i32",
        2**29,
        "%y = arith.index_cast %x : i32 to index %p = arith.muli %y, %c8 : index",
        2**32,
    ),
    "before an assertion": launched(
        f"""{_NEXT} %x = memref.load %a[%p] : !a // here
        %same = arith.cmpi eq, %x, %i1 : i32  cf.assert %same, "not one" """,
        _PAST("a"),
        words(8) + 1,
    ),
    "after an assertion": launched(
        f"""{_NEXT} %fits = arith.cmpi slt, %p, %c8 : index
        cf.assert %fits, "too far" // here
        memref.store %id, %a[%p] : !a""",
        "too far",
    ),
    "short output": Stray(DOUBLE, "for %b, whose shape is [16, 16]", planes((40, 60), (16, 16))),
    "last lane of a row": Stray(DOUBLE, "the index [0, 62]", planes((1, 63), (1, 62))),
    "gather": Stray(
        GATHER,
        "the index [5, 0] is out of bounds for %a, whose shape is [5, 2]",
        [*planes((5, 2), (3, 33)), with_one((3, 33), 4, (2, 32), 5)],
    ),
    "direct": Stray(
        pinned(DOUBLE, "scf.parallel", "direct threads=32x2x1 points=4x4x1"),
        "whose shape is [6, 20]",
        planes((7, 20), (6, 20)),
    ),
    "tiled": Stray(
        pinned(MATMUL, "scf.parallel", SMALL_TILES),
        "shape is [19, 20]",
        planes((20, 20), (19, 20), (20, 20)),
    ),
    "tree": Stray(
        pinned(SUM, "scf.for", "tree threads=64 groups=2 unroll=2"),
        "the index [4999] is out of bounds for %a, whose shape is [4999]",
        planes(4999, ()),
    ),
    "sum": Stray(SUM, "the index [4999]", planes(4999, ())),
    "fused": Stray(pinned(STEPS, "scf.for", fused(2, "8x2")), ", 40] is", planes(*[(20, 40)] * 2)),
    "quotients": Stray(QUOTIENTS, "zero", [*planes((3, 33)), with_one((3, 33), 4, (2, 32), 0)]),
    "power": launched(
        """%minus = arith.subi %i0, %i1 : i32
        %q = math.ipowi %id, %minus : i32 // here
        memref.store %q, %a[%t] : !a""",
        "division by zero",
    ),
    **{
        f"{name} {type}": _division(f"arith.{name}", type)
        for name, type in zip(
            ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"),
            ("i64", "i1", "i8", "i64", "index", "i16", "i32"),
            strict=True,
        )
    },
}

_SIGNED = "addi addi subi muli minsi maxsi andi ori xori"
_BY_POSITIVE = "divsi remsi floordivsi ceildivsi shrsi"
_UNSIGNED = "minui maxui divui remui ceildivui shrui"


class RandomIndex:
    """A kernel that marks `a[x + shift]`, for an x from random arithmetic, guards and loops."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.type = self.random.choice(["index", "index", "i32", "i8"])
        self.lines = []
        numbers = [self.cast(name, "index", self.type) for name in ("%t", "%b", "%g", "%n")]
        self.block(numbers, 3)
        arguments = "%a: !a, %shift: index, %n: index"
        self.source = kernel("\n".join(self.lines), blocks=3, threads=7, arguments=arguments)

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def cast(self, value, old, new):
        return value if old == new else self.emit(f"arith.index_cast {value} : {old} to {new}")

    def constant(self, least=-9, most=20):
        return self.emit(f"arith.constant {self.random.randint(least, most)} : {self.type}")

    def pick(self, numbers):
        return self.random.choice(numbers[-5:]) if self.random.random() < 0.7 else self.constant()

    def op(self, name, a, b):
        return self.emit(f"arith.{name} {a}, {b} : {self.type}")

    def test(self, numbers):
        if self.random.random() < 0.25:
            name = self.random.choice(["andi", "ori", "xori"])
            return self.emit(f"arith.{name} {self.test(numbers)}, {self.test(numbers)} : i1")
        predicate = self.random.choice(
            ["eq", "ne", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
        )
        return self.op(f"cmpi {predicate},", self.random.choice(numbers), self.pick(numbers))

    def number(self, numbers):
        a, b, kind = self.random.choice(numbers[-4:]), self.pick(numbers), self.random.random()
        if kind < 0.45:
            return self.op(self.random.choice(_SIGNED.split()), a, b)
        if kind < 0.8:
            names = _BY_POSITIVE if self.type == "index" else f"{_BY_POSITIVE} {_UNSIGNED} shli"
            positive = self.constant(1, 4)
            if self.random.random() < 0.3:
                positive = self.op("addi", self.op("andi", b, self.constant(1, 3)), positive)
            return self.op(self.random.choice(names.split()), a, positive)
        if kind < 0.9:
            return self.op(f"select {self.test(numbers)},", a, b)
        result = self.emit(f"scf.if {self.test(numbers)} -> {self.type} {{")
        for end in ("} else {", "}"):
            self.lines.append(f"scf.yield {self.number(numbers)} : {self.type} {end}")
        return result

    def block(self, numbers, depth):
        for _ in range(self.random.randint(0, 2)):
            numbers = [*numbers, self.number(numbers)]
        kind, type = self.random.random(), self.type
        if not depth:
            x = self.cast(self.random.choice(numbers[-3:]), type, "index")
            place = self.emit(f"arith.addi {x}, %shift : index")
            self.lines.append(f"memref.atomic_rmw ori %i1, %a[{place}] : (i32, !a) -> i32 // here")
        elif kind < 0.5:
            self.lines.append(f"scf.if {self.test(numbers)} {{" + "} else {" * (kind < 0.2))
            self.block(numbers, depth - 1)
            self.lines.append("}")
        else:
            lower = self.op("remsi", self.pick(numbers), self.constant(1, 5))
            upper = self.op("minsi", self.pick(numbers), self.constant(3, 9))
            step, at, carried = self.constant(1, 3), self.name(), self.name()
            result = self.emit(
                f"scf.for {at} = {lower} to {upper} step {step} "
                f"iter_args({carried} = {self.pick(numbers)}) -> {type} : {type} {{"
            )
            inner = [*numbers, carried, at]
            if kind < 0.85:
                self.block(inner, depth - 1)
            self.lines.append(f"scf.yield {self.number(inner)} : {type} }}")
            if kind >= 0.85:
                self.block([*numbers, result], depth - 1)
