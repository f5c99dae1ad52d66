"""Writes gridstride/_declared, the functions with their types and docstrings, from docs/functions.jsonl.

With --check it changes nothing, and fails if the files are out of date.
"""

import ast
import json
import re
import sys
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1] / "gridstride"
DECLARATIONS = PACKAGE.parents[1] / "docs" / "functions.jsonl"

MODULES = {"Linear algebra": "linalg", "Fourier transforms": "fft"}
# A function that one of these defines is not generated.
WRITTEN = {"core": ["_creation", "_standard"], "linalg": ["linalg"], "fft": ["fft"]}
# Python has the first three itself, NumPy's `select` is another function, and `result_type` is native.
LEFT_OUT = {"len", "int", "float", "select", "result_type"}

# `gridstride/_typing.py` defines these, since the functions `complex` and `range` hide the built-in names.
TYPES = {
    "ArrayLike": "Operand Values Integers ValueRows",
    "Arrays": "Operands",
    "Int": "Int",
    "Ints": "Ints",
    "IntRows": "IntRows",
    "Real": "Real Bound",
    "Reals": "Reals",
    "bool": "Bool true false",
    "str": "Text",
    "DTypeLike": "Type",
    "Array | DTypeLike": "Typed",
    "Factors": "Factors",
}
RESULTS = {
    "Array": "Array Plain Part Complex Cast",
    "tuple[Array, ...]": "Array[] Plain[]",
    "Array | None": "Plain?",
    "float": "Real",
    "int": "Int",
    "tuple[int, ...]": "Int[] Real[]",
    "bool": "Bool",
    "DType": "Type",
}

Declaration = dict[str, Any]


def look_up(table: dict[str, str], declared: str) -> str:
    return next(found for found, keys in table.items() if declared in keys.split())


def parameter_type(declared: str) -> str:
    choices = declared.split(" | ")
    literals = [choice for choice in choices if re.fullmatch(r"'.*'|\d+", choice)]
    named = [look_up(TYPES, choice) for choice in choices if choice not in literals]
    return " | ".join(named + [f"Literal[{', '.join(literals)}]"] * bool(literals))


def parameter(function: Declaration, declared: Declaration) -> str:
    name, default = declared["name"], declared.get("default")
    forms = [form["type"] for form in function["forms"] if form["parameter"] == name]
    kind = " | ".join(dict.fromkeys(map(parameter_type, [declared["type"], *forms])))
    if declared.get("goes") == "repeatedly":
        return f"*{name}: {kind}"
    if default is None:
        return f"{name}: {kind}"
    if declared["type"] == "Type":
        default = "None"
    is_optional = default == "None" or (name == "axis" and function["family"] in ("Joining", "Order"))
    return f"{name}: {kind}{' | None' * is_optional} = {default.replace('[', '(').replace(']', ')')}"


def fields(result: str) -> list[list[str]]:
    return [item.split(": ") for item in result[1:-1].split(", ")]


def class_name(function: Declaration) -> str:
    return str(function["name"]).title().replace("_", "") + "Result"


def result_type(function: Declaration, result: str) -> str:
    if ":" in result:
        return class_name(function)
    if result.startswith("("):
        return f"tuple[{', '.join(look_up(RESULTS, kind) for [kind] in fields(result))}]"
    return " | ".join(look_up(RESULTS, kind) for kind in result.split(" | "))


def named_tuple(function: Declaration) -> str:
    items = "".join(f"    {name}: {look_up(RESULTS, kind)}\n" for name, kind in fields(function["result"]))
    return f"class {class_name(function)}(NamedTuple):\n{items}\n\n"


def definition(function: Declaration) -> str:
    name, declared, result = function["name"], function["parameters"], function["result"]
    parameters = [parameter(function, item) for item in declared]
    arguments = [f'"{name}"', *(item["name"] for item in declared)]
    by_position = sum(item.get("goes") != "by name" for item in declared)
    if function["family"] in ("New arrays", "Random numbers") or name.endswith("fftfreq"):
        parameters.append("device: DeviceLike | None = None")
        arguments.append("device=device")
    if by_position < len(parameters) and all(item.get("goes") != "repeatedly" for item in declared):
        parameters.insert(by_position, "*")
    call = f"call({', '.join(arguments)})"
    if ":" in result:
        call = f"named({class_name(function)}, {call})"
    results = {result, *(form["result"] for form in function["forms"])}
    # Where the arguments decide between results, a union would make every caller test which it got.
    returns = result_type(function, result) if len(results) == 1 else "Any"
    description = re.sub(r" See \[.*", "", function["description"]).replace("\\|", "|")
    text = f'def {name}({", ".join(parameters)}) -> {returns}:\n    """{description}"""\n    return {call}\n\n\n'
    return (named_tuple(function) if ":" in result else "") + text


def defined_in(modules: list[str]) -> set[str]:
    statements = [node for module in modules for node in ast.parse((PACKAGE / f"{module}.py").read_text()).body]
    return {node.name for node in statements if isinstance(node, ast.FunctionDef)}


def source(module: str, functions: list[Declaration]) -> str:
    written = defined_in(WRITTEN[module])
    functions = [function for function in functions if function["name"] not in written | LEFT_OUT]
    aliases = {alias: f["name"] for f in functions for alias in f["aliases"] if alias not in written}
    names = ", ".join(f'"{name}"' for name in sorted([*(function["name"] for function in functions), *aliases]))
    return (
        "# Written by python/tools/generate.py from the functions' declarations.\n\n"
        "from typing import Any, Literal, NamedTuple\n\n"
        "from .._native import Array, call\nfrom .._typing import *\n\n"
        f"__all__ = [{names}]\n\n\n"
        + "".join(map(definition, functions))
        + "".join(f"{alias} = {name}\n" for alias, name in aliases.items())
    ).rstrip() + "\n"


def main() -> None:
    declarations = [json.loads(line) for line in DECLARATIONS.read_text(encoding="utf-8").splitlines()]
    for module in WRITTEN:
        path = PACKAGE / "_declared" / f"{module}.py"
        text = source(module, [found for found in declarations if MODULES.get(found["family"], "core") == module])
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is out of date; run python/tools/generate.py")


if __name__ == "__main__":
    main()
