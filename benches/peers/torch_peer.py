#!/usr/bin/env python3
"""Times workloads with PyTorch on CUDA, eager and compiled, and measures the card's limits. Prints JSON Lines."""

import argparse
import itertools
import json
import math
import multiprocessing
import multiprocessing.connection
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.synchronize import Barrier, Lock
from pathlib import Path
from typing import Any

import torch
import torch._inductor.config

Record = dict[str, Any]

#: A batch has fewer calls when it would take longer than this.
BATCH_SECONDS = 0.1
MAX_CALLS = 100
#: As in the harness, which says why.
WARM_UP_SECONDS = 0.5
CHECKED_STEPS = 2
SHARED_SAMPLES = 16

FUNCTIONS: dict[str, Any] = (vars(torch) | vars(torch.linalg) | vars(torch.fft)) | {
    "torch": torch,
    "F": torch.nn.functional,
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
    "matrix_transpose": lambda x: x.mT,
    "grad": lambda function, x: torch.func.grad(lambda x: function(x).sum())(x),
    **{name: partial(getattr(torch, name), device="cuda") for name in ("arange", "eye", "randn")},
    "zeros": lambda shape: torch.zeros(shape, device="cuda"),
    "index_add": lambda x, indices, values, axis=0: torch.index_add(x, axis, indices, values),
}


def uniform(stream: int, shape: list[int]) -> torch.Tensor:
    """The harness's numbers: the top 24 bits of SplitMix64. Signed integers wrap around as unsigned ones do."""

    def shifted(bits: torch.Tensor, places: int) -> torch.Tensor:
        return (bits >> places) & ((1 << (64 - places)) - 1)

    bits = (torch.arange(math.prod(shape), device="cuda") + (stream << 48) + 1) * (0x9E3779B97F4A7C15 - (1 << 64))
    bits = (bits ^ shifted(bits, 30)) * (0xBF58476D1CE4E5B9 - (1 << 64))
    bits = (bits ^ shifted(bits, 27)) * (0x94D049BB133111EB - (1 << 64))
    return (shifted(bits, 40).float() / (1 << 23) - 1).reshape(shape)


def input_names(work: Record) -> list[str]:
    return list(work["inputs"] | work.get("prepare", {}))


def make_inputs(work: Record) -> list[torch.Tensor]:
    dtype = getattr(torch, work.get("dtype", "float32"))
    inputs = {name: uniform(stream, shape).to(dtype) for stream, (name, shape) in enumerate(work["inputs"].items())}
    for name, formula in (work.get("prepare", {}) | work.get("torch_prepare", {})).items():
        inputs[name] = eval(formula, FUNCTIONS | inputs)
    return [inputs[name] for name in input_names(work)]


def measure(function: Callable[..., torch.Tensor], work: Record) -> Record:
    """The median time of one call, in which the result may replace the first input many times, and some elements."""
    first, *rest = make_inputs(work)
    steps = work.get("feed_back", 1)

    def run(steps: int = steps) -> torch.Tensor:
        x = first
        for _ in range(steps):
            x = function(x, *rest)
        return x

    def samples() -> list[float | None]:
        flat = run(min(steps, CHECKED_STEPS)).flatten()
        places = [k * (len(flat) - 1) // (SHARED_SAMPLES - 1) for k in range(SHARED_SAMPLES) if len(flat)]
        picked = flat[places].real + 0.5 * flat[places].imag if flat.is_complex() else flat[places]
        return [value if math.isfinite(value) else None for value in picked.double().tolist()]

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    batch(1)
    start, calls = time.perf_counter(), 1
    # Each batch of the warm-up sizes the next.
    while time.perf_counter() - start < WARM_UP_SECONDS:
        calls = max(1, min(MAX_CALLS, int(BATCH_SECONDS / batch(calls))))
    return {"ms": statistics.median(batch(calls) for _ in range(7)) * 1e3, "samples": samples()}


def is_plain_call(work: Record) -> bool:
    """Whether only eager PyTorch is timed, in the layout of its own choice. `torch.compile` leaves libraries alone."""
    return bool(work.get("eager") or work.get("class", "").startswith(("fft", "factor", "spectral", "batched", "attention")))


def translate(work: Record) -> Callable[..., torch.Tensor]:
    """The formula as a function of the inputs, with a dense result."""
    formula: str = work.get("torch") or work["formula"]
    *steps, result = (statement.strip() for statement in formula.split(";"))
    body = "; ".join([*steps, f"return ({result}){'' if is_plain_call(work) else '.contiguous()'}"])
    scope = dict(FUNCTIONS)
    # PyTorch tells functions apart by where they were written.
    exec(compile(f"def formula({', '.join(input_names(work))}): {body}", work.get("name", "limit"), "exec"), scope)  # noqa: S102
    function: Callable[..., torch.Tensor] = scope["formula"]
    return function


def report(work: Record, peer: str, **outcome: object) -> None:
    line = {"workload": work["name"], "peer": peer, "device": torch.cuda.get_device_name(), **outcome}
    print(json.dumps(line), flush=True)


@contextmanager
def reporting(work: Record, peer: str) -> Iterator[None]:
    try:
        yield
    except (NameError, RuntimeError, SyntaxError, TypeError, ValueError) as error:
        report(work, peer, ms=None, status="failed", reason=str(error).partition("\n")[0])


def compile_and_time(workloads: list[Record], compiled: Barrier, turn: Lock) -> None:
    """One process's share. All compile at once, which needs only the CPU, and then take turns on the GPU."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch._inductor.config.compile_threads = 1
    functions = {}
    try:
        for work in itertools.filterfalse(is_plain_call, workloads):
            with reporting(work, "torch.compile"):
                function = torch.compile(translate(work), dynamic=False)
                # cuDNN times its algorithms at the first call, which must have the GPU to itself.
                if "conv2d" not in work["formula"]:
                    function(*make_inputs(work))
                functions[work["name"]] = function
            torch.cuda.empty_cache()
    finally:
        compiled.wait()
    with turn:
        for work in workloads:
            with reporting(work, "torch"):
                report(work, "torch", **measure(translate(work), work))
            if work["name"] in functions:
                with reporting(work, "torch.compile"):
                    report(work, "torch.compile", **measure(functions[work["name"]], work))
            torch.cuda.empty_cache()


def report_limits() -> None:
    """The best rates that PyTorch gets from the card, in bytes or operations a second."""

    def rate(amount: int, formula: str, shape: list[int], dtype: str = "float32") -> float:
        work = {"formula": formula, "inputs": {"x": shape, "y": shape}, "dtype": dtype}
        return amount / float(measure(translate(work), work)["ms"]) * 1e3

    torch.backends.cuda.matmul.allow_tf32 = False
    count, side = 1 << 28, 8192
    limits = {
        "bytes": max(rate(12 * count, "x + y", [count]), rate(4 * count, "sum(x)", [count])),
        **{dtype: rate(2 * side**3, "x @ y", [side, side], dtype) for dtype in ("float32", "float16")},
    }
    print(json.dumps({"limits": limits}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="WORKLOADS")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="processes that compile")
    parser.add_argument("--wait", action="store_true", help="time nothing until standard input ends")
    options = parser.parse_args()
    workloads = [work for path in options.files for work in json.loads(path.read_text())]
    jobs = max(1, min(options.jobs, len(workloads)))

    # A fork saves importing PyTorch again, and is sound while this process has not touched CUDA.
    context = multiprocessing.get_context("fork")
    compiled, turn = context.Barrier(jobs), context.Lock()
    workers = [context.Process(target=compile_and_time, args=(workloads[k::jobs], compiled, turn)) for k in range(jobs)]
    with turn:
        for worker in workers:
            worker.start()
        if options.wait:
            sys.stdin.read()
    while running := [worker for worker in workers if worker.is_alive()]:
        multiprocessing.connection.wait([worker.sentinel for worker in running])
        if any(worker.exitcode for worker in workers):
            # The others would wait for it for ever.
            for worker in running:
                worker.terminate()
            sys.exit("a PyTorch process failed")
    report_limits()


if __name__ == "__main__":
    main()
