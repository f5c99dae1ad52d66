# Written by python/tools/generate.py from the functions' declarations.

from typing import Any, Literal, NamedTuple

from .._native import Array, call
from .._typing import *

__all__ = ["cho_solve", "cholesky", "cholesky_with_status", "det", "eig", "eigh", "eigh_with_status", "eigvals", "eigvalsh", "expm", "inv", "inv_with_status", "lstsq", "lu_factor", "lu_solve", "matrix_power", "qr", "slogdet", "solve", "solve_triangular", "solve_with_status", "sparse_matmul", "svd", "svd_with_status", "svdvals"]


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The `x` for which `a @ x` is `b`. A singular matrix is an error."""
    return call("solve", a, b)


class SolveWithStatusResult(NamedTuple):
    solution: Array
    status: Array


def solve_with_status(a: ArrayLike, b: ArrayLike) -> SolveWithStatusResult:
    """A tuple of that `.solution` and each matrix's `.status`, which is 0 unless it is singular."""
    return named(SolveWithStatusResult, call("solve_with_status", a, b))


def inv(a: ArrayLike) -> Array:
    """The inverse. A singular matrix is an error."""
    return call("inv", a)


class InvWithStatusResult(NamedTuple):
    inverse: Array
    status: Array


def inv_with_status(a: ArrayLike) -> InvWithStatusResult:
    """A tuple of the `.inverse` and each matrix's `.status`."""
    return named(InvWithStatusResult, call("inv_with_status", a))


def det(a: ArrayLike) -> Array:
    """The determinant."""
    return call("det", a)


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def slogdet(a: ArrayLike) -> SlogdetResult:
    """A tuple of the determinant's `.sign` and the logarithm of its magnitude, `.logabsdet`."""
    return named(SlogdetResult, call("slogdet", a))


def solve_triangular(a: ArrayLike, b: ArrayLike, trans: Literal[0, 1, 2, 'N', 'T', 'C'] = 0, lower: bool = False, unit_diagonal: bool = False) -> Array:
    """As `solve`, for the upper or the `lower` triangle of `a`."""
    return call("solve_triangular", a, b, trans, lower, unit_diagonal)


class LuFactorResult(NamedTuple):
    lu: Array
    piv: Array


def lu_factor(a: ArrayLike) -> LuFactorResult:
    """A tuple of both triangular factors in one matrix, `.lu`, and the row swaps, `.piv`."""
    return named(LuFactorResult, call("lu_factor", a))


def lu_solve(lu_and_piv: Factors, b: ArrayLike, trans: Literal[0, 1, 2, 'N', 'T', 'C'] = 0) -> Array:
    """As `solve`, from the tuple that `lu_factor` gives."""
    return call("lu_solve", lu_and_piv, b, trans)


def cholesky(a: ArrayLike, upper: bool = False) -> Array:
    """The lower or the `upper` Cholesky factor. A matrix that is not positive definite is an error."""
    return call("cholesky", a, upper)


class CholeskyWithStatusResult(NamedTuple):
    factor: Array
    status: Array


def cholesky_with_status(a: ArrayLike, upper: bool = False) -> CholeskyWithStatusResult:
    """A tuple of that `.factor` and each matrix's `.status`."""
    return named(CholeskyWithStatusResult, call("cholesky_with_status", a, upper))


def cho_solve(c_and_lower: Factors, b: ArrayLike) -> Array:
    """As `solve`, from a tuple such as `(cholesky(a), True)`."""
    return call("cho_solve", c_and_lower, b)


class QrResult(NamedTuple):
    Q: Array
    R: Array


def qr(a: ArrayLike, mode: Literal['reduced', 'complete'] | Literal['r'] = 'reduced') -> Any:
    """A tuple of the orthonormal `.Q` and the triangle `.R`. `mode` may be `'complete'`, or `'r'` for that alone."""
    return named(QrResult, call("qr", a, mode))


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def eigh(a: ArrayLike, UPLO: Literal['L', 'U'] = 'L') -> EighResult:
    """A tuple of a Hermitian matrix's `.eigenvalues`, ascending, and its `.eigenvectors`, as columns."""
    return named(EighResult, call("eigh", a, UPLO))


class EighWithStatusResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array
    status: Array


def eigh_with_status(a: ArrayLike, UPLO: Literal['L', 'U'] = 'L') -> EighWithStatusResult:
    """The same, and each matrix's `.status`, which is 0 unless it failed."""
    return named(EighWithStatusResult, call("eigh_with_status", a, UPLO))


def eigvalsh(a: ArrayLike, UPLO: Literal['L', 'U'] = 'L') -> Array:
    """Those eigenvalues alone."""
    return call("eigvalsh", a, UPLO)


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def eig(a: ArrayLike) -> EigResult:
    """A tuple of any square matrix's complex `.eigenvalues` and `.eigenvectors`. It runs on the host."""
    return named(EigResult, call("eig", a))


def eigvals(a: ArrayLike) -> Array:
    """Those eigenvalues alone. It runs on the host."""
    return call("eigvals", a)


class SvdResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def svd(a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """A tuple of `.U`, the singular values `.S`, descending, and `.Vh`."""
    return named(SvdResult, call("svd", a, full_matrices, compute_uv))


class SvdWithStatusResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array
    status: Array


def svd_with_status(a: ArrayLike, full_matrices: bool = True) -> SvdWithStatusResult:
    """The same, and each matrix's `.status`."""
    return named(SvdWithStatusResult, call("svd_with_status", a, full_matrices))


def svdvals(a: ArrayLike) -> Array:
    """The singular values alone."""
    return call("svdvals", a)


class LstsqResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


def lstsq(a: ArrayLike, b: ArrayLike, rcond: Real | None = None) -> LstsqResult:
    """A tuple of the least-squares `.solution`, `.residuals`, `.rank` and `.singular_values`."""
    return named(LstsqResult, call("lstsq", a, b, rcond))


def matrix_power(a: ArrayLike, n: Int) -> Array:
    """A matrix to a whole power, which may be negative."""
    return call("matrix_power", a, n)


def expm(a: ArrayLike) -> Array:
    """The matrix exponential."""
    return call("expm", a)


def sparse_matmul(data: ArrayLike, indices: ArrayLike, indptr: ArrayLike, x: ArrayLike) -> Array:
    """The product of a sparse matrix, given as SciPy's three CSR arrays, with a vector or a matrix."""
    return call("sparse_matmul", data, indices, indptr, x)
