"""Where a loop comes from, which decides what the passes may do with it."""

from enum import auto
from typing import TypeVar

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Operation, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.utils.str_enum import StrEnum

KEEP = "kernelpad.keep"  # On a loop that must run as it stands. A program may say this.
AnyOp = TypeVar("AnyOp", bound=Operation)


class Origin(StrEnum):
    WRITTEN = auto()  # As the author wrote it, who thereby chose where it runs.
    STRUCTURED = auto()  # An `scf.for` that was an affine loop or a linalg op.
    PROVED = auto()  # An `scf.parallel` that the loop passes made.
    PLANNED = auto()  # A generic, then a loop, that is a dispatch of the tensor level.
    RIDER = auto()  # A dispatch of one point, which runs in the launch of the loop before it.
    FALLBACK = auto()  # A serial copy for the host, as where the parallel form would go wrong.
    SCHEDULED = auto()  # Added by a schedule, such as a round of a tree. The source has none.
    KEPT = auto()  # A serial loop of a nest that must run as it stands.


@irdl_attr_definition
class OriginAttr(EnumAttribute[Origin], SpacedOpaqueSyntaxAttribute):
    name = "kernelpad.origin"


def origin_of(loop: Operation) -> Origin:
    found = loop.attributes.get(OriginAttr.name)
    return found.data if isinstance(found, OriginAttr) else Origin.WRITTEN


def set_origin(loop: Operation, origin: Origin) -> None:
    loop.attributes[OriginAttr.name] = OriginAttr(origin)


def keep(loop: AnyOp) -> AnyOp:
    loop.attributes[KEEP] = UnitAttr()
    return loop


ATTRIBUTES = [OriginAttr]
