#!/usr/bin/env python3
"""Prints random cases for the functions of models, with each of their options. Needs jax.

Usage: model_cases.py models SEED ROUNDS > cases.jsonl

tests/cases/numpy/models.jsonl has the seed 1 and one round.
"""
import json

from oracle import case
from random_cases import Operands, pick, rounds


def formulas():
    """Yields (name, builder)."""
    queries, keys, size = pick(1, 3, 11), pick(5, 9), pick(3, 8)
    qkv = lambda o: f"{o.view([2, 4, queries, size])}, {o.view([2, 2, keys, size])}, {o.view([2, keys, 5])}"
    yield "cache", lambda o: f"attention({qkv(o)}, causal=True, length={o.view([2], 0, keys + 1, 'int32')})"
    yield "bias", lambda o: f"attention({o.view([queries, 4])}, ones((7, 4)), eye(7), mask={o.view([queries, 7])}, causal=True)"
    yield "rms_norm", lambda o: f"rms_norm({o.view([4, 3, 5])}, eps=0.5, axis=(0, 2))"
    yield "ignored", lambda o: f"cross_entropy({o.view([9, 4])}, {o.view([9], -1, 4, 'int32')}, ignore=-1)"
    yield "rope", lambda o: f"rope({o.view([2, 3, 8])}, {o.view([3], 0, 5000, 'int32')})"
    yield "rope_of_floats", lambda o: f"rope({o.view([2, 3, 6])}, {o.view([2, 1], 0, 8)}, base=50, interleaved=True)"
    yield "conv1d", lambda o: f"conv1d({o.view([2, 4, 11])}, {o.view([6, 2, 3], -1, 1)}, 2, 3, 2, 2)"
    yield "conv3d", lambda o: f"conv3d({o.view([1, 2, 4, 3, 3])}, {o.view([2, 1, 2, 2, 1], -1, 1)}, (2, 1, 2), (1, 0, 1), (2, 1, 1), 2)"
    for stride, padding, dilation, more in ((2, 1, 1, 1), ((3, 2), (0, 2), (2, 2), (2, 0))):
        options = f"{stride}, {padding}, {dilation}, 2, {more}"
        yield f"conv_transpose2d_{dilation == 1}", lambda o: f"conv_transpose2d({o.view([1, 4, 2, 3])}, {o.view([4, 1, 2, 3])}, {options})"


for r in range(rounds):
    for name, build in formulas():
        y = build(o := Operands())
        x = [k for k, v in o.items() if v.dtype.kind == "f"][-1]
        derivatives = f"hstack([ravel(grad(sin({y}), {x})), ravel(jvp({y}, {x}, cos({x})))])"
        for kind, formula, tolerance in (("values", y, 2e-5), ("grads", derivatives, 1e-3)):
            print(json.dumps(case(f"{name}.{kind}.{r}", formula, tolerance, **o), separators=(",", ":")))
