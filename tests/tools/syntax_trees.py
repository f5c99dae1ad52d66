#!/usr/bin/env python3
"""Reads a JSON list of formulas, and prints a list of Python's syntax trees for them, for web/tools/methods.js."""

import ast
import json
import sys
from typing import Any


def tree(node: Any) -> Any:
    if isinstance(node, list):
        return [tree(item) for item in node]
    if isinstance(node, ast.Constant):
        # As text, since JSON has neither long integers nor infinity.
        value = node.value.imag if isinstance(node.value, complex) else node.value
        return {"kind": "Constant", "id": type(node.value).__name__, "text": str(value)}
    if isinstance(node, ast.AST):
        return {name: tree(value) for name, value in ast.iter_fields(node)} | {"kind": type(node).__name__}
    return node


def statements(formula: str) -> Any:
    try:
        return tree(ast.parse(formula).body)
    except SyntaxError:
        return None


json.dump([statements(formula) for formula in json.load(sys.stdin)], sys.stdout)
