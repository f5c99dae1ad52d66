#!/usr/bin/env python3
"""Compares the special functions, and those of bits, with SciPy and NumPy over their whole ranges.

Usage: compare_special.py GRIDSTRIDE-COMMAND DEVICE...
"""

import sys

import numpy as np
from command import evaluate
from scipy import special

# In units of the last place, of the result or of the size given beside it.
FEW = 12


def sweep(dtype: type[np.floating]) -> np.ndarray:
    """Every binade, then more densely where functions bend, cross zero or change method. It has no subnormals."""
    info = np.finfo(dtype)
    near_one = 1 + np.outer([-1, 1], np.geomspace(float(info.epsneg), 0.5, 300)).ravel()
    parts = [np.geomspace(float(info.tiny) * 4, float(info.max) / 4, 1500), np.linspace(0, 1, 1001), np.linspace(0, 30, 3001)]
    positive = np.concatenate([*parts, near_one, near_one + 1, [np.inf, np.nan]]).astype(dtype)
    return np.concatenate([positive, -positive])


def references(x: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray | float]]:
    """Each function's values, and the size of the terms that cancel near its zeros."""
    turn = x - np.round(x)
    sinc = np.where(x == 0, 1, (1 - 2 * (np.round(x) % 2)) * np.sin(np.pi * turn) / (np.pi * x))
    # SciPy's own reflection loses digits near the poles.
    digamma = np.where(x < 0, np.where(turn == 0, np.nan, special.digamma(1 - x) - np.pi / np.tan(np.pi * turn)), special.digamma(x))
    return {
        "exp2": (np.exp2(x), 0),
        "sinc": (sinc, 0),
        "erfc": (special.erfc(x), special.erfc(x) * np.minimum(x * x, 1000) / 4),
        "erfinv": (special.erfinv(x), 0),
        "lgamma": (np.where(np.isinf(x), np.inf, special.gammaln(x)), np.where(x < 0, 1 + abs(special.gammaln(-x)), 0.25)),
        "digamma": (digamma, np.where(x < 0, 1 + abs(special.digamma(1 - x)), 1)),
    }


def check_accuracy(program: str, device: str, dtype: type[np.floating]) -> None:
    x, info = sweep(dtype), np.finfo(dtype)
    table = references(x.astype(np.float64))
    results = evaluate(program, device, ", ".join(f"{name}(x)" for name in table), x=x)
    for (name, (want, size)), got in zip(table.items(), results, strict=True):
        allowed = FEW * info.eps * np.fmax(abs(want), size) + info.tiny
        rounded = want.astype(dtype)
        right = np.where(np.isfinite(rounded), abs(got - want) <= allowed, got == rounded) | np.isnan(got) & np.isnan(want)
        assert right.all(), f"{name} of {x[~right][:5]} on {device} is {got[~right][:5]}, not {want[~right][:5]}"


def check_bits(program: str, device: str, dtype: type[np.floating]) -> None:
    info, signed = np.finfo(dtype), f"int{np.finfo(dtype).bits}"
    some = np.array([0, info.smallest_subnormal, info.tiny, 0.1, 1, info.max, np.inf, np.nan], dtype)
    x = np.concatenate([some, -some])
    formula = f"nextafter(x[:, None], x), bitcast(x, {signed}), bitcast(bits, {info.dtype}), signbit(x)"
    following, bits, back, signs = evaluate(program, device, formula, x=x, bits=x.view(signed))
    want, is_number = np.nextafter(x[:, None], x), ~np.isnan(x)
    np.testing.assert_array_equal(following, want, f"nextafter on {device}", strict=True)
    np.testing.assert_array_equal(np.signbit(following)[x[:, None] < x], np.signbit(want)[x[:, None] < x])
    np.testing.assert_array_equal(bits[is_number], x.view(signed)[is_number], f"bitcast on {device}", strict=True)
    np.testing.assert_array_equal(back, x, f"bitcast on {device}", strict=True)
    np.testing.assert_array_equal(signs[is_number], np.signbit(x)[is_number], f"signbit on {device}", strict=True)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, *devices = sys.argv[1:]
    with np.errstate(all="ignore"):
        for device in devices:
            for dtype in (np.float32, np.float64):
                check_accuracy(program, device, dtype)
            for each in (np.float16, np.float32, np.float64):
                check_bits(program, device, each)
    print("special functions agree on", ", ".join(devices))


if __name__ == "__main__":
    main()
