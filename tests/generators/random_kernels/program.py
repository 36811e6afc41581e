"""A whole random program, and its twin, from a seed."""

import math
import re
from dataclasses import dataclass
from random import Random

from tests.generators.random_kernels.cooperation import MOST_TRIPS, Cooperation
from tests.generators.random_kernels.writer import WORKGROUP, Value, declared, typed, types

# The emulated types are rarer, for drivers are slow to compile them.
_WEIGHTS = {"i32": 6, "f32": 6, "i8": 3, "i16": 3, "f16": 2, "bf16": 2, "i1": 2, "index": 2}
_WEIGHTS |= {"i64": 2, "f64": 1}
_BLOCKS = [(1, 1, 1), (5, 1, 1), (8, 1, 1), (3, 2, 2), (32, 1, 1), (8, 6, 1), (16, 2, 2)]
_LARGE_BLOCKS = [(257, 1, 1), (32, 10, 1), (512, 1, 1), (1, 1, 96), (32, 32, 1)]
_GRIDS = [(1, 1, 1), (3, 1, 1), (2, 2, 1), (1, 1, 2)]


@dataclass(frozen=True)
class Program:
    seed: int
    text: str
    """Its `@main` returns the results."""
    twin: str
    """Its `@seed<number>` prints each element of the results with `@print_<type>`."""
    results: list[Value]


def generate(seed):
    random = Random(seed)
    block = random.choice(_LARGE_BLOCKS if random.random() < 0.05 else _BLOCKS)
    elements = random.choices([*_WEIGHTS], [*_WEIGHTS.values()], k=random.randint(1, 3))
    kernel = _Kernel(random, math.prod(block), elements, f"seed{seed}")
    kernel.write_body(random.choice(_GRIDS), block)
    text = _indented(kernel.program())
    if seed % 3:  # A value with no name is printed inside the expression that uses it.
        text = re.sub(r"%v(\d+)(?![\w.])", r"%\1", text)
    return Program(seed, text, _indented(kernel.serial()), kernel.results)


class _Kernel(Cooperation):
    def write_body(self, grid, block):
        self.grid, self.block = grid, block
        self.total_threads = self.threads * math.prod(grid)
        self.thread_id = self._number("thread_id", "%thread", block)
        self.block_id = self._number("block_id", "%block", grid)
        self.global_id = self.op(
            "addi", self.op("muli", self.block_id, self.threads), self.thread_id
        )
        self.budget = self.random.randint(2, 4)
        while self.budget > 0:
            self.together()
        unused = [value for value in dict.fromkeys(self.visible) if value not in self.used]
        for value in unused or [self.pick()]:
            self._output(value)
        if self.chance(0.04):
            while len(self.arrays) < 11:
                self._output(self.pick())
        self.results = [array.value for array in self.arrays if array.is_result]

    def _number(self, name, twins, sizes):
        """The ids along the three axes as one number."""
        number, stride = self.constant(0), 1
        for axis, size in zip("xyz", sizes, strict=True):
            if size > 1:
                self.kernel.append(f"{(id := self.new('index'))} = gpu.{name} {axis}")
                with self.twin_only():
                    place = self.op("divui", Value(twins, "index"), stride)
                    self.line(f"{id} = arith.remui {place}, {self.constant(size)} : index")
                number = self.op("addi", number, self.op("muli", id, stride)) if stride > 1 else id
                stride *= size
        return number

    def _output(self, value):
        if value.size and value.element == "i1":
            value = self.convert("extui", value, "i8")
        array = self.array(value.element, self.total_threads * (value.size or 1))
        if value.size:
            at = self.op("muli", self.global_id, value.size)
            self.line(f"vector.store {value}, {array}[{at}] : {array.type}, {value.type}")
        else:
            self.write(value, array, self.global_id)

    def _globals(self):
        """Their definitions, and the lines that fetch them."""
        symbols = {array: f"@{self.name}_{array.value.name[1:]}" for array in self.arrays}
        return (
            [
                f'memref.global "private" {s} : {a.value.type} = dense<{a.contents}>'
                for a, s in symbols.items()
            ],
            [f"{a.value} = memref.get_global {s} : {a.value.type}" for a, s in symbols.items()],
        )

    def _allocas(self, arrays):
        return [f"{array} = memref.alloca() : {array.type}" for array in arrays]

    def program(self):
        definitions, fetches = self._globals()
        arrays, sizes = [array.value for array in self.arrays], (*self.grid, *self.block)
        host = [f"%n{size} = arith.constant {size} : index" for size in sorted({*sizes})]
        memory = f" workgroup({declared(self.tiles)})" if self.tiles else ""
        body = [*self._allocas(self.private), *self.kernel]
        if self.chance(0.5):
            launch = (
                "gpu.launch blocks(%bx, %by, %bz) in (%gx = %n{}, %gy = %n{}, %gz = %n{}) "
                "threads(%tx, %ty, %tz) in (%sx = %n{}, %sy = %n{}, %sz = %n{})"
            ).format(*sizes)
            device = self.functions
            host += [*self.constants, f"{launch}{memory} {{", *body, "gpu.terminator", "}"]
        else:
            launch = "blocks in (%n{}, %n{}, %n{}) threads in (%n{}, %n{}, %n{})".format(*sizes)
            device = [
                "gpu.module @kernels {",
                *self.functions,
                f"gpu.func @kernel({declared(arrays)}){memory} kernel {{",
                *(*self.constants, *body, "gpu.return", "}", "}"),
            ]
            host.append(f"gpu.launch_func @kernels::@kernel {launch} args({declared(arrays)})")
        return [
            "module attributes {gpu.container_module} {",
            *definitions,
            *device,
            f"func.func @main() -> ({types(self.results)}) {{",
            *(*fetches, *host, f"return {typed(self.results)}", "}", "}"),
        ]

    def serial(self):
        definitions, fetches = self._globals()
        arrays, code = self.twin()
        numbers = {"zero": 0, "one": 1, "most_trips": MOST_TRIPS}
        numbers |= {"threads": self.threads, "blocks": math.prod(self.grid)}
        lines = [
            *definitions,
            *self.functions,
            f"func.func @{self.name}() {{",
            *(f"%{name} = arith.constant {number} : index" for name, number in numbers.items()),
            *(*self.constants, *fetches, *self._allocas([*self.tiles, *self.private]), *arrays),
            *("scf.for %block = %zero to %blocks step %one {", *code, "}"),
        ]
        for array in self.results:
            type = f"memref<?x{array.element}>"
            lines.append(f"{array}.any = memref.cast {array} : {array.type} to {type}")
            lines.append(f"func.call @print_{array.element}({array}.any) : ({type}) -> ()")
        return [line.replace(WORKGROUP, "") for line in (*lines, "return", "}")]


def _indented(lines):
    found, depth = [], 0
    for line in filter(None, map(str.strip, "\n".join(lines).split("\n"))):
        depth -= line.startswith("}")
        found.append("  " * (depth - line.startswith("^")) + line)
        depth += line.endswith("{")
    return "\n".join(found) + "\n"
