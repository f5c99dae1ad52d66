#!/usr/bin/env python3
"""Times gridstride and PyTorch on the same card, and prints each ratio beside its target, as Markdown.

Needs an NVIDIA GPU and PyTorch. Each measurement is echoed to standard error as it arrives. The exit status is 1 if a
target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scorecard import BACKENDS, MAIN_FILE, PLAIN, Record, Scorecard, plain_target

HERE = Path(__file__).resolve().parent
#: Each of these opens the device and holds a workload's arrays.
WARMING_PROCESSES = 8


def collect(process: "subprocess.Popen[str]") -> list[Record]:
    """The JSON lines that a process prints."""
    records = []
    with process:
        for line in process.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
            if line.startswith("{"):
                records.append(json.loads(line))
    return records


def measure(binary: Path, files: dict[str, list[Record]], backends: list[str]) -> list[Record]:
    workloads = [work for listed in files.values() for work in listed]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workloads.json")
        path.write_text(json.dumps(workloads))

        def bench(chosen: list[Record], devices: list[str], *more: str) -> list[str]:
            names = ",".join(work["name"] for work in chosen)
            return [
                str(binary),
                "bench",
                f"--workloads={path}",
                f"--only={names}",
                *more,
                *(f"--device={device}" for device in devices),
            ]

        def warm(share: list[Record]) -> None:
            subprocess.run(bench(share, ["opencl"], "--explain"), stdout=subprocess.DEVNULL, check=False)

        peer = [sys.executable, str(HERE / "peers" / "torch_peer.py"), "--wait", str(path)]
        torch = subprocess.Popen(peer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        # While PyTorch compiles, these fill the disk cache of OpenCL programs.
        if "opencl" in backends:
            with ThreadPoolExecutor(WARMING_PROCESSES) as pool:
                pool.map(warm, filter(None, (workloads[k::WARMING_PROCESSES] for k in range(WARMING_PROCESSES))))
        if torch.stdin:
            torch.stdin.close()
        records = collect(torch)

        def ours(chosen: list[Record], devices: list[str], plain: bool) -> list[Record]:
            environment = {key: value for key, value in os.environ.items() if key != "GRIDSTRIDE_PLAIN_WEBGPU"}
            environment |= {"GRIDSTRIDE_PLAIN_WEBGPU": "1"} if plain else {}
            command = bench(chosen, devices, "--json")
            return collect(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))

        if native := [backend for backend in backends if backend != PLAIN]:
            records += ours(workloads, native, plain=False)
        if PLAIN in backends and (chosen := [work for work in files.get(MAIN_FILE, []) if plain_target(work)]):
            records += [record | {"peer": f"gridstride-{PLAIN}"} for record in ours(chosen, ["wgpu"], plain=True)]
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("binary", type=Path, nargs="?", help="gridstride, built with --release --features cli")
    source.add_argument("--load", type=Path, metavar="FILE", help="report on what --save wrote, and time nothing")
    parser.add_argument("--workloads", type=Path, action="append", metavar="FILE", help="default: both of the files")
    parser.add_argument("--only", metavar="NAMES", help="workloads or classes, separated by commas")
    parser.add_argument("--backend", action="append", choices=BACKENDS, help="default: all")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the measurements as JSON Lines")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the first file's ratios; needs Matplotlib")
    options = parser.parse_args()
    if not (options.binary or options.load).is_file():
        parser.error(f"{options.binary or options.load} is not a file")

    def is_chosen(work: Record) -> bool:
        return not options.only or not {work["name"], work["class"]}.isdisjoint(options.only.split(","))

    paths = options.workloads or [HERE / MAIN_FILE, HERE / "awkward.json"]
    files = {path.name: chosen for path in paths if (chosen := list(filter(is_chosen, json.loads(path.read_text()))))}
    if not files:
        parser.error("no workload is chosen")
    backends = options.backend or list(BACKENDS)
    if options.load:
        records = [json.loads(line) for line in options.load.read_text().splitlines()]
    else:
        records = measure(options.binary.resolve(), files, backends)
    if options.save:
        options.save.write_text("".join(json.dumps(record) + "\n" for record in records))

    cards = [Scorecard(name, workloads, backends, records) for name, workloads in files.items()]
    print(*(card.markdown() for card in cards), sep="\n\n")
    if options.chart:
        from chart import draw

        draw(cards[0], options.chart)
    sys.exit(1 if any(card.misses for card in cards) else 0)


if __name__ == "__main__":
    main()
