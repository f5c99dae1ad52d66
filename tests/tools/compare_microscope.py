#!/usr/bin/env python3
"""Repeats a run of examples/microscope.rs with scipy.ndimage, and compares what it wrote.

Usage: compare_microscope.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage


def otsu(image: np.ndarray) -> float:
    counts, edges = np.histogram(image, 256)

    def spread(cut: int) -> float:
        means = [np.average(edges[:-1][side], weights=counts[side]) for side in (slice(cut), slice(cut, None))]
        return float(counts[:cut].sum() * float(counts[cut:].sum()) * (means[0] - means[1]) ** 2)

    return float(edges[max(range(1, 256), key=spread)])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    image = np.asarray(Image.open(folder / "specimen.png"))
    assert image.dtype == np.uint16
    despeckled = ndimage.median_filter(image, 3).astype(np.float64)
    smooth = ndimage.gaussian_filter(despeckled, 1.5)
    turned = ndimage.rotate(smooth, 20, reshape=False, order=1, mode="nearest")
    np.testing.assert_allclose(tifffile.imread(folder / "stages.tif"), [despeckled, smooth, turned], rtol=1e-4)

    labels, count = ndimage.label(turned > otsu(turned))
    np.testing.assert_array_equal(np.asarray(Image.open(folder / "labels.png")), labels)
    cells = np.arange(1, count + 1)
    ones = np.ones_like(turned)
    centres = np.transpose(ndimage.center_of_mass(ones, labels, cells))
    table = np.genfromtxt(folder / "cells.csv", delimiter=",", names=True)
    want = ndimage.sum_labels(ones, labels, cells), ndimage.mean(turned, labels, cells), *centres
    for name, column in zip(("area", "brightness", "row", "column"), want, strict=True):
        np.testing.assert_allclose(table[name], column, rtol=1e-5, err_msg=name)
    print(f"{count} cells agree with scipy.ndimage")


if __name__ == "__main__":
    main()
