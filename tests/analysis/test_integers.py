"""What the analyses say of random integer arithmetic, against its value at every point."""

import itertools
from random import Random

from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.integers import Integers, is_number
from kernelpad.ir.builder import Builder, body_of, constant_of, find, terminator_of, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.scf import ForOp
from kernelpad.ir.scalars import evaluators
from kernelpad.ir.unit import Options
from kernelpad.loops.integers import LoopIntegers
from kernelpad.read.program import read

BINARY = """addi subi muli divsi divui floordivsi ceildivsi ceildivui remsi remui andi ori xori
minsi maxsi minui maxui shli shrsi shrui""".split()  # noqa: SIM905
PREDICATES = "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"
NUMBERS = -128, -5, -1, 0, 1, 1, 2, 3, 4, 7, 100, 127


def random_nest(random):
    """Two loops that count in i8, and the counters' values."""
    lines = [f"%c{at} = arith.constant {number} : i8" for at, number in enumerate(NUMBERS)]
    values = ["%i", "%j"]

    def operand():
        is_constant = random.random() < 0.4
        return f"%c{random.randrange(len(NUMBERS))}" if is_constant else random.choice(values)

    for n in range(10):
        a, b, kind = random.choice(values), operand(), random.random()
        if kind < 0.15:
            lines.append(f"%t{n} = arith.cmpi {random.choice(PREDICATES)}, {a}, {b} : i8")
            lines.append(f"%v{n} = arith.select %t{n}, {random.choice((a, b))}, {operand()} : i8")
        elif kind < 0.2:
            lines.append(f"%v{n} = math.absi {a} : i8")
        elif kind < 0.3:
            lines.append(f"%w{n} = arith.ext{random.choice('su')}i {a} : i8 to i32")
            lines.append(f"%x{n} = arith.muli %w{n}, %w{n} : i32")
            lines.append(f"%v{n} = arith.trunci %x{n} : i32 to i8")
        else:
            lines.append(f"%v{n} = arith.{random.choice(BINARY)} {a}, {b} : i8")
        values.append(f"%v{n}")
    firsts = [random.choice((-128, -9, -3, 0, 0, 1, 5, 120)) for _ in "ij"]
    spans = [range(first, first + random.randint(2, 7)) for first in firsts]
    loops = "".join(
        f"""%{n}0 = arith.constant {span.start} : i8
        %{n}1 = arith.constant {span.stop} : i8
        scf.for %{n} = %{n}0 to %{n}1 step %one : i8 {{
        """
        for n, span in zip("ij", spans, strict=True)
    )
    body = "\n".join(lines)
    text = f"func.func @main() {{ %one = arith.constant 1 : i8 {loops} {body} }} }} return }}"
    return find(read(text, Options())[0].module, ForOp), spans


def runs(loops, spans):
    """The values of each point, as far as it gets without a fault."""
    counters = [loop.body.block.args[0] for loop in loops]
    steps = [
        (op, evaluators(op)[0] if op.operands else lambda op=op: constant_of(op.results[0]))
        for op in walk(loops[0].parent_op())
        if op.results
    ]
    for point in itertools.product(*spans):
        values = dict(zip(counters, point, strict=True))
        try:
            for op, evaluate in steps:
                values[op.results[0]] = evaluate(*(values[each] for each in op.operands))
        except Fault:
            continue
        yield values


def numbers_in(loop):
    return [op.results[0] for op in body_of(loop.body) if is_number(op.results[0])]


def test_the_forward_ranges_hold_every_value():
    random = Random(0)
    for _ in range(40):
        loops, spans = random_nest(random)
        integers = Integers(Unknowns(), 32)
        facts = Facts(integers.unknowns)
        for loop, span in zip(loops, spans, strict=True):
            integers.values[loop.body.block.args[0]] = integers.between(span[0], span[-1])
        for value in numbers_in(loops[-1]):
            if value.op.operands:
                integers.evaluate(value.op, facts)
        ranges = {value: facts.bounds(integers.read(value)) for value in numbers_in(loops[-1])}
        for values in runs(loops, spans):
            for value, (low, high) in ranges.items():
                assert low <= values[value] <= high, (str(loops[0]), value.name_hint)


def test_the_provers_polynomials_are_exact_and_their_bounds_hold():
    random = Random(0)
    for _ in range(40):
        loops, spans = random_nest(random)
        integers, builder = LoopIntegers(), Builder.before(terminator_of(loops[-1].body))
        claims = []
        for value in numbers_in(loops[-1]):
            polynomial = integers.read(value)
            last = max(polynomial.unknowns, default=0)
            limits = [polynomial, integers.highest(polynomial, last.__eq__)]
            written = [each and builder.value(integers.write(builder, each)) for each in limits]
            claims.append((value, integers.interval(polynomial), *written))
        for values in runs(loops, spans):
            for value, (low, high), same, most in claims:
                assert low <= values[same] == values[value] <= high, (
                    str(loops[0]),
                    value.name_hint,
                )
                assert most is None or values[value] <= values[most], (
                    str(loops[0]),
                    value.name_hint,
                )
