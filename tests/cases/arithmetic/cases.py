"""Programs that each apply many ops to edge values and seeded data, and the check of their answers.

A program has an input and an output table for each type. Every op reads its own rows and writes
one, and a loop runs over the columns: on the host, as a `gpu.launch` or as an `scf.parallel`.
"""

import math
import re
from collections import defaultdict

import numpy as np

from tests.cases.arithmetic import oracle
from tests.cases.arithmetic.formats import FLOATS
from tests.cases.arithmetic.samples import samples
from tests.cases.arithmetic.suites import OPTIONS, suites

DTYPES = {type: format.dtype for type, format in FLOATS.items()}
DTYPES |= {"i1": np.bool_, "index": np.int64}
DTYPES |= {f"i{bits}": np.dtype(f"int{bits}").type for bits in (8, 16, 32, 64)}

LOOPS = {
    # Each round needs the one before, or the loop would be sent to the GPU.
    "host": """\
%chain = memref.alloca() : memref<index>
memref.store %first, %chain[] : memref<index>
scf.for %round = %first to %count step %one {{
%i = memref.load %chain[] : memref<index>
{body}
%after = arith.addi %i, %one : index
%next = arith.remui %after, %count : index
memref.store %next, %chain[] : memref<index>
}}""",
    "parallel": "scf.parallel (%i) = (%first) to (%count) step (%one) {{\n{body}\nscf.reduce\n}}",
    "launch": """\
gpu.launch blocks(%i, %by, %bz) in (%gx = %count, %gy = %one, %gz = %one)
    threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {{
{body}
gpu.terminator
}}""",
}
LOOPS["reference"] = LOOPS["launch"]


class Program:
    def __init__(self, ops, count, place, **options):
        self.place, self.count, self.options = place, count, options
        self.index_bits = 32 if place in ("launch", "parallel") else 64
        self.tables = defaultdict(list)
        self.checks = []
        generator = np.random.default_rng(0)
        with np.errstate(all="ignore"):
            drawn = [(op, samples(op, self.index_bits, options, count, generator)) for op in ops]
            self.body = [line for op, rows in drawn if rows for line in self._apply(op, rows)]
        self.arrays = {name: np.array(rows) for name, rows in self.tables.items()}

    @staticmethod
    def of_suite(name, place):
        return Program(*suites(place)[name], place, **OPTIONS.get(name, {}))

    @staticmethod
    def of_many_samples(type):
        return Program(oracle.function_ops(type), 2**15 if type == "f32" else 2**12, "parallel")

    def _row(self, values, type):
        if type not in FLOATS:
            bits = oracle.bit_width(type)
            values = [oracle.signed(value, bits) for value in values]
        return np.array(values).astype(DTYPES[type])

    def _apply(self, op, rows):
        *operands, answers = zip(*rows, strict=True)
        lines = []
        for name, type, values in zip("abc", op.operands, operands, strict=False):
            element = self._append("in", type, values)
            if self._stored_as(type) == type:
                lines.append(f"%{name} = memref.load {element}")
            else:
                lines.append(f"%{name}_word = memref.load {element}")
                lines.append(f"%{name} = arith.trunci %{name}_word : i32 to i1")
        table = f"out_{self._stored_as(op.result)}"
        self.checks.append((op, table, len(self.tables[table]), operands, answers))
        # Start from a wrong answer, so that a missing store shows.
        wrong = np.where(self._row(answers, op.result) == 0, 1, 0).tolist()
        element = self._append("out", op.result, wrong)
        lines.append(op.text)
        if self._stored_as(op.result) == op.result:
            lines.append(f"memref.store %r, {element}")
        else:
            lines += ["%word = arith.extui %r : i1 to i32", f"memref.store %word, {element}"]
        suffix = len(self.checks)
        return [re.sub(r"%(?!i\b|in_|out_|row)\w+", rf"\g<0>_{suffix}", line) for line in lines]

    def _stored_as(self, type):
        """A table of i1 would keep a parallel loop off the vec4 path."""
        return "i32" if (type, self.place) == ("i1", "parallel") else type

    def _append(self, side, type, values):
        name = f"{side}_{self._stored_as(type)}"
        self.tables[name].append(self._row(values, type).astype(DTYPES[self._stored_as(type)]))
        return f"%{name}[%row{len(self.tables[name]) - 1}, %i] : !{name}"

    @property
    def text(self):
        aliases = [
            f"!{name} = memref<{len(rows)}x{self.count}x{name.split('_')[1]}>"
            for name, rows in self.tables.items()
        ]
        rows = range(max(map(len, self.tables.values())))
        lines = [
            *aliases,
            f"func.func @apply({', '.join(f'%{name}: !{name}' for name in self.tables)}) {{",
            "%first = arith.constant 0 : index",
            "%one = arith.constant 1 : index",
            f"%count = arith.constant {self.count} : index",
            *(f"%row{row} = arith.constant {row} : index" for row in rows),
            LOOPS[self.place].format(body="\n".join(self.body)),
            "func.return\n}\n",
        ]
        return "\n".join(lines)

    def errors(self):
        """For each op once the program has run: its worst error, and the sample that has it."""
        for op, table, row, operands, answers in self.checks:
            got = self.arrays[table][row]
            if op.result in FLOATS:
                errors = float_errors(got, answers, op)
            else:
                errors = np.where(got == self._row(answers, op.result), 0, math.inf)
            i = errors.argmax()
            yield op, errors[i], f"{[v[i] for v in operands]} gave {got[i]}, not {answers[i]}"

    def report(self):
        return "".join(f"\n{error:5.1f} ULP  {op.text}" for op, error, _ in self.errors())

    def faults(self):
        assert self.checks
        return [f"{op.text}: {sample}" for op, error, sample in self.errors() if error > op.ulps]


@np.errstate(all="ignore")
def float_errors(got, answers, op):
    """In units of the last place, from the rounded answer for an exact op; or infinite."""
    format = FLOATS[op.result]
    answers, got = np.array(answers, np.longdouble), got.astype(np.longdouble)
    wanted = format.nearest(answers)
    errors = abs(got - (answers if op.ulps else wanted)) / format.unit(wanted)
    errors[np.isnan(errors)] = math.inf
    errors[np.isnan(got) & np.isnan(wanted) | np.isinf(got) & (got == wanted)] = 0
    errors[(answers == 0) & (got != 0)] = math.inf
    errors[(wanted == 0) & (np.signbit(got) != np.signbit(wanted))] = math.inf
    return errors
