"""The comment above a kernel, which tells how to bind it and how many workgroups to dispatch."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite

from xdsl.ir import Operation, SSAValue

from kernelpad.executable.layout import PACKED_WIDTHS
from kernelpad.executable.shaders import HANDOVER, POOL_WORDS
from kernelpad.ir.builder import constant_of
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu import AXES
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.scalars import predicate_of, shortest
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import dense_strides, scalar_of, shape_of
from kernelpad.legalize.handover import heads_for_a_block
from kernelpad.legalize.kernel import Binding, Field, Kernel
from kernelpad.legalize.variant import Placement
from kernelpad.wgsl.namer import cleaned

_INFIX = {"addi": "+", "subi": "-", "muli": "*", "addf": "+", "subf": "-", "mulf": "*", "divf": "/"}
_FUNCTIONS = {"maxsi": "max", "minsi": "min"}
_HELD_AS = {"i1": "i32", "index": "i32"}
_MAX_FORMULA, _MAX_WAYS = 120, 3


def legend(
    kernel: Kernel, name: str, launches: Sequence[LaunchFuncOp], names: Mapping[SSAValue, str]
) -> Iterator[str]:
    """`names` has what the shader calls each binding and each member of the uniform struct."""
    return _Legend(kernel, launches, names).lines(name)


class _Legend:
    def __init__(
        self, kernel: Kernel, launches: Sequence[LaunchFuncOp], names: Mapping[SSAValue, str]
    ) -> None:
        self._kernel, self._launches, self._names = kernel, launches, names
        self._parameters = kernel_of(launches[0]).parameters  # As they were before legalizing.
        self._formulas: dict[SSAValue, str] = {}

    def lines(self, name: str) -> Iterator[str]:
        kernel, variant = self._kernel, self._kernel.variant
        yield f"{name}: dispatch {self._ways([each.grid for each in self._launches])} workgroups."
        if None in variant.block:
            sizes = self._ways([each.block for each in self._launches])
            yield f"Override the size of a workgroup with {sizes}."
        if variant.split_grid:
            yield "Where that is over the device's limit, dispatch the grid in parts."
        for number, (array, binding) in enumerate(kernel.bindings.items()):
            yield f"  binding {number}, {self._names[array]}: {self._contents(binding)}"
        if kernel.fields:
            yield f"  binding {len(kernel.bindings)}, uniform:"
            for member, field in kernel.fields.items():
                yield f"    {self._names[member]} = {self._value(field)}"

    def _contents(self, binding: Binding) -> str:
        if binding.argument == HANDOVER:
            heads = 4 * heads_for_a_block(self._kernel)
            return (
                f"zeros at first: {4 * POOL_WORDS} bytes, and half the size of each atomic array"
                + f", and {heads} for each workgroup" * bool(heads)
            )
        if binding.argument < 0:
            return "the runtime's own, and zeros at first"
        views = [
            (at, each)
            for at, each in enumerate(self._kernel.variant.arrays)
            if each and each.owner == binding.argument
        ]
        return "; ".join(
            f"{self._name(at)} is " * (len(views) > 1) + self._array(self._parameters[at], each)
            for at, each in views
        )

    def _array(self, array: SSAValue, placement: Placement) -> str:
        shape, element = shape_of(array.type), scalar_of(array)
        is_narrowed = (element, self._kernel.options.f64) == ("f64", "f32")
        held = "f32" if is_narrowed else _HELD_AS.get(element)
        text = "x".join([*map(_number, shape), element]) + (f" held as {held}" if held else "")
        if element in PACKED_WIDTHS:
            text += f", {4 // PACKED_WIDTHS[element]} to a word"
        dense = [
            None if None in shape[axis + 1 :] else stride
            for axis, stride in enumerate(dense_strides([size or 0 for size in shape]))
        ]
        if None in placement.strides and placement.phase is not None:
            text += ", its rows padded to whole vectors"
        elif list(placement.strides) == dense:
            text += ", row-major" * (len(shape) > 1)
        else:
            text += f", with strides [{', '.join(map(_number, placement.strides))}]"
        return text + f", from element {_number(placement.offset)}" * (placement.offset != 0)

    def _value(self, field: Field) -> str:
        match field.kind:
            case "zero":
                return "0, which the driver must not know"
            case "grid":
                return f"the whole grid's size along {AXES[field.axis]}"
            case "base":
                return f"this part's first workgroup along {AXES[field.axis]}"
            case "block":
                return self._ways([[each.block[field.axis]] for each in self._launches])
            case "scalar":
                return self._ways([[each.arguments[field.argument]] for each in self._launches])
            case "offset":
                placement = self._kernel.variant.arrays[field.argument]
                less = f" - {placement.phase}" if placement and placement.phase else ""
                return f"offset({self._name(field.argument)}){less}"
        return f"{field.kind}({self._name(field.argument)}, {field.axis})"

    def _name(self, position: int) -> str:
        return f"%{cleaned(self._parameters[position].name_hint or f'arg{position}')}"

    def _ways(self, launches: Sequence[Sequence[SSAValue]]) -> str:
        ways = [*dict.fromkeys(" x ".join(map(self._formula, each)) for each in launches)]
        return ", or ".join(ways[:_MAX_WAYS]) + ", or as its launch says" * (len(ways) > _MAX_WAYS)

    def _formula(self, value: SSAValue, room: int = _MAX_FORMULA // 4) -> str:
        """How the host computes a value, from the values that it does not compute."""
        if value not in self._formulas:
            text = self._computed(value, room - 1) if room else None
            is_short = text is not None and len(text) <= _MAX_FORMULA
            self._formulas[value] = text if text and is_short else _mention(value)
        return self._formulas[value]

    def _computed(self, value: SSAValue, room: int) -> str | None:
        if (number := constant_of(value)) is not None:
            return str(shortest(number, scalar_of(value)) if isfinite(number) else number)
        op = value.owner
        if not isinstance(op, Operation) or not (is_arithmetic(op) or op.name == "memref.dim"):
            return None
        name = op.name.partition(".")[2]
        operands = [self._formula(operand, room) for operand in op.operands]
        grouped = [
            f"({text})" if _is_infix(operand) and " " in text else text
            for operand, text in zip(op.operands, operands, strict=True)
        ]
        if name in _INFIX:
            return f" {_INFIX[name]} ".join(grouped)
        if name == "ceildivsi":
            return f"ceil({' / '.join(grouped)})"
        if name.startswith("cmp"):
            name = predicate_of(op)
        name = "size" if name == "dim" else _FUNCTIONS.get(name, name)
        return f"{name}({', '.join(operands)})"


def _is_infix(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation) and value.owner.name.partition(".")[2] in _INFIX


def _mention(value: SSAValue) -> str:
    if value.name_hint:
        return f"%{cleaned(value.name_hint)}"
    if isinstance(value.owner, Operation):
        return f"(the result of line {line_of(value.owner)})"
    op = value.owner.parent_op()
    return f"(argument {value.owner.args.index(value)} of line {line_of(op) if op else 0})"


def _number(number: int | None) -> str:
    return "?" if number is None else str(number)
