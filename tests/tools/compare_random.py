#!/usr/bin/env python3
"""Tests the distributions of random numbers against SciPy, and compares devices with the first.

Usage: compare_random.py GRIDSTRIDE-COMMAND DEVICE...
"""

import itertools
import sys

import numpy as np
from command import evaluate
from scipy import special, stats

COUNT = 200_000
# The seeds are fixed, so a test that passes once always does.
LEVEL = 1e-4
WEIGHTS = [4, 0, 1, 2.5, 0.5]
LOGITS = [1000.5, -np.inf, 999, 1001]
EXACT = {
    "uniform": "uniform(n, k[0])",
    "integers": "integers(-3, 4, n, k[0])",
    "bytes": "integers(-128, 128, n, k[1], int8)",
    # A remainder would make the first third twice as likely.
    "large": "integers(0, 3 * 2**30, n, k[2], uint32)",
    "long": "integers(2**62, iinfo(uint64).max, n, k[3], uint64)",
    "bernoulli": "bernoulli(0.3, n, k[0])",
    "orders": "permutation(4 * n, k[0])",
}
ROUNDED = {
    "normal": "normal(n, k[1])",
    "exponential": "exponential(n, k[0])",
    "doubles": "exponential(n, k[1], float64)",
    "categorical": f"categorical({LOGITS}, k[0], n)",
    "choice": f"choice(5, n, k[0], p={WEIGHTS})",
    "distinct": "choice(2 * n, n // 10, k[1], False, 1 + 2 * (arange(2 * n) % 2))",
}


def draw(program: str, device: str) -> dict[str, np.ndarray]:
    formulas = EXACT | ROUNDED
    text = f"n = {COUNT}; k = split_seed(1, 4); " + ", ".join(formulas.values())
    return dict(zip(formulas, evaluate(program, device, text), strict=True))


def chi_squared(classes: np.ndarray, weights: list[float]) -> float:
    counts, shares = np.bincount(classes, minlength=len(weights)), np.array(weights) / np.sum(weights)
    assert not counts[shares == 0].any(), "a class with no weight was drawn"
    return float(stats.chisquare(counts[shares > 0], shares[shares > 0] * len(classes)).pvalue)


def fits(x: dict[str, np.ndarray]) -> dict[str, float]:
    """The p-value of each test."""
    assert len(np.unique(x["distinct"])) == len(x["distinct"])
    # The two kinds of index are used up at these rates, until a twentieth of all are gone.
    times = np.linspace(0, 1, 100_000)
    gone = 1 - np.exp(-np.outer([1, 3], times))
    expected = gone[:, np.searchsorted(gone.mean(0), 0.05)]
    orders = np.unique(np.argsort(x["orders"].reshape(-1, 4)), axis=0, return_inverse=True)[1]
    found = {
        "uniform": stats.kstest(x["uniform"], "uniform").pvalue,
        "normal": stats.kstest(x["normal"], "norm").pvalue,
        "exponential": stats.kstest(x["exponential"], "expon").pvalue,
        "doubles": stats.kstest(x["doubles"], "expon").pvalue,
        "large": stats.kstest(x["large"] / (3 * 2**30), "uniform").pvalue,
        "large, low bits": chi_squared(x["large"] % 6, [1] * 6),
        "long": stats.kstest(x["long"] / 2**62, "uniform", (1, 3)).pvalue,
        "long, low bits": chi_squared((x["long"] % 6).astype(int), [1] * 6),
        "integers": chi_squared(x["integers"] + 3, [1] * 7),
        "bytes": chi_squared(x["bytes"].astype(int) + 128, [1] * 256),
        "bernoulli": chi_squared(x["bernoulli"], [0.7, 0.3]),
        "categorical": chi_squared(x["categorical"], special.softmax(LOGITS).tolist()),
        "choice": chi_squared(x["choice"], WEIGHTS),
        "distinct": chi_squared(x["distinct"] % 2, expected.tolist()),
        "orders": chi_squared(orders, [1] * 24),
    }
    # Several share a seed, and must still be independent.
    for a, b in itertools.combinations([name for name in x if name != "distinct"], 2):
        found[f"{a} with {b}"] = stats.pearsonr(x[a][:COUNT].astype(float), x[b][:COUNT].astype(float)).pvalue
    return found


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, *devices = sys.argv[1:]
    draws = [draw(program, device) for device in devices]
    for device, x in zip(devices, draws, strict=True):
        found = fits(x)
        failed = {name: value for name, value in found.items() if not value > LEVEL}
        assert not failed, f"on {device}: {failed}"
        for name in EXACT:
            np.testing.assert_array_equal(x[name], draws[0][name], f"{name} on {device}", strict=True)
        print(f"{device}: {len(found)} tests, of which the least p-value is {min(found.values()):.4f}")
    [order] = evaluate(program, devices[0], "permutation(10_000_000, 1)")
    np.testing.assert_array_equal(np.sort(order), np.arange(10_000_000))
    # Ties of the keys, left in order, would add about 5,800 rises.
    assert abs(stats.norm.cdf(((np.diff(order) > 0).sum() - 4_999_999.5) / np.sqrt(1e7 / 12)) - 0.5) < 0.5 - LEVEL


if __name__ == "__main__":
    main()
