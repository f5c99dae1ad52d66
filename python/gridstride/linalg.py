"""Linear algebra, on one matrix or on a stack of them in the last two axes."""

from numpy.linalg import LinAlgError as LinAlgError

from ._creation import asarray as _asarray
from ._declared import core as _core
from ._declared import linalg as _declared
from ._declared.core import cross as cross
from ._declared.core import matmul as matmul
from ._declared.core import matrix_norm as matrix_norm
from ._declared.core import matrix_transpose as matrix_transpose
from ._declared.core import norm as norm
from ._declared.core import outer as outer
from ._declared.core import tensordot as tensordot
from ._declared.core import vecdot as vecdot
from ._declared.core import vector_norm as vector_norm
from ._declared.linalg import *
from ._native import Array, call
from ._standard import where as _where
from ._typing import ArrayLike, DTypeLike, Int, Real


def diagonal(x: ArrayLike, /, *, offset: Int = 0) -> Array:
    """The elements `[i, i + offset]` of each matrix."""
    return _core.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: Int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of each matrix's `diagonal`."""
    return _core.sum(diagonal(x, offset=offset), -1, dtype)


def _is_significant(singular_values: Array, rtol: Array) -> Array:
    return singular_values > _asarray(rtol, singular_values.dtype)[..., None] * singular_values[..., :1]


def matrix_rank(x: ArrayLike, /, tol: Real | None = None, *, rtol: Real | Array | None = None) -> Array:
    """The number of singular values above `tol`, or above `rtol` times the largest. An array has one for each matrix."""
    if isinstance(rtol, Array) and tol is None:
        return _core.count_nonzero(_is_significant(_declared.svdvals(x), rtol), -1)
    return call("matrix_rank", x, tol, rtol)


def pinv(x: ArrayLike, /, rcond: Real | None = None, *, rtol: Real | Array | None = None) -> Array:
    """The pseudo-inverse, without the singular values up to `rtol` times the largest. NumPy's name for that is `rcond`."""
    if rcond is not None and rtol is not None:
        raise ValueError("`rcond` and `rtol` are two names for one argument; give only one")
    if not isinstance(rtol, Array):
        return call("pinv", x, rcond if rtol is None else rtol)
    u, s, vh = _declared.svd(x, full_matrices=False)
    inverses = _where(_is_significant(s, rtol), 1 / s, 0)
    return _core.conj((u * inverses[..., None, :]) @ vh).mT
