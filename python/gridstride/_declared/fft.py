# Written by python/tools/generate.py from the functions' declarations.

from typing import Any, Literal, NamedTuple

from .._native import Array, call
from .._typing import *

__all__ = ["dct", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "idct", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn"]


def fft(x: ArrayLike, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The discrete Fourier transform. The input is cut or padded to `n`."""
    return call("fft", x, n, axis, norm)


def fft2(x: ArrayLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over two axes, with the lengths `s`."""
    return call("fft2", x, s, axes, norm)


def fftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over any axes, by default all."""
    return call("fftn", x, s, axes, norm)


def ifft(x: ArrayLike, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The inverse of `fft`."""
    return call("ifft", x, n, axis, norm)


def ifft2(x: ArrayLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over two axes, with the lengths `s`."""
    return call("ifft2", x, s, axes, norm)


def ifftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over any axes, by default all."""
    return call("ifftn", x, s, axes, norm)


def rfft(x: ArrayLike, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The first `n // 2 + 1` elements of the `fft` of real numbers."""
    return call("rfft", x, n, axis, norm)


def rfft2(x: ArrayLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over two axes, with the lengths `s`."""
    return call("rfft2", x, s, axes, norm)


def rfftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over any axes, by default all."""
    return call("rfftn", x, s, axes, norm)


def irfft(x: ArrayLike, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The inverse of `rfft`. An odd `n` must be given."""
    return call("irfft", x, n, axis, norm)


def irfft2(x: ArrayLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over two axes, with the lengths `s`."""
    return call("irfft2", x, s, axes, norm)


def irfftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over any axes, by default all."""
    return call("irfftn", x, s, axes, norm)


def hfft(x: ArrayLike, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The real spectrum of a Hermitian signal, given its first half."""
    return call("hfft", x, n, axis, norm)


def hfft2(x: ArrayLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over two axes, with the lengths `s`."""
    return call("hfft2", x, s, axes, norm)


def hfftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over any axes, by default all."""
    return call("hfftn", x, s, axes, norm)


def ihfft(x: ArrayLike, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The inverse of `hfft`."""
    return call("ihfft", x, n, axis, norm)


def ihfft2(x: ArrayLike, s: Ints | None = None, axes: Ints = (-2, -1), norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over two axes, with the lengths `s`."""
    return call("ihfft2", x, s, axes, norm)


def ihfftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The same over any axes, by default all."""
    return call("ihfftn", x, s, axes, norm)


def dct(x: ArrayLike, type: Literal[2, 3] = 2, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The cosine transform of type 2 or 3, as in `scipy.fft`."""
    return call("dct", x, type, n, axis, norm)


def idct(x: ArrayLike, type: Literal[2, 3] = 2, n: Int | None = None, axis: Int = -1, norm: Literal['backward', 'ortho', 'forward'] = 'backward') -> Array:
    """The inverse of `dct`."""
    return call("idct", x, type, n, axis, norm)


def fftfreq(n: Int, d: Real = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """The frequency of each element of the `fft` of `n` samples that are `d` apart."""
    return call("fftfreq", n, d, dtype, device=device)


def rfftfreq(n: Int, d: Real = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """The same for `rfft`."""
    return call("rfftfreq", n, d, dtype, device=device)


def fftshift(x: ArrayLike, axes: Ints | None = None) -> Array:
    """Moves the frequency 0 to the middle."""
    return call("fftshift", x, axes)


def ifftshift(x: ArrayLike, axes: Ints | None = None) -> Array:
    """The inverse of `fftshift`."""
    return call("ifftshift", x, axes)
