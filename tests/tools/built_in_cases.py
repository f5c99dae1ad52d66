#!/usr/bin/env python3
"""Prints the cases that `gridstride check` runs with no file: src/bin/gridstride/cases.jsonl.

Each kernel family has cases of many workgroups, since a driver's faults show in barriers and atomics. Their inputs are
formulas, and they keep a few elements of each result, so the file stays small.
"""

import json

import numpy as np
from oracle import case

SPECIAL = np.array([0, 5e-8, -3e-4, 0.5, -1, 2.5, 80, -80, 12345.678, 3e20, np.inf, -np.inf, np.nan], np.float32)
#: The oracle prints 12 digits.
EXACT = 1e-11
FUNCTIONS = [
    "exp", "expm1", "log", "log1p", "sqrt", "cbrt", "sin", "cos",
    "tan", "atan", "asinh", "tanh", "erf", "round", "floor", "sign",
]


def whole(shape, salt=0):
    """A formula for scattered whole numbers from -15 to 15, as int32. Their sums and products are exact in any order."""
    place = f"arange({np.prod(shape)})"
    return f"reshape((({place} % 9973) * {7919 + 6 * salt} + {place} // 9973) % 251 % 31 - 15, {tuple(shape)})"


def digest(formula):
    """Sums of a large result, in which every element counts by its place."""
    terms = "astype(r, int32) * (arange(r.shape[0]) % 13 + 1)"
    return f"r = reshape({formula}, (-1,)); t = {terms}; stack([sum(t[::3]), sum(t[1::3]), sum(t[2::3])])"


def large(name, formula, dtype="float32", **shapes):
    inputs = [f"{key} = astype({whole(shape, salt)}, {dtype})" for salt, (key, shape) in enumerate(shapes.items())]
    return case(name, "; ".join([*inputs, digest(formula)]), 0)


def cases():
    for f in FUNCTIONS:
        yield case(f, f"{f}(x)", None, relative_tolerance=2e-6, x=SPECIAL)
    yield case("maximum", "maximum(x, 1)", None, relative_tolerance=EXACT, x=SPECIAL)
    yield case("compare", "stack([x != x, x < 1, isnan(x), isinf(x)])", 0, x=SPECIAL)
    yield case("cancel", "x - x", 0, x=SPECIAL)
    yield case("power", "x ** 3", None, relative_tolerance=2e-6, x=SPECIAL[:9])
    integers = np.array([-(2**31), -7, -1, 0, 1, 7, 2**24 + 1, 2**31 - 1], np.int32)
    yield case("integers", "stack([x // 3, x % -3, x >> 3, x & 77])", 0, x=integers)
    halves = np.array([1e-7, 6.1e-5, 1 + 2**-11, 1 + 3 * 2**-11, 65504, -np.inf, np.nan], np.float32)
    yield case("rounding_to_halves", "astype(astype(x, float16), float32)", None, relative_tolerance=EXACT, x=halves)

    for dtype in ("float32", "float16", "int32", "float64", "int64"):
        yield large(f"transposed_{dtype}", "a + b.T", dtype, a=(301, 203), b=(203, 301))
        yield large(f"sort_{dtype}", "sort(a)", dtype, a=(40001,))
    for dtype in ("float32", "int32", "float64", "int64"):
        yield large(f"sum_rows_{dtype}", "sum(a, axis=1)", dtype, a=(7, 50001))
        yield large(f"cumsum_{dtype}", "cumsum(a)", dtype, a=(100003,))
        yield large(f"matmul_{dtype}", "a @ b", dtype, a=(131, 67), b=(67, 259))
    yield large("contiguous", "a * b - a", a=(300000,), b=(300000,))
    yield large("stepped", "a[::-1, 1::2] + b", a=(301, 406), b=(203,))
    yield large("bytes", "astype(a + 15, uint8)[:, 1:] * astype(a + 20, uint8)[:, :-1]", a=(301, 204))
    yield large("packed", "concat([astype(a + 15, uint8), astype(b > 0, uint8)], axis=1)", a=(301, 3), b=(301, 6))
    yield large("sum_columns", "sum(a, axis=0)", a=(3001, 132))
    yield large("argmax", "argmax(a, axis=1) + argmin(a, axis=1) + max(a, axis=1)", a=(33, 9001))
    yield large("pairs", "sum(abs(a[:, None] - a[None]), axis=1)", a=(1200, 3))
    yield large("cumsum_columns", "cumsum(a, axis=0)", a=(2001, 67))
    yield large("sort_rows", "argsort(a, axis=1)", a=(37, 1001))
    yield large("argsort", "argsort(a) % 1000", a=(300001,))
    yield large("searchsorted", "searchsorted(sort(a), b)", a=(1001,), b=(5000,))
    yield large("bincount", "bincount(a + 15)", "int32", a=(200001,))
    yield large("mask", "a[a > 3]", a=(50001,))
    yield large("take", "take(a, astype(b, int32), axis=0)", a=(31, 67), b=(3001,))
    yield large("index_add", "index_add(a, astype(b + 15, int32), c, axis=0)", a=(31, 8), b=(9001,), c=(9001, 8))
    yield large("matmul_square", "a @ b", a=(256, 256), b=(256, 256))
    yield large("matmul_deep", "a.T @ b", a=(9001, 33), b=(9001, 35))
    yield large("matmul_batched", "a @ b", a=(9, 33, 40), b=(9, 40, 36))
    yield large("matmul_halves", "sign(a) @ sign(b)", "float16", a=(200, 320), b=(320, 136))
    yield large("matvec", "a @ b", a=(301, 1000), b=(1000,))
    yield large("conv2d", "conv2d(a, b, padding=1)", a=(2, 9, 20, 21), b=(17, 9, 3, 3))
    yield large("depthwise", "conv2d(a, b, stride=2, groups=4)", a=(2, 4, 41, 40), b=(4, 1, 3, 3))
    yield large("max_pool2d", "max_pool2d(a, 3, stride=2, padding=1)", a=(2, 3, 61, 60))
    yield large("fft_rows", "round(irfft(rfft(a) * rfft(sign(b))))", a=(37, 1000), b=(1000,))
    yield large("fft_long", "round(imag(ifft(conj(fft(complex(a, b))))))", a=(1 << 15,), b=(1 << 15,))

    rows = f"a = astype({whole((40, 1500))}, float32) / 4"
    for f in ("softmax(a, axis=1)", "log_softmax(a, axis=1)", "layer_norm(a)"):
        yield case(f.split("(")[0], f"{rows}; {f}[::13, ::499]", None, relative_tolerance=1e-4)
    yield case("variance", f"{rows}; var(a + 1000, axis=1)[::13]", 1e-5)


with np.errstate(all="ignore"):
    for line in cases():
        print(json.dumps(line, separators=(",", ":")))
