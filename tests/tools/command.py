"""Runs formulas through the command, for the comparisons with SciPy."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np


def evaluate(program: str, device: str, formula: str, **inputs: np.ndarray) -> list[np.ndarray]:
    """The items of the formula's final tuple."""
    with tempfile.TemporaryDirectory() as name:
        given, results = Path(name) / "given.npz", Path(name) / "results.npz"
        np.savez(given, allow_pickle=False, **inputs)
        files = [f"{key}={given}:{key}" for key in inputs]
        command = [program, "eval", formula, *files, "--all", "--stored-type", "--device", device, "-o", str(results)]
        subprocess.run(command, check=True)
        with np.load(results) as archive:
            return [archive[key] for key in archive]
