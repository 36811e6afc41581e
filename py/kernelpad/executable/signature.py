"""What an entry takes, and what one call of it fixes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kernelpad.executable.layout import Layout
from kernelpad.ir.scalars import Scalar
from kernelpad.ir.types import COMPLEX_PARTS, Extents

PRESETS = ("zeros", "noise", "ramp", "blob", "picture")
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class ScalarParameter:
    name: str
    type: str  # As the core holds it.
    default: Scalar
    range: tuple[Scalar, Scalar]
    declared: bool
    stated: str  # As the text has it: `ui4`, say, where the core holds an `i8`.


class PictureAxes(NamedTuple):
    """The columns follow the rows. Any axes before these are a batch."""

    rows: int
    channels: int | None


@dataclass(frozen=True)
class ArrayParameter:
    name: str
    type: str
    element: str
    shape: Extents | None  # None when unranked.
    layout: tuple[int | None, Extents] | None
    default_shape: tuple[int, ...]
    default: str
    declared: bool
    stated: str  # The element as the text has it.
    number: ScalarParameter | None = None  # A tensor of no axes is how a framework passes one.

    @property
    def picture(self) -> PictureAxes | None:
        """How a picture would lie in it. The type decides, and else the default shape."""
        shape = self.shape
        if shape is None or (rank := len(shape)) < 2 or self.stated in COMPLEX_PARTS:
            return None
        for sizes in (shape, self.default_shape) if rank > 2 else ():
            if sizes[-1] in _CHANNELS:
                return PictureAxes(rank - 3, rank - 1)
            if sizes[-3] in _CHANNELS:
                return PictureAxes(rank - 2, rank - 3)
        if rank > 2 and shape[-3:] == (None, None, None):
            return PictureAxes(rank - 3, rank - 1)
        return None if rank > 2 and shape[-1] == 2 else PictureAxes(rank - 2, None)


Parameter = ScalarParameter | ArrayParameter


class Tie(NamedTuple):
    """A `?` that goes with another argument's. It is its group's size plus its offset."""

    axis: int
    group: int
    offset: int


class Returned(NamedTuple):
    """A result as the text has it."""

    type: str
    stated: str  # Its element.
    is_array: bool
    name: str | None = None  # That a framework or the text gave it.
    shape: Extents | None = None  # Of a ranked array.


@dataclass(frozen=True)
class Interface:
    name: str
    line: int
    column: int
    parameters: list[Parameter]
    results: list[Returned]
    # For a lone kernel or a work item, the grid and block that it declares, where it does.
    is_kernel: bool
    grid: tuple[int, ...] | None = field(default=None, kw_only=True)
    block: tuple[int, ...] | None = field(default=None, kw_only=True)
    # By position: see `binds.py`. They change no code, so an entry is the same with others.
    binds: Mapping[int, str] = field(default_factory=dict, kw_only=True, compare=False)
    # How `arg0`, `result0` and so on ask to be shown.
    views: dict[str, dict[str, Any]] = field(default_factory=dict, kw_only=True)

    def array_names(self) -> dict[str, str]:
        """What the user knows `arg0`, `result0` and so on as."""
        names = {f"arg{at}": each.name for at, each in enumerate(self.parameters)}
        return names | {f"result{at}": e.name for at, e in enumerate(self.results) if e.name}


class Extent(NamedTuple):
    """Where an array lies, in elements."""

    allocation: int  # Equal for arrays that share one.
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    layout: Layout


class Signature(NamedTuple):
    """Shapes, aliasing, and the scalars that are sizes. None is left open."""

    entry: int  # Its place among the program's.
    arguments: tuple[Extent | int | None, ...]
