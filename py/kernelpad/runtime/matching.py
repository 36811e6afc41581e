"""Decides which array of a file goes to which argument, by their names."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from kernelpad.executable.signature import Parameter
from kernelpad.ir.diagnostics import Fault

Path = tuple[str, ...]
Forms = Callable[[Path], Iterable[Path]]

_STEP = re.compile(r"""[^\[\]'"./]+""")
_POSITION = re.compile(r"(?:arr_|arg|in|input_?)?(\d{1,9})")
_MOST_STEPS = 32


def path_of(name: str) -> Path:
    """`h.0.w`, `h/0/w` and `h[0]['w']` are one path."""
    return tuple(_STEP.findall(name))


def position_in(key: str) -> int | None:
    return int(found[1]) if (found := _POSITION.fullmatch(key)) else None


def positions_by_name(parameters: Sequence[Parameter]) -> dict[str, int]:
    """Each argument is also known as `2` and `arg2`, unless another has that name."""
    numbered = {f"{word}{at}": at for at in range(len(parameters)) for word in ("", "arg")}
    named = {each.name: at for at, each in enumerate(parameters)}
    return numbered | {
        name: at for name, at in named.items() if not name.isdecimal() or name not in numbered
    }


def listed(names: Sequence[str], most: int = 6) -> str:
    shown = (name if len(name) <= 80 else f"{name[:80]}..." for name in names[:most])
    more = len(names) - most
    return ", ".join(shown) + f" and {more} more" * (more > 0)


def _whole(path: Path) -> list[Path]:
    return [path]


def _rootless(path: Path) -> list[Path]:
    return [path[1:]]


def _endings(path: Path) -> list[Path]:
    return [path[-count:] for count in range(1, min(len(path), _MOST_STEPS) + 1)]


# The forms of a key and of an argument's name that may be equal, the surest first. A checkpoint
# seldom has the name that the function gave its whole tree of weights.
_LOOSER: list[tuple[Forms, Forms]] = [
    (_whole, _rootless),
    (_rootless, _whole),
    (_whole, _endings),
    (_endings, _whole),
    (_endings, _rootless),
]


def match(
    file: str, keys: Sequence[str], names: Sequence[str], wanted: Collection[int]
) -> dict[int, int]:
    """For positions among the arguments' `names`, the index of a key. Refuses to pick among two.

    Arguments that are not `wanted` still claim the keys that are surely theirs.
    """
    found: dict[int, int] = {}

    def settle(pairs: Iterable[tuple[int, int]]) -> None:
        owners: dict[int, int] = {}
        for position, key in pairs:
            if found.setdefault(position, key) != key:
                raise Fault(
                    f"both {keys[found[position]]} and {keys[key]} in {file} could be "
                    f"%{names[position]}. Name one of them as the argument is named."
                )
            if owners.setdefault(key, position) != position:
                raise Fault(
                    f"{keys[key]} in {file} could be %{names[owners[key]]} or %{names[position]}. "
                    "Name it as the argument is named, or give the file to one argument."
                )

    def free_keys() -> list[int]:
        return sorted(set(range(len(keys))) - set(found.values()))

    def alike(
        of_key: Callable[[int], Iterable[object]],
        of_name: Callable[[int], Iterable[object]],
        positions: Iterable[int],
    ) -> Iterable[tuple[int, int]]:
        having: dict[object, list[int]] = defaultdict(list)
        for key in free_keys():
            for form in filter(None, of_key(key)):
                having[form].append(key)
        free = [position for position in positions if position not in found]
        return ((at, key) for at in free for form in of_name(at) for key in having.get(form, ()))

    everyone = range(len(names))
    key_paths, paths = [*map(path_of, keys)], [*map(path_of, names)]
    settle(alike(lambda key: [keys[key]], lambda at: [names[at]], everyone))
    settle(alike(lambda key: [key_paths[key]], lambda at: [paths[at]], everyone))
    indices = {path[1:] for path in paths}  # A bare 0 is p[0] where there is one.
    numbered = [
        (position_in(keys[key]), key) for key in free_keys() if key_paths[key] not in indices
    ]
    settle([(at, key) for at, key in numbered if at is not None and at in everyone])
    for of_key, of_name in _LOOSER:
        settle(
            alike(
                lambda key, forms=of_key: forms(key_paths[key]),
                lambda at, forms=of_name: forms(paths[at]),
                sorted(wanted),
            )
        )
    return found
