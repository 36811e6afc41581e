"""Random arithmetic with one right answer: no poison, no NaN payloads and no f32 subnormals."""

import re
from contextlib import contextmanager

import numpy as np

from tests.generators.random_kernels.writer import Value, Writer, names, typed

INTEGERS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64}
FLOATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
TABLE = 16  # The elements of an input.
INDEX_BOUND = 1000  # An index has 32 bits on the GPU, so each is reduced to below this.

_LOGIC = "addi subi muli andi ori xori minsi maxsi minui maxui"
_DIVISIONS = "divsi remsi divui remui floordivsi ceildivsi ceildivui"
_COMPARISONS = {
    "cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
    "cmpf": "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno",
}


class Expressions(Writer):
    def __init__(self, random, threads, elements):
        super().__init__(threads)
        self.random = random
        self.elements = elements  # The few types that this program computes in.
        self.lanes = random.choice([0, 0, 2, 3, 4, 5])
        self.visible = []
        self.used = set()
        self._constants = {}

    def choose(self, words):
        return self.random.choice(words.split())

    def chance(self, probability):
        return self.random.random() < probability

    @contextmanager
    def scope(self, *arguments):
        outer, self.visible = self.visible, [*self.visible, *arguments]
        yield
        self.visible = outer

    def offer(self, *values):
        self.visible.extend(values)
        return values[0]

    def any_type(self):
        element = self.random.choice(self.elements)
        return f"vector<{self.lanes}x{element}>" if self.lanes and self.chance(0.3) else element

    def pick(self, type=None):
        """Prefers a value that nothing uses yet, so that little is dead."""
        fitting = [value for value in self.visible if type in (None, value.type)]
        if unused := [value for value in fitting if value not in self.used]:
            value = unused[-1] if self.chance(0.7) else self.random.choice(unused)
        elif fitting and self.chance(0.6):
            value = self.random.choice(fitting)
        elif self.chance(0.25):
            type = type or self.any_type()
            return self.constant(self.literal(Value("", type).element), type)
        else:
            value = self.offer(self.fetch(type or self.any_type()))
        self.used.add(value)
        return value

    def fetch(self, type):
        """A value from outside, which no compiler can foresee."""
        raise NotImplementedError

    def literal(self, element):
        if element in FLOATS:
            if self.chance(0.06):
                return self._float(float(self.choose("inf -inf nan")), element)
            if self.chance(0.25):
                return self.choose("0.0 -0.0 1.0 -1.0 0.5 2.0")
            return self._float(self.random.uniform(-1, 1) * 2 ** self.random.randint(0, 7), element)
        if element == "i1":
            return self.choose("true false")
        most = INDEX_BOUND if element == "index" else 2 ** (INTEGERS[element] - 1)
        edge = self.random.choice([0, 1, -1, 2, 7, most - 1, -most])
        return edge if self.chance(0.3) else self.random.randrange(-most, most)

    @staticmethod
    def _float(number, element):
        width = 32 if element == "bf16" else FLOATS[element]
        bits = int(np.array(number, f"f{width // 8}").view(f"u{width // 8}"))
        return f"0x{bits >> width - FLOATS[element]:X}"

    def constant(self, literal, type="index"):
        if (literal, type) not in self._constants:
            name = f"%c{len(self._constants)}"
            text = f"dense<{literal}> : {type}" if "<" in type else f"{literal} : {type}"
            self.constants.append(f"{name} = arith.constant {text.removesuffix(' : i1')}")
            self._constants[literal, type] = Value(name, type)
        return self._constants[literal, type]

    def op(self, name, first, *others):
        """An operand that is not a `Value` is a literal."""
        rest = [v if isinstance(v, Value) else self.constant(v, first.type) for v in others]
        name = name if "." in name else f"arith.{name}"
        return self.define(first.type, f"{name} {names([first, *rest])} : {first.type}")

    def compare(self, predicate, a, b):
        b = b if isinstance(b, Value) else self.constant(b, a.type)
        kind = "cmpf" if a.element in FLOATS else "cmpi"
        return self.define(a.like("i1"), f"arith.{kind} {predicate}, {a}, {b} : {a.type}")

    def select(self, condition, a, b):
        b = b if isinstance(b, Value) else self.constant(b, a.type)
        kinds = f"{condition.type}, {a.type}" if condition.size else a.type
        return self.define(a.type, f"arith.select {condition}, {a}, {b} : {kinds}")

    def convert(self, name, value, element):
        type = value.like(element)
        return self.define(type, f"arith.{name} {value} : {value.type} to {type}")

    def condition(self):
        return self.pick("i1") if self.chance(0.2) else self.test(self.random.choice(self.elements))

    def test(self, type):
        a, b = self.pick(type), self.pick(type)
        predicates = _COMPARISONS["cmpf" if a.element in FLOATS else "cmpi"]
        return self.compare(self.choose(predicates), a, b)

    def below(self, bound):
        """An index from 0 to `bound` - 1."""
        if self.chance(0.15):
            return self.constant(self.random.randrange(bound))
        scalars = [v.type for v in self.visible if v.type in ("index", "i8", "i16", "i32", "i64")]
        value = self.pick(self.random.choice(scalars or ["index"]))
        if value.type != "index":
            value = self.convert("index_castui", self.op("andi", value, 127), "index")
        else:
            value = self.op("andi", value, 1023)
        return self.op("remui", value, bound)

    def arithmetic(self):
        a = self.pick()
        if a.element in FLOATS:
            self.offer(self._float_op(a))
        elif a.element == "index":
            name = self.choose("addi subi muli andi ori xori minsi maxsi")
            self.offer(self.op("remsi", self.op(name, a, self.pick(a.type)), INDEX_BOUND))
        else:
            self.offer(self._integer_op(a))

    def _integer_op(self, a):
        if a.element == "i1" or self.chance(0.55):
            return self.op(self.choose(_LOGIC), a, self.pick(a.type))
        match self.random.randrange(4):
            case 0:
                amount = self.op("andi", self.pick(a.type), INTEGERS[a.element] - 1)
                return self.op(self.choose("shli shrsi shrui"), a, amount)
            case 1:  # Neither 0 nor -1. MLIR's expansions overflow at the least dividend.
                divisor = self.op("andi", self.op("ori", self.pick(a.type), 2), -2)
                return self.op(self.choose(_DIVISIONS), self.op("ori", a, 1), divisor)
            case 2:
                return self.op(self.choose("math.ctlz math.cttz math.ctpop math.absi"), a)
        low, high, b = self.new(a.type), self.new(a.type), self.pick(a.type)
        self.line(f"{low}, {high} = arith.mul{self.choose('si ui')}_extended {a}, {b} : {a.type}")
        return high

    def _float_op(self, a):
        match self.random.randrange(8):
            case 0 | 1 | 2:
                return self.op(self.choose("addf subf maximumf minimumf"), a, self.pick(a.type))
            case 3:
                name = self.choose("absf floor ceil trunc round roundeven sqrt")
                return self.op("negf" if self.chance(0.2) else f"math.{name}", a)
            case 4:
                return self.op("math.copysign", a, self._without_nan(self.pick(a.type)))
            case 5 if FLOATS[a.element] > 16:
                return self._settled(self.op("math.fma", a, self.pick(a.type), self.pick(a.type)))
        name = self.choose("mulf mulf mulf divf maxnumf minnumf")
        return self._settled(self.op(name, a, self.pick(a.type)))

    def _settled(self, value):
        """Adding a constant hides a subnormal, the sign of a zero and a signalling NaN."""
        return self.op("addf", value, self.choose("0.375 -1.25 3.0"))

    def _without_nan(self, value):
        return self.select(self.compare("ord", value, value), value, "1.0")

    def selection(self):
        a = self.pick()
        is_by_lane = a.size and a.element != "i1" and self.chance(0.7)
        condition = self.test(a.type) if is_by_lane else self.condition()
        self.offer(self.select(condition, a, self.pick(a.type)))

    def cast(self):
        self.offer(self.cast_to(self.pick(), self.random.choice(self.elements)))

    def cast_to(self, value, target):
        source, widths = value.element, INTEGERS | FLOATS
        if source == target:
            return value
        if "index" in (source, target):
            if source == "index":
                return self.cast_to(self.convert("index_cast", value, "i32"), target)
            return self.convert("index_cast", self.cast_to(value, "i8"), target)
        is_wider, is_alike = widths[target] > widths[source], widths[target] == widths[source]
        if source in INTEGERS and target in INTEGERS:
            return self.convert(self.choose("extsi extui") if is_wider else "trunci", value, target)
        if is_alike and self.chance(0.4):
            bits = self._without_nan(value) if source in FLOATS else value
            same = self.convert("bitcast", bits, target)
            return self._settled(same) if target in FLOATS else same
        if target == "bf16" and source != "f32":  # Directly, MLIR would round twice.
            return self.cast_to(self.cast_to(value, "f32"), target)
        if source in INTEGERS:
            return self.convert(self.choose("sitofp uitofp"), value, target)
        if target == "i1":
            return self.compare("ogt", value, "0.0")
        if target in INTEGERS:
            size = self.op("math.absf", value)
            name, value = self.random.choice([("fptosi", value), ("fptoui", size)])
            fits = self.compare("olt", size, f"{2 ** min(widths[target] - 1, 15)}.0")
            return self.convert(name, self.select(fits, value, "1.0"), target)
        if is_alike:
            return self.cast_to(self.convert("extf", value, "f32"), target)
        if is_wider:
            return self.convert("extf", value, target)
        return self._settled(self.convert("truncf", value, target))

    def combiner(self, element):
        """An op that gives the same result in any order."""
        if element in FLOATS:
            return self.choose("maximumf minimumf")
        return self.choose("addi addi muli andi ori xori minsi maxsi minui maxui")

    def lane_work(self):
        if not self.lanes:
            return self.arithmetic()
        element = self.random.choice(self.elements)
        a = self.pick(f"vector<{self.lanes}x{element}>")
        lane = self.below(self.lanes) if self.chance(0.5) else self.random.randrange(self.lanes)
        match self.random.randrange(4):
            case 0 if element not in ("index", "i1"):
                kind = short_name(self.combiner(element))
                type, text = element, f"reduction <{kind}>, {a} : {a.type} into {element}"
            case 1:
                b = self.pick(a.type)
                mask = self.random.choices(range(2 * self.lanes), k=self.lanes)
                type, text = a.type, f"shuffle {a}, {b} {mask} : {a.type}, {a.type}"
            case 2:
                scalar = self.pick(element)
                type, text = a.type, f"insert {scalar}, {a}[{lane}] : {element} into {a.type}"
            case _:
                type, text = element, f"extract {a}[{lane}] : {element} from {a.type}"
        self.offer(self.define(type, f"vector.{text}"))

    def yielded(self, like):
        return typed([self.pick(value.type) for value in like])


def short_name(combiner):
    """As the vector and gpu dialects spell it."""
    return re.sub(r"^(add|mul|and|or|xor)i$", r"\1", combiner)
