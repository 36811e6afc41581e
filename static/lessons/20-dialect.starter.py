from typing import ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloatConstr
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, VarConstraint, irdl_op_definition, operand_def, result_def
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)


@irdl_op_definition
class ClampOp(IRDLOperation):
    name = "shade.clamp"
    T: ClassVar = VarConstraint("T", AnyFloatConstr)
    x = operand_def(T)
    low = operand_def(T)
    high = operand_def(T)
    result = result_def(T)
    assembly_format = "$x `,` $low `,` $high attr-dict `:` type($result)"


Shade = Dialect("shade", [ClampOp])


class LowerClamp(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ClampOp, rewriter: PatternRewriter):
        raised = arith.MaximumfOp(op.x, op.low)
        rewriter.replace(op, [raised, arith.MinimumfOp(raised, op.high)])


class LowerShade(ModulePass):
    name = "lower-shade"

    def apply(self, ctx, op):
        patterns = GreedyRewritePatternApplier([LowerClamp()])
        PatternRewriteWalker(patterns).rewrite_module(op)
