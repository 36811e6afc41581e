"""Host code for the CPU: each launch and parallel loop is a callback, which the reference runs."""

from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.check.reference.kernel import can_run
from kernelpad.compiler import Lowered
from kernelpad.executable.code import Executable
from kernelpad.host.writer import HostCode, Writer
from kernelpad.ir.diagnostics import reporting
from kernelpad.ir.dialects.gpu_launch import Launch
from kernelpad.ir.dialects.host_ops import OrderOp
from kernelpad.read.entries import Entry


class _CpuWriter(Writer):
    def write(self, op: Operation) -> None:
        if isinstance(op, Launch | OrderOp) or (isinstance(op, scf.ParallelOp) and can_run(op)):
            self.emit(op, "callback", self.use(op.operands), self.define(op.results))
        else:
            super().write(op)


def cpu_code(program: Lowered, entry: Entry) -> tuple[HostCode, Executable]:
    """The first tells the op of each instruction, and the register of each value."""
    function = program.host_function(entry)
    if (cpu_code, function) not in program.cache:
        host = HostCode(lambda host, _: _CpuWriter(host), {})
        with reporting():
            executable = host.finish(_CpuWriter(host).function(function))
        program.cache[cpu_code, function] = host, executable
    return program.cache[cpu_code, function]
