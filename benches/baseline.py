"""Times one build of gridstride against another, on the same card."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from scorecard import MIB, Record, row

#: The most that a workload may take, as a multiple of the baseline's time.
ALLOWED = 1.03
#: Whatever seems slower is timed again with both builds, up to so many times in all.
ROUNDS = 4

#: Times some workloads with a binary on a backend.
Timer = Callable[[Path, list[Record], str], list[Record]]


def compare(time: Timer, builds: tuple[Path, Path], workloads: list[Record], backends: list[str]) -> tuple[str, bool]:
    """A Markdown table of each build's least time, and whether the second build is nowhere slower than the first."""
    runs: dict[tuple[str, str, int], list[Record]] = defaultdict(list)

    def best(work: Record, backend: str, build: int) -> Record:
        timed = (record for record in runs[work["name"], backend, build] if record["ms"])
        return min(timed, key=lambda record: record["ms"], default={})

    def ratio(work: Record, backend: str) -> float:
        return float(best(work, backend, 1).get("ms", "inf")) / float(best(work, backend, 0)["ms"])

    for backend in backends:
        suspects = workloads
        for turn in range(ROUNDS):
            for build in (turn % 2, 1 - turn % 2):
                for record in time(builds[build], suspects, backend):
                    runs[record["workload"], backend, build].append(record)
            suspects = [work for work in suspects if best(work, backend, 0) and ratio(work, backend) > ALLOWED]

    headings = ["Workload", "Backend", "Baseline, ms", "This build, ms", "Ratio", "Launches", "MiB of scratch"]
    lines = [row(headings), row(["---", "---", *["---:"] * 5])]
    compared = [(work, backend) for work in workloads for backend in backends if best(work, backend, 0)]
    for work, backend in compared:
        both = [best(work, backend, build) for build in (0, 1)]
        times = [f"{record['ms']:.4g}" if record else "not timed" for record in both]
        launches = " → ".join(f"{record['kernels']:g}" for record in both if record)
        scratch = " → ".join(f"{record['scratch_bytes'] / MIB:.0f}" for record in both if record)
        lines.append(row([work["name"], backend, *times, f"{ratio(work, backend):.3f}", launches, scratch]))
    if not compared:
        return "The baseline timed nothing.", False
    slower = [f"{work['name']} on {backend}" for work, backend in compared if ratio(work, backend) > ALLOWED]
    lines += ["", f"- Geometric mean: {statistics.geometric_mean(ratio(*pair) for pair in compared):.3f}."]
    lines.append(f"- Over {ALLOWED}: {', '.join(slower)}." if slower else f"- No ratio is over {ALLOWED}.")
    return "\n".join(lines), not slower
