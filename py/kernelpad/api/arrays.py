"""Arrays that stay on the GPU."""

from typing import TYPE_CHECKING, Any

from kernelpad.api.turns import turn
from kernelpad.ir.diagnostics import Fault, error

if TYPE_CHECKING:
    from kernelpad.runtime.resident import Resident


class DeviceArray:
    """An array that stays on the GPU between runs. Made by `to_device`, or by `keep=True`."""

    def __init__(self, resident: "Resident") -> None:
        self._resident = resident

    @property
    def shape(self) -> tuple[int, ...]:
        return self._resident.shape

    @property
    def dtype(self) -> Any:
        return self._resident.dtype

    def numpy(self) -> Any:
        """A copy of it as it is now."""
        from kernelpad.runtime.device import DeviceError

        try:
            with turn():
                return self._resident.read()
        except (Fault, DeviceError) as failure:
            raise error(None, str(failure)) from None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a DeviceArray cannot become a NumPy array without a copy.")
        return self.numpy().astype(dtype or self.dtype, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle has contents of its own."""
        return to_device, (self.numpy(),)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


def to_device(array: Any) -> DeviceArray:
    """Takes a copy, which goes to the GPU with the first run that is given it."""
    import numpy as np

    from kernelpad.runtime.foreign import to_numpy
    from kernelpad.runtime.resident import Resident
    from kernelpad.runtime.stated import dtype_kind

    try:
        given = array.numpy() if isinstance(array, DeviceArray) else to_numpy(array, "to_device")
    except Fault as fault:
        raise TypeError(str(fault)) from None
    copy = np.array(given, order="C")
    if dtype_kind(copy.dtype) not in "biufc":
        raise TypeError(f"to_device takes booleans or numbers, not {copy.dtype}.")
    return DeviceArray(Resident(copy))
