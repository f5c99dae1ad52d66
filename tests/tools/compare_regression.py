#!/usr/bin/env python3
"""Repeats a run of examples/regression.rs with scikit-learn, and compares the outcomes.

Usage: compare_regression.py RUN.npz
"""

import sys

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    run = {name: array.astype(np.float64) for name, array in np.load(sys.argv[1]).items()}
    pca = PCA(len(run["components"]), svd_solver="full").fit(run["pixels"])
    ridge = Ridge(float(run["penalty"])).fit(run["x"], run["y"])
    # A component's sign is free.
    signs = np.sign(np.sum(run["components"] * pca.components_, axis=1, keepdims=True))
    theirs = {
        "components": pca.components_ * signs,
        "variances": pca.explained_variance_,
        "weights": ridge.coef_.T,
        "intercepts": ridge.intercept_,
    }
    errors = {name: np.linalg.norm(run[name] - want) / np.linalg.norm(want) for name, want in theirs.items()}
    print(", ".join(f"{name} within {error:.1e}" for name, error in errors.items()))
    sys.exit(0 if all(error < 1e-4 for error in errors.values()) else 1)


if __name__ == "__main__":
    main()
