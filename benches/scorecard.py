"""The targets, and how one file's measurements stand against them."""

import statistics
from collections.abc import Iterable, Iterator
from typing import Any

Record = dict[str, Any]

MAIN_FILE = "workloads.json"
#: Its peer is eager PyTorch, which calls cuFFT and cuSOLVER.
SCIENCE_FILE = "science.json"
#: Its peer is eager PyTorch too.
EVERYDAY_FILE = "everyday.json"
#: wgpu with the features and the bounds checks of a browser.
PLAIN = "plain"
BACKENDS = ("opencl", "wgpu", PLAIN)
TORCH = ("torch", "torch.compile")

#: In those two files, the most that a workload or each of a class may take, as a multiple of the faster PyTorch time.
EACH = {
    "stream": {"opencl": 1.35, "wgpu": 1.35, PLAIN: 1.3},
    "matmul": {"opencl": 1.10, "wgpu": 1.30, PLAIN: 2.0},
    "tensor": {"opencl": 1.8, "wgpu": 2.5},
    "latency": {"opencl": 0.4, "wgpu": 0.4},
    "fft": {"opencl": 2.0, "wgpu": 2.0},
    "fft_fused": {"opencl": 0.6, "wgpu": 0.7},
    "factor": {"opencl": 3.0, "wgpu": 3.0},
    "spectral": {"opencl": 5.0, "wgpu": 5.0},
    "batched": {"opencl": 1.2, "wgpu": 1.2},
    "attention_f16": {"opencl": 2.0, "wgpu": 4.0},
    "attention_f32": {"opencl": 1.3, "wgpu": 1.6},
    "attention_one_query": {"opencl": 1.5, "wgpu": 2.0},
    "attention_grad": {"opencl": 2.5, "wgpu": 5.0},
}
GEOMETRIC_MEAN = {
    "stream": {"opencl": 1.05, "wgpu": 1.10},
    "dense": {"opencl": 1.25, "wgpu": 1.45},
    "ordered": {"opencl": 1.10, "wgpu": 1.25},
    "fft": {"opencl": 1.2, "wgpu": 1.35},
    "factor": {"opencl": 1.5, "wgpu": 1.8},
    "spectral": {"opencl": 2.0, "wgpu": 2.5},
    "batched": {"opencl": 0.2, "wgpu": 0.2},
}
#: In everyday.json, for OpenCL and for wgpu. A workload with no targets is no part of the mean either.
EVERYDAY_EACH = {
    "scatter_many_bins": (2.5, 3.0),
    "f64_matmul": (1.6, 2.5),
    "f16_conv": (2.0, 3.5),
    "bf16_linear": (1.6, 3.5),
    "attention_by_parts": (),
}
EVERYDAY_OTHERS = (1.5, 2.0)
EVERYDAY_MEAN = {"opencl": 0.75, "wgpu": 0.85}
#: In any other file, for every workload.
CLIFF = 2.0
#: For the class `pairs`, as a multiple of eager PyTorch's time.
PAIRS_OVER_EAGER = 0.5

#: How far an element may be from eager PyTorch's, relative to its own size plus the typical one. PyTorch keeps some
#: running sums of halves in halves.
TOLERANCE = {"float16": 5e-2, "bfloat16": 1e-1, "float32": 1e-3, "float64": 1e-9}

MIB = 1 << 20
#: The scratch memory that any workload may take, and what some classes may add as a multiple of their inputs.
SCRATCH_BYTES = 32 * MIB
SCRATCH_PER_INPUT = {"tensor": 1, "ordered": 2, "scatter": 3}
#: These have no target for memory, and neither the memory's rate nor that of products bounds their time.
LINEAR_ALGEBRA = ("factor", "spectral", "batched")


def targets(work: Record) -> dict[str, float]:
    return EACH.get(work["name"]) or EACH.get(work["class"], {})


def everyday_targets(work: Record) -> dict[str, float]:
    return dict(zip(BACKENDS, EVERYDAY_EACH.get(work["name"], EVERYDAY_OTHERS), strict=False))


def plain_target(work: Record) -> float | None:
    return targets(work).get(PLAIN)


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


class Scorecard:
    def __init__(self, file: str, workloads: list[Record], backends: list[str], records: list[Record]) -> None:
        self.file, self.workloads = file, workloads
        self.backends = [backend for backend in backends if backend != PLAIN or file == MAIN_FILE]
        self.has_targets = file in (MAIN_FILE, SCIENCE_FILE)
        self.peers = TORCH[:1] if file in (SCIENCE_FILE, EVERYDAY_FILE) else TORCH
        self.limits: dict[str, float] = next((record["limits"] for record in records if "limits" in record), {})
        names = {work["name"] for work in workloads}
        self.records = {
            (record["workload"], record["peer"].removeprefix("gridstride-")): record
            for record in records
            if record.get("workload") in names
        }
        self.misses: list[str] = []
        self.rows = list(self.judge_all())

    def devices(self) -> str:
        return ", ".join(dict.fromkeys(record["device"] for record in self.records.values()))

    def ms(self, work: Record, peer: str) -> float | None:
        return self.records.get((work["name"], peer), {}).get("ms")

    def ratio(self, work: Record, backend: str, peers: Iterable[str] = ()) -> float | None:
        """Our time over the fastest of these peers', all of which must have a time."""
        ours, theirs = self.ms(work, backend), [self.ms(work, peer) for peer in peers or self.peers]
        return ours / min(filter(None, theirs)) if ours and all(theirs) else None

    def judge(self, what: str, value: float | None, target: float | None) -> str:
        """A cell with a value beside its target. A missing value is a miss."""
        if value is None or (target is not None and value > target):
            self.misses.append(what)
            return "**not timed**" if value is None else f"**{value:.3f} > {target:g}**"
        return f"{value:.2f}" if target is None else f"{value:.2f} ≤ {target:g}"

    def share_of_limit(self, work: Record, backend: str) -> str:
        record = self.records.get((work["name"], backend), {})
        is_arithmetic = record.get("unit") == "TFLOP/s"
        limit = self.limits.get(work.get("dtype", "float32") if is_arithmetic else "bytes")
        # Neither limit binds a workload that is all launches, or all arithmetic outside matrix products.
        if not limit or "rate" not in record or work["class"] in ("latency", "pairs", *LINEAR_ALGEBRA):
            return "–"
        return f"{record['rate'] * (1e12 if is_arithmetic else 1e9) / limit:.0%}"

    def memory(self, work: Record) -> str:
        """The peak of the hungriest backend, as the arrays plus the scratch, beside what is allowed of that."""
        records = [self.records[work["name"], backend] for backend in self.backends if self.ms(work, backend)]
        if not records:
            return ""
        record = max(records, key=lambda record: record["scratch_bytes"])
        allowed = SCRATCH_BYTES + SCRATCH_PER_INPUT.get(work["class"], 0) * record["input_bytes"]
        # A transform may take the size of its data. One by Bluestein's method states its three padded lengths.
        if work["class"].startswith("fft"):
            allowed += work.get("scratch_bytes", max(record["input_bytes"], record["output_bytes"]))
        arrays, scratch = (record["input_bytes"] + record["output_bytes"]) / MIB, record["scratch_bytes"] / MIB
        if work["class"] in LINEAR_ALGEBRA or self.file == EVERYDAY_FILE:
            return f"{arrays:.0f} + {scratch:.0f}"
        if record["scratch_bytes"] > allowed:
            self.misses.append(f"memory of {work['name']}")
            return f"{arrays:.0f} + **{scratch:.0f} > {allowed / MIB:.0f}**"
        return f"{arrays:.0f} + {scratch:.0f} ≤ {allowed / MIB:.0f}"

    def agrees_with_torch(self, work: Record, backend: str) -> bool:
        """Whether the samples do, where both have any. None stands for what is not finite."""
        ours, theirs = (self.records.get((work["name"], peer), {}).get("samples") for peer in (backend, TORCH[0]))
        # Random numbers are each library's own.
        if not ours or not theirs or "randn" in work.get("torch", ""):
            return True
        typical = statistics.median([abs(value) for value in theirs if value] or [0])
        tolerance = TOLERANCE[work.get("dtype", "float32")]
        return all(
            got == want or (None not in (got, want) and abs(got - want) <= tolerance * (abs(want) + typical))
            for got, want in zip(ours, theirs, strict=True)
        )

    def judge_workload(self, work: Record) -> Iterator[list[str]]:
        name, native = work["name"], [backend for backend in self.backends if backend != PLAIN]
        differing = (backend for backend in self.backends if not self.agrees_with_torch(work, backend))
        self.misses += [f"PyTorch's result for {name} on {backend}" for backend in differing]
        times = [f"{ms:.4g}" if (ms := self.ms(work, peer)) else "" for peer in (*TORCH, *self.backends)]
        wanted = targets(work) if self.has_targets else dict.fromkeys(BACKENDS, CLIFF)
        if self.file == EVERYDAY_FILE:
            wanted = everyday_targets(work)
        ratios = [
            self.judge(f"{name} on {backend}", self.ratio(work, backend), wanted.get(backend))
            if backend != PLAIN or PLAIN in wanted
            else ""
            for backend in self.backends
        ]
        shares = " / ".join(self.share_of_limit(work, backend) for backend in native)
        yield [name, *times, *ratios, shares, self.memory(work)]
        if work["class"] == "pairs":
            ratios = [
                self.judge(f"{name} over eager on {backend}", self.ratio(work, backend, TORCH[:1]), PAIRS_OVER_EAGER)
                for backend in native
            ]
            yield [f"*{name} over eager*", *[""] * len(times), *ratios]

    def judge_all(self) -> Iterator[list[str]]:
        for kind in dict.fromkeys(work["class"] for work in self.workloads):
            members = [work for work in self.workloads if work["class"] == kind]
            for work in members:
                yield from self.judge_workload(work)
            if self.has_targets and kind in GEOMETRIC_MEAN:
                yield self.judge_mean(kind, members, GEOMETRIC_MEAN[kind])
        if self.file == EVERYDAY_FILE and (members := list(filter(everyday_targets, self.workloads))):
            yield self.judge_mean("all with a target", members, EVERYDAY_MEAN)

    def judge_mean(self, kind: str, members: list[Record], wanted: dict[str, float]) -> list[str]:
        means = []
        for backend in self.backends:
            ratios = [ratio for work in members if (ratio := self.ratio(work, backend))]
            mean = statistics.geometric_mean(ratios) if len(ratios) == len(members) else None
            target = wanted.get(backend)
            means.append(self.judge(f"mean of {kind} on {backend}", mean, target) if mean or target else "")
        return [f"*{kind}, geometric mean*", *[""] * (len(TORCH) + len(self.backends)), *means]

    def markdown(self) -> str:
        ratios = [f"{backend} ratio" for backend in self.backends]
        headings = ["PyTorch", "torch.compile", *self.backends, *ratios, "Share of limit", "MiB: arrays + scratch"]
        lines = [f"`{self.file}` on {self.devices()}, in milliseconds. Bold is a missed target.", ""]
        lines += [row(["Workload", *headings]), row(["---", *["---:"] * len(headings)])]
        lines += [row(cells + [""] * (1 + len(headings) - len(cells))) for cells in self.rows]
        lines.append("")
        if self.limits:
            memory, single, half = (self.limits[key] / 1e12 for key in ("bytes", "float32", "float16"))
            lines.append(f"- Limits: {memory:.2f} TB/s, {single:.1f} TFLOP/s in f32, {half:.0f} TFLOP/s in f16.")
        untimed = (record for record in self.records.values() if record["ms"] is None)
        lines += [f"- {r['workload']}, {r['peer']}: {r['status']} ({r['reason']})" for r in untimed]
        lines.append(f"- Missed: {', '.join(self.misses)}." if self.misses else "- Every target is met.")
        return "\n".join(lines)
