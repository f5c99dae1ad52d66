#!/usr/bin/env python3
"""Prints seeded arrays of each type with the command and with NumPy, and fails where the texts differ.

Usage: compare_printing.py GRIDSTRIDE-COMMAND [ROUNDS]
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

SHAPES = ((), (1,), (5,), (40,), (3, 17), (2, 2, 9), (1001,), (7, 150), (8, 2, 70))
RANDOM = np.random.default_rng(1)


def arrays() -> Iterator[np.ndarray]:
    for shape in SHAPES:
        yield np.asarray(RANDOM.random(shape) < 0.5)
        yield np.asarray(RANDOM.integers(-50, 10 ** int(RANDOM.integers(1, 18)), shape))
        for dtype in ("float16", "float32", "float64"):
            scale = 10.0 ** RANDOM.integers(-6, 10)
            info = np.finfo(dtype)
            plain = RANDOM.uniform(1, 9, shape) * RANDOM.choice([-1, 1], shape) * scale
            special = np.where(RANDOM.random(shape) < 0.3, RANDOM.choice([0, -0.0, np.nan, -np.inf], shape), plain)
            powers = 2.0 ** RANDOM.integers(info.minexp, info.maxexp, shape)
            for values in (plain, np.round(special, 2), powers):
                with np.errstate(over="ignore"):
                    yield np.asarray(values).astype(dtype)
                if dtype != "float16":
                    pairs = np.stack([values, np.flip(special)], -1).astype(dtype)
                    yield pairs.view(np.result_type(dtype, 1j))[..., 0]


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    cases = [array for _ in range(int(sys.argv[2]) if sys.argv[2:] else 1) for array in arrays()]
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.npy")
        for array in cases:
            np.save(path, array)
            text = subprocess.check_output([sys.argv[1], "eval", "x", f"x={path}", "--device", "cpu"], text=True)
            if text != f"{array!s}\n":
                failed += 1
                print(f"{array.dtype} {array.shape}: NumPy prints\n{array!s}\nand not\n{text}")
    print(f"{len(cases) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
