"""The conversions and methods of `Array` that are made of functions."""

import copyreg
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from types import ModuleType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import numpy.typing as npt

from . import _creation, _standard
from ._declared import core
from ._native import Array, Device, call, is_forked
from ._operators import Operators
from ._typing import ArrayLike, DeviceLike, Ints

P = ParamSpec("P")
R = TypeVar("R")

_API_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_DLPACK_HOST = (1, 0)

def _method(function: Callable[Concatenate[ArrayLike, P], R]) -> Callable[Concatenate[Any, P], R]:
    """`numpy.sum(x)` and its kin call the method of their name, with `out=None`."""

    @wraps(function)
    def method(self: Any, /, *arguments: P.args, **options: P.kwargs) -> R:
        if options.pop("out", None) is not None:
            raise TypeError(f"{function.__name__} takes no `out`; assign its result")
        return function(self, *arguments, **options)

    return method


class Methods(Operators):
    all = _method(core.all)
    any = _method(core.any)
    argmax = _method(core.argmax)
    argmin = _method(core.argmin)
    argsort = _method(core.argsort)
    astype = _method(_creation.astype)
    clip = _method(core.clip)
    conj = _method(core.conj)
    cumprod = _method(core.cumprod)
    cumsum = _method(core.cumsum)
    diagonal = _method(core.diagonal)
    dot = _method(core.dot)
    max = _method(core.max)
    mean = _method(core.mean)
    min = _method(core.min)
    nonzero = _method(core.nonzero)
    prod = _method(core.prod)
    ravel = _method(_standard.ravel)
    repeat = _method(core.repeat)
    round = _method(core.round)
    squeeze = _method(core.squeeze)
    std = _method(_standard.std)
    sum = _method(core.sum)
    swapaxes = _method(core.swapaxes)
    take = _method(core.take)
    var = _method(_standard.var)

    @property
    def T(self: Any) -> Array:
        """A view with the axes in reverse order."""
        return core.permute_dims(self)

    @property
    def mT(self: Any) -> Array:
        """A view with the last two axes swapped."""
        return core.matrix_transpose(self)

    @property
    def real(self: Any) -> Array:
        """The real part, as a view."""
        return _standard.real(self)

    @real.setter
    def real(self: Any, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self: Any) -> Array:
        """The imaginary part, as a view."""
        return _standard.imag(self)

    @imag.setter
    def imag(self: Any, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    @property
    def itemsize(self: Any) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> int:
        return int(self.size * self.dtype.itemsize)

    def reshape(self: Any, shape: Ints, /, *further: int, order: str = "C", copy: bool | None = None) -> Array:
        """As the function. The extents can also be separate arguments."""
        if order != "C":
            raise ValueError(f"reshape takes only the order 'C', not {order!r}")
        return _standard.reshape(self, (shape, *further) if further else shape, copy=copy)  # type: ignore[arg-type]

    def transpose(self: Any, axes: Ints | None = None, /, *further: int) -> Array:
        """As `permute_dims`. The axes can also be separate arguments."""
        return call("permute_dims", self, (axes, *further) if further else axes)

    def flatten(self: Any) -> Array:
        """A copy as a vector."""
        return _standard.ravel(self).copy()

    def fill(self: Any, value: ArrayLike, /) -> None:
        """Sets every element."""
        self[...] = value

    def sort(self: Any, axis: int = -1) -> None:
        """Sorts in place."""
        self[...] = core.sort(self, axis=axis)

    def to_device(self: Any, device: DeviceLike, /, *, stream: None = None) -> Array:
        """The array on a device, copied through the host unless it is there."""
        _refuse_stream(stream)
        return _creation.asarray(self, device=device)

    def tolist(self: Any) -> Any:
        """The elements as nested lists of Python numbers."""
        return np.asarray(self).tolist()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _API_VERSIONS:
            raise ValueError(f"the version {api_version!r} of the Array API standard is not supported")
        return sys.modules["gridstride"]

    def __array__(self: Any, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("an array must be copied from its device, but copy=False was given")
        return np.asarray(self._bytes().view(self.dtype).reshape(self.shape), dtype)

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        _refuse_stream(stream)
        if copy is False:
            raise BufferError("an array must be copied from its device, but copy=False was given")
        return np.asarray(self).__dlpack__(max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return _DLPACK_HOST

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return unpickle, (np.asarray(self), self.device)

    def __copy__(self: Any) -> Array:
        return _standard.copy(self)

    def __deepcopy__(self: Any, memo: object) -> Array:
        return _standard.copy(self)

    def __bool__(self: Any, /) -> bool:
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} has no single truth value; use any or all")
        return bool(self.item())

    def __int__(self: Any, /) -> int:
        return int(_number(self))

    def __float__(self: Any, /) -> float:
        return float(_number(self))

    def __complex__(self: Any, /) -> complex:
        return complex(_number(self))

    def __round__(self: Any, digits: int | None = None, /) -> Any:
        return round(_number(self), digits)

    def __index__(self: Any, /) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"an array of {self.dtype} is no index")
        return int(_number(self))

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise TypeError("an array of rank 0 has no length")
        return int(self.shape[0])

    def __iter__(self: Any) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self: Any, value: ArrayLike) -> bool:
        return bool(core.any(self == value))

    def __format__(self: Any, specification: str) -> str:
        return format(_number(self), specification) if specification else str(self)

    def __repr__(self: Any) -> str:
        try:
            elements = str(self).replace("\n ", "\n       ")
        except ValueError as error:
            # As inside `compile` and `vmap`, where a debugger should still show something.
            elements = f"<{error}>, shape={self.shape}"
        return f"Array({elements}, dtype={self.dtype}, device='{self.device.name}')"


def _number(x: Array) -> Any:
    if x.ndim != 0:
        raise TypeError(f"only an array of rank 0 is a number, and this one has shape {x.shape}")
    return x.item()


def _refuse_stream(stream: object) -> None:
    if stream is not None:
        raise ValueError("a device has no streams, so `stream` must be None")


class _Stranded(Methods):
    """An array that has come to a forked process. A pool hangs if unpickling fails, so only its use does."""

    def __getattr__(self, _: object) -> Any:
        return Device()

    __getitem__ = __getattr__


def unpickle(host: npt.NDArray[Any], device: DeviceLike) -> object:
    """Stored pickles call this by its name."""
    return _Stranded() if is_forked() else _creation.asarray(host, device=device)


def unpickle_device(name: str) -> DeviceLike:
    """Stored pickles call this by its name. On a machine without their device they go to the default one."""
    try:
        return name if is_forked() else Device(name)
    except RuntimeError:
        return Device()


def install() -> None:
    """Gives them to the native class, whose instances are made faster than those of a subclass would be."""
    for name, member in (vars(Operators) | vars(Methods)).items():
        if name not in ("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"):
            setattr(Array, name, member)
    copyreg.pickle(Device, lambda device: (unpickle_device, (device.name,)))  # type: ignore[arg-type, return-value]
