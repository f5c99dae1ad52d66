"""A scorecard's ratios as bars."""

import math
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from scorecard import Scorecard

SERIES = {"opencl": ("OpenCL", "#0072b2"), "wgpu": ("wgpu", "#e69f00")}


def draw(card: Scorecard, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    backends = [backend for backend in card.backends if backend in SERIES]
    width = 0.8 / max(len(backends), 1)
    for k, backend in enumerate(backends):
        ratios = [card.ratio(work, backend) or math.nan for work in card.workloads]
        places = [place - 0.4 + (k + 0.5) * width for place in range(len(ratios))]
        label, colour = SERIES[backend]
        axes.bar(places, ratios, width, label=label, color=colour)
    axes.axhline(1, color="black", linewidth=0.8, label="the faster of PyTorch and torch.compile")
    names = [work["name"] for work in card.workloads]
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set(ylabel="Time over PyTorch's (lower is faster)", title=card.devices(), xmargin=0.01, ymargin=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=3, loc="upper left")
    # Text stays text, and the same ratios give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gridstride"}):
        figure.savefig(path, metadata={"Date": None})
