#!/usr/bin/env python3
"""Times the Python package: scikit-learn beside PyTorch's tensors, a chain beside CuPy, and a small operation.

With --numpy, NumPy is the peer for both, and no NVIDIA GPU is needed. The exit status is 1 if a target is missed.
"""

import argparse
import importlib
import os
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["SCIPY_ARRAY_API"] = "1"

import gridstride as xp
import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture

#: Each gives a fitted attribute, whose read waits for the device.
FITS: dict[str, Callable[[Any, Any], Any]] = {
    "PCA": lambda x, _: PCA(min(8, x.shape[1]), svd_solver="covariance_eigh").fit_transform(x).sum(),
    "PCA by a full SVD": lambda x, _: PCA(min(8, x.shape[1]), svd_solver="full").fit_transform(x).sum(),
    "Ridge regression": lambda x, y: Ridge(solver="svd").fit(x, y).coef_[0],
    "A Gaussian mixture": lambda x, _: (
        GaussianMixture(4, tol=0, max_iter=10, init_params="random_from_data", random_state=0).fit(x).means_[0, 0]
    ),
}
MAX_FIT_RATIO, MAX_CHAIN_RATIO, MAX_MICROSECONDS = 1.3, 0.5, 5.0


def milliseconds(work: Callable[..., Any], *arguments: Any) -> float:
    """The median of five runs or of half a second's, whichever are more, after one that compiles."""
    timer = timeit.Timer(lambda: float(work(*arguments)))
    times = timer.repeat(6, number=1)[1:]
    while sum(times) < 0.5:
        times.append(timer.timeit(1))
    return 1e3 * statistics.median(times)


def chain(module: Any, x: Any) -> Any:
    y = module.tanh(x * 1.5 + 0.25) * module.exp(-x * x) + module.sqrt(module.abs(x))
    if module is xp:
        xp.eval(y)
    return y[0]


def report(name: str, ours: float, theirs: float, most: float) -> bool:
    print(f"{name}: {ours:.2f} ms beside {theirs:.2f}, a ratio of {ours / theirs:.2f} for at most {most}", flush=True)
    return ours <= most * theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["opencl", "wgpu"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--features", type=int, default=32)
    parser.add_argument("--dtype", default="float32", choices=["float32", "float64"])
    parser.add_argument("--numpy", action="store_true")
    options = parser.parse_args()
    sklearn.set_config(array_api_dispatch=True)
    random = np.random.default_rng(0)
    x = random.standard_normal((options.rows, options.features), options.dtype)
    x += random.integers(4, size=(options.rows, 1), dtype=np.int8)
    y = x @ random.standard_normal(options.features, options.dtype)

    tensor = np.asarray if options.numpy else partial(importlib.import_module("torch").asarray, device="cuda")
    peer = {name: milliseconds(fit, tensor(x), tensor(y)) for name, fit in FITS.items()}
    eager = importlib.import_module("numpy" if options.numpy else "cupy")
    eager_chain = milliseconds(chain, eager, eager.asarray(x.ravel()))

    met = []
    for device in map(xp.Device, options.devices):
        print(f"{device.name}, {device.description}")
        samples, targets = (xp.asarray(host, device=device) for host in (x, y))
        met += [report(name, milliseconds(fit, samples, targets), peer[name], MAX_FIT_RATIO) for name, fit in FITS.items()]
        met.append(report("A chain", milliseconds(chain, xp, samples.ravel()), eager_chain, MAX_CHAIN_RATIO))
        names = {"xp": xp, "a": xp.asarray(x[:4, :4], device=device)}
        for statement in ("a + a", "a * 2.0", "xp.sin(a)", "xp.sum(a)", "a[1:]", "a @ a"):
            each = min(timeit.repeat(statement, globals=names, number=10_000, repeat=5)) * 100
            print(f"{statement}: {each:.2f} µs for under {MAX_MICROSECONDS}")
            met.append(each < MAX_MICROSECONDS)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
