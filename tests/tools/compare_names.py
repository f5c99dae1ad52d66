#!/usr/bin/env python3
"""Checks that each function of NumPy is either in docs/functions.md or in the list of what is missing, and not both."""

import inspect
import re
import sys
from pathlib import Path

import numpy as np

DOCS = Path(__file__).resolve().parents[2] / "docs"


def main() -> None:
    table = (DOCS / "functions.md").read_text()
    aliases = " ".join(re.findall(r"It is also called (.*)\.", table))
    ours = set(re.findall(r"^\| `(\w+)\(", table, re.MULTILINE)) | set(re.findall(r"`(\w+)`", aliases))
    section = (DOCS / "numpy.md").read_text().split("## What is missing")[1]
    listed = {name for names in re.findall(r"^\|[^|]+\| `([\w ]+)` \|", section, re.MULTILINE) for name in names.split()}
    theirs = {name for name in np.__all__ if callable(getattr(np, name)) and not inspect.isclass(getattr(np, name))}
    mistakes = {
        "listed as missing, but in the table of functions": listed & ours,
        "listed as missing, but no function of NumPy": listed - theirs,
        "missing, but not listed": theirs - ours - listed,
    }
    if any(mistakes.values()):
        sys.exit("\n".join(f"{cause}: {' '.join(sorted(names))}" for cause, names in mistakes.items() if names))
    print(f"of NumPy's {len(theirs)} functions, {len(theirs & ours)} are here and {len(listed)} are listed as missing")


if __name__ == "__main__":
    main()
