from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)


def constant_of(value):
    """The integer that a value is, or None if it is not a constant."""
    if isinstance(value.owner, arith.ConstantOp):
        return value.owner.value.value.data
    return None


class MulToShift(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.MuliOp, rewriter: PatternRewriter):
        print("A product, whose right side is", constant_of(op.rhs))


class MulToShiftPass(ModulePass):
    name = "mul-to-shift"

    def apply(self, ctx, op):
        PatternRewriteWalker(MulToShift()).rewrite_module(op)
