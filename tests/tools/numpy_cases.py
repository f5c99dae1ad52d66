#!/usr/bin/env python3
"""Prints random cases for the functions of vocabulary.py, and for the narrow and the unsigned 64-bit integers.

Usage: numpy_cases.py values|grads|types SEED ROUNDS > cases.jsonl

`grads` needs jax. tests/cases/numpy has each kind with the seed 1 and one round.
"""
import json

import numpy as np
from oracle import case
from random_cases import Operands, extents, kind, pick, rounds


def holes(o, shape):
    return f"x = {o.view(shape)}; x = where(x > 0.75, nan, x)"


def smooth():
    """Yields (name, builder) for functions that have a derivative."""
    shape, axis = extents(pick(2, 3)), pick(0, 1, -1)
    yield "elementwise", lambda o: (f"x = {o.view(shape)}; "
                                    "stack([exp2(x), sinc(3 * x), radians(x), degrees(x) / 50, erfc(x), reciprocal(x + 3), positive(x)])")
    yield "erfinv", lambda o: f"erfinv({o.view(shape, -0.96875, 0.96875)})"
    yield "gamma", lambda o: f"x = {o.view([33], 0.25, 16.25)}; stack([lgamma(x), digamma(x)])"
    yield "gamma_reflected", lambda o: f"x = {o.view([4], 0.25, 0.75)} - arange(1, 5); stack([lgamma(x), digamma(x)])"
    yield "nan_to_num", lambda o: f"x = {o.view(shape)}; nan_to_num(where(x > 1, nan, where(x < -1, -inf, x)), nan=2, neginf=-3)"
    yield "logcumsumexp", lambda o: f"logcumsumexp({o.view([3, 7])} * 100, axis={axis}) / 100"
    yield "cumulative", lambda o: (f"x = {o.view(shape)}; cumulative_sum(x, axis={axis}, include_initial=True)"
                                   f" + cumulative_prod(x, axis={axis}, include_initial=True)")
    yield "nan_sums", lambda o: f"{holes(o, [3, 17])}; stack([nansum(x, 1), nanprod(x, 1), nanmean(x, 1), nanmin(x, 1), nanmax(x, 1)])"
    yield "nan_spread", lambda o: f"{holes(o, [17, 3])}; nanvar(x, 0, ddof=1, keepdims=True) + nanstd(x)"
    yield "nanquantile", lambda o: f"{holes(o, [2, 3, 9])}; nanquantile(x, 0.3, axis=(0, 2), keepdims=True) + nanmedian(x)"
    yield "percentile", lambda o: f"percentile({o.view([3, 9])}, 35, axis=1) + ptp({o.view([4, 3])}, axis=0)"
    yield "average", lambda o: f"average({o.view([2, 3, 4])}, axis=(2, 0), weights={o.view([4, 2], 0.5, 2.5)})"
    yield "cov", lambda o: f"cov({o.view([9, 2])}, {o.view([9, 1])}, rowvar=False, bias={pick(True, False)})"
    yield "corrcoef", lambda o: f"corrcoef({o.view([9])}, {o.view([9])})[0, 1]"
    yield "histogram_weights", lambda o: f"histogram(arange(17.0) % 7, 4, (0, 6.5), weights={o.view([17])})[0]"
    yield "meshgrid", lambda o: f"x, y, z = meshgrid({o.view([2])}, {o.view([3])}, {o.view([4])}, indexing='{pick('xy', 'ij')}'); x * y + z"
    yield "axes", lambda o: f"ravel(rot90(moveaxis({o.view([2, 3, 4])}, (0, 1), (-1, 0)), {pick(1, 2, 3)}, (2, 0)))"
    yield "unstack", lambda o: f"p, q = unstack(swapaxes({o.view([2, 3, 4])}, 0, -1), axis=2); p * transpose(q).mT"
    yield "stacks", lambda o: f"x = {o.view([3])}; vstack([column_stack([x, {o.view([3, 2])}]), hstack([x[:2], x[2]])])"
    yield "diag", lambda o: f"diag({o.view([3])}, {pick(-2, 1)}) + trace({o.view([3, 4])}, 1) + diag({o.view([2, 3])}, 2)"
    yield "symmetric", lambda o: f"pad({o.view([3, 4])}, ((1, 8), (4, 0)), mode='symmetric')"
    yield "tensordot", lambda o: f"tensordot({o.view([2, 3, 4])}, {o.view([3, 4, 2])}) + tensordot({o.view([3, 2])}, {o.view([2, 3])}, (0, 1))"
    yield "vecdot", lambda o: f"vecdot({o.view([4, 2, 3])}, {o.view([2, 1])}, axis=-2)"
    yield "cross", lambda o: f"cross({o.view([3, 4])}, {o.view([3, 1])}, axis=0)"
    yield "kron", lambda o: f"kron({o.view([2, 3])}, {o.view([2])})"
    yield "diff", lambda o: f"diff({o.view([4, 5])}, n={pick(1, 2, 3)}, axis=0, prepend=0.5, append={o.view([2, 5])})"
    yield "gradient", lambda o: f"dy, dx = gradient({o.view([4, 5])}, 0.5, 2); dy * dx"
    yield "gradient_uneven", lambda o: f"gradient({o.view([3, 6])}, cumsum({o.view([6], 0.5, 1.5)}), axis=1)"
    yield "trapezoid", lambda o: f"trapezoid({o.view([5, 3])}, {o.view([5])}, axis=0)"
    yield "interp", lambda o: f"interp({o.view([17], -1, 7)}, cumsum({o.view([5], 0.5, 1.5)}), {o.view([5])}, left=3)"
    yield "polyval", lambda o: f"polyval({o.view([4])}, {o.view(shape)})"
    for mode in ("full", "same", "valid"):
        yield f"convolve_{mode}", lambda o: f"convolve({o.view([pick(3, 4)])}, {o.view([9])}, '{mode}')"
    yield "descending", lambda o: f"sort({o.view([3, 9])}, axis={axis}, descending=True)[:2, :2] + bottom_k({o.view([9, 2])}, 2, 0)[0]"
    yield "three_indices", lambda o: f"{o.view([3, 4, 2, 5])}[{index(o, [2, 1], 3)}, 1:, -1, {index(o, [3], 5)}]"
    yield "inner_indices", lambda o: f"{o.view([2, 4, 5, 3])}[:, {index(o, [3], 4)}, {index(o, [2, 3], 5)}, ::2]"
    yield "assign_indices", lambda o: f"x = {o.view([4, 3, 5])}; x[arange(4), 1:, {index(o, [4], 5)}] = {o.view([4, 2])}; x"
    for f in ("index_min", "index_max"):
        yield f, lambda o: f"{f}({o.view([2, 4], -1, 1)}, {index(o, [3, 3], 4)}, {o.view([2, 3, 3])}, axis=1)"
    yield "segment_sum", lambda o: f"segment_sum({o.view([17, 2])}, {o.view([17], -1, 6, 'int32')}, 5)"
    for mode in ("nearest", "mirror", "reflect", "grid-wrap", "grid-constant"):
        yield f"map_{mode}", lambda o: f"map_coordinates({o.view([4, 5])}, {o.view([2, 17], -10, 14)}, mode='{mode}', cval=0.5)"


def index(o, shape, extent):
    return o.view(shape, -extent, extent, "int32")


def stepwise():
    """The same for functions that have no derivative, or none in JAX."""
    whole = lambda o, shape: o.view(shape, -3, 6, "int32")
    yield "other_names", lambda o: (f"x = {o.view([5], 0.125, 0.875)}; concatenate([arcsin(x), arccos(x), arctan(x), arctan2(x, 2), "
                                    "power(x, e), mod(x, 0.3), absolute(-x), around(x, 1), x[newaxis][0]])")
    yield "logical", lambda o: (f"x = {whole(o, [9])}; y = round({o.view([9])}); "
                                "stack([logical_and(x, y), logical_or(x, 0), logical_xor(y, x), logical_not(y), signbit(y)])")
    yield "bitwise", lambda o: f"x = {whole(o, [9])}; bitwise_left_shift(x, 3) ^ bitwise_right_shift(bitwise_invert(x), 1)"
    yield "made", lambda o: "logspace(-1, 2, 4) * identity(4) + logspace(0, 4, 4, False, 2) + array([[1], [2], [3], [4]]) + asarray(2)"
    yield "broadcast", lambda o: f"x, y = broadcast_arrays({o.view([2, 1])}, {o.view([3])}); hstack([x, y]) + len(x) + broadcast_shapes((5, 1), (4,))[0]"
    yield "sparse_meshgrid", lambda o: f"meshgrid({o.view([2])}, {whole(o, [3])}, sparse=True)[1]"
    yield "host_numbers", lambda o: f"x = {o.view([9])}; x[int(2.9):int(argmax(x)) + 4] + float(x[0])"
    yield "limits", lambda o: ("[finfo(float16).eps, finfo(float16).min, finfo(float32).bits, iinfo(int16).min, iinfo(uint8).max, "
                               "can_cast(int8, uint16), can_cast(uint16, float32), can_cast(int16, float16), isdtype(int8, 'integral'), "
                               "isdtype(bool, ('numeric', float32)), result_type(int8, uint8) == int16, result_type(uint16, int8, 3) == int32]")
    yield "nan_all", lambda o: f"{holes(o, [3, 5])}; x[1] = nan; stack([nanmean(x, 1), nanvar(x, 1, ddof=2), nanmax(x, 1), nanmedian(x, 1), nansum(x, 1)])"
    yield "nanarg", lambda o: f"{holes(o, [3, 17])}; stack([nanargmin(x, 1), nanargmax(x, 1), count_nonzero(x > 0, axis=1)])"
    yield "nanpercentile", lambda o: f"{holes(o, [2, 301])}; nanpercentile(x, [0, 12.5, 99, 100], axis=1)"
    yield "nan_of_integers", lambda o: f"x = {whole(o, [3, 5])}; stack([nanmean(x, 1), nanstd(x, 1), nanmin(x, 1), nanmedian(x, 1)])"
    yield "nan_empty", lambda o: "hstack([nansum(zeros((0, 2)), 0), nanmean(zeros((0, 2)), 0), nanmedian(zeros((2, 0)), 1)])"
    yield "digitize", lambda o: f"x = {whole(o, [9])}; stack([digitize(x, [-1, 0, 2.5]), digitize(x, [4, 1, 0], right=True)])"
    yield "density", lambda o: f"histogram({o.view([3, 9])}, [-2, -1, 0.5, 3], density=True, weights={o.view([3, 9], 1, 2)})[0]"
    yield "histogram2d", lambda o: f"h, p, q = histogram2d({o.view([67])}, {o.view([67])}, (3, [-1, 0, 2])); hstack([ravel(h), p, q])"
    yield "density2d", lambda o: f"histogram2d({o.view([67])}, {whole(o, [67])}, 4, ((-1, 1), (0, 4)), True, {o.view([67], 1, 2)})[0]"
    yield "second_order", lambda o: f"x = {o.view([6])}; gradient(x, edge_order=2) + gradient(x, cumsum({o.view([6], 0.5, 1.5)}), edge_order=2)"
    yield "integer_calculus", lambda o: f"x = {whole(o, [6])}; hstack([gradient(x), trapezoid(x), diff(x > 0), diff(x, 9), convolve(x, [1, 2]), polyval(x, 2)])"
    yield "interp_ends", lambda o: "interp([-inf, 0, 1, 1.5, 2, 3, inf, nan], [0, 1, 2, 3], [5, 6, inf, 7], right=9)"
    yield "interp_period", lambda o: f"interp({o.view([9], -8, 8)}, [3.5, -1, 1], {o.view([3])}, period=4)"
    yield "argsort_descending", lambda o: f"x = {whole(o, [2, 17])}; argsort(where(x > 4, nan, x), descending=True)"
    yield "sorter", lambda o: f"x = {o.view([9])}; searchsorted(x, {o.view([4])}, sorter=argsort(x))"
    yield "partition", lambda o: f"x = {o.view([9])}; stack([partition(x, 3)[3], x[argpartition(x, (-2, 1))[-2]]])"
    yield "unique", lambda o: f"x = {whole(o, [3, 5])}; u, i, k, n = unique(where(x > 3, nan, x), True, True, True); hstack([u, i, ravel(k), n])"
    yield "unique_all", lambda o: (f"x = {whole(o, [17])}; u = unique_all(where(x > 3, nan, x)); "
                                   "hstack([u.values, u.indices, u.inverse_indices, u.counts])")
    yield "unique_parts", lambda o: (f"x = {whole(o, [17])}; "
                                     "hstack([sort(unique_values(x)), unique_counts(x).counts, unique_inverse(x)[1], unique(x[:0]), unique(x > 0)])")
    yield "isin", lambda o: f"x = {whole(o, [9])}; stack([isin(x, [1, 2.5, nan, -3]), isin(x, {whole(o, [2, 2])}, invert=True), isin(x, x[:0])])"
    yield "argwhere", lambda o: f"x = {o.view([2, 3, 4])} > 0; column_stack([argwhere(x), flatnonzero(x)])"
    yield "repeat_counts", lambda o: f"repeat({o.view([2, 5])}, {o.view([5], 0, 4, 'int32')}, axis=1)"
    yield "mask_and_index", lambda o: f"x = {o.view([3, 4, 5])}; x[x[:, :, 0] > 0, [1]]"
    yield "assign_mask_and_index", lambda o: f"x = {o.view([3, 4, 5])}; x[[True, False, True], ..., [[1], [4]]] += 3; x"
    yield "sparse_extremes", lambda o: f"i = {index(o, [5], 3)}; x = {whole(o, [67])}; index_min(x, i, {whole(o, [5])}) * index_max(x, i, 2)"
    yield "extremes_of_nan", lambda o: f"{holes(o, [9])}; i = {index(o, [9], 4)}; stack([index_min(zeros(4), i, x), index_max(zeros(4), i, x)])"
    yield "map_constant", lambda o: f"map_coordinates({o.view([3, 4, 2])}, {o.view([3, 67], -0.5, 2.5)}, mode='constant', cval=nan)"
    yield "map_integers", lambda o: (f"x = {o.view([4, 5], 0, 256, 'uint8')}; c = [{o.view([17], -2, 6)}, {o.view([17], -2, 6)}]; "
                                     "stack([map_coordinates(x, c), map_coordinates(x, c, order=0, mode='mirror')])")
    times = "[1700000001, 1700000002, 1700000004]"
    yield "timestamps", lambda o: (f"y = {o.view([3])}; hstack([ravel(cov(array({times}), y)), corrcoef(y, {times})[0], "
                                   f"trapezoid(y, {times}), gradient(y, {times})])")
    yield "nan_typed", lambda o: "[nanprod([2, nan], dtype=int32), nansum([0, nan], dtype=bool)]"
    yield "assign_leading_ones", lambda o: f"x = {o.view([2, 3])}; x[[0, 1], [1, 2]] = {o.view([1, 1, 2])}; x"


def types(dtype):
    """The same for one integer type. Every result has that type, unless a third item names another."""
    info, wide = np.iinfo(dtype), {"int8": "int32", "int16": "int32", "uint16": "uint32"}.get(dtype, dtype)
    some = lambda o, shape: o.view(shape, info.min, info.max, dtype)
    yield "arithmetic", lambda o: f"x = {some(o, [3, 8])}; y = {some(o, [8])}; (x * y - y + 100) ^ ~(-x // 7) ^ abs(y) % (x | 1) ^ x ** 5"
    yield "shifts", lambda o: f"x = {some(o, [17])}; n = {o.view([17], 0, info.bits, dtype)}; maximum(x << n, x >> n) + sign(x)"
    yield "casts", lambda o: f"astype({o.view([17], -2**31, 2**31, 'int32')}, {dtype}) + astype({o.view([17], 0, 100)}, {dtype})"
    yield "widened", lambda o: f"x = {some(o, [17])}; astype(x, int32) + (x < {some(o, [17])}) + (x > 1.5)", "int32"
    yield "written", lambda o: f"x = {some(o, [4, 7])}; x[1:, 1::3] = {some(o, [2])}; concat([x.T, pad(x, 1, 'symmetric')[:3, :4]])"
    yield "extremes", lambda o: f"x = {some(o, [3, 67])}; stack([min(x, 1), max(x, 1), x[arange(3), argmax(x, 1)]])"
    yield "sums", lambda o: f"x = {some(o, [3, 67])}; sum(x, 1, keepdims=True) + cumsum(x, 1)", wide
    yield "product", lambda o: f"{some(o, [13, 9])} @ {some(o, [9, 11])}"
    yield "order", lambda o: f"x = {some(o, [17])}; hstack([sort(x), top_k(x, 3)[0], unique(x), index_max(x, [1, 1], x[3:5])])"
    yield "radix", lambda o: f"x = astype(arange(2100), {dtype}); sort(x * x * x * {some(o, [1])}, descending=True)[::50]"
    yield "as_indices", lambda o: f"{some(o, [5])}[{o.view([9], 0, 5, dtype)}]"
    yield "mean", lambda o: f"x = {some(o, [67])}; stack([mean(x), std(x), median(x)]) / {float(info.max)}", "float32"


def rows(r):
    for dtype in ("int8", "int16", "uint16", "uint64") if kind == "types" else ():
        for name, build, *other in types(dtype):
            formula, result = build(o := Operands()), other[0] if other else dtype
            row = case(f"{name}.{dtype}.{r}", formula, 1e-6 if result == "float32" else 0, **o)
            row["expect"]["dtype"] = result
            yield row
    for family in {"values": (smooth, stepwise), "grads": (smooth,), "types": ()}[kind]:
        yield from (one(name, build, r) for name, build in family())


def one(name, build, r):
    *statements, last = build(o := Operands()).split("; ")
    if kind == "grads":
        x = pick(*(k for k, v in o.items() if v.dtype.kind == "f"))
        last = f"hstack([ravel(grad(sin({last}), {x})), ravel(jvp({last}, {x}, cos({x})))])"
    return case(f"{name}.{kind}.{r}", "; ".join([*statements, last]), 2e-5 if kind == "values" else 1e-3, **o)


for r in range(rounds):
    for row in rows(r):
        print(json.dumps(row, separators=(",", ":")))
