"""Writes the files that the tests read, with NumPy, SciPy and Pillow, beside this script."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

HERE = Path(__file__).parent


def write_arrays() -> None:
    counting = np.arange(24).reshape(2, 3, 4)
    arrays: dict[str, np.ndarray] = {
        "float32": (counting / 4).astype("<f4"),
        "float32_big_endian_fortran": np.asfortranarray((counting / 4).astype(">f4")),
        "bool": np.array([True, False, True]),
        "uint8": np.array([0, 7, 255], "u1"),
        "uint32": np.array([0, 7, 2**32 - 1], "<u4"),
        "int32_scalar": np.array(-7, "<i4"),
        "empty": np.zeros((3, 0), "<f4"),
        "int8": np.array([-128, 0, 127], "i1"),
        "int16_big_endian": np.array([-32768, 258, 32767], ">i2"),
        "uint16": np.array([0, 258, 65535], "<u2"),
        "float16": np.array([1.5, -65504, 2.0**-24, -(2.0**-14), np.inf, np.nan], "<f2"),
        "float64": np.array([0.1]),
        "int64": np.array([1], "<i8"),
        "complex64": np.array([1j], "<c8"),
        "structured": np.zeros(1, [("a", "<f4"), ("b", "<i4")]),
    }
    for name, array in arrays.items():
        np.save(HERE / f"{name}.npy", array)
    for version in (2, 3):
        with (HERE / f"version_{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, arrays["float32"], version=(version, 0))


def write_images() -> None:
    for name, shape in {"grey": (2, 3), "grey_alpha": (2, 3, 2), "rgb": (2, 3, 3), "rgba": (2, 3, 4)}.items():
        samples = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape) * np.uint8(10)
        Image.fromarray(samples).save(HERE / f"{name}.png")
    Image.fromarray(np.array([[0, 258, 65535]], np.uint16)).save(HERE / "grey_16_bits.png")
    Image.fromarray(np.array([[True, False, True]])).save(HERE / "grey_1_bit.png")
    indexed = Image.fromarray(np.array([[1, 0]], np.uint8))
    indexed.putpalette([10, 20, 30, 40, 50, 60])
    indexed.save(HERE / "palette.png")


def write_sparse() -> None:
    matrix = sparse.csr_array(np.array([[0.0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 4, 0]]))
    for name in ("csr", "csc", "coo", "dia"):
        sparse.save_npz(HERE / f"sparse_{name}.npz", matrix.asformat(name))
    matrix.indices[1] = 4
    sparse.save_npz(HERE / "sparse_outside.npz", matrix)


if __name__ == "__main__":
    write_arrays()
    write_images()
    write_sparse()
