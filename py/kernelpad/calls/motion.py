"""Calls a session again and again, as Step and Play do, so that its bound arguments move on."""

from collections.abc import Awaitable, Callable, Mapping
from typing import cast

import numpy as np

from kernelpad.executable.binds import LIVE, Binds, check_bind, result_of
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import fit
from kernelpad.ir.types import FLOAT_BITS, agree, dense_strides, signless_name
from kernelpad.runtime.arguments import as_held
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.session import Session
from kernelpad.runtime.stated import in_parts

_STEPS_A_SECOND = 60


class Motion:
    """Between calls, an argument that is fed back is already what the next call will get.

    Such an array is its result too, so both show the same and paint on either counts.
    """

    def __init__(self, session: Session, binds: Binds | None = None) -> None:
        """By default the binds are those that the entry declares."""
        self._session, entry = session, session.entry
        self.binds = binds = entry.binds if binds is None else binds
        self._calls = 0
        with session.reporting():
            for at, source in binds.items():
                check_bind(entry.parameters[at], source, entry.results)
        self.feedback = {at: n for at, s in binds.items() if (n := result_of(s)) is not None}
        session.rotates = not any(isinstance(session.arguments[at], View) for at in self.feedback)
        session.changing = frozenset(binds)

    async def call(
        self,
        live: Mapping[str, float] = {},
        make_call: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Waits for the device. What `live` leaves out is as for a Step with the pointer away."""
        session = self._session
        now = {**LIVE, "time": self._calls / _STEPS_A_SECOND, "frame": self._calls, **live}
        with session.reporting():
            for at, source in self.binds.items():
                if source in now:
                    await self._set(at, now[source])
        await (make_call or session.call)()
        self._calls += 1
        with session.reporting():
            await self._feed_back()
        await session.finish()

    def alike(self, array: str) -> list[str]:
        """The array, and the copies of it that further arguments were fed. No two share memory."""
        arrays = self._session.arrays
        for result in {*self.feedback.values()}:
            fed = [f"arg{at}" for at, source in self.feedback.items() if source == result]
            if f"result{result}" in arrays and array in (f"result{result}", *fed):
                return fed
        return [array]

    async def _set(self, at: int, value: float) -> None:
        session = self._session
        parameter = session.entry.parameters[at]
        if isinstance(parameter, ArrayParameter):
            held = as_held(np.array(value), parameter.stated)
            await session.machine.memory.write(session.arguments[at], held)
        elif parameter.type in FLOAT_BITS:
            session.arguments[at] = fit(parameter.type)(float(value))
        else:
            session.arguments[at] = fit(signless_name(parameter.stated))(int(value))

    async def _feed_back(self) -> None:
        session = self._session
        if self.feedback and len(session.results) != len(session.entry.results):
            raise Fault("a function that returns vectors and is also called cannot be fed back.")
        staying = (each for at, each in enumerate(session.arguments) if at not in self.feedback)
        taken = {each.buffer for each in staying if isinstance(each, View)}
        taken.update(session.machine.global_buffers)
        fed = {}
        for at, result in self.feedback.items():
            fed[at] = value = session.results[result]
            if isinstance(value, View):
                fed[at] = await self._own(at, value, taken)
                taken.add(fed[at].buffer)
        for at, value in reversed(fed.items()):
            session.arguments[at] = session.results[self.feedback[at]] = value

    async def _own(self, at: int, result: View, taken: set[Buffer]) -> View:
        """The result, or a copy of it if it is shared or lies otherwise than kernels expect."""
        machine, buffer = self._session.machine, result.buffer
        parameter = in_parts(cast(ArrayParameter, self._session.entry.parameters[at]))
        if parameter.shape is not None and not agree(result.sizes, parameter.shape):
            raise Fault(
                f"%{parameter.name} is a {parameter.type}, and {self.binds[at]}, which it is bound "
                f"to, has the shape {list(result.sizes)}. Return an array that fits, or unbind it."
            )
        buffer.check_alive()
        description = parameter.element, result.sizes, f"%{parameter.name}", buffer.line
        own = machine.memory.allocate(*description, parameter.layout)
        is_whole = result.is_whole and result.strides == dense_strides(result.sizes)
        is_alike = is_whole and result[1:] == own[1:] and buffer.layout == own.buffer.layout
        if is_alike and buffer not in taken and not buffer.slot:
            return result
        await machine.copy(result, own)
        return own
