from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter


class MultiplyToAdd(ModulePass):
    """Wrongly makes each product a sum, so that a result shows whether it ran."""

    name = "multiply-to-add"

    def apply(self, ctx, op):
        sums = {arith.MuliOp: arith.AddiOp, arith.MulfOp: arith.AddfOp}
        for each in list(op.walk()):
            for product, kind in sums.items():
                if isinstance(each, product):
                    print("found", each.name)
                    Rewriter.replace_op(each, kind(*each.operands))
