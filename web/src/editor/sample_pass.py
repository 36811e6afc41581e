from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)


class SwapOperands(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.AddfOp, rewriter: PatternRewriter):
        print("swapping", op)
        rewriter.replace_op(op, arith.AddfOp(op.rhs, op.lhs))


class Commute(ModulePass):
    """Turns each a + b into b + a."""

    name = "commute"

    def apply(self, ctx, op):
        PatternRewriteWalker(SwapOperands(), apply_recursively=False).rewrite_module(op)
