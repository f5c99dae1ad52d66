#!/usr/bin/env python3
"""Times GPT-2 and a product with 4-bit weights beside PyTorch on an NVIDIA GPU, or GPT-2 beside NumPy on the CPU.

The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parent / "peers"
CPU_ROUNDS = 5
BACKENDS = ("opencl", "wgpu")
#: The mode, the type and the figure, and the most that it may be on each backend, as a multiple of PyTorch's.
RATIOS = {
    "A token in `f16`, compiled": (("compiled", "float16", "ms_per_token"), (1.0, 1.3)),
    "A token in `f16`, eager": (("eager", "float16", "ms_per_token"), (0.5, 0.6)),
    "An Adam step in `f32`": (("eager", "float32", "ms_per_step"), (1.1, 1.25)),
    "Its memory, in MiB": (("eager", "float32", "peak_mib"), (1.0, 1.0)),
    "One row times 4-bit weights, beside `f16`": (("eager", "float16", "matvec_ms"), (0.5, 0.5)),
}
#: The same, as plain numbers.
LIMITS = {
    "Allocations in ten steps": (("eager", "float32", "allocations"), (0.0, 0.0)),
    "The first two tokens in `f32`, cold": (("eager", "float32", "first_two_tokens_ms"), (3500.0, 1000.0)),
}
MATVEC = {"name": "matvec", "class": "model", "inputs": {"x": [1, 4096], "y": [14336, 4096]}, "dtype": "float16"}
QUANTIZED = {
    "formula": "quantized_matmul(x, c, s, o)",
    "prepare": {name: f"quantize(y)[{place}]" for place, name in enumerate("cso")},
}

Figures = dict[tuple[str, str, str], float]


def records(*command: str | Path, **environment: str) -> list[dict[str, Any]]:
    output = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(output, end="", file=sys.stderr, flush=True)
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def figures(*command: str | Path, **environment: str) -> Figures:
    lines = records(*command, **environment)
    return {(line["mode"], line["dtype"], name): value for line in lines for name, value in line["times"].items()}


def on_gpu(gpt2: Path, gridstride: Path, folder: Path) -> bool:
    (plain := folder / "plain.json").write_text(json.dumps([MATVEC | {"formula": "x @ y.T", "eager": True}]))
    (quantized := folder / "quantized.json").write_text(json.dumps([MATVEC | QUANTIZED]))
    matvec = ("eager", "float16", "matvec_ms")
    peer = figures(sys.executable, PEERS / "gpt2_torch.py", "f32", "f16", "train")
    peer[matvec] = records(sys.executable, PEERS / "torch_peer.py", plain)[0]["ms"]
    ours = []
    for backend in BACKENDS:
        # The drivers have caches of their own.
        cold = {"GRIDSTRIDE_CACHE": "off", "CUDA_CACHE_DISABLE": "1", "__GL_SHADER_DISK_CACHE": "0"}
        ours.append(figures(gpt2, "benchmark", GRIDSTRIDE_DEVICE=backend, **cold))
        timed = records(gridstride, "bench", f"--workloads={quantized}", f"--device={backend}", "--json")
        ours[-1][matvec] = timed[0]["ms"]

    print("| Work | PyTorch | OpenCL | wgpu |\n|---|--:|--:|--:|")
    is_met = True
    for name, (key, targets) in (RATIOS | LIMITS).items():
        cells = []
        for own, target in zip(ours, targets, strict=True):
            value = own[key] / peer[key] if name in RATIOS else own[key]
            verdict = f"{value:.4g} ≤ {target:g}" if value <= target else f"**{value:.4g} > {target:g}**"
            cells.append(f"{own[key]:.4g} ({verdict})" if name in RATIOS else verdict)
            is_met &= value <= target
        print(f"| {name} | {f'{peer[key]:.4g}' if key in peer else ''} | {' | '.join(cells)} |")
    return is_met


def on_cpu(gpt2: Path) -> bool:
    eager, compiled = ((mode, "float32", "ms_per_token") for mode in ("eager", "compiled"))
    rounds = []
    # They take turns, because the memory's rate changes with the machine's other work.
    for _ in range(CPU_ROUNDS):
        ours = figures(gpt2, "benchmark", "f32", "--tokens=32", GRIDSTRIDE_DEVICE="cpu")
        rounds.append((figures(sys.executable, PEERS / "gpt2_numpy.py")[eager], ours[compiled], ours[eager]))
    peer, *own = (statistics.median(times) for times in zip(*rounds, strict=True))
    for mode, time in zip(("compiled", "eager"), own, strict=True):
        print(f"A token in `f32`, {mode}: {time:.1f} ms, and {peer:.1f} in NumPy, or {time / peer:.2f} times")
    return bool(own[0] <= peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpt2", type=Path, help="the example, built with --release")
    parser.add_argument("gridstride", type=Path, nargs="?", help="the command, likewise; without it, the CPU is timed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        gpt2 = options.gpt2.resolve()
        is_met = on_gpu(gpt2, options.gridstride.resolve(), Path(folder)) if options.gridstride else on_cpu(gpt2)
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
