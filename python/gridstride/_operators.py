"""The operators of `Array`, and what NumPy's own functions do with one."""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _creation, _standard
from ._native import Array, call
from ._typing import ArrayLike

_OPERANDS = (Array, float, int, complex, np.generic, np.ndarray, list, tuple)

Operator = Callable[[Any, ArrayLike], Array]


def _operators(name: str, apply: Callable[[str, Any, Any], Any] = call) -> tuple[Operator, Operator, Operator]:
    """An operator, with its reflected and its in-place form."""

    def forward(self: Array, other: ArrayLike, /) -> Any:
        return apply(name, self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def reflected(self: Array, other: ArrayLike, /) -> Any:
        return apply(name, other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def in_place(self: Array, other: ArrayLike, /) -> Any:
        result = forward(self, other)
        return result if self._is_scalar or result is NotImplemented else _stored(name, result, self)

    return forward, reflected, in_place


def _stored(name: str, result: Any, target: Any) -> Any:
    if result.dtype != target.dtype and not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"{name}: a result of type {result.dtype} cannot be written to an array of {target.dtype}")
    if result.shape != target.shape:
        raise ValueError(f"{name}: a result of shape {result.shape} cannot be written to shape {target.shape}")
    target[...] = result
    return target


def _comparison(name: str, compare: Callable[[Any, Any], bool]) -> Operator:
    def forward(self: Array, other: ArrayLike, /) -> Any:
        try:
            return call(name, self, other) if isinstance(other, _OPERANDS) else NotImplemented
        except OverflowError:
            if self.dtype.kind not in "biu" or not isinstance(other, (int, np.integer)):
                raise
            # An integer that the type cannot hold lies on the same side of every element as of 0.
            return _creation.full_like(self, compare(0, other), bool)

    return forward


def _unary(name: str) -> Callable[[Any], Array]:
    return lambda self, /: call(name, self)


class Operators:
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide", lambda _, a, b: _standard.floor_divide(a, b))
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __lt__ = _comparison("less", operator.lt)
    __le__ = _comparison("less_equal", operator.le)
    __gt__ = _comparison("greater", operator.gt)
    __ge__ = _comparison("greater_equal", operator.ge)
    __eq__ = _comparison("equal", operator.eq)  # type: ignore[assignment]
    __ne__ = _comparison("not_equal", operator.ne)  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]
    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("invert")

    def __divmod__(self: Any, other: ArrayLike, /) -> tuple[Array, Array]:
        return _standard.divmod(self, other)

    def __rdivmod__(self: Any, other: ArrayLike, /) -> tuple[Array, Array]:
        return _standard.divmod(other, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        """`numpy.sin(x)` and `ndarray + x` stay on the device. What has no namesake here, or options, runs on the host."""
        name, targets = ufunc.__name__, options.pop("out", ())
        own = getattr(sys.modules["gridstride"], name, None) if getattr(np, name, None) is ufunc else None
        if own and method == "__call__" and not options and len(targets) in (0, 1):
            result = own(*(x.item() if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in inputs))
            return _stored(name, result, targets[0]) if targets else result
        if any(isinstance(x, Array) for x in (*targets, *inputs[: method == "at"])):
            raise TypeError(f"numpy.{name} cannot write to an array on a device; assign its result")
        options = {key: _on_host(value) for key, value in options.items()} | ({"out": targets} if targets else {})
        return getattr(ufunc, method)(*map(_on_host, inputs), **options)


def _on_host(x: Any) -> Any:
    return np.asarray(x) if isinstance(x, Array) else x
