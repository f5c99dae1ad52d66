#!/usr/bin/env python3
"""Times gridstride and PyTorch on the same workloads and the same card, and prints a Markdown table.

Needs an NVIDIA GPU and PyTorch. Each measurement is echoed to standard error as it arrives.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TORCH = ("torch", "torch.compile")

Record = dict[str, Any]
Times = dict[str, float]


def measure(command: list[str]) -> tuple[list[Record], bool]:
    """The JSON lines that a command prints, and whether it succeeded."""
    records = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
            if line.startswith("{"):
                records.append(json.loads(line))
    return records, process.returncode == 0


def ratio(times: Times, peer: str) -> float | None:
    """A peer's time over the faster of PyTorch's."""
    theirs = [times[name] for name in TORCH if name in times]
    return times[peer] / min(theirs) if theirs and peer in times else None


def cell(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(workloads: list[Record], records: list[Record]) -> Iterator[str]:
    times: dict[str, Times] = {work["name"]: {} for work in workloads}
    for record in records:
        if record["ms"] is not None:
            times[record["workload"]][record["peer"]] = record["ms"]
    devices = {record["peer"]: record["device"] for record in records}
    ours = [peer for peer in devices if peer not in TORCH]
    backends = [peer.removeprefix("gridstride-") for peer in ours]

    yield "Milliseconds, and ratios to the faster PyTorch time.\n"
    yield from (f"- {peer}: {device}" for peer, device in devices.items())
    headings = ["PyTorch", "torch.compile", *backends, *(f"{backend} ratio" for backend in backends)]
    yield "\n" + row(["Workload", "Class", *headings])
    yield row(["---", "---", *["---:"] * len(headings)])
    for kind in dict.fromkeys(work["class"] for work in workloads):
        names = [work["name"] for work in workloads if work["class"] == kind]
        for name in names:
            milliseconds = [cell(times[name].get(peer), ".4g") for peer in (*TORCH, *ours)]
            yield row([name, kind, *milliseconds, *(cell(ratio(times[name], peer), ".2f") for peer in ours)])
        if len(names) > 1:
            means = [geometric_mean([ratio(times[name], peer) for name in names]) for peer in ours]
            yield row(["**geometric mean**", kind, *[""] * (len(TORCH) + len(ours)), *means])

    if untimed := [record for record in records if record["ms"] is None]:
        yield "\nNot timed:\n"
        yield from (f"- {r['workload']}, {r['peer']}: {r['status']} ({r['reason']})" for r in untimed)


def geometric_mean(ratios: list[float | None]) -> str:
    known = [value for value in ratios if value is not None]
    share = "" if len(known) == len(ratios) else f" ({len(known)} of {len(ratios)})"
    return f"**{statistics.geometric_mean(known):.2f}**{share}" if known else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the gridstride command, built with --release --features cli")
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.json", metavar="FILE")
    parser.add_argument("--only", metavar="NAMES", help="workloads or classes, separated by commas")
    parser.add_argument("--device", action="append", help="one for each backend to time (default: opencl and wgpu)")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} is not a file")

    command = [str(options.binary.resolve()), "bench", "--json", f"--workloads={options.workloads}"]
    command += [f"--device={device}" for device in options.device or ("opencl", "wgpu")]
    command += [f"--only={options.only}"] if options.only else []
    ours, we_succeeded = measure(command)
    timed = {record["workload"] for record in ours if record["ms"] is not None}
    if not timed:
        sys.exit("gridstride timed no workload")

    workloads = [work for work in json.loads(options.workloads.read_text()) if work["name"] in timed]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workloads.json")
        path.write_text(json.dumps(workloads))
        theirs, they_succeeded = measure([sys.executable, str(HERE / "peers" / "torch_peer.py"), str(path)])
    print(*table(workloads, ours + theirs), sep="\n")
    sys.exit(0 if we_succeeded and they_succeeded else 1)


if __name__ == "__main__":
    main()
