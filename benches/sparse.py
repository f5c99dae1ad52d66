#!/usr/bin/env python3
"""Times sparse products with a vector: on a GPU beside PyTorch's CSR, and on one thread of the CPU beside SciPy's.

On the CPU it times conjugate gradients too. The exit status is 1 if a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

#: The most that each device may take, as a multiple of its peer's time.
TARGETS = {"opencl": 1.3, "wgpu": 1.3, "cpu": 1.5}
SOLVE_TARGET = 1.0


def stencil(side: int = 4096) -> sparse.csr_array:
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side), dtype=np.float32)
    return sparse.csr_array(sparse.kronsum(line, line, format="csr"))


def power_law(nodes: int = 5_000_000, edges: int = 50_000_000) -> sparse.csr_array:
    """Both ends of an edge prefer a few nodes, so that the share with degree k falls as k ** -2.5."""
    random = np.random.default_rng(1)
    names = random.permutation(nodes).astype(np.int32)
    rows, columns = (names[(nodes * random.random(edges) ** 3).astype(np.int32)] for _ in range(2))
    return sparse.csr_array((random.random(edges, np.float32), (rows, columns)), shape=(nodes, nodes))


def milliseconds(run: Callable[[], object], wait: Callable[[], None] = lambda: None) -> float:
    """As sparse.rs times its own."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    calls = max(1, min(100, int(0.1 / batch(2))))
    return statistics.median([batch(calls) for _ in range(12)][5:]) * 1e3


def with_torch(a: sparse.csr_array, x: np.ndarray) -> float:
    import torch

    starts, columns, values, vector = (torch.from_numpy(part).cuda() for part in (a.indptr, a.indices, a.data, x))
    matrix = torch.sparse_csr_tensor(starts.int(), columns.int(), values, a.shape)
    return milliseconds(lambda: matrix @ vector, torch.cuda.synchronize)


def compare(binary: Path, name: str, a: sparse.csr_array, devices: list[str], folder: str) -> bool:
    x, files = np.random.default_rng(2).random(a.shape[1], np.float32) - 0.5, [f"{folder}/a.npz", f"{folder}/xy.npz"]
    sparse.save_npz(files[0], a, compressed=False)
    np.savez(files[1], x=x, y=(a @ x.astype(np.float64)).astype(np.float32))
    is_met = True
    for device in devices:
        peer, theirs = ("SciPy", milliseconds(lambda: a @ x)) if device == "cpu" else ("PyTorch", with_torch(a, x))
        is_met &= judge(f"{name} | {a.nnz:,}", [binary, device, *files], (peer, theirs), TARGETS[device])
    return is_met


def compare_solves(binary: Path, folder: str) -> bool:
    a, files = stencil(256), [f"{folder}/a.npz", f"{folder}/b.npz"]
    b = np.random.default_rng(3).random(a.shape[0], np.float32) - 0.5
    sparse.save_npz(files[0], a, compressed=False)
    np.savez(files[1], b=b)
    peer = ("SciPy", milliseconds(lambda: cg(a, b)))
    return judge(f"conjugate gradients, 256² | {a.nnz:,}", [binary, "cpu", *files], peer, SOLVE_TARGET)


def judge(work: str, command: list[Path | str], peer: tuple[str, float], target: float) -> bool:
    ours = float(subprocess.check_output(command, env=os.environ | {"RAYON_NUM_THREADS": "1"}))
    ratio = ours / peer[1]
    verdict = f"{ratio:.2f} ≤ {target}" if ratio <= target else f"**{ratio:.2f} > {target}**"
    print(f"| {work} | {command[1]} | {ours:.3f} | {peer[0]} {peer[1]:.3f} | {verdict} |", flush=True)
    return ratio <= target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="what `cargo bench --features io --bench sparse --no-run` names")
    parser.add_argument("--device", action="append", choices=TARGETS, help="default: all")
    options = parser.parse_args()
    print("| Matrix | Entries | Device | ms | The peer's ms | Ratio |\n| --- | ---: | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        binary, devices = options.binary.resolve(), options.device or list(TARGETS)
        met = [compare(binary, make.__name__, make(), devices, folder) for make in (stencil, power_law)]
        met += [compare_solves(binary, folder)] if "cpu" in devices else []
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
