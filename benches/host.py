#!/usr/bin/env python3
"""Times the workloads of host.json on one thread of the CPU, beside NumPy or SciPy, and prints Markdown.

A workload's `numpy` is the peer's expression, where that differs. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

# Before NumPy starts its threads.
os.environ.update(OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import numpy as np
from scipy import ndimage
from sparse import milliseconds

WORKLOADS = Path(__file__).with_name("host.json")
TARGET = 1.5


def added(x: np.ndarray, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = x.copy()
    np.add.at(sums, indices, values)
    return sums


def with_numpy(work: dict[str, Any]) -> float:
    random = np.random.default_rng(1)
    scope = vars(np) | {"ndimage": ndimage, "added": added}
    scope |= {name: random.random(shape, np.float32) * 2 - 1 for name, shape in work["inputs"].items()}
    scope |= {name: eval(formula, scope) for name, formula in work.get("prepare", {}).items()}
    return milliseconds(eval("lambda: " + work.get("numpy", work["formula"]), scope))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="gridstride, built with --release --features cli")
    command = [str(parser.parse_args().binary.resolve()), "bench", f"--workloads={WORKLOADS}", "--device=cpu", "--json"]
    print("| Workload | ms | The peer's ms | Ratio |\n| --- | ---: | ---: | ---: |")
    is_met = True
    for work in json.loads(WORKLOADS.read_text()):
        record = json.loads(subprocess.check_output([*command, f"--only={work['name']}"]))
        if record["ms"] is None:
            sys.exit(f"{work['name']} has no time: {record['reason']}")
        ratio = record["ms"] / (theirs := with_numpy(work))
        verdict = f"{ratio:.2f} ≤ {TARGET}" if ratio <= TARGET else f"**{ratio:.2f} > {TARGET}**"
        print(f"| {work['name']} | {record['ms']:.2f} | {theirs:.2f} | {verdict} |", flush=True)
        is_met &= ratio <= TARGET
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
