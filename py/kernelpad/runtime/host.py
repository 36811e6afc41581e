"""Turns an executable's host code into steps, once for each machine."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from kernelpad.executable import faults
from kernelpad.executable.code import Block, Executable, Function, Instruction
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.printf import format_values
from kernelpad.ir.scalars import Arithmetic, functions_for
from kernelpad.runtime.accesses import Access
from kernelpad.runtime.ahead import FIRST_TURNS, RunAhead
from kernelpad.runtime.externals import external_step, print_step
from kernelpad.runtime.host_memory import memory_step
from kernelpad.runtime.launcher import Site
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.replay import ReplayedLoop
from kernelpad.runtime.serial import SerialCode
from kernelpad.runtime.shortcuts import Shortcut
from kernelpad.runtime.steps import Body, Env, Registers, Step, Task, drive, trips_of

_MAX_LOADED = 16


async def call(machine: Machine, executable: Executable, arguments: Sequence[Any]) -> list[Any]:
    """Gives the entry's results."""
    if (loaded := machine.loaded.pop(executable, None)) is None:
        loaded = _Loaded(machine, executable)
        if len(machine.loaded) == _MAX_LOADED:
            del machine.loaded[next(iter(machine.loaded))]
            await machine.queue.recycle()  # Its launches go with it.
    machine.loaded[executable] = loaded
    results: list[Any] = [None] * len(executable.functions[0].result_types)
    task = loaded.functions[0].call(arguments, results, range(len(results)))
    try:
        await drive(task, machine.queue.device.pause)
    finally:
        if loaded.code:
            loaded.code.rest()
    return results


class _Loaded:
    def __init__(self, machine: Machine, executable: Executable) -> None:
        self.machine, self.executable = machine, executable
        self.functions = [_Function(self, each) for each in executable.functions]
        self.code: SerialCode | None = None
        if executable.serial and not machine.must_see_every_step:
            self.code = SerialCode(machine, executable.serial, self.functions[0].step)
        for function in self.functions:
            function.load()


class _Function:
    def __init__(self, loaded: _Loaded, function: Function) -> None:
        self._machine, self._executable = loaded.machine, loaded.executable
        self._loaded, self._function = loaded, function
        self._registers = Registers(function.registers)
        self._results = [self._registers.spare() for _ in function.result_types]
        self._body = Body({})

    def load(self) -> None:
        """Apart from making it, so that a function can call itself."""
        self._body = self._block(self._function.body, self._results)

    def call(self, arguments: Sequence[Any], caller: Env, targets: Sequence[int]) -> Task:
        env = self._registers.initial.copy()
        for register, value in zip(self._function.body.arguments, arguments, strict=True):
            env[register] = value
        yield self._body.run(env)
        for target, register in zip(targets, self._results, strict=True):
            caller[target] = env[register]

    def _block(
        self, block: Block, targets: Sequence[int], given: Mapping[Instruction, Step] = {}
    ) -> Body:
        """What it gives goes to the registers `targets`. Some of its steps may be `given`."""
        steps = {op: given.get(op) or self.step(op) for op in block.instructions}
        if block.end.operands:
            steps[block.end] = self._registers.mover(block.end.operands, targets)
        watched = self._machine.watched_step
        return Body({watched(self._registers, each, step): each for each, step in steps.items()})

    def step(self, op: Instruction) -> Step:
        machine, registers, details = self._machine, self._registers, op.details
        if op.is_arithmetic:
            return self._arithmetic(op)
        get = registers.getter(op.operands)
        match op.name:
            case "scf.for":
                return self._for(op)
            case "scf.while":
                return self._while(op)
            case "scf.if" | "scf.index_switch":
                return self._branch(op)
            case "scf.parallel":
                return self._parallel(op)
            case "func.call":
                return self._call(op)
            case "launch":
                site = Site(op.line or 0, [self._executable.shaders[n] for n in details["shaders"]])
                launch = machine.launcher.launch
                return lambda env: launch(site, get(env))
            case "callback":
                return machine.callback_step(registers, op)
            case "external":
                return external_step(machine, registers, op)
            case "print" | "print_format" | "print_character":
                return print_step(machine, registers, op)
            case "gpu.printf":
                format, types = details["format"], details["types"]
                return lambda env: machine.print(format_values(format, get(env), types))
            case "cf.assert" | "fail":
                return _failure(op)
            case "over_budget":
                return lambda env: machine.budget.refuse(details["name"], *get(env))
            case "memref.atomic_rmw":
                return self._atomic(op)
        return memory_step(machine, registers, op, self._executable)

    def _arithmetic(self, op: Instruction) -> Step:
        functions = functions_for(Arithmetic(**op.details), len(op.operands))
        if len(functions) == 1 and len(op.operands) == 2:
            (function,), (result,), (a, b) = functions, op.results, op.operands

            def binary(env: Env) -> None:
                env[result] = function(env[a], env[b])

            return binary
        get = self._registers.getter(op.operands)
        pairs = list(zip(op.results, functions, strict=True))

        def general(env: Env) -> None:
            for register, evaluate in pairs:
                env[register] = evaluate(*get(env))

        return general

    def _shortcut(
        self, op: Instruction, state: Sequence[int], results: Sequence[int]
    ) -> Shortcut | None:
        if "routine" not in op.details or not (code := self._loaded.code):
            return None
        return Shortcut(self._machine, self._executable, code, self._function, op, state, results)

    def _call(self, op: Instruction) -> Step:
        function = self._loaded.functions[op.details["function"]]
        get = self._registers.getter(op.operands)
        shortcut = self._shortcut(op, op.operands, op.results)

        def call(env: Env) -> Task:
            stepped = function.call(get(env), env, op.results)
            return shortcut.called(env, stepped) if shortcut else stepped

        return call

    def _for(self, op: Instruction) -> Step:
        registers, (counter, *carried) = self._registers, op.blocks[0].arguments
        body, get_bounds = self._block(op.blocks[0], carried), registers.getter(op.operands[:3])
        enter, leave = (
            registers.mover(op.operands[3:], carried),
            registers.mover(carried, op.results),
        )
        modulus, replayed = 1 << op.details.get("unsigned_bits", 0), None
        is_unsigned = modulus > 1

        shortcut = self._shortcut(op, [counter, *op.operands[1:3], *carried], carried)

        if "inputs" in op.details:
            slots = [self._executable.slots[number] for number in op.details["slots"]]
            replayed = ReplayedLoop(self._machine, registers, op, body, slots)

        def loop(env: Env) -> Task:
            lower, upper, step = get_bounds(env)
            if step == 0 or (step < 0 and not is_unsigned):
                raise error(op, faults.bad_step(step))
            enter(env)
            if is_unsigned:
                lower, upper, step = lower % modulus, upper % modulus, step % modulus
            counts: Any = range(lower, upper, step)
            trips = trips_of(counts)
            if is_unsigned:
                counts = (count - modulus * (count >= modulus // 2) for count in counts)
            if shortcut:
                yield shortcut.counted(env, counts, trips, partial(body.run, env, counter))
            else:
                yield replayed.run(env, counts) if replayed else body.run(env, counter, counts)
            leave(env)

        return loop

    def _while(self, op: Instruction) -> Step:
        registers, (carried, passed) = self._registers, (each.arguments for each in op.blocks)
        condition = registers.spare()
        before = self._block(op.blocks[0], [condition, *passed])
        after = self._block(op.blocks[1], carried)
        enter, leave = registers.mover(op.operands, carried), registers.mover(passed, op.results)

        queue = self._machine.queue
        ahead = (
            RunAhead(self._machine, registers, op, self._block) if "tested" in op.details else None
        )

        shortcut = self._shortcut(op, carried, passed)

        def loop(env: Env) -> Task:
            enter(env)
            turns, ops, verdicts = 0, queue.ops, shortcut and shortcut.verdicts(env)
            while True:
                if shortcut and verdicts and next(verdicts):
                    yield shortcut.run(env)
                    break
                yield before.run(env)
                if not env[condition]:
                    break
                yield after.run(env)
                if ahead and (turns := turns + 1) == FIRST_TURNS:
                    yield ahead.run(env, (queue.ops - ops) / turns)
            leave(env)

        return loop

    def _branch(self, op: Instruction) -> Step:
        """A block for each case, then perhaps one for any other value."""
        bodies, selector = [self._block(block, op.results) for block in op.blocks], op.operands[0]
        arms = dict(zip(op.details["cases"], bodies, strict=False))
        otherwise = bodies[-1] if len(bodies) > len(op.details["cases"]) else None
        return lambda env: (arm := arms.get(env[selector], otherwise)) and arm.run(env)

    def _atomic(self, op: Instruction) -> Step:
        """The host is one thread, so this is a load, some arithmetic and a store."""
        registers, (old,), new = self._registers, op.results, self._registers.spare()
        access = Access.of(op)
        load = self._machine.loader(registers, access, old)
        store = self._machine.storer(registers, access, new)
        if op.blocks:
            enter = registers.mover([old], op.blocks[0].arguments)
            steps = [enter, self._block(op.blocks[0], [new]).run]
        elif "combiner" not in op.details:
            steps = [registers.mover(op.operands[:1], [new])]
        else:
            (combine,), operand = (
                functions_for(Arithmetic(**op.details["combiner"]), 2),
                op.operands[0],
            )

            def update(env: Env) -> None:
                env[new] = combine(env[old], env[operand])

            steps = [update]
        return Body(dict.fromkeys([load, *steps, store], op)).run

    def _parallel(self, op: Instruction) -> Step:
        """No device takes it, so its iterations run in turn. A block follows for each sum."""
        registers, (first, *combiners), totals = self._registers, op.blocks, op.results
        counters, rank = first.arguments, len(first.arguments)
        terms = [registers.spare() for _ in totals]
        body, get_bounds = self._block(first, terms), registers.getter(op.operands[: 3 * rank])
        enter = registers.mover(op.operands[3 * rank :], totals)
        reductions = [
            (block.arguments, self._block(block, [total]), total, term)
            for block, total, term in zip(combiners, totals, terms, strict=True)
        ]

        shortcut = self._shortcut(op, [counters[0], *op.operands[1 : 3 * rank], *totals], totals)

        def nest(env: Env, ranges: Sequence[Iterable[int]], axis: int) -> Task:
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
                raise error(op, faults.bad_step(step))
            enter(env)
            outer, *inner = (range(*bounds[axis::rank]) for axis in range(rank))

            def rows(counts: Iterable[int]) -> Task:
                return nest(env, [counts, *inner], 0)

            if not shortcut:
                return rows(outer)
            return shortcut.counted(
                env, outer, trips_of(outer), rows, math.prod(map(trips_of, inner))
            )

        return loop


def _failure(op: Instruction) -> Step:
    """An assertion's first operand is its condition. The others fill in the message."""
    is_assertion = op.name == "cf.assert"

    def check(env: Env) -> None:
        if not is_assertion or not env[op.operands[0]]:
            values = {f"{{{at}}}": str(env[n]) for at, n in enumerate(op.operands[is_assertion:])}
            raise Fault(
                re.sub(r"{\d+}", lambda at: values.get(at[0], at[0]), op.details["message"])
            )

    return check
