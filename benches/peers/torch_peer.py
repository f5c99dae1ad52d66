#!/usr/bin/env python3
"""Times the workloads with PyTorch on CUDA, eager and compiled. Usage: torch_peer.py workloads.json > times.jsonl"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

SAME_NAME = (
    *("abs", "sqrt", "square", "exp", "log", "sin", "cos", "tanh", "erf", "hypot", "maximum", "minimum", "where"),
    *("relu", "sigmoid", "sum", "mean", "cumsum", "flip", "matmul", "conv2d", "max_pool2d", "argmin", "argmax"),
    *("bincount", "int32"),
)
FUNCTIONS: dict[str, Any] = {name: getattr(torch, name) for name in SAME_NAME} | {
    "max": torch.amax,
    "min": torch.amin,
    "var": partial(torch.var, correction=0),
    "std": partial(torch.std, correction=0),
    "gelu": torch.nn.functional.gelu,
    "silu": torch.nn.functional.silu,
    "permute_dims": torch.permute,
    "softmax": lambda x, axis=-1: torch.softmax(x, axis),
    "log_softmax": lambda x, axis=-1: torch.log_softmax(x, axis),
    "sort": lambda x, axis=-1: torch.sort(x, axis).values,
    "layer_norm": lambda x, weight=None, bias=None: torch.nn.functional.layer_norm(x, x.shape[-1:], weight, bias),
    "astype": lambda x, dtype: x.to(dtype),
    "zeros": lambda shape: torch.zeros(shape, device="cuda"),
    "index_add": lambda x, indices, values, axis=0: torch.index_add(x, axis, indices, values),
}


def milliseconds(function: Callable[..., torch.Tensor], inputs: list[torch.Tensor], steps: int) -> float:
    """The median time of one call, in which the result replaces the first input `steps` times."""
    first, *rest = inputs
    calls = 100 if steps == 1 else 1

    def run() -> None:
        x = first
        for _ in range(steps):
            x = function(x, *rest)

    def batch() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls * 1e3

    batch()
    return statistics.median(batch() for _ in range(7))


def translate(work: dict[str, Any]) -> Callable[..., torch.Tensor]:
    """The formula as a function of the inputs, with a dense result."""
    formula = work["formula"].replace("x[::-1, ::-1]", "flip(x, (0, 1))")  # PyTorch has no negative steps
    *steps, result = (statement.strip() for statement in formula.split(";"))
    body = "; ".join([*steps, f"return ({result}).contiguous()"])
    scope = dict(FUNCTIONS)
    exec(f"def formula({', '.join(work['inputs'])}): {body}", scope)
    function: Callable[..., torch.Tensor] = scope["formula"]
    return function


def report(work: dict[str, Any]) -> None:
    dtype = getattr(torch, work.get("dtype", "float32"))
    inputs = [torch.rand(shape, device="cuda", dtype=dtype) * 2 - 1 for shape in work["inputs"].values()]
    eager = translate(work)
    torch.compiler.reset()  # past eight recompilations it would quietly run eagerly
    for peer, function in (("torch", eager), ("torch.compile", torch.compile(eager, dynamic=False))):
        ms = milliseconds(function, inputs, work.get("feed_back", 1))
        line = {"workload": work["name"], "peer": peer, "device": torch.cuda.get_device_name(), "ms": round(ms, 4)}
        print(json.dumps(line), flush=True)


def main() -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    failures = 0
    for work in json.loads(Path(sys.argv[1]).read_text()):
        try:
            report(work)
        except (NameError, RuntimeError, SyntaxError, TypeError, ValueError) as error:
            print(f"PyTorch cannot run {work['name']}: {error}", file=sys.stderr)
            failures += 1
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
