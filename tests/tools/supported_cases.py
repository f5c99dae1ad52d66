#!/usr/bin/env python3
"""Prints the cases that need nothing listed here, and says on standard error how many it left out.

Usage: supported_cases.py FILE... > cases.jsonl

When the library gains something, take it off these lists. float64 and int64 are not on them, because a device that
lacks those must refuse them by name, which `gridstride check` tests.
"""

import ast
import json
import sys
from pathlib import Path
from typing import Any

MISSING = {"grad", "jvp"}


def needs(case: dict[str, Any]) -> set[str]:
    """The types of a case's inputs, and the names in its formula."""
    found = {table["dtype"] for table in case["inputs"].values()}
    try:
        tree = ast.parse(case["formula"])
    except SyntaxError:  # a case about a syntax error
        return found
    return found | names(tree)


def names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for path in map(Path, sys.argv[1:]):
        lines = [line for line in path.read_text().splitlines() if line.strip()]
        kept = [line for line in lines if not needs(json.loads(line)) & MISSING]
        sys.stdout.writelines(line + "\n" for line in kept)
        print(f"{path.name}: left out {len(lines) - len(kept)} of {len(lines)} cases", file=sys.stderr)


if __name__ == "__main__":
    main()
