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


def divide(a, b):
    if b == 0:
        return None
    return a // b


OPERATIONS = {
    "arith.addi": lambda a, b: a + b,
    "arith.subi": lambda a, b: a - b,
    "arith.muli": lambda a, b: a * b,
    "arith.divsi": divide,
}


class Fold(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(
        self,
        op: arith.AddiOp | arith.SubiOp | arith.MuliOp | arith.DivSIOp,
        rewriter: PatternRewriter,
    ):
        a, b = constant_of(op.lhs), constant_of(op.rhs)
        if a is None or b is None:
            return
        number = OPERATIONS[op.name](a, b)
        if number is None:
            return
        folded = IntegerAttr(number, op.result.type, truncate_bits=True)
        rewriter.replace(op, arith.ConstantOp(folded))


class FoldPass(ModulePass):
    name = "fold-integers"

    def apply(self, ctx, op):
        PatternRewriteWalker(Fold()).rewrite_module(op)
