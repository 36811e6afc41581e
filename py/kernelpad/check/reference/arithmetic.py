"""What each arith and math op computes for many lanes at once.

A value is an array with an element for each lane, or a NumPy scalar if all lanes agree.
"""

from typing import Any

import numpy as np
from xdsl.ir import Attribute, Block, Operation

from kernelpad.check.reference import floats
from kernelpad.check.reference.floats import ORDER, ROUND
from kernelpad.check.reference.integers import INTEGER, TWO_RESULTS, unsigned
from kernelpad.ir.builder import kind_of
from kernelpad.ir.scalars import Function, evaluators, predicate_of
from kernelpad.ir.types import FLOAT_BITS, scalar_of

DTYPES: dict[str, Any] = {
    **{"i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32},
    **{"i64": np.int64, "index": np.int64},
    **{"f16": np.float32, "bf16": np.float32, "f32": np.float32, "f64": np.float64},
}
_FROM_SIGNED = ("extsi", "trunci", "index_cast", "sitofp")
_FROM_UNSIGNED = ("extui", "index_castui", "uitofp")


def binary_op(name: str, type: Attribute) -> Operation:
    """A loose op, to stand for the arithmetic that an atomic or a reduction names."""
    return kind_of(name).create(operands=Block(arg_types=[type, type]).args, result_types=[type])


def functions_of(op: Operation) -> list[Function]:
    """A function of the operands for each result. Rare ops go lane by lane."""
    mnemonic, source = op.name.partition(".")[2], scalar_of(op.operands[0])
    if mnemonic in TWO_RESULTS and source != "i1":
        return TWO_RESULTS[mnemonic]
    if mnemonic == "select":
        return [np.where]
    if mnemonic == "bitcast":
        return [lambda a: _from_bits(_to_bits(a, source), scalar_of(op.results[0]))]
    function = (_of_floats if source in FLOAT_BITS else _of_integers)(op, mnemonic, source)
    return [function] if function and len(op.results) == 1 else _lane_by_lane(op)


def _lane_by_lane(op: Operation) -> list[Function]:
    def lift(evaluate: Function, dtype: Any) -> Function:
        each = np.frompyfunc(evaluate, len(op.operands), 1)
        return lambda *operands: np.asarray(each(*map(np.asarray, operands)), dtype)

    pairs = zip(evaluators(op), op.results, strict=True)
    return [lift(evaluate, DTYPES[scalar_of(result)]) for evaluate, result in pairs]


def _of_floats(op: Operation, mnemonic: str, source: str) -> Function | None:
    target = scalar_of(op.results[0])
    if mnemonic in floats.EXACT:
        return floats.EXACT[mnemonic]
    if mnemonic in floats.BASIC:
        basic, round = floats.BASIC[mnemonic], ROUND[target]
        return basic if FLOAT_BITS[target] > 16 else lambda *operands: round(basic(*operands))
    if mnemonic in floats.FUNCTIONS:
        function, round = floats.FUNCTIONS[mnemonic], ROUND[target]
        return lambda x, *more: round(function(ROUND["f64"](x), *more))
    match mnemonic:
        case "cmpf":
            return floats.comparison(predicate_of(op))
        case "fma" if source == "f64":
            return floats.wide_fma(_lane_by_lane(op)[0])
        case "fma":
            return lambda *operands: ROUND[target](floats.narrow_fma(*operands))
        case "isnormal":
            return lambda x: np.isfinite(x) & (np.abs(x) >= floats.SMALLEST_NORMAL[source])
        case "extf" | "truncf" if "roundingmode" not in op.properties:
            return ROUND[target]
        case "fptosi" | "fptoui":
            return lambda x: _wrap(_truncate(x), target)
    return None


def _of_integers(op: Operation, mnemonic: str, source: str) -> Function | None:
    if mnemonic in _FROM_SIGNED or mnemonic in _FROM_UNSIGNED:
        target = scalar_of(op.results[0])
        convert = _to_float if target in FLOAT_BITS else _wrap
        read = unsigned if mnemonic in _FROM_UNSIGNED else _signed
        return lambda a: convert(read(a), target)
    if mnemonic == "cmpi":
        predicate = predicate_of(op)
        holds, read = ORDER[predicate[-2:]], unsigned if predicate[0] == "u" else _signed
        return lambda a, b: holds(read(a), read(b))
    if source == "i1" and mnemonic not in ("andi", "ori", "xori"):
        return None
    return INTEGER.get(mnemonic)


def _signed(a: Any) -> Any:
    return -a.astype(np.int8) if a.dtype == np.bool_ else a


def _wrap(a: Any, target: str) -> Any:
    return a & 1 == 1 if target == "i1" else a.astype(DTYPES[target], copy=False)


def _truncate(x: Any) -> Any:
    """Out of range is poison, so any value will do."""
    x = np.where(np.isfinite(x), x, 0)
    return np.where(x >= 2.0**63, x - 2.0**64, x).astype(np.int64)


def _to_float(a: Any, target: str) -> Any:
    if FLOAT_BITS[target] > 16:
        return a.astype(DTYPES[target])
    if a.itemsize == 8:  # Two parts that f64 holds exactly, so that nothing rounds twice.
        high, low = (a >> 32 << 32).astype(np.float64), (a & 0xFFFFFFFF).astype(np.float64)
        return ROUND[target](floats.to_odd(high + low, low - ((high + low) - high)))
    return ROUND[target](a.astype(np.float64))


def _to_bits(a: Any, type: str) -> Any:
    if type == "bf16":
        return (a.view(np.int32) >> 16).astype(np.int16)
    return a.astype(np.float16) if type == "f16" else a


def _from_bits(bits: Any, type: str) -> Any:
    if type == "bf16":
        return (bits.view(np.int16).astype(np.int32) << 16).view(np.float32)
    return bits.view(np.float16).astype(np.float32) if type == "f16" else bits.view(DTYPES[type])
