"""Arrays from the host's data, and new arrays whose type or device follows from their arguments."""

import sys
from operator import index
from typing import Any

import numpy as np
import numpy.typing as npt

from ._native import Array, Device, call, device_among, result_type, upload
from ._typing import ArrayLike, DeviceLike, DType, DTypeLike, Int, Ints, Real

__all__ = [
    "arange",
    "array",
    "asarray",
    "astype",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "ones_like",
    "zeros_like",
]


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """An array from a number, nested lists, or anything that NumPy can convert.

    An array of this library comes back as it is, unless `dtype`, `device` or `copy` ask for another. All else is copied.
    """
    if isinstance(obj, Array):
        result = astype(obj, obj.dtype if dtype is None else dtype, copy=bool(copy), device=device)
        if copy is False and result is not obj:
            raise ValueError("another type or device needs a copy, but copy=False was given")
        return result
    if copy is False:
        raise ValueError("data from the host must be copied to a device, but copy=False was given")
    if (held := device_among(obj)) is not None:
        return asarray(call("stack", [_item(item, held) for item in obj], 0), dtype, device=device)
    device = Device(device)
    host = np.asarray(obj, None if dtype is None else device._dtype(dtype))
    if dtype is None:
        host = _in_default_type(host, device, is_typed=not isinstance(obj, (int, float, complex, list, tuple, range)))
    if host.ndim == 0 and host.dtype.kind in "biufc" and host.dtype.char not in "gG":
        return call("full", (), host.item(), host.dtype, device=device)
    if host.flags.f_contiguous and not host.flags.c_contiguous:
        return _uploaded(host.T, device).T
    return _uploaded(host, device)


def _item(item: Any, device: Device) -> Any:
    return asarray(item, device=device) if isinstance(item, (list, tuple)) else item


def _in_default_type(host: npt.NDArray[Any], device: Device, is_typed: bool) -> npt.NDArray[Any]:
    """Narrows what a device without 64 bits cannot hold. Floats that have a type of their own are refused."""
    kind = host.dtype.kind
    if kind not in "iufc" or host.dtype.itemsize != (16 if kind == "c" else 8) or host.dtype.name in device._dtype_names:
        return host
    if kind in "fc":
        single = np.dtype(f"{kind}{host.dtype.itemsize // 2}")
        if is_typed:
            raise TypeError(f"{device} has no {host.dtype}; ask for a narrower type, as in asarray(x, dtype=xp.{single})")
        return host.astype(single)
    narrow = host.astype(f"{kind}4")
    if not np.array_equal(narrow, host):
        raise OverflowError(f"an integer does not fit in {narrow.dtype}, the widest type of {device}")
    return narrow


def _uploaded(host: npt.NDArray[Any], device: Device) -> Array:
    if host.dtype.hasobject or host.dtype.kind in "SUTmM":
        raise TypeError(f"an array holds numbers, not {host.dtype}")
    dense = np.ascontiguousarray(host, host.dtype.newbyteorder("="))
    return upload(dense.reshape(-1).view(np.uint8), host.shape, dense.dtype, device)


def array(obj: Any, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None, copy: bool | None = True) -> Array:
    """As `asarray`, but by default the result never shares writes with `obj`."""
    return asarray(obj, dtype, device=device, copy=copy)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None) -> Array:
    """Converts to another type. A float that an integer type cannot hold saturates, and NaN gives 0."""
    if not isinstance(x, Array):
        return asarray(x, dtype, device=device)
    if device is not None and (target := Device(device)) != x.device:
        # The other device may lack the present type, and this one the new type.
        if x.dtype.name in target._dtype_names:
            return astype(x._moved(target), dtype, copy=False)
        return astype(x, target._dtype(dtype), copy=False)._moved(target)
    if x.dtype == (dtype := x.device._dtype(dtype)):
        return x.copy() if copy else x
    return call("astype", x, dtype)


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """An array of another library, copied through the host."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("data from another library must be copied to a device, but copy=False was given")
    is_on_host = x.__dlpack_device__()[0] == 1
    return asarray(np.from_dlpack(x) if is_on_host else np.from_dlpack(x, device="cpu"), device=device)


def _default_type(numbers: list[Any], device: Device) -> DType:
    return result_type(call("zeros", (), bool, device=device), *numbers)


def arange(
    start: Real,
    /,
    stop: Real | None = None,
    step: Real = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Counts from `start` up to but not including `stop`. One number alone is `stop`."""
    device = Device(device)
    if dtype is None:
        given = [number for number in (0, start, stop, step) if number is not None]
        dtype = _default_type([np.asarray(number).item() for number in given], device)
    return call("arange", start, stop, step, dtype, device=device)


def eye(
    N: Int, M: Int | None = None, k: Int = 0, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """A matrix of `N` rows and `M` columns, with ones on the diagonal `k`."""
    return call("eye", N, M, max(-sys.maxsize, min(index(k), sys.maxsize)), dtype, device=device)


def full(shape: Ints, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """One value everywhere, by default in that value's type."""
    if dtype is not None and isinstance(fill_value, (int, float, complex)):
        return call("full", shape, fill_value, dtype, device=device)
    return call("full", shape, asarray(fill_value, dtype, device=device), None)


def full_like(
    x: ArrayLike, /, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """One value in the shape of `x`, and by default in its type and on its device."""
    x = x if isinstance(x, Array) else asarray(x, dtype, device=device)
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype, device=x.device if device is None else device)


def zeros_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Zeros in the shape of `x`, and by default in its type and on its device."""
    return full_like(x, 0, dtype, device=device)


def empty_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """As `zeros_like`. Zeros take no memory until they are written to."""
    return full_like(x, 0, dtype, device=device)


def ones_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Ones in the shape of `x`, and by default in its type and on its device."""
    return full_like(x, 1, dtype, device=device)
