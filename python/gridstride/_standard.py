"""Functions whose parameters or habits differ between the declarations and the standard."""

import math
from typing import overload

import numpy as np

from ._creation import asarray
from ._native import Array, call, may_share_memory, result_type
from ._typing import ArrayLike, DTypeLike, Ints, Real

__all__ = ["broadcast_arrays", "can_cast", "copy", "divmod", "floor_divide", "imag", "isdtype", "ravel", "real", "reshape", "std", "var", "where"]


def copy(x: ArrayLike, /) -> Array:
    """The same elements, which share no writes with those of `x`."""
    return asarray(x, copy=True)


def reshape(x: ArrayLike, /, shape: Ints, *, copy: bool | None = None) -> Array:
    """The same elements in another shape, as a view wherever strides can express that. One extent can be -1."""
    result: Array = call("reshape", x, shape)
    if copy is False and result.size > 0 and not (isinstance(x, Array) and may_share_memory(x, result)):
        raise ValueError(f"the shape {result.shape} needs a copy of this array, but copy=False was given")
    return result.copy() if copy else result


def ravel(x: ArrayLike, /) -> Array:
    """The elements in row-major order, as a vector. It is a view if they lie side by side."""
    result: Array = call("ravel", x)
    return result if result._is_contiguous else result.copy()


def real(z: ArrayLike, /) -> Array:
    """The real part, as a view."""
    z = asarray(z)
    return z._part(False) if z.dtype.kind == "c" else z


def imag(z: ArrayLike, /) -> Array:
    """The imaginary part, as a view. That of a real array is zeros."""
    z = asarray(z)
    return z._part(True) if z.dtype.kind == "c" else call("imag", z)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, yes: ArrayLike, no: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, yes: ArrayLike | None = None, no: ArrayLike | None = None, /) -> Array | tuple[Array, ...]:
    """The elements of `yes` where the condition holds, and of `no` elsewhere. Without those it is `nonzero`."""
    return call("nonzero", condition) if yes is None and no is None else call("where", condition, yes, no)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Views of the arrays in the shape to which they all broadcast."""
    operands = [asarray(x) for x in arrays]
    shape = call("broadcast_shapes", [x.shape for x in operands])
    return tuple(call("broadcast_to", x, shape) for x in operands)


def floor_divide(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The quotient, rounded down. With an infinite operand it is that of `a / b`, as the standard asks."""
    whole: Array = call("floor_divide", a, b)
    if whole.dtype.kind in "iu":
        return whole
    is_unbounded = call("logical_or", *(call("isinf", asarray(x, whole.dtype, device=whole.device)) for x in (a, b)))
    return call("where", is_unbounded, call("floor", call("divide", a, b)), whole)


def divmod(a: ArrayLike, b: ArrayLike, /) -> tuple[Array, Array]:
    """The results of `floor_divide` and `remainder`."""
    return floor_divide(a, b), call("remainder", a, b)


def _spread(name: str, x: ArrayLike, axis: Ints | None, dtype: DTypeLike | None, lost: float, keepdims: bool) -> Array:
    if lost >= 0 and lost.is_integer():
        return call(name, x, axis, dtype, int(lost), keepdims)
    x = asarray(x)
    plain: Array = call(name, x, axis, dtype, 0, keepdims)
    count = x.size / max(plain.size, 1)
    return plain * (count / (count - lost) if count > lost else math.inf) ** (1 if name == "var" else 0.5)


def _lost_degrees(ddof: Real, correction: Real | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("`ddof` and `correction` are two names for one argument; give only one")
    return float(ddof if correction is None else correction)


def var(
    x: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: Real = 0,
    keepdims: bool = False,
    correction: Real | None = None,
) -> Array:
    """The variance, with the divisor `n - correction`. NumPy's name for that is `ddof`."""
    return _spread("var", x, axis, dtype, _lost_degrees(ddof, correction), keepdims)


def std(
    x: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: Real = 0,
    keepdims: bool = False,
    correction: Real | None = None,
) -> Array:
    """The square root of `var`."""
    return _spread("std", x, axis, dtype, _lost_degrees(ddof, correction), keepdims)


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether the two types meet in the second."""
    try:
        return result_type(from_, to) == to
    except TypeError:
        return False


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether a type is of a kind, such as `"integral"` or `"real floating"`, or of one in a tuple."""
    dtype = np.dtype(dtype)
    # NumPy does not know what kind of number this is.
    if dtype.type.__name__ == "bfloat16" and isinstance(kind, str):
        dtype = np.dtype("float16")
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    return np.isdtype(dtype, kind) if isinstance(kind, str) else dtype == kind
