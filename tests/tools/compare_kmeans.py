#!/usr/bin/env python3
"""Repeats a run of examples/kmeans.rs with scikit-learn, from the same start, and compares the outcomes.

Usage: compare_kmeans.py RUN.npz
"""

import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    run = np.load(sys.argv[1])
    colours, start, centres = (run[name].astype(np.float64) for name in ("colours", "start", "centres"))
    theirs = KMeans(len(start), init=start, n_init=1, max_iter=int(run["rounds"]), tol=0).fit(colours)
    labels, distances = pairwise_distances_argmin_min(colours, centres)
    # A colour that is nearly as close to two centres can go either way in float32, and that moves them a little.
    apart = np.abs(centres - theirs.cluster_centers_).max()
    same = np.mean(labels == theirs.labels_)
    inertia = abs(np.square(distances).sum() / theirs.inertia_ - 1)
    print(f"centres within {apart:.1e} of 255 levels, inertia within {inertia:.1e}, {same:.3%} of labels equal")
    sys.exit(0 if apart < 0.5 and inertia < 1e-4 and same > 0.995 else 1)


if __name__ == "__main__":
    main()
