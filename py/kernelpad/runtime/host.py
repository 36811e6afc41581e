"""Turns host functions into steps, once each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.check.reference.arithmetic import binary_op
from kernelpad.compiler import Compiled, Lowered
from kernelpad.ir.builder import body_of, constant_of, terminator_of
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.dialects.gpu_launch import Launch
from kernelpad.ir.dialects.host_ops import AlternativesOp
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.printf import format_values
from kernelpad.ir.scalars import evaluators
from kernelpad.ir.symbols import Function, callee_of
from kernelpad.ir.traits import is_arithmetic, needs_kernel
from kernelpad.ir.types import INTEGER_BITS, scalar_of
from kernelpad.runtime.budget import is_counted
from kernelpad.runtime.constants import guarded
from kernelpad.runtime.externals import external_step, print_step
from kernelpad.runtime.host_memory import allocation_step, memory_step
from kernelpad.runtime.replay import PeriodicLoop
from kernelpad.runtime.steps import Body, Env, Slots, Step, Task
from kernelpad.schedule.choice import ChoiceOp
from kernelpad.schedule.steps.time_loops import why_steps_differ

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine


class HostFunction:
    def __init__(self, machine: "Machine", program: Lowered, function: Function) -> None:
        self._machine = machine
        self._program = program
        self._function = function
        self._slots = Slots()
        self._parameters = [self._slots[argument] for argument in function.body.block.args]
        self._results = [self._slots.spare() for _ in function.function_type.outputs]
        self._body = Body({})

    def translate(self) -> None:
        """Apart from making it, so that a function can call itself."""
        self._body = self._block(self._function.body, self._results)

    def call(self, arguments: Sequence[Any], caller: Env, targets: Sequence[int]) -> Task:
        env = self._slots.initial.copy()
        for slot, value in zip(self._parameters, arguments, strict=True):
            env[slot] = value
        yield self._body.run(env)
        for target, slot in zip(targets, self._results, strict=True):
            caller[target] = env[slot]

    def _numbers(self, values: Sequence[SSAValue]) -> list[int]:
        return [self._slots[value] for value in values]

    def _block(self, region: Region, targets: Sequence[int]) -> Body:
        """The terminator's operands go to the slots `targets`."""
        steps: dict[Step, Operation] = {}
        for op in body_of(region):
            if op.name == "arith.constant":
                self._slots.initial[self._slots[op.results[0]]] = constant_of(op.results[0])
            elif op.name != "gpu.wait":
                steps[self._watched(op, self._step(op))] = op
        if (end := terminator_of(region)).operands:
            steps[self._watched(end, self._slots.mover(end.operands, targets))] = end
        return Body(steps)

    def _watched(self, op: Operation, step: Step) -> Step:
        machine, slots = self._machine, self._slots
        return machine.watched_step(slots, op, guarded(machine, slots, op, step))

    def _step(self, op: Operation) -> Step:
        machine = self._machine
        if is_arithmetic(op):
            return self._arithmetic(op)
        match op:
            case scf.ForOp():
                return self._for(op)
            case scf.WhileOp():
                return self._while(op)
            case scf.IfOp():
                return self._branch(op, {1: op.true_region}, op.false_region)
            case scf.IndexSwitchOp():
                cases = dict(zip(op.cases.iter_values(), op.case_regions, strict=True))
                return self._branch(op, cases, op.default_region)
            case AlternativesOp():
                return self._block(op.bodies[0], []).run
            case ChoiceOp():
                bodies = [self._block(region, []) for region in op.bodies]
                inputs = self._slots.getter(op.inputs)
                return self._machine.chooser.step(cast(Compiled, self._program), op, bodies, inputs)
            case func.CallOp():
                return self._call(op)
            case scf.ParallelOp():
                return machine.parallel_step(self._slots, op) or self._parallel(op)
            case Launch():
                return machine.outward_step(op, machine.launch_step(self._program, self._slots, op))
        if op.name == "kernelpad.order":
            return lambda env: None
        if op.name == "cf.assert":
            return self._assert(op)
        if op.name == "gpu.printf":
            return machine.outward_step(op, self._printf(op))
        if op.name in ("memref.atomic_rmw", "memref.generic_atomic_rmw"):
            return self._atomic(op)
        if needs_kernel(op):
            raise error(op, f"{op.name} means nothing on the host. Put it in a gpu.launch.")
        if isinstance(op, memref.AllocOp | memref.AllocaOp):
            return allocation_step(machine, self._slots, op, is_counted(self._program, op))
        if op.name.startswith(("printf.", "vector.")):
            return machine.outward_step(op, print_step(machine, self._slots, op))
        return memory_step(machine, self._slots, op)

    def _arithmetic(self, op: Operation) -> Step:
        functions, results = evaluators(op), self._numbers(op.results)
        if len(functions) == 1 and len(op.operands) == 2:
            (function,), (result,), (a, b) = functions, results, self._numbers(op.operands)

            def binary(env: Env) -> None:
                env[result] = function(env[a], env[b])

            return binary
        get, pairs = self._slots.getter(op.operands), list(zip(results, functions, strict=True))

        def general(env: Env) -> None:
            for slot, evaluate in pairs:
                env[slot] = evaluate(*get(env))

        return general

    def _for(self, op: scf.ForOp) -> Step:
        counter, *carried = self._numbers(op.body.block.args)
        body, get_bounds = self._block(op.body, carried), self._slots.getter(op.operands[:3])
        enter = self._slots.mover(op.iter_args, carried)
        leave = self._slots.mover(op.body.block.args[1:], self._numbers(op.results))
        modulus = 1 << INTEGER_BITS[scalar_of(op.lb)]

        def unsigned_counts(*bounds: int) -> Any:
            counts = range(*(bound % modulus for bound in bounds))
            return (count - modulus * (count >= modulus // 2) for count in counts)

        is_unsigned = UNSIGNED in op.attributes
        counts = unsigned_counts if is_unsigned else range
        state = self._slots.getter(op.body.block.args[1:])
        periodic = None
        if self._machine.can_replay and not is_unsigned and why_steps_differ(op) is None:
            periodic = PeriodicLoop(self._machine, cast(Compiled, self._program), op, body, state)

        def loop(env: Env) -> Task:
            lower, upper, step = get_bounds(env)
            if step == 0 or (step < 0 and not is_unsigned):
                raise error(op, f"this loop has a step of {step}. Steps must be positive.")
            enter(env)
            if periodic:
                steps = max(0, -((lower - upper) // step))
                yield periodic.run(env, steps)
            else:
                yield body.run(env, counter, counts(lower, upper, step))
            leave(env)

        return loop

    def _while(self, op: scf.WhileOp) -> Step:
        carried, condition = self._numbers(op.before_region.block.args), self._slots.spare()
        passed = op.after_region.block.args
        before = self._block(op.before_region, [condition, *self._numbers(passed)])
        after, enter = (
            self._block(op.after_region, carried),
            self._slots.mover(op.operands, carried),
        )
        leave = self._slots.mover(passed, self._numbers(op.results))

        def loop(env: Env) -> Task:
            enter(env)
            yield before.run(env)
            while env[condition]:
                yield after.run(env)
                yield before.run(env)
            leave(env)

        return loop

    def _branch(self, op: Operation, cases: dict[int, Region], default: Region) -> Step:
        selector, results = self._slots[op.operands[0]], self._numbers(op.results)
        arms = {value: self._block(region, results) for value, region in cases.items()}
        otherwise = self._block(default, results) if default.blocks else None
        return lambda env: (arm := arms.get(env[selector], otherwise)) and arm.run(env)

    def _call(self, op: func.CallOp) -> Step:
        callee = callee_of(op)
        if not callee.body.blocks:
            return self._machine.outward_step(op, external_step(self._machine, self._slots, op))
        function = self._machine.function(self._program, callee)
        get, results = self._slots.getter(op.operands), self._numbers(op.results)
        return lambda env: function.call(get(env), env, results)

    def _assert(self, op: Any) -> Step:
        condition = self._slots[op.operands[0]]

        def check(env: Env) -> None:
            if not env[condition]:
                raise Fault(f"assertion failed: {op.msg.data}")

        return check

    def _printf(self, op: Any) -> Step:
        get, types = self._slots.getter(op.operands), [scalar_of(v) for v in op.operands]
        return lambda env: self._machine.print(format_values(op.format.data, get(env), types))

    def _atomic(self, op: Any) -> Step:
        """The host is one thread, so this is a load, some arithmetic and a store."""
        slots, old, new = self._slots, self._slots[op.result], self._slots.spare()
        load = self._machine.loader(slots, op, old)
        store = self._machine.storer(slots, op, new)
        if op.regions:
            enter = slots.mover([op.result], self._numbers(op.body.block.args))
            steps = [enter, self._block(op.body, [new]).run]
        elif op.combiner is None:
            steps = [slots.mover([op.value], [new])]
        else:
            combine, operand = evaluators(binary_op(op.combiner, op.value.type))[0], slots[op.value]

            def update(env: Env) -> None:
                env[new] = combine(env[old], env[operand])

            steps = [update]
        return Body(dict.fromkeys([load, *steps, store], op)).run

    def _parallel(self, op: scf.ParallelOp) -> Step:
        """For one that no device takes: its iterations run in turn."""
        slots, rank = self._slots, len(op.lowerBound)
        counters, totals = self._numbers(op.body.block.args), self._numbers(op.results)
        terms, end = [slots.spare() for _ in totals], terminator_of(op.body)
        body, get_bounds = self._block(op.body, terms), slots.getter(op.operands[: 3 * rank])
        enter = slots.mover(op.initVals, totals)
        reductions = [
            (self._numbers(region.block.args), self._block(region, [total]), total, term)
            for region, total, term in zip(end.regions, totals, terms, strict=True)
        ]

        def nest(env: Env, ranges: Sequence[range], axis: int) -> Task:
            for count in ranges[axis]:
                env[counters[axis]] = count
                if axis + 1 < rank:
                    yield nest(env, ranges, axis + 1)
                    continue
                yield body.run(env)
                for (a, b), combine, total, term in reductions:
                    env[a], env[b] = env[total], env[term]
                    yield combine.run(env)

        def loop(env: Env) -> Task:
            bounds = get_bounds(env)
            if (step := min(bounds[2 * rank :])) <= 0:
                raise error(op, f"this loop has a step of {step}. Steps must be positive.")
            enter(env)
            return nest(env, [range(*bounds[axis::rank]) for axis in range(rank)], 0)

        return loop
