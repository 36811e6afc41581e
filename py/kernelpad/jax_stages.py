"""JAX's `Lowered` and `Exported`, by their attributes alone: JAX is never imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kernelpad.ir.diagnostics import Fault


@dataclass(frozen=True)
class Calling:
    """How a call of the Python function becomes one of `@main`."""

    inputs: Any  # The PyTreeDef of (args, kwargs).
    outputs: Any
    kept: tuple[int, ...]  # The leaves that the function uses. JAX drops the others.
    platform: int | None  # The first argument, in a module for several platforms.

    def flatten(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any], names: Sequence[str]
    ) -> tuple[list[Any], Mapping[str, Any]]:
        """What goes to `@main` by position, and what is left to go by name."""
        first = [] if self.platform is None else [self.platform]
        if len(first) + len(self.kept) != len(names):
            raise Fault(
                "JAX has given @main arguments of its own, for effects or constants. Compile "
                "the text from as_text(), and pass them all."
            )
        try:
            leaves, keywords = self.inputs.flatten_up_to((tuple(arguments), dict(keywords))), {}
        except (ValueError, TypeError) as failure:
            leaves = list(arguments)
            is_flat = not any(isinstance(a, Mapping | list | tuple) for a in leaves)
            counts = (0,) if keywords else (0, len(self.kept), self.inputs.num_leaves)
            if not is_flat or len(leaves) not in counts or not keywords.keys() <= set(names):
                why = str(failure).partition(";")[0][:200]
                raise Fault(
                    f"the arguments do not have the structure that was lowered ({why}). Pass them "
                    f"as they went to JAX, less the static ones: {str(self.inputs)[:400]}."
                ) from None
        if len(leaves) == self.inputs.num_leaves:
            leaves = [leaves[at] for at in self.kept]
        # A typed PRNG key refuses to be an array, and @main takes its bits.
        return [*first, *(getattr(leaf, "_base_array", leaf) for leaf in leaves)], keywords


def from_jax(stage: Any) -> tuple[str, Calling] | None:
    """Its text, with the locations that name its arguments. None if it is neither of the two."""
    if hasattr(stage, "mlir_module") and hasattr(stage, "module_kept_var_idx"):
        text, kept, platforms = stage.mlir_module(), stage.module_kept_var_idx, stage.platforms
        # The CPU's is the branch whose custom calls are read.
        platform = platforms.index("cpu") if "cpu" in platforms else 0
        platform = platform if len(platforms) > 1 else None
    elif hasattr(stage, "compiler_ir") and hasattr(stage, "in_tree"):
        # No public attribute of a `Lowered` says which arguments it has dropped.
        text, kept = stage.as_text(debug_info=True), stage._lowering.compile_args["kept_var_idx"]
        platform = None
    else:
        return None
    return text, Calling(stage.in_tree, stage.out_tree, tuple(sorted(kept)), platform)
