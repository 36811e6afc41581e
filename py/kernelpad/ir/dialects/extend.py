"""Makes an op of ours a subclass of xDSL's op of the same name, so that xDSL's patterns match it.

Ours keeps its own fields, syntax, checks and traits, which follow MLIR 22 and older releases. From
xDSL's it gains the accessors, which find operands by position, and the helper methods.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar, cast

from xdsl.ir import Dialect, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition

AnyOp = TypeVar("AnyOp", bound=Operation)
Defined = TypeVar("Defined", bound=IRDLOperation)
Accessor = str | Callable[[Any], Any]  # One of ours, or a function of the op.


def extends(
    theirs: type[Operation], **accessors: Accessor
) -> Callable[[type[Defined]], type[Defined]]:
    """In place of `irdl_op_definition`. `accessors` are those of xDSL's that position misleads."""
    return lambda ours: join(irdl_op_definition(ours), theirs, **accessors)


def join(ours: type[AnyOp], theirs: type[Operation], **accessors: Accessor) -> type[AnyOp]:
    defined = cast(type[IRDLOperation], ours).get_irdl_definition()
    # An assembly format looks for these in the class itself.
    fields = {name for name, _ in (*defined.operands, *defined.results)}
    members = {name: value for name, value in vars(ours).items() if name in fields}
    for name, get in accessors.items():
        members[name] = property(attrgetter(get) if isinstance(get, str) else get)
    kind: Any = type(ours.__name__, (ours, theirs), members | {"__module__": ours.__module__})
    return kind


def join_all(ops: list[type[Operation]], dialect: Dialect) -> list[type[Operation]]:
    """For ops that are made from a table, of which xDSL may have some."""
    theirs = {op.name: op for op in dialect.operations}
    return [join(op, theirs[op.name]) if op.name in theirs else op for op in ops]
