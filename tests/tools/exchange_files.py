#!/usr/bin/env python3
"""Exchanges files of every format with NumPy, SciPy, Pillow, tifffile, safetensors and gguf.

Usage: exchange_files.py GRIDSTRIDE-COMMAND
"""

import gzip
import os
import struct
import subprocess
import sys
import tempfile
import wave
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
import safetensors.numpy
import tifffile
from PIL import Image, ImageSequence
from scipy.io import wavfile

PHOTO = Path(__file__).resolve().parents[2] / "examples/data/cat.png"
KEPT = ("bool", "uint8", "int32", "uint32", "int64", "float16", "float32", "float64")
WIDENED = ("int8", "int16", "uint16")
IDX_CODES = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}
RANDOM = np.random.default_rng(1)


class Gridstride:
    """The command, which takes and gives arrays as .npy files."""

    def __init__(self, program: Path) -> None:
        self.program = program
        self.runs = 0

    def write(self, target: str, source: str, *options: str) -> None:
        self.runs += 1
        subprocess.run(
            [self.program, "eval", "x", f"x={source}", "-o", target, "--device", "cpu", *options], check=True
        )

    def load(self, source: str, *options: str) -> np.ndarray:
        self.write("loaded.npy", source, *options)
        return np.asarray(np.load("loaded.npy"))

    def refuses(self, source: str, cause: str) -> None:
        command: list[str | Path] = [self.program, "eval", "x", f"x={source}", "--device", "cpu"]
        outcome = subprocess.run(command, capture_output=True, text=True, check=False)
        assert outcome.returncode == 1 and cause in outcome.stderr, outcome

    def save(self, target: str, array: np.ndarray, *options: str) -> str:
        np.save("saved.npy", array)
        self.write(target, "saved.npy", *options)
        return target


def sample(dtype: str, shape: tuple[int, ...] = (3, 4, 5)) -> np.ndarray:
    """Values from the type's whole range."""
    if dtype == "bool":
        return np.asarray(RANDOM.random(shape) < 0.5)
    values = np.frombuffer(RANDOM.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape).copy()
    if values.dtype.kind == "f":
        values[np.isnan(values)] = np.nan
    return values


def same(got: np.ndarray, want: np.ndarray, what: str) -> None:
    np.testing.assert_array_equal(got, want, what, strict=True)


def as_loaded(array: np.ndarray) -> np.ndarray:
    return array.astype("int32" if array.dtype.name in WIDENED else array.dtype.name)


def npy(ours: Gridstride) -> None:
    for dtype in KEPT + WIDENED:
        array = sample(dtype)
        for version, stored in enumerate(
            (array, np.asfortranarray(array), array.astype(array.dtype.newbyteorder())), 1
        ):
            with open("x.npy", "wb") as file:
                np.lib.format.write_array(file, stored, version=(version, 0))
            same(ours.load("x.npy"), as_loaded(array), f"{dtype}, version {version}")
    for shape in ((), (0,), (7,), (2, 0, 3), (1,) * 8):
        ours.save("x.npy", sample("float32", shape))
        assert Path("x.npy").read_bytes() == Path("saved.npy").read_bytes(), shape


def archives(ours: Gridstride) -> None:
    arrays = {f"layer.0/{dtype}": sample(dtype) for dtype in KEPT + WIDENED}
    arrays |= {"scalar": sample("float32", ()), "empty": sample("int32", (0, 3)), "größe: 1": sample("uint8")}
    np.savez("plain.npz", allow_pickle=False, **arrays)
    np.savez_compressed("packed.npz", allow_pickle=False, **arrays)
    safetensors.numpy.save_file(arrays, "model.safetensors", metadata={"format": "np"})
    for name, array in arrays.items():
        for archive in ("plain.npz", "packed.npz", "model.safetensors"):
            same(ours.load(f"{archive}:{name}"), as_loaded(array), f"{name} in {archive}")
        ours.save(f"ours.npz:{name}", array)
        same(np.load("ours.npz")[name], as_loaded(array), f"{name} to .npz")
        ours.save(f"ours.safetensors:{name}", array)
        same(safetensors.numpy.load_file("ours.safetensors")[name], as_loaded(array), f"{name} to safetensors")


def other_types(ours: Gridstride) -> None:
    doubles = RANDOM.normal(size=500)
    np.savez("x.npz", doubles)
    for dtype in ("float32", "float16"):
        same(ours.load("x.npz", "--as", f"x={dtype}"), doubles.astype(dtype), f"float64 as {dtype}")

    # NumPy has no bfloat16, which is the upper half of a float32.
    halves = (doubles.astype("float32").view("uint32") >> 16).astype("<u2")
    singles = (halves.astype("uint32") << 16).view("float32")
    spec = safetensors.TensorSpec(dtype="bfloat16", shape=[500], data_ptr=halves.ctypes.data, data_len=halves.nbytes)
    safetensors.serialize_file({"w": spec}, "x.safetensors")
    same(ours.load("x.safetensors"), singles, "bfloat16")
    written = Path(ours.save("ours.safetensors", singles, "--as", "x=bfloat16")).read_bytes()
    [(name, tensor)] = safetensors.deserialize(written)  # type: ignore[no-untyped-call]
    assert (name, tensor["dtype"], bytes(tensor["data"])) == ("arr_0", "BF16", halves.tobytes())


def stored_types(ours: Gridstride) -> None:
    for dtype in (*WIDENED, "uint64"):
        array = sample(dtype)
        np.save("x.npy", array.astype(array.dtype.newbyteorder()))
        same(ours.load("x.npy", "--stored-type"), array, f"stored {dtype}")
        ours.save("x.safetensors:w", array, "--stored-type")
        same(safetensors.numpy.load_file("x.safetensors")["w"], array, f"{dtype} to safetensors")
        same(ours.load("x.safetensors:w", "--stored-type"), array, f"stored {dtype} in safetensors")
        same(np.loadtxt(ours.save("x.txt", array[0], "--stored-type"), dtype), array[0], f"{dtype} to spaced text")
        same(ours.load("x.txt", "--as", f"x={dtype}"), array[0], f"{dtype} in spaced text")


def headers(ours: Gridstride) -> None:
    array = sample("float32", (5, 3))
    for name, separator in (("x.csv", ","), ("x.tsv", "\t"), ("x.txt", None)):
        table = np.genfromtxt(ours.save(name, array, "--header", "t,x,y"), "float32", delimiter=separator, names=True)
        same(table["y"], array[:, 2], f"a header in {name}")
        same(ours.load(name, "--columns", "x=y,t", "--as", "x=float32"), array[:, [2, 0]], f"names in {name}")


def tables(ours: Gridstride) -> None:
    for name, separator in (("x.csv", ","), ("x.tsv", "\t")):
        for dtype in ("uint8", "int32", "int64", "float16", "float32", "float64"):
            for shape in ((40, 3), (9,)):
                array = sample(dtype, shape)
                form = "%.18e" if array.dtype.kind == "f" else "%d"
                np.savetxt(name, array, fmt=form, delimiter=separator, header="from NumPy, 2")
                same(ours.load(name, "--as", f"x={dtype}"), array, f"{dtype} in {name}")
                same(np.loadtxt(ours.save(name, array), dtype, delimiter=separator), array, f"{dtype} to {name}")


def spaced_tables(ours: Gridstride) -> None:
    array = RANDOM.normal(scale=500, size=(40, 3))
    for form in ("%.18e", "%12.4f", "%-9.2f", "%g", "%d"):
        np.savetxt("x.txt", array, fmt=form, header="from NumPy\na b c", footer="the end")
        want = np.loadtxt("x.txt", "float32")
        same(ours.load("x.txt"), want, f"spaces and {form}")
        same(ours.load("x.txt", "--columns", "x=c,a"), want[:, [2, 0]], f"names and {form}")


def idx(ours: Gridstride) -> None:
    for dtype, code in IDX_CODES.items():
        array = sample(dtype)
        contents = (
            struct.pack(">HBB3I", 0, code, 3, *array.shape) + array.astype(array.dtype.newbyteorder(">")).tobytes()
        )
        Path("x.idx").write_bytes(contents)
        Path("x-idx3-ubyte.gz").write_bytes(gzip.compress(contents))
        for name in ("x.idx", "x-idx3-ubyte.gz"):
            same(ours.load(name), as_loaded(array), f"{dtype} in {name}")
        if dtype in KEPT:
            assert Path(ours.save("ours.idx", array)).read_bytes() == contents, dtype
            assert gzip.decompress(Path(ours.save("ours.idx.gz", array)).read_bytes()) == contents, dtype


def png(ours: Gridstride) -> None:
    for shape in ((5, 7), (5, 7, 2), (5, 7, 3), (5, 7, 4)):
        array = sample("uint8", shape)
        Image.fromarray(array).save("x.png")
        same(ours.load("x.png"), array, f"PNG of {shape}")
        same(np.asarray(Image.open(ours.save("x.png", array))), array, f"{shape} to PNG")
    deep = sample("uint16", (5, 7))
    Image.fromarray(deep).save("x.png")
    same(ours.load("x.png"), as_loaded(deep), "16-bit PNG")
    same(np.asarray(Image.open(ours.save("ours.png", deep, "--stored-type"))), deep, "16 bits to PNG")
    for channels in (3, 4):
        deep = sample("uint16", (5, 7, channels))
        # Pillow keeps only the upper byte of colours.
        upper = np.asarray(Image.open(ours.save("ours.png", deep, "--stored-type")))
        same(upper, (deep >> 8).astype("uint8"), f"{channels} channels of 16 bits to PNG")
        same(ours.load("ours.png", "--stored-type"), deep, f"{channels} channels of 16 bits")
    for mode, options in (("RGB", {}), ("RGBA", {"transparency": 3})):
        Image.open(PHOTO).quantize(16).save("x.png", "PNG", **options)
        same(ours.load("x.png"), np.asarray(Image.open("x.png").convert(mode)), f"palette as {mode}")
    for bits in (1, 2, 4, 8):
        labels = RANDOM.integers(2**bits, size=(5, 7), dtype="uint8")
        mask = Image.fromarray(labels)
        mask.putpalette(sample("uint8", (2**bits, 3)).tobytes())
        mask.save("x.png", bits=bits, transparency=1)
        same(ours.load("x.png", "--palette-indices", "x"), labels, f"indices of {bits} bits")
    Image.new("1", (4000, 3000)).save("x.png", optimize=True)
    same(ours.load("x.png"), np.zeros((3000, 4000), "uint8"), "the most compressible PNG")


def jpeg(ours: Gridstride) -> None:
    """The standard lets decoders round differently, so the values are close and not equal."""

    def close(got: np.ndarray, want: Image.Image, mean: float, what: str) -> None:
        assert (got.shape, got.dtype.name) == (np.asarray(want).shape, "uint8"), what
        gaps = np.abs(got.astype(int) - np.asarray(want))
        assert gaps.mean() < mean, f"{what}: off by {gaps.mean()} on average, and up to {gaps.max()}"

    photo = Image.open(PHOTO)
    for mode, options in (
        ("L", {}),
        ("RGB", {"subsampling": 0}),
        ("RGB", {"subsampling": 2, "restart_marker_rows": 1}),
        ("RGB", {"progressive": True, "comment": b"\xff\xd9"}),
        ("CMYK", {}),
    ):
        photo.convert(mode).save("x.jpg", "JPEG", **options)
        close(ours.load("x.jpg"), Image.open("x.jpg").convert("L" if mode == "L" else "RGB"), 0.5, f"{mode} {options}")
    Image.new("L", (4000, 3000)).save("x.jpg", progressive=True, optimize=True)
    close(ours.load("x.jpg"), Image.open("x.jpg"), 0.5, "the most compressible JPEG")
    for image in (photo, photo.convert("L")):
        close(np.asarray(Image.open(ours.save("ours.jpeg", np.asarray(image)))), image, 2, f"{image.mode} to JPEG")


def tiff(ours: Gridstride) -> None:
    def from_tifffile(array: np.ndarray, **options: Any) -> None:
        tifffile.imwrite("x.tif", array, **options)
        same(ours.load("x.tif", "--stored-type"), tifffile.imread("x.tif"), f"{array.dtype} {array.shape} {options}")

    for dtype in (*KEPT[1:], *WIDENED, "uint64"):
        array = sample(dtype, (6, 5, 7))
        from_tifffile(array)
        from_tifffile(array, byteorder=">", bigtiff=True, metadata=None, compression="zlib", rowsperstrip=2)
        same(tifffile.imread(ours.save("ours.tif", array, "--stored-type")), array, f"{dtype} to TIFF")
    for shape in ((5, 7), (1, 5, 7), (5, 7, 1), (5, 7, 2), (5, 7, 3), (5, 7, 4), (2, 5, 7, 3), (2, 6, 5, 7)):
        array = sample("uint16", shape)
        from_tifffile(array)
        same(tifffile.imread(ours.save("ours.tiff", array, "--stored-type")), array, f"{shape} to TIFF")
    from_tifffile(sample("bool", (2, 5, 11)))
    from_tifffile(sample("uint16", (2, 40, 35)), tile=(16, 32), compression="zlib", predictor=True)
    from_tifffile(sample("uint8", (3, 40, 35)), photometric="rgb", planarconfig="separate", metadata=None)
    for shape in ((3, 40, 35), (2, 3, 8, 8), (3, 32, 16)):
        from_tifffile(sample("uint16", shape), photometric="rgb", planarconfig="separate", tile=(16, 16))
    from_tifffile(sample("uint16", (2, 5, 3, 6, 7)), imagej=True)
    from_tifffile(sample("uint16", (5, 7)), photometric="miniswhite", byteorder=">")
    from_tifffile(sample("uint8", (2, 5, 7)), colormap=sample("uint16", (3, 256)))
    from_tifffile(np.zeros((3000, 4000), "uint16"), compression="zlib", rowsperstrip=3000)

    pages = sample("uint16", (3, 5, 7))
    for method in (None, "tiff_lzw", "packbits", "tiff_adobe_deflate"):
        first, *others = map(Image.fromarray, pages)
        first.save("x.tif", save_all=True, append_images=others, compression=method)
        same(ours.load("x.tif"), as_loaded(pages), f"Pillow's stack with {method}")
    with Image.open(ours.save("ours.tif", pages, "--stored-type")) as stack:
        same(np.array([np.asarray(page) for page in ImageSequence.Iterator(stack)]), pages, "a stack to Pillow")

    tifffile.imwrite("x.tif", sample("uint8", (6, 5, 7)), truncate=True)
    ours.refuses("x.tif", "lists only")
    with tifffile.TiffWriter("x.tif") as writer:
        for series in (pages[0], pages[:2], pages[:2]):
            writer.write(series, photometric="minisblack", truncate=True)
    ours.refuses("x.tif", "lists only")
    tifffile.imwrite("x.tif", pages[0])
    tifffile.imwrite("x.tif", pages[0, :2], append=True, subfiletype=1)
    same(ours.load("x.tif"), as_loaded(pages[0]), "a page and its thumbnail")
    tifffile.imwrite("x.tif", pages[0, :2], append=True)
    ours.refuses("x.tif", "page 2 is [2, 7] uint16")


def wav(ours: Gridstride) -> None:
    for dtype in ("uint8", "int16", "int32", "int64", "float32", "float64"):
        for shape in ((9,), (9, 2), (0, 6)):
            array = sample(dtype, shape)
            wavfile.write("x.wav", 44100, array)
            same(ours.load("x.wav"), array, f"{dtype} {shape} in WAV")
            ours.write("ours.wav", "x.wav")
            rate, samples = wavfile.read("ours.wav")
            assert rate == 44100
            same(samples, array, f"{dtype} {shape} to WAV")
    assert wavfile.read(ours.save("ours.wav", sample("float32", (9,)), "--rate", "8000"))[0] == 8000
    with wave.open("x.wav", "wb") as file:
        file.setparams((2, 3, 48000, 0, "NONE", ""))
        file.writeframes(RANDOM.bytes(60))
    same(ours.load("x.wav"), wavfile.read("x.wav")[1], "24 bits")


def quantized(ours: Gridstride) -> None:
    kinds = gguf.GGMLQuantizationType
    writer, wanted = gguf.GGUFWriter("x.gguf", "llama"), {}
    writer.add_custom_alignment(64)
    writer.add_token_list(["a", "é"])
    writer.add_token_scores([0.5, 1.0])
    # Any bytes are a block, but for its halves, which are at these places and had better be finite.
    halves = {kinds.Q4_0: [0], kinds.Q8_0: [0], kinds.Q4_K: [0, 2], kinds.Q6_K: [208], kinds.Q5_K: [0, 2]}
    for kind in (kinds.F32, kinds.F16, kinds.BF16, *halves):
        if kind in halves:
            weights, size = gguf.GGML_QUANT_SIZES[kind]
            blocks = RANDOM.integers(0, 256, (2, 3, 512 // weights, size), "uint8")
            for place in halves[kind]:
                blocks[..., place : place + 2] = RANDOM.normal(size=(*blocks.shape[:3], 1)).astype("<f2").view("uint8")
            data = blocks.reshape(2, 3, -1)
        else:
            data = gguf.quantize(RANDOM.normal(size=(3, 5)).astype("float32"), kind)
        writer.add_tensor(kind.name, data, raw_dtype=kind)
        wanted[kind.name] = gguf.dequantize(data, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    ours.refuses("x.gguf:Q5_K", "the type Q5_K is not supported")
    for name in wanted.keys() - {"Q5_K"}:
        # Adding 0 leaves one kind of zero.
        same(ours.load(f"x.gguf:{name}", "--as", "x=float32") + 0, wanted[name] + 0, f"{name} from GGUF")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ours = Gridstride(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        of_numbers = (npy, archives, other_types, stored_types, headers, tables, spaced_tables, idx, quantized)
        for exchange in (*of_numbers, png, jpeg, tiff, wav):
            exchange(ours)
    print(f"{ours.runs} files exchanged")


if __name__ == "__main__":
    main()
