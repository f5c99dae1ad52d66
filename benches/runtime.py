"""PyTorch's times for the transfers and small steps of runtime.rs."""

import statistics
import time
from collections.abc import Callable

import torch


def median(run: Callable[[], object]) -> float:
    """In milliseconds, of seven runs after a first. The results are dropped off the clock."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        result = run()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3)
        del result
    return statistics.median(times[1:])


def steps(step: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> float:
    y = torch.full((32, 32), 0.03, device="cuda")

    def run() -> None:
        x = y
        for _ in range(1000):
            x = step(x, y)

    return median(run)


values = torch.rand(64 << 20)
array = values.cuda()
print("PyTorch on", torch.cuda.get_device_name())
print(f"  256 MiB: upload {median(values.cuda):.1f} ms, download {median(array.cpu):.1f} ms")
print(f"  32 x 32: x + y {steps(torch.add):.2f} µs, tanh(x @ y) {steps(lambda x, y: torch.tanh(x @ y)):.2f} µs")
