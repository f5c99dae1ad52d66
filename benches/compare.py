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

import baseline
from scorecard import BACKENDS, EVERYDAY_FILE, MAIN_FILE, PLAIN, SCIENCE_FILE, Record, Scorecard, plain_target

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


class Bench:
    """Runs `gridstride bench` on some of the workloads, which it writes to one file."""

    def __init__(self, files: dict[str, list[Record]], folder: str) -> None:
        self.workloads = [work | {"eager": name == EVERYDAY_FILE} for name, listed in files.items() for work in listed]
        self.plain = {work["name"] for work in files.get(MAIN_FILE, []) if plain_target(work)}
        self.path = Path(folder, "workloads.json")
        self.path.write_text(json.dumps(self.workloads))

    def command(self, binary: Path, chosen: list[Record], device: str, flag: str) -> list[str]:
        names = ",".join(work["name"] for work in chosen)
        options = [f"--workloads={self.path}", f"--only={names}", f"--device={device}", flag]
        return [str(binary.resolve()), "bench", *options]

    def fill_opencl_cache(self, binary: Path) -> None:
        def warm(share: list[Record]) -> None:
            subprocess.run(self.command(binary, share, "opencl", "--explain"), stdout=subprocess.DEVNULL, check=False)

        with ThreadPoolExecutor(WARMING_PROCESSES) as pool:
            pool.map(warm, filter(None, (self.workloads[k::WARMING_PROCESSES] for k in range(WARMING_PROCESSES))))

    def time(self, binary: Path, chosen: list[Record], backend: str) -> list[Record]:
        environment = {key: value for key, value in os.environ.items() if key != "GRIDSTRIDE_PLAIN_WEBGPU"}
        if backend == PLAIN:
            environment["GRIDSTRIDE_PLAIN_WEBGPU"] = "1"
            chosen = [work for work in chosen if work["name"] in self.plain]
        if not chosen:
            return []
        command = self.command(binary, chosen, "wgpu" if backend == PLAIN else backend, "--json")
        records = collect(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))
        return [record | {"peer": f"gridstride-{backend}"} for record in records]


def measure(bench: Bench, binary: Path, backends: list[str]) -> list[Record]:
    peer = [sys.executable, str(HERE / "peers" / "torch_peer.py"), "--wait", str(bench.path)]
    torch = subprocess.Popen(peer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    # PyTorch compiles meanwhile.
    if "opencl" in backends:
        bench.fill_opencl_cache(binary)
    if torch.stdin:
        torch.stdin.close()
    return collect(torch) + [record for backend in backends for record in bench.time(binary, bench.workloads, backend)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("binary", type=Path, nargs="?", help="gridstride, built with --release --features cli")
    source.add_argument("--load", type=Path, metavar="FILE", help="report on what --save wrote, and time nothing")
    parser.add_argument("--workloads", type=Path, action="append", metavar="FILE", help="default: all four files")
    parser.add_argument("--only", metavar="NAMES", help="workloads or classes, separated by commas")
    parser.add_argument("--backend", action="append", choices=BACKENDS, help="default: all")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the measurements as JSON Lines")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the first file's ratios; needs Matplotlib")
    parser.add_argument("--baseline", type=Path, metavar="BINARY", help="compare with this build, not with PyTorch")
    options = parser.parse_args()
    for path in filter(None, [options.binary, options.load, options.baseline]):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if options.baseline and (options.load or options.save or options.chart):
        parser.error("--baseline takes no --load, --save or --chart")

    def is_chosen(work: Record) -> bool:
        return not options.only or not {work["name"], work["class"]}.isdisjoint(options.only.split(","))

    paths = options.workloads or [HERE / MAIN_FILE, HERE / "awkward.json", HERE / SCIENCE_FILE, HERE / EVERYDAY_FILE]
    files = {path.name: chosen for path in paths if (chosen := list(filter(is_chosen, json.loads(path.read_text()))))}
    if not files:
        parser.error("no workload is chosen")
    backends = options.backend or list(BACKENDS)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(files, folder)
        if options.baseline:
            builds = (options.baseline, options.binary)
            for build in builds if "opencl" in backends else ():
                bench.fill_opencl_cache(build)
            table, is_met = baseline.compare(bench.time, builds, bench.workloads, backends)
            print(table)
            sys.exit(0 if is_met else 1)
        if options.load:
            records = [json.loads(line) for line in options.load.read_text().splitlines()]
        else:
            records = measure(bench, options.binary, backends)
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
