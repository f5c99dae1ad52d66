"""Writes files into the current folder as NumPy, safetensors and gguf do, and prints what each holds as JSON."""

import json
import zipfile

import gguf
import numpy as np
from safetensors.numpy import save_file

random = np.random.default_rng(1)
arrays = {
    "half": random.normal(size=(3, 5)).astype("float16"),
    "empty": np.zeros((0, 2), "float32"),
    "count": np.arange(-2, 3, dtype="int64"),
    "größe/mask": np.array([True, False, True]),
    "scalar": np.array(7, "uint8"),
    "__proto__": random.normal(size=40).astype("float32"),
}
held = {}


def note(file, named):
    held[file] = [[name, array.shape, array.astype("float64").ravel().tolist()] for name, array in named.items()]


class Unseekable:
    def __init__(self, file):
        self.write, self.flush, self.read = file.write, file.flush, file.read


save_file(arrays, "a.safetensors", metadata={"format": "np"})
np.savez("stored.npz", **arrays)
np.savez_compressed("deflated.npz", **arrays)
with open("piped.npz", "wb") as file:
    np.savez_compressed(Unseekable(file), **arrays)
with open("repacked.npz", "wb") as file, zipfile.ZipFile(Unseekable(file), "w") as archive:
    archive.writestr("notes.txt", "PK\x07\x08 is no descriptor here")
    with zipfile.ZipFile("stored.npz") as source:
        for name in source.namelist():
            archive.writestr(name, source.read(name))
for name in ["a.safetensors", "stored.npz", "deflated.npz", "piped.npz", "repacked.npz"]:
    note(name, arrays)

single = np.asfortranarray(random.normal(size=(2, 3)).astype(">f4"))
np.save("a.npy", single)
note("a.npy", {"": single})
np.save("double.npy", np.array([0.5, 1.5]))

writer, decoded = gguf.GGUFWriter("a.gguf", "llama"), {}
writer.add_array("tokens", [f"token {number}" for number in range(9000)])
writer.add_uint64("large", 2**60 + 1)
for kind in [gguf.GGMLQuantizationType[name] for name in ["Q4_0", "F16", "Q8_0", "BF16"]]:
    data = gguf.quantize(random.normal(size=(2, 64)).astype("float32"), kind)
    writer.add_tensor(kind.name, data, raw_dtype=kind)
    decoded[kind.name] = gguf.dequantize(data, kind)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
note("a.gguf", decoded)
print(json.dumps(held))
