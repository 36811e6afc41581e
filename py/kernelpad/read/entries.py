"""The functions that a run can start in, and the defaults that their arguments declare.

%rate: f32 {kernelpad.default = 0.2, kernelpad.range = [0.0, 0.25]}
%u: memref<?x?xf32> {kernelpad.default = "blob", kernelpad.shape = [64, 64]}
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    NoneAttr,
    ShapedType,
    StringAttr,
    TensorType,
    TupleType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute, Block, BlockArgument, SSAValue

from kernelpad.executable.binds import Binds, result_of
from kernelpad.executable.signature import (
    PRESETS,
    ArrayParameter,
    Interface,
    Parameter,
    Returned,
    ScalarParameter,
    Tie,
)
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.dialects.pointers import cell_type, is_pointer, passes_pointers
from kernelpad.ir.scalars import Scalar, value_of
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.symbols import Function, callee_of, kernel_of
from kernelpad.ir.types import (
    FLOAT_BITS,
    Extents,
    agree,
    element_of,
    held_as,
    integer_range,
    layout_of,
    leaves_of,
    name_of,
    scalar_of,
    shape_of,
)
from kernelpad.read.binds import BIND, declared_binds, first_value
from kernelpad.read.feedback import guess_feedback
from kernelpad.read.views import declared_views

NAME = "kernelpad.name"  # An argument's, where the text cannot spell it.
TENSOR = "kernelpad.tensor"  # On a memref that its caller passes or gets as a tensor.
DISTINCT = "kernelpad.distinct"  # On an argument: the positions of those that it may not overlap.
_UNRANKED = UnrankedMemRefType | UnrankedTensorType
_CALLS = ("func.call", "llvm.call")
_CASTS = ("memref.cast", "tensor.cast", "stencil.cast", "stencil.external_load")
_SMALL_SIZE, _SMALL_COUNT, _PLAIN_FLOAT = 16, 8, 0.5
_PICTURE_ROWS, _PICTURE_COLUMNS = 256, 384
_MAX_GROWN = 1 << 26


@dataclass(frozen=True)
class Entry(Interface):
    function: Function
    is_root: bool  # Nothing else calls or launches it.
    # The feedback that the page offers, where the text declares none.
    offer: Binds = field(default_factory=dict, kw_only=True, compare=False)
    # By the argument's position.
    ties: Mapping[int, list[Tie]] = field(default_factory=dict, kw_only=True, compare=False)


def find_entries(module: ModuleOp, names: Mapping[SSAValue, str]) -> list[Entry]:
    functions = [op for op in module.walk() if isinstance(op, Function) and op.body.blocks]
    if not functions:
        raise error(None, "there is no function here, so nothing to run. Add a func.func @main.")
    used: set[Function] = set()
    for function in functions:
        for op in function.walk():
            if isinstance(op, gpu_launch.LaunchFuncOp):
                used.add(kernel_of(op))
            elif op.name in _CALLS and (callee := callee_of(cast(func.CallOp, op))) is not function:
                used.add(callee)
    entries, known_ties = [], {}
    for function in functions:
        id = None
        if isinstance(function, gpu_launch.FuncOp):
            if not function.is_kernel or function in used:
                continue
            launch = (True, function.known_size("grid"), function.known_size("block"))
        elif isinstance(function.parent_op(), gpu_launch.ModuleOp):
            continue
        elif function in used and any(isinstance(a.type, VectorType) for a in function.args):
            continue  # Its callers pass each lane on its own.
        elif function in used and passes_pointers(function.function_type):
            continue  # It is copied into its callers.
        elif function not in used and (id := id_argument(function)):
            launch = (True, None, None)
        else:
            launch = (False, None, None)
        if (found := _parameters(function, id, names)) is not None:
            parameters = list(found.values())
            name, is_root = function.sym_name.data, function not in used
            is_kernel, grid, block = launch
            interface = name, *place_of(function), parameters, _results(function), is_kernel
            views = declared_views(function, id)
            entries.append(
                Entry(*interface, function, is_root, grid=grid, block=block, views=views)
            )
            entries[-1] = _with_binds(entries[-1], list(found))
            entries[-1] = _with_ties(entries[-1], list(found), known_ties)
    return entries


def _with_binds(entry: Entry, arguments: list[SSAValue]) -> Entry:
    """`arguments` has a value for each parameter. The leaves of a tuple are not the function's."""
    function = entry.function
    written = dict(zip(function.body.blocks[0].args, function.arg_attrs or (), strict=False))
    if any(isinstance(a.type, TupleType) and BIND in each.data for a, each in written.items()):
        raise error(function, f"{BIND} is on a tuple. Pass its members as arguments of their own.")
    declarations = [written[a].data if a in written else {} for a in cast(list[Any], arguments)]
    binds = declared_binds(function, entry.parameters, declarations, entry.results)
    entry = replace(entry, binds=binds)
    if not entry.is_root or any(result_of(source) is not None for source in binds.values()):
        return entry
    return replace(entry, offer=guess_feedback(entry, function, arguments, declarations))


def _with_ties(entry: Entry, arguments: list[SSAValue], known: dict[Function, Any]) -> Entry:
    function = entry.function
    arrays = {
        argument.index: (at, each)
        for at, (argument, each) in enumerate(zip(arguments, entry.parameters, strict=True))
        if isinstance(each, ArrayParameter) and None in (each.shape or ())
        if isinstance(argument, BlockArgument) and argument.block is function.body.blocks[0]
    }
    if len(arrays) < 2:
        return entry
    from kernelpad.read.sizes import tie_parameters

    parameters, ties = tie_parameters(function, entry.parameters, arrays, known)
    return replace(entry, parameters=parameters, ties=ties)


def id_argument(function: func.FuncOp) -> SSAValue | None:
    """Where a SYCL converter passes a work item its id: a `memref<3xi64, 1>` that it only reads."""
    if function.function_type.outputs or function.sym_name.data == "main":
        return None
    for argument in function.args:
        type, users = argument.type, {use.operation.name for use in argument.uses}
        if (
            isinstance(type, MemRefType)
            and (shape_of(type), scalar_of(argument)) == ((3,), "i64")
            and isinstance(type.memory_space, IntegerAttr)
            and type.memory_space.value.data == 1
            and users <= {"affine.load", "memref.load"}
        ):
            return argument
    return None


def refuse_overlaps(entries: list[Entry], overlaps: Iterable[tuple[str, int, int]]) -> None:
    """Arrays that share memory in a run, though a pipeline has counted on their being distinct."""
    for name, first, second in sorted(overlaps):
        for entry in (each for each in entries if each.name == name):
            declared = [each.data for each in entry.function.arg_attrs or ()][first : first + 1]
            others = declared[0].get(DISTINCT) if declared else None
            if isinstance(others, ArrayAttr) and IntegerAttr(second, 64) in others.data:
                a, b = (entry.parameters[at].name for at in (first, second))
                raise error(
                    entry.function,
                    f"%{a} and %{b} share memory, but the loops were transformed for distinct "
                    "arrays. Pass a copy of one, or run without the pipeline.",
                )


def default_entry(entries: list[Entry]) -> Entry | None:
    """`main`, else the only function that nothing calls."""
    for candidates in ([e for e in entries if e.name == "main"], [e for e in entries if e.is_root]):
        if len(candidates) == 1:
            return candidates[0]
    return None


def _parameters(
    function: Function, id: SSAValue | None, names: Mapping[SSAValue, str]
) -> dict[SSAValue, Parameter] | None:
    """None if an argument, such as a token, is of a kind that only a program can make."""
    arguments = function.body.blocks[0].args[: len(function.function_type.inputs)]
    declarations = [entry.data for entry in function.arg_attrs or ()]
    parameters: dict[SSAValue, Parameter] = {}
    unsized: list[SSAValue] = []
    for position, argument in enumerate(arguments):
        if argument is id:
            continue
        if is_pointer(argument.type):
            parameters[argument] = _cell(names[argument], argument)
            continue
        declared = declarations[position] if position < len(declarations) else {}
        stated = argument
        if (type := _stated(argument.type, declared)) is not argument.type:
            stated = Block(arg_types=[type]).args[0]
        for name, leaf in _leaves(_name(names[argument], declared), stated):
            if not held_as(scalar_of(leaf)):
                return None
            describe = _scalar if element_of(leaf.type) is leaf.type else _array
            try:
                parameters[leaf] = describe(name, leaf, declared)
            except ValueError as failure:
                raise error(function, f"for %{name}, {failure}.") from None
        is_open = isinstance(type, MemRefType) and None in shape_of(type)
        is_picture = declared.get("kernelpad.default") == StringAttr("picture")
        if is_open and "kernelpad.shape" not in declared and not is_picture:
            unsized.append(argument)
    for array in unsized:
        parameters[array] = _grown(array, parameters)
    if len({each.name for each in parameters.values()}) < len(parameters):
        raise error(function, f"two arguments have one name. Change a {NAME}.")
    return parameters


def _name(written: str, declared: Mapping[str, Attribute]) -> str:
    name = declared.get(NAME)
    is_fit = isinstance(name, StringAttr) and name.data.strip() and name.data.isprintable()
    return cast(StringAttr, name).data if is_fit else written


def _stated(type: Attribute, declared: Mapping[str, Attribute]) -> Attribute:
    if TENSOR in declared and isinstance(type, MemRefType) and isinstance(type.layout, NoneAttr):
        return TensorType(type.element_type, type.shape)
    return type


def _leaves(name: str, argument: SSAValue) -> list[tuple[str, SSAValue]]:
    """A tuple is passed as its members, which are named `name.0`, `name.1` and so on."""
    if not isinstance(argument.type, TupleType):
        return [(name, argument)]
    members = Block(arg_types=argument.type.types).args
    return [leaf for member in members for leaf in _leaves(f"{name}.{member.index}", member)]


def _results(function: Function) -> list[Returned]:
    types = list(leaves_of(function.function_type.outputs))
    declared = function.res_attrs if isinstance(function, func.FuncOp) else None
    if declared and len(declared) == len(types):
        types = [_stated(type, each.data) for type, each in zip(types, declared, strict=True)]
    paths = [each.data.get(NAME) or each.data.get("jax.result_info") for each in declared or ()]
    names = [p.data if isinstance(p, StringAttr) and p.data.isprintable() else None for p in paths]
    return [
        Returned(
            str(type),
            name_of(element_of(type)),
            element_of(type) is not type,
            name,
            _scalar_shape(type) if isinstance(type, ShapedType) else None,
        )
        for type, name in zip(
            types, names if len(names) == len(types) else repeat(None), strict=False
        )
    ]


def _held(value: SSAValue) -> str:
    return cast(str, held_as(scalar_of(value)))


def _grown(array: SSAValue, parameters: Mapping[SSAValue, Parameter]) -> ArrayParameter:
    """C's pointers have no size, so only the loops that use one say how long it must be."""
    from kernelpad.read.reach import Reach

    scalars = {
        value: p.default for value, p in parameters.items() if isinstance(p, ScalarParameter)
    }
    reach = Reach({value: n for value, n in scalars.items() if isinstance(n, int)})
    parameter = cast(ArrayParameter, parameters[array])
    sizes = list(parameter.default_shape)
    for axis, size in enumerate(_expected_shape(array)):
        if size is None:
            sizes[axis] = max(sizes[axis], reach.size_for(array, axis))
    if math.prod(sizes) > _MAX_GROWN:
        return parameter  # Such a bound is more likely a ceiling, with a guard inside.
    return replace(parameter, default_shape=tuple(sizes))


def _number(attribute: Attribute, is_float: bool) -> Scalar:
    if isinstance(attribute, IntegerAttr) or (is_float and isinstance(attribute, FloatAttr)):
        return value_of(attribute)
    raise ValueError(f"{attribute} must be {'a number' if is_float else 'an integer'}")


def _numbers(attribute: Attribute, is_float: bool) -> list[Scalar]:
    if not isinstance(attribute, ArrayAttr):
        raise ValueError(f"{attribute} must be a list such as [1, 8]")
    return [_number(item, is_float) for item in attribute.data]


def _scalar(name: str, argument: SSAValue, declared: Mapping[str, Attribute]) -> ScalarParameter:
    type = _held(argument)
    is_float = type in FLOAT_BITS
    most = math.inf if is_float else integer_range(scalar_of(argument))[1]
    default = _PLAIN_FLOAT if is_float else int(min(_SMALL_COUNT, most))
    if (first := first_value(declared)) is not None:
        default = float(first) if is_float else int(first)
    if "kernelpad.default" in declared:
        default = _number(declared["kernelpad.default"], is_float)
    ends = [min(0, 2 * default), min(max(1 if is_float else 64, 2 * default), most)]
    if "kernelpad.range" in declared:
        ends = _numbers(declared["kernelpad.range"], is_float)
        if len(ends) != 2 or not ends[0] <= ends[1]:
            raise ValueError("kernelpad.range must be [lowest, highest]")
    is_declared = "kernelpad.default" in declared or first is not None
    return ScalarParameter(
        name, type, default, (ends[0], ends[1]), is_declared, scalar_of(argument)
    )


def _cell(name: str, pointer: SSAValue) -> ArrayParameter:
    element = name_of(cell_type(pointer).element_type)
    return ArrayParameter(name, str(pointer.type), element, (), None, (), "zeros", True, element)


def _array(name: str, argument: SSAValue, declared: Mapping[str, Attribute]) -> ArrayParameter:
    type = argument.type
    shape = None if isinstance(type, _UNRANKED) else _scalar_shape(type)
    sizes = tuple(_SMALL_SIZE if size is None else size for size in _expected_shape(argument))
    if "kernelpad.shape" in declared:
        sizes = tuple(map(int, _numbers(declared["kernelpad.shape"], False)))
        if any(size < 0 for size in sizes) or (shape is not None and not agree(sizes, shape)):
            raise ValueError(f"kernelpad.shape does not fit {type}")
    preset, number = declared.get("kernelpad.default", StringAttr("noise")), None
    if shape == () and isinstance(type, TensorType):
        if isinstance(preset, StringAttr):
            number = _scalar(name, argument, {k: v for k, v in declared.items() if v is not preset})
        else:
            preset, number = StringAttr("noise"), _scalar(name, argument, declared)
    if not isinstance(preset, StringAttr) or preset.data not in PRESETS:
        raise ValueError("kernelpad.default must be one of " + ", ".join(f'"{p}"' for p in PRESETS))
    is_plain = isinstance(type, MemRefType) and shape == shape_of(type)
    layout = layout_of(cast(MemRefType, type)) if is_plain else None
    is_declared = "kernelpad.default" in declared or bool(number and number.declared)
    parameter = ArrayParameter(
        name,
        str(type),
        _held(argument),
        shape,
        layout,
        sizes,
        preset.data,
        is_declared,
        scalar_of(argument),
        number,
    )
    if preset.data != "picture":
        return parameter
    if (axes := parameter.picture) is None:
        raise ValueError(
            f"a picture does not fit {type}. Give it two axes, and perhaps 1, 3 or 4 channels"
        )
    if "kernelpad.shape" in declared:
        return parameter
    usual = {axes.rows: _PICTURE_ROWS, axes.rows + 1: _PICTURE_COLUMNS, axes.channels: 3}
    sizes = (usual.get(at, 1) if n is None else n for at, n in enumerate(_expected_shape(argument)))
    return replace(parameter, default_shape=tuple(sizes))


def _scalar_shape(type: Attribute) -> Extents:
    """An array of vectors is one of scalars, with the lanes as its last axes."""
    element = getattr(type, "element_type", None)
    return shape_of(type) + (shape_of(element) if isinstance(element, VectorType) else ())


def _expected_shape(array: SSAValue) -> Extents:
    """The array's shape, or the more exact one that the program casts it to."""
    shape = (None,) if isinstance(array.type, _UNRANKED) else _scalar_shape(array.type)
    if None in shape:
        for use in array.uses:
            if use.operation.name in _CASTS:
                result = use.operation.results[0]
                if not isinstance(result.type, _UNRANKED):
                    return _expected_shape(result)
    return shape
