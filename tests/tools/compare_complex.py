#!/usr/bin/env python3
"""Compares functions of complex numbers with NumPy's, and checks that every other function refuses them.

Usage: compare_complex.py GRIDSTRIDE-COMMAND DEVICE...
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from command import evaluate

#: In units of the last place of a result's magnitude.
FEW = 8
MATHS = """abs acos acosh angle asin asinh atan atanh conj cos cosh exp expm1 log log10 log1p log2 reciprocal sign sin
sinh sqrt square tan tanh"""

#: `z` and `w` are complex, `x` is real, and all have the shape [4, 6]. `i` holds four indices, and `big` is [40, 52].
FORMULAS = """\
z + w; z - x; z * w; z / w; z / x; 2 / z; -z; +z; z ** w; z ** 5; z ** -2; z ** 0.5; 2 ** z; exp2(z); z ** 0; x * (1 - 2j) ** 2; x * (1e-200j ** -1 * 1e-200)
real(z); imag(z); imag(x); conj(x); angle(x); round(z * 9, 1); z == z.T.T; z != w; z == 1; isnan(z); isinf(z); isfinite(z)
logical_and(z, w); logical_or(z, 0); logical_xor(z, x); logical_not(z); where(x > 0, z, 1j); nan_to_num(z); isclose(z, w, 1)
z[::-1, ::-1] * w; z[:, :1] + w[:, :4]; big.T + 1; big.T * conj(big.T); big[::-1, ::-1] * big[:, :1]; big[:, ::2] * 2
astype(z, bool); astype(i, complex64); array([1, 2j]) * z[0, 0]; full_like(z, 1j); eye(4, dtype=z.dtype)
zeros_like(z); ones_like(z); linspace(z[0, 0], 1j, 5, dtype=z.dtype); arange(3, dtype=z.dtype); linspace(0, 1, 3, dtype=z.dtype)
concat([z, x]); stack([z, w]); vstack([z, w]); hstack([z, w]); column_stack([z, w]); roll(z, 1); pad(z, 1); tile(z, 2)
pad(z, 2, mode='reflect'); repeat(z, 2, axis=0); tril(z); triu(z); diag(z[0]); trace(z); rot90(z); flip(z); ravel(z)
sum(z); sum(big, 0); prod(z, 1); prod(z[:3]); prod(z[:0], 0); mean(z, 1); var(z, 0); std(z); any(z); all(z, 1); count_nonzero(z)
norm(z); norm(z, 1, 0); vector_norm(z, ord=3); average(z, 0, abs(x)); cov(z); corrcoef(z); cumsum(z, 1); cumprod(z, 1)
nansum(z); nanprod(z, 0); nanmean(z, 1); nanvar(z, 1); nanvar(z - mean(z), dtype=x.dtype); std(z, 1, ddof=1); nanstd(z); cumulative_sum(z, axis=0); cumulative_prod(z, axis=0)
z[i]; take(z, i, axis=1); take_along_axis(z, i[:, None], axis=1); z[x > 0]; nonzero(z[0])[0]; flatnonzero(z); argwhere(z)
z @ w.T; z @ x.T; x @ w.T; big @ big.T; (real(big) @ imag(big).T) * 1j; dot(z[0], w[0]); einsum('ij,kj', z, w); outer(z, w)
tensordot(z, w); vecdot(z, w); cross(z[:, :3], w[:, :3]); kron(z, w); diff(z); gradient(z[0]); trapezoid(z); polyval(z[0], w)
unique(round(z)); unique_values(z[:0]); unique_counts(round(z))[1]; unique_inverse(round(z))[1]; unique_all(round(z))[1]
convolve(z[0], w[0, :3]); correlate(z[0], w[0, :3]); interp(x[0], sort(x[1]), z[0]); allclose(z, w)
matrix_rank(z); matrix_rank(outer(z[0], w[0])); svdvals(z); pinv(z); det(z[:, :4]); matrix_power(z[:, :4], 3)"""

OF_LINALG = "norm vector_norm matrix_rank svdvals pinv det matrix_power"

#: These are views, or other tests compare them.
ELSEWHERE = """add subtract multiply divide negative positive pow equal not_equal select quad ln reshape permute_dims
matrix_transpose broadcast_to expand_dims squeeze diagonal sliding_window_view stop_gradient split unstack swapaxes moveaxis
meshgrid broadcast_arrays len result_type finfo full zeros ones logspace matmul clip dct idct permutation choice"""


def plane(dtype: type[np.complexfloating]) -> np.ndarray:
    """Points all over the plane, around 0, ±1 and ±i, and on both sides of the axes, where the cuts are."""
    sizes = np.concatenate([np.geomspace(1e-15, 1e15, 61), np.linspace(0.1, 4, 14)])
    points = np.outer(sizes, np.exp(1j * np.linspace(0.1, 6.2, 17))).ravel()
    near = (np.array([1, -1, 1j, -1j])[:, None] + points[(abs(points) < 0.5) & (abs(points) > 1e-6)]).ravel()
    line = [0.25, -0.25, 3, -3]
    axes = [complex(*pair) for at in line for zero in (0.0, -0.0) for pair in ((at, zero), (zero, at))]
    return np.concatenate([points, near, axes]).astype(dtype)


def check_maths(program: str, device: str, dtype: type[np.complexfloating]) -> None:
    z, info, names = plane(dtype), np.finfo(dtype), MATHS.split()
    wide = z.astype(np.clongdouble)
    # NumPy's own loses the digits of small numbers.
    log1p = np.where(abs(wide) < 1e-4, wide - wide**2 / 2 + wide**3 / 3 - wide**4 / 4 + wide**5 / 5, np.log1p(wide))
    for name, got in zip(names, evaluate(program, device, ", ".join(f"{name}(z)" for name in names), z=z), strict=True):
        want = log1p if name == "log1p" else getattr(np, name)(wide)
        fits = np.isfinite(want.astype(dtype))
        right = (abs(got - want) <= FEW * info.eps * abs(want) + 4 * info.tiny) | ~fits & ~np.isfinite(got)
        assert right.all(), f"{name} of {z[~right][:5]} on {device} is {got[~right][:5]}, not {want[~right][:5]}"


def check_special_values(program: str, device: str) -> None:
    inf, nan = np.inf, np.nan
    z = np.array([0, complex(inf, 0), complex(-inf, 0), complex(1, inf), complex(nan, 1), 3e37 + 3e37j, 200], np.complex64)
    formulas = ["abs(z)", "sqrt(z)", "log(z)", "exp(z[:3])", "exp(z[6:])", "tanh(z[[0, 1, 2, 6]])", "z[5:] / z[5:]"]
    formulas += ["1 / z[1:4]", "isnan(z)", "isinf(z)", "isfinite(z)", "z == z", "nan_to_num(z)", "z[:1] ** 1.5", "nansum(z[4:])", "unique(z[[4, 6, 1, 4, 6]])"]
    for formula, got in zip(formulas, evaluate(program, device, ", ".join(formulas), z=z), strict=True):
        want = eval(formula, vars(np) | {"z": z})
        np.testing.assert_allclose([got.real, got.imag], [want.real, want.imag], 1e-6, 1e-30, err_msg=f"{formula} on {device}")


def check_edges(program: str, device: str, dtype: type[np.complexfloating]) -> None:
    """Every pair of zero, finite, infinite and NaN parts. The sign of a part may be open where one of them is not finite."""
    parts = [0.0, -0.0, 0.5, -2.0, np.inf, -np.inf, np.nan]
    z = np.array([complex(x, y) for x in parts for y in parts], dtype)
    names = ["exp", "log", "sqrt", *(f"{a}{name}{h}" for name in ("sin", "cos", "tan") for a in ("", "a") for h in ("", "h"))]
    for name, got in zip(names, evaluate(program, device, ", ".join(f"{name}(z)" for name in names), z=z), strict=True):
        want = getattr(np, name)(z)
        is_open = np.isnan(want) | np.isnan(z)
        ours, theirs = (np.where(is_open, [abs(w.real), abs(w.imag)], [w.real, w.imag]) for w in (got, want))
        right = np.isclose(ours, theirs, FEW * np.finfo(dtype).eps, 0, equal_nan=True).all(axis=0)
        assert right.all(), f"{name} of {z[~right]} on {device} is {got[~right]}, not {want[~right]}"


def formulas() -> list[str]:
    return [text.strip() for line in FORMULAS.splitlines() for text in line.split(";")]


def check_formulas(program: str, device: str, dtype: type[np.complexfloating]) -> None:
    random = np.random.default_rng(1)
    z, w, big = ((random.normal(size=shape) + 1j * random.normal(size=shape)).astype(dtype) for shape in [(4, 6), (4, 6), (40, 52)])
    inputs = {"z": z, "w": w, "big": big, "x": w.imag[::-1].copy(), "i": np.array([2, 0, 3, 2], np.int32)}
    scope = vars(np) | {name: getattr(np.linalg, name) for name in OF_LINALG.split()} | {"bool": bool} | inputs
    for formula, got in zip(formulas(), evaluate(program, device, ", ".join(formulas()), **inputs), strict=True):
        want = np.asarray(eval(formula, scope))
        assert (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind), f"{formula} is {got.dtype} {got.shape}"
        slack = 50 * np.finfo(dtype).eps * np.max(abs(1.0 * want), initial=0)
        np.testing.assert_allclose(got, want, 0, slack, err_msg=f"{formula} of {z.dtype} on {device}")


def check_refusals(program: str) -> None:
    """A function that was not made for complex numbers must not drop their imaginary parts, or treat them as floats."""
    table = (Path(__file__).resolve().parents[2] / "docs/functions.md").read_text()
    known = {*re.findall(r"\w+", FORMULAS), *MATHS.split(), *ELSEWHERE.split()}
    accepted = []
    for name, parameters in re.findall(r"^\| `(\w+)\(([^`]*)\)`", table, re.MULTILINE):
        needed = [word for word in parameters.split(", ") if word.isidentifier()]
        if name in known or "fft" in name or not needed:
            continue
        numbers = {"k": "1", "kth": "1", "q": "0.5", "dtype": "int64", "count": "2", "size": "2", "shape": "(2,)", "indices": "[0, 1]", "ids": "[0, 0]"}
        call = f"{name}({', '.join(numbers.get(word, 'z') for word in needed)})"
        done = subprocess.run([program, "eval", f"z = array([1 + 2j, 3j]); {call}", "--device", "cpu"], capture_output=True, text=True, check=False)
        if name in ("index_add", "index_put", "segment_sum", "resize"):
            assert done.returncode == 0, done.stderr
        elif done.returncode != 1:
            accepted.append(f"{call} gives {done.stdout}{done.stderr}")
        elif name in ("less", "maximum", "max", "argmin", "sort", "argsort", "median", "top_k", "searchsorted"):
            assert "no order" in done.stderr, f"{call} says {done.stderr}"
    assert not accepted, "".join(accepted)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, *devices = sys.argv[1:]
    with np.errstate(all="ignore"):
        for device in devices:
            check_special_values(program, device)
            for dtype in (np.complex64, np.complex128):
                check_maths(program, device, dtype)
                check_edges(program, device, dtype)
                check_formulas(program, device, dtype)
    check_refusals(program)
    print("functions of complex numbers agree on", ", ".join(devices))


if __name__ == "__main__":
    main()
