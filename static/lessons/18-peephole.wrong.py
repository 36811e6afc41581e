# Fails with: should be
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
        for value, factor in [(op.lhs, op.rhs), (op.rhs, op.lhs)]:
            n = constant_of(factor)
            if n is not None and n > 1 and n % 2 == 0:
                k = arith.ConstantOp(IntegerAttr(n.bit_length() - 1, op.result.type))
                rewriter.replace(op, [k, arith.ShLIOp(value, k)])
                return


class MulToShiftPass(ModulePass):
    name = "mul-to-shift"

    def apply(self, ctx, op):
        PatternRewriteWalker(MulToShift()).rewrite_module(op)
