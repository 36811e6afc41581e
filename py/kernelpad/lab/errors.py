"""What goes wrong in a pipeline, and in which of the user's texts."""

from typing import Literal

from kernelpad.ir.diagnostics import Diagnostic, KernelpadError


class PipelineError(KernelpadError):
    """Its line is one of the pipeline or of a Python file, and not of the program."""

    def __init__(
        self,
        where: Literal["pipeline", "python"],
        message: str,
        line: int | None = None,
        column: int | None = None,
        file: str | None = None,
    ) -> None:
        super().__init__(Diagnostic("error", line, column, message))
        self.where, self.file = where, file

    def __str__(self) -> str:
        name = f"{self.file or self.where}:{'' if self.diagnostic.line else ' '}"
        return f"{name}{self.diagnostic}"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        at = self.diagnostic
        return type(self), (self.where, at.message, at.line, at.column, self.file)
