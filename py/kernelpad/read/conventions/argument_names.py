"""A framework prints `%arg0: tensor<4xf32> loc("x")`, and its user knows that argument as `x`."""

import re
from collections import Counter
from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import BlockArgument, SSAValue
from xdsl.utils.lexer import Span

from kernelpad.ir.symbols import callee_of
from kernelpad.read.locations import Locations

_POSITION = re.compile(r"%?(?:arg)?\d+")
_EXPORTED_BODY = "_wrapped_jax_export_main"  # With dynamic shapes, @main only checks and calls it.


def name_arguments(
    module: ModuleOp, definitions: Mapping[SSAValue, Span], locations: Locations
) -> dict[SSAValue, str]:
    """For those that have only a number. No name is given twice, or looks like a position."""

    def own_name(function: func.FuncOp, argument: BlockArgument) -> str | None:
        declared = function.arg_attrs.data if function.arg_attrs else ()
        for attributes in declared[argument.index : argument.index + 1]:
            if isinstance(constant := attributes.data.get("jax.global_constant"), StringAttr):
                return constant.data if constant.data.isidentifier() else None
        return locations.name_after(definitions[argument].end) if argument in definitions else None

    def passed_name(argument: BlockArgument) -> str | None:
        for use in argument.uses:
            call = use.operation
            if isinstance(call, func.CallOp) and call.callee.string_value() == _EXPORTED_BODY:
                callee = callee_of(call)
                if isinstance(callee, func.FuncOp) and callee.body.blocks:
                    return own_name(callee, callee.body.blocks[0].args[use.index])
        return None

    names: dict[SSAValue, str] = {}
    for function in module.walk():
        if not isinstance(function, func.FuncOp) or not function.body.blocks:
            continue
        written = {a: definitions[a].text[1:] for a in function.args if a in definitions}
        found = {
            argument: own_name(function, argument) or passed_name(argument)
            for argument, name in written.items()
            if name == f"arg{argument.index}"
        }
        counts = Counter([*written.values(), *found.values()])
        for argument, name in found.items():
            if name and name.strip() and counts[name] == 1 and not _POSITION.fullmatch(name):
                names[argument] = name
                if words := re.findall(r"[A-Za-z_][A-Za-z0-9_]*|(?<=\W)[0-9]+", name):
                    argument.name_hint = "_".join(words) if words[0][0] > "9" else None
    return names
