"""Users' elementwise functions in WGSL."""

from collections.abc import Callable, Sequence
from itertools import count
from threading import Lock

import numpy as np

from ._creation import asarray
from ._native import Array, Device, apply, define, device_among
from ._typing import ArrayLike, DTypeLike

_numbers = count()


class WgslFunction:
    """A function of one to three numbers, which broadcasts and fuses like a built-in one on any GPU.

    `body` is WGSL statements that end in a `return`, and knows the operands by the names in `parameters`. `dtype` is
    float32, float64, int32, uint32 or int64. `derivative` gets the operands, and gives a tuple with the derivative by each.

    >>> ramp = WgslFunction(["x", "top"], "return min(max(x, 0.0), top);")
    """

    def __init__(
        self,
        parameters: Sequence[str],
        body: str,
        *,
        dtype: DTypeLike = "float32",
        derivative: Callable[..., Sequence[ArrayLike]] | None = None,
    ) -> None:
        self._dtype = np.dtype(dtype)
        if self._dtype.name not in ("float32", "float64", "int32", "uint32", "int64"):
            raise TypeError(f"WGSL computes in float32, float64, int32, uint32 or int64, not in {self._dtype}")
        if isinstance(parameters, str):
            raise TypeError(f"`parameters` is a list of names, such as {parameters.replace(',', ' ').split()}")
        self._name, self._parameters = f"wgsl_function_{next(_numbers)}", list(parameters)
        self._body, self._derivative = body, derivative
        self._devices: set[Device] = set()
        self._lock = Lock()

    def __call__(self, *operands: ArrayLike) -> Array:
        device = device_among(operands) or Device()
        if device.name == "cpu":
            raise ValueError("WGSL runs on a device of wgpu or OpenCL, and these arrays are on the CPU")
        with self._lock:
            if device not in self._devices:
                partial = self._partial if self._derivative else None
                define(device, (self._name, self._parameters), self._dtype, self._body, partial)
                self._devices.add(device)
        return apply(device, self._name, operands)

    def _partial(self, operands: list[Array], place: int) -> Array:
        partials = self._derivative(*operands) if self._derivative else ()
        if not isinstance(partials, (tuple, list)) or len(partials) != len(operands):
            raise TypeError(f"expected a tuple of {len(operands)} derivatives, one by each operand")
        return asarray(partials[place], self._dtype, device=operands[place].device)
