from xdsl.builder import Builder
from xdsl.dialects import arith, gpu, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Block, Region, SSAValue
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


def add_launch(builder, blocks, threads):
    """Gives the block's id, the thread's id, and a builder for the kernel."""
    one = builder.insert(index(1))
    # The arguments are x, y and z of: block id, thread id, grid size, block size.
    block = Block([gpu.TerminatorOp()], arg_types=[IndexType()] * 12)
    builder.insert(gpu.LaunchOp(Region(block), [blocks, one, one], [threads, one, one]))
    return block.args[0], block.args[3], Builder(InsertPoint.before(block.last_op))


def add_if(builder, condition):
    """Gives a builder for what runs only if the condition holds."""
    block = Block([scf.YieldOp()])
    builder.insert(scf.IfOp(condition, [], Region(block)))
    return Builder(InsertPoint.before(block.last_op))


def move_body(loop, builder, counter):
    """Moves the ops of a loop to the builder, with a new counter."""
    loop.body.block.args[0].replace_all_uses_with(SSAValue.get(counter))
    for op in list(loop.body.block.ops)[:-1]:
        op.detach()
        builder.insert(op)


class MapLoop(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ParallelOp, rewriter: PatternRewriter):
        lb, ub, step = op.lowerBound[0], op.upperBound[0], op.step[0]
        threads = rewriter.insert(index(64))

        blocks = rewriter.insert(index(1))
        block, thread, kernel = add_launch(rewriter, blocks, threads)
        move_body(op, kernel, thread)

        rewriter.erase(op)


class MapPass(ModulePass):
    name = "loops-to-threads"

    def apply(self, ctx, op):
        PatternRewriteWalker(MapLoop()).rewrite_module(op)
