#!/usr/bin/env python3
"""Compares the transforms with SciPy's in more precision: their options, and their error at many lengths.

Usage: compare_fft.py [--long | --large] GRIDSTRIDE-COMMAND DEVICE...

--long takes every length up to 128, and both sides of each change of algorithm up to 2^21. --large goes on to 2^24.
"""

import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.fft
import scipy.signal
from command import evaluate

#: The relative L2 error that a transform may have.
ALLOWED = {np.float32: 1e-6, np.float64: 3e-15}
#: Each butterfly, and each algorithm on any device.
FEW = [1, 2, 13, 30, 77, 93, 97, 144, 10080]
#: A workgroup holds from 1,024 to 8,192 elements, and a pass of several takes a part of that. Each
#: limit has the smooth lengths and the primes around it, and those for which Bluestein's padding crosses it.
LIMITS = [1 << power for power in (8, 9, 10, 11, 12, 13, 14, 18, 19, 20, 21)]
LARGE_LIMITS = [1 << 22, 1 << 24]

OPTIONS = """\
fft(z, 20, 0, 'ortho'); ifft(z[::-1, ::2], n=4, norm='forward'); fft(x.T); fft(z[:, :0], 4); fft(z[:0])
fft2(z); ifftn(z, (3, 4), (2, 0)); fftn(z, s=[8]); ifft2(z, (-1, 9), norm='ortho')
rfft(x, axis=1); rfft(x, 32); rfft(x[..., 1::2], 74); rfft(x, 4, 0, 'forward'); rfft2(x); rfftn(x, axes=(2, 0))
irfft(z); irfft(z, 7); irfft(z, 32, 1); irfft(z, 74, norm='ortho'); irfft(z, 1); irfft(z, 2); irfft(x); irfftn(z, (4, 5))
hfft(z); hfft2(z, (5, 6), norm='ortho'); hfftn(z); ihfft(x, norm='forward'); ihfft2(x); ihfftn(x)
dct(x); dct(x, 3, 12); dct(z, 2, 4, 1, 'ortho'); dct(x, 3, norm='ortho'); dct(x, norm='forward'); dct(x, n=1)
idct(x); idct(x, 3, axis=0); idct(x, norm='ortho'); idct(x, 3, norm='forward')
fftshift(z); ifftshift(z, (0, 2)); fftshift(x, -1)"""


def is_smooth(n: int) -> bool:
    return pow(math.factorial(31), 32, n) == 0


def is_prime(n: int) -> bool:
    return all(n % divisor for divisor in range(2, int(n**0.5) + 1))


def around(limit: int) -> list[int]:
    sides = (range(limit - 1, 0, -1), range(limit + 1, 2 * limit))
    return [limit] + [next(filter(test, side)) for test in (is_smooth, is_prime) for side in sides]


def error(got: np.ndarray, want: np.ndarray) -> float:
    assert got.shape == want.shape, f"the shape is {got.shape}, not {want.shape}"
    return float(np.linalg.norm((got - want).ravel()) / (np.linalg.norm(want.ravel()) or 1))


def correlate(a: np.ndarray, b: np.ndarray, method: str) -> np.ndarray:
    """Ours slides the shorter operand along the longer, whichever comes first."""
    longer, shorter = (a, b) if a.size >= b.size else (b.conj(), a.conj())
    return np.asarray(scipy.signal.correlate(longer, shorter, "valid", method))


def numbers(shape: tuple[int, ...], dtype: type[np.floating]) -> dict[str, np.ndarray]:
    x, y = np.random.default_rng(shape).standard_normal((2, *shape), dtype)
    return {"x": x, "z": x + 1j * y}


def check(program: str, device: str, formulas: list[str], inputs: dict[str, np.ndarray], slack: int = 1) -> float:
    """The largest error of these formulas, which SciPy evaluates too."""
    dtype = inputs["x"].dtype
    wide = np.float64 if dtype == np.float32 else np.longdouble
    scope = vars(scipy.fft) | {name: x.astype(np.promote_types(x.dtype, wide)) for name, x in inputs.items()}
    scope |= {"convolve": scipy.signal.convolve, "correlate": correlate}
    worst = 0.0
    for formula, got in zip(formulas, evaluate(program, device, ", ".join(formulas) + ",", **inputs), strict=True):
        want = eval(formula, scope)
        assert got.dtype == (inputs["z"].dtype if np.iscomplexobj(want) else dtype), f"{formula} is {got.dtype}"
        found = error(got, want)
        assert found <= slack * ALLOWED[dtype.type], f"{formula} of {dtype} on {device} is off by {found:.1e}"
        worst = max(worst, found)
    return worst


def check_lengths(program: str, device: str, lengths: list[int], dtype: type[np.floating], calls: list[str]) -> float:
    def check_group(group: list[int]) -> float:
        inputs = numbers((3 if group[-1] < 1 << 16 else 1, group[-1]), dtype)
        return check(program, device, [call.format(n=n) for n in group for call in calls], inputs)

    # Short lengths share a process. Each compiles its kernels on one thread.
    short = [n for n in lengths if n <= 128]
    groups = [short[start : start + 8] for start in range(0, len(short), 8)] + [[n] for n in lengths if n > 128]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return max(pool.map(check_group, groups[::-1]))


def check_options(program: str, device: str) -> None:
    check(program, device, [text.strip() for line in OPTIONS.splitlines() for text in line.split(";")], numbers((5, 6, 8), np.float32))
    sums = ["convolve(x[0], x[1, :9], 'same', method='fft')", "convolve(z[0, :9], z[1], method='fft')"]
    sums += ["correlate(z, z[:3, 5:11], method='fft')", "correlate(x[:1, :4], x, method='fft')"]
    # Down a long axis there are several passes, and a real transform is made of a complex one.
    down = ["fft(z.T, 3000, 0)", "rfft(x.T, 6000, 0)", "irfft(z.T, 6000, 0)"]
    check(program, device, sums + down, numbers((5, 40), np.float32), slack=2)
    # A long signal goes in blocks.
    blocks = ["correlate(x[:1, :50], x, method='fft')", "correlate(z.T, z.T[:300, :1], method='fft')"]
    check(program, device, blocks, numbers((2, 5000), np.float32), slack=2)
    # Many short rows, which threads must share out anew to read them in order.
    short = ["fft(z)", "ifft(z[:, :3])", "rfft(x)", "irfft(z, 14)", "fft(z[:, ::-1], 9)", "fft(z[:, :5].T, 41, 0)"]
    check(program, device, short, numbers((700, 16), np.float32))


def main() -> None:
    flags = [word for word in sys.argv[1:] if word.startswith("--")]
    program, *devices = [word for word in sys.argv[1:] if word not in flags] or [""]
    if not devices or not set(flags) <= {"--long", "--large"}:
        sys.exit(__doc__)
    limits = LIMITS + LARGE_LIMITS * ("--large" in flags)
    lengths = [*range(1, 129), *(n for limit in limits for n in around(limit) if n <= limits[-1])] if flags else FEW
    calls = ["fft(z[:, :{n}])", "ifft(z[:, :{n}])", "rfft(x[:, :{n}])", "irfft(z[:, :{n} // 2 + 1], {n})"]
    for device in devices:
        check_options(program, device)
        single = check_lengths(program, device, lengths, np.float32, calls)
        line = f"on {device}, {len(lengths)} lengths up to {max(lengths)} are within {single:.1e} in complex64"
        if "GRIDSTRIDE_PLAIN_WEBGPU" not in os.environ:
            line += f", and {check_lengths(program, device, lengths if flags else [30, 97], np.float64, calls):.1e} in complex128"
        print(line)


if __name__ == "__main__":
    main()
