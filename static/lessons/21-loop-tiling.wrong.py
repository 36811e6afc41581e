# Fails with: out of bounds
from xdsl.builder import Builder
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)
from xdsl.rewriter import InsertPoint


def index(number):
    return arith.ConstantOp(IntegerAttr(number, IndexType()))


def add_loop(builder, lb, ub, step):
    """Inserts an empty scf.for. Gives its counter, and a builder for its body."""
    block = Block([scf.YieldOp()], arg_types=[IndexType()])
    builder.insert(scf.ForOp(lb, ub, step, [], block))
    return block.args[0], Builder(InsertPoint.before(block.last_op))


def move_body(outer, inner, builder, i, j):
    """Moves the ops of a nest to the builder, with i and j as their counters."""
    outer.body.block.args[0].replace_all_uses_with(i)
    inner.body.block.args[0].replace_all_uses_with(j)
    for op in list(inner.body.block.ops)[:-1]:
        op.detach()
        builder.insert(op)


class Tile(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter):
        if "tile" not in op.attributes:
            return
        inner = op.body.block.first_op
        size = rewriter.insert(index(op.attributes["tile"].value.data))

        i_span = rewriter.insert(arith.MuliOp(op.step, size))
        j_span = rewriter.insert(arith.MuliOp(inner.step, size))
        i0, inside = add_loop(rewriter, op.lb, op.ub, i_span)
        j0, inside = add_loop(inside, inner.lb, inner.ub, j_span)
        i_end = inside.insert(arith.AddiOp(i0, i_span))
        j_end = inside.insert(arith.AddiOp(j0, j_span))
        i, inside = add_loop(inside, i0, i_end, op.step)
        j, inside = add_loop(inside, j0, j_end, inner.step)

        move_body(op, inner, inside, i, j)
        rewriter.erase(op)


class TilePass(ModulePass):
    name = "tile-marked"

    def apply(self, ctx, op):
        PatternRewriteWalker(Tile()).rewrite_module(op)
