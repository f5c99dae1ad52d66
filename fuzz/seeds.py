"""Writes the inputs that fuzzing starts from: python fuzz/seeds.py FOLDER."""

import gzip
import io
import json
import re
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from scipy.io import wavfile

ROOT = Path(__file__).parent.parent
# The first byte of an input to `files`, with the default options.
NPY, IDX, CSV, TSV = (bytes([20 + number]) for number in range(4))
WAV, TIFF = bytes([52]), bytes([84])
# The same, with an option.
CSV_BY_NAME, CSV_WIDENED, PNG_INDICES = b"\x02", b"\x1a", b"\x1c"
TABLES = [
    "a,b\n1.5,-2\n3e3,NA\n",
    "Title\n\na;b\n1,5;1.000\n# note\n;2\n",
    ',a,b\n0,"1,5","x\ny"\n1,2,""""\n',
    "\ufeffb\r\n1 000\r\n\r\ntrue\r\n",
    "# run 1\n# a b\n1.5e+00 -2.0e+00\n  nan \t 4\n# end\n",
    "# a, b\n1 250\n2 500\n",
    'a b\n"x y" 1\nz 2\n',
    "a,b\n2460310.51,1\n2460310.55,2\n",
    "0,1\n2,3\n1e-05,4.5\n",
    "0\n1.5\n2.0\n",
    "c,a,b\n,m,s\n3,1,2\n7,3,4\n",
    ",0,1\n3,1,2\n",
    ",7\n0,1\n1,2\n",
]


def formulas() -> list[bytes]:
    """The formulas of the case files, and the code in the manual."""
    lines = [line for path in (ROOT / "tests/cases").rglob("*.jsonl") for line in path.read_text().splitlines()]
    texts = {json.loads(line)["formula"] for line in lines}
    texts.update(re.findall(r"`([^`\n]+)`", (ROOT / "docs/formulas.md").read_text()))
    return [text.encode() for text in sorted(texts)]


def media() -> list[bytes]:
    pages, seeds = np.arange(60).reshape(2, 5, 6), []
    kinds: list[tuple[str, dict[str, Any]]] = [
        ("bool", {}),
        ("uint16", {"imagej": True}),
        ("float32", {"bigtiff": True, "byteorder": ">"}),
        ("int8", {"tile": (16, 16), "compression": "zlib", "predictor": True}),
        ("uint8", {"planarconfig": "separate", "photometric": "minisblack"}),
        ("uint16", {"planarconfig": "separate", "photometric": "minisblack", "tile": (16, 16)}),
    ]
    for dtype, options in kinds:
        tifffile.imwrite(file := io.BytesIO(), pages.astype(dtype), **options)
        seeds.append(TIFF + file.getvalue())
    for dtype in ("uint8", "int16", "float32"):
        wavfile.write(file := io.BytesIO(), 8000, pages[0].astype(dtype))
        seeds.append(WAV + file.getvalue())
    return seeds


def gguf() -> list[bytes]:
    """For each type, a file with a list of texts and one array of zeros."""
    settings = struct.pack("<Q1sIIQQ2s", 1, b"k", 9, 8, 1, 2, b"ab")
    arrays = (struct.pack("<Q1sIQQIQ", 1, b"w", 2, 256, 1, kind, 0) for kind in (1, 2, 8, 12, 14, 30))
    return [b"\0GGUF" + struct.pack("<IQQ", 3, 1, 1) + settings + array + bytes(544) for array in arrays]


def files() -> list[bytes]:
    idx = bytes([0, 0, 0x0B, 2, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2, 3, 4])
    seeds = [NPY + path.read_bytes() for path in (ROOT / "tests/data/files").glob("*.npy")]
    seeds += [IDX + idx, IDX + gzip.compress(idx), TSV + b"a\tb\n1,5\t2\n"]
    seeds += [PNG_INDICES + path.read_bytes() for path in (ROOT / "tests/data/files").glob("palette*.png")]
    return seeds + [first + table.encode() for table in TABLES for first in (CSV, CSV_BY_NAME, CSV_WIDENED)]


for target, inputs in (("formula", formulas()), ("files", files() + media() + gguf())):
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(contents)
