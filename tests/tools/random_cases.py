#!/usr/bin/env python3
"""Prints random cases: every operation, fed through random views. Needs numpy, scipy and, for `grads`, jax.

Usage: random_cases.py views|grads SEED ROUNDS > cases.jsonl
"""
import json
import sys

import numpy as np
from oracle import case

kind, seed, rounds = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
rng = np.random.default_rng(seed)
pick = lambda *options: options[rng.integers(len(options))]
extents = lambda rank: [pick(1, 2, 3, 4, 5, 7) if rank > 1 else pick(5, 17, 67) for _ in range(rank)]


class Operands(dict):
    def view(self, shape, low=-2.0, high=2.0, dtype="float32"):
        """Adds an input; returns the text of a stepped, offset, maybe reversed and permuted view of it with this shape."""
        name, order = "abcdefgh"[len(self)], rng.permutation(len(shape)) if pick(0, 1) else np.arange(len(shape))
        full, cuts = [], []
        for n in (shape[i] for i in order):
            step, start = pick(1, 1, 1, 2, 3 if len(shape) < 3 else 1) * pick(1, 1, -1), pick(0, 0, 1)
            last = start + (n - 1) * abs(step)
            full.append(last + 1 + pick(0, 0, 1))
            cuts.append(f"{start}:{last + 1}:{step}" if step > 0 else f"{last}:{start - 1 if start else ''}:{step}")
        size = int(np.prod(full))
        if dtype == "float32":  # distinct, nonzero and exact in float32, so that no tie or kink decides a result
            data = low + (high - low) * (2 * rng.choice(4096, size, replace=size > 4096) + 1) / 8192
        else:
            data = rng.integers(low, high, size, "uint64" if dtype == "uint64" else "int64")
        self[name] = data.astype(dtype).reshape(full)
        text = f"{name}[{', '.join(cuts)}]"
        return text if list(order) == sorted(order) else f"permute_dims({text}, {np.argsort(order).tolist()})"


def smooth():
    """Yields (name, builder) for operations that have a derivative."""
    shape = extents(pick(1, 2, 2, 3))
    axis = int(rng.integers(-len(shape), len(shape)))
    partner = [pick(n, n, 1) for n in shape][pick(0, len(shape) - 1):]
    anywhere = """abs cbrt square exp expm1 sin cos atan sinh cosh tanh asinh erf sigmoid relu leaky_relu gelu gelu_tanh
    gelu_sigmoid silu selu softplus softsign gaus fast_gaus fast_tanh gatu gasu"""
    domains = [(anywhere, -2, 2), ("sqrt log log1p log2 log10", 0.25, 4.25), ("asin acos atanh tan", -0.875, 0.875), ("acosh", 1.25, 5.25)]
    for names, low, high in domains:
        for f in names.split():
            yield f, lambda o: f"{f}({o.view(shape, low, high)})"
    for name, op in dict(add="+", subtract="-", multiply="*", divide="/", power="**").items():
        yield name, lambda o: f"{o.view(shape, 0.5, 2.5)} {op} {o.view(partner, 0.5, 2.5)}"
    for f in "maximum minimum atan2 hypot logaddexp".split():
        yield f, lambda o: f"{f}({o.view(shape)}, {o.view(partner, 0.5, 1.5)})"
    yield "chain", lambda o: f"tanh({o.view(shape)} * {o.view(partner)} + {o.view(shape)}) * 0.5 - 1"
    yield "where", lambda o: f"where({o.view(shape)} > 0, {o.view(shape)} * 2, {o.view(partner)})"
    yield "clip", lambda o: f"clip({o.view(shape)}, -1, 0.5)"
    for f in "sum mean min max var prod logsumexp".split():
        yield f, lambda o: f"{f}({o.view(shape)}, axis={axis}, keepdims={pick(True, False)})"
    yield "sum_all", lambda o: f"sum({o.view(shape)} * {o.view(partner)})"
    yield "sum_axes", lambda o: f"sum({o.view(extents(4))}, axis=(0, 2))"
    yield "std", lambda o: f"std({o.view([3, 9])}, axis={pick(0, 1)})"
    for f in "softmax log_softmax cumsum cumprod sort flip".split():
        yield f, lambda o: f"{f}({o.view(shape)}, axis={axis})"
    yield "reshape", lambda o: f"reshape({o.view([4, 6])}, {pick((3, -1), (2, 2, 6), (24,))})"
    yield "reslice", lambda o: f"{o.view([7, 5])}[1::2, ::-1][::-1, None, 1:][..., {pick(0, -1)}]"
    yield "concat", lambda o: f"concat([{o.view(shape)}, {o.view(shape)}], axis={axis})"
    yield "stack", lambda o: f"stack([{o.view(shape)}, {o.view(shape)}], axis={axis})"
    yield "roll", lambda o: f"roll({o.view(shape)}, {pick(-8, 1, 3)}, axis={axis})"
    yield "tile", lambda o: f"tile({o.view([2, 3])}, (2, 2))"
    yield "repeat", lambda o: f"repeat({o.view(shape)}, 2, axis={axis})"
    yield "pad", lambda o: f"pad({o.view([4, 5])}, ((1, 2), (3, 0)), mode='{pick('constant', 'edge', 'reflect', 'wrap')}')"
    for f in "tril triu diagonal".split():
        yield f, lambda o: f"{f}({o.view(extents(2))})"
    yield "take", lambda o: f"take({o.view(shape)}, {o.view([6], -shape[axis], shape[axis], 'int32')}, axis={axis})"
    yield "take_along_axis", lambda o: f"take_along_axis({o.view([4, 5])}, {o.view([4, 3], 0, 5, 'int32')}, axis=1)"
    yield "index_add", lambda o: f"index_add({o.view([4, 3])}, {o.view([9], 0, 4, 'int32')}, {o.view([9, 3])}, axis=0)"
    m, k, n = (pick(1, 3, 8, 17) for _ in range(3))
    yield "matmul", lambda o: f"{o.view([m, k])} @ {o.view([k, n])}"
    yield "matmul_batch", lambda o: f"{o.view([2, 1, 3, k])} @ {o.view([3, k, 2])}"
    yield "matvec", lambda o: f"{o.view([m, k])} @ {o.view([k])}"
    yield "dot", lambda o: f"dot({o.view([67])}, {o.view([67])})"
    yield "einsum", lambda o: f"einsum('bij,kj->bki', {o.view([2, 3, 4])}, {o.view([5, 4])})"
    groups = pick(1, 2)
    yield "conv2d", lambda o: (f"conv2d({o.view([2, 2, 6, 5])}, {o.view([4, 2 // groups, 3, 2])}, stride={pick(1, 2)}, "
                               f"padding={pick(0, 1)}, dilation={pick(1, 2)}, groups={groups})")
    yield "correlate", lambda o: f"correlate({o.view([2, 5, 2])}, {o.view([pick(1, 2), 3, 4])})"
    for f in ("max_pool2d", "avg_pool2d"):
        yield f, lambda o: f"{f}({o.view([1, 2, 6, 5])}, 3, stride=2, padding={pick(0, 1)})"


def stepwise():
    shape = extents(pick(1, 2, 3))
    axis = int(rng.integers(len(shape)))
    for f in "floor ceil round trunc sign".split():
        yield f, lambda o: f"{f}({o.view(shape)})"
    for f in "argmin argmax argsort".split():
        yield f, lambda o: f"{f}({o.view(shape, 0, 4, 'int32')}, axis={axis})"
    for f in "any all sum".split():
        yield f + "_bool", lambda o: f"{f}({o.view(shape)} < 1, axis={axis})"
    for name, op in dict(floordiv="//", mod="%", bit_and="&", bit_or="|", bit_xor="^", shl="<<", shr=">>").items():
        yield name, lambda o: f"{o.view(shape, -50, 50, 'int32')} {op} {o.view(shape, 1, 9, 'int32')}"
    for name, op in dict(eq="==", ge=">=").items():
        yield name, lambda o: f"{o.view([5, 7], 0, 3, 'int32')} {op} {o.view([5, 7], 0, 3, 'int32')}"
    yield "uint8_wraps", lambda o: f"{o.view(shape, 0, 256, 'uint8')} + {o.view(shape, 0, 256, 'uint8')}"
    yield "astype", lambda o: f"astype({o.view(shape, -64, 64)}, int32)"
    yield "matmul_int", lambda o: f"{o.view([3, 9], -9, 9, 'int32')} @ {o.view([9, 4], -9, 9, 'int32')}"
    yield "searchsorted", lambda o: f"searchsorted(sort({o.view([17], 0, 9, 'int32')}), {o.view([6], -1, 10, 'int32')})"
    for dtype in ("float32", "uint8"):
        yield f"assign_{dtype}", lambda o: (f"x = {o.view([5, 7], 0, 64, dtype)}; "
                                            f"x[1::2, {pick('::-2', '1:5', '::2')}] = {o.view([2, pick(1, 4)], 0, 64, dtype)}; x")
    yield "assign_overlap", lambda o: f"x = {o.view([6, 5])}; x[1:, :-1] = x[:-1, :0:-1] * 2; x"
    for part, name in enumerate(("top_k", "top_k_indices")):
        yield name, lambda o: f"top_k({o.view(shape, 0, 4, 'int32')}, {rng.integers(shape[axis]) + 1}, axis={axis})[{part}]"
    yield "searchsorted_right", lambda o: (f"searchsorted(sort({o.view([17], 0, 9, 'int32')}), "
                                           f"{o.view(shape, -1, 10, 'int32')}, side='right')")
    yield "median", lambda o: f"median({o.view(shape)}, axis={pick(axis, None)}, keepdims={pick(True, False)})"
    yield "quantile", lambda o: (f"quantile({o.view(extents(3))}, {pick(0.3, 1, [0, 0.25, 0.9])}, "
                                 f"axis={pick(1, (2, 0), None)}, keepdims={pick(True, False)})")


def shapes_and_windows():
    shape = extents(pick(1, 2, 3))
    axis = int(rng.integers(-len(shape), len(shape)))
    for mode in "constant edge reflect wrap".split():
        yield f"pad_wide_{mode}", lambda o: f"pad({o.view(extents(2))}, {rng.integers(0, 16, (2, 2)).tolist()}, '{mode}')"
    yield "pad_values", lambda o: f"pad({o.view([3, 2], 0, 256, 'uint8')}, {pick(2, (1, 0), [[1], [2]])}, constant_values={pick(7, (1, 2))})"
    yield "roll_flat", lambda o: f"roll({o.view(shape)}, {pick(-3, 2, 100)})"
    yield "roll_axes", lambda o: f"roll({o.view(extents(3))}, {pick(1, (2, -1))}, axis=(0, 2))"
    yield "tile_ranks", lambda o: f"tile({o.view(extents(2))}, {pick(3, (2, 1, 3), (0, 2))})"
    yield "repeat_flat", lambda o: f"repeat({o.view(shape)}, {pick(0, 1, 3)})"
    for f in ("tril", "triu"):
        yield f + "_k", lambda o: f"{f}({o.view(extents(pick(2, 3)))}{pick('', ' > 0')}, k={pick(-9, -1, 2)})"
    yield "windows", lambda o: f"sliding_window_view({o.view([5, 6])} * 2, {pick('(2, 3)', '4, axis=-1', '(2, 2), axis=(1, 1)')})"
    yield "windows_assign", lambda o: f"y = sliding_window_view({o.view([7])} * 2, 3); y[1] = 0; y"
    yield "split", lambda o: f"split({o.view([3, 6])}, {pick(2, 3, [1, -2], [4, 2, 9])}, axis=1)[{pick(0, 1, -1)}]"
    yield "matrix_transpose", lambda o: f"matrix_transpose({o.view(extents(3))})"
    yield "like", lambda o: f"x = {o.view(shape, 0, 9, 'int32')}; stack([zeros_like(x), ones_like(x), full_like(x, 2.5)])"
    yield "outer", lambda o: f"outer({o.view(extents(2))}, {o.view([5])})"
    yield "norm", lambda o: f"norm({o.view(shape)}, {pick(None, 0, 1, 2, 3, -1, 'inf', '-inf')}, {axis}, {pick(True, False)})"
    yield "norm_matrix", lambda o: f"norm({o.view(extents(3))}, {pick(None, repr('fro'), 1, -1, 'inf', '-inf')}, {pick((0, 2), (-1, 1))})"
    yield "layer_norm", lambda o: f"layer_norm({o.view([3, 17])}, {o.view([17])}, {o.view([17])})"
    for f in ("isclose", "allclose"):
        yield f, lambda o: f"{f}({o.view(shape)}, {o.view(shape)}, rtol=0.25, atol={pick(0.5, 4)})"
    sizes = dict(zip("ijkl", extents(4)))
    for text in "ii ii->i iji->j ij->ji kji ij,ij i,j ij,jk,kl ij,jk,ki-> iij,jkk->ki ij,ik,il->ijl i,ij,j,k->k".split():
        yield f"einsum_{text}", lambda o: f"einsum('{text}', {', '.join(o.view([sizes[c] for c in t]) for t in text.split('->')[0].split(','))})"
    yield "einsum_ellipsis", lambda o: f"einsum('...ij,j...k{pick('', '->k...i')}', {o.view([2, 1, 3, 4])}, {o.view([pick(1, 4), 5, 2])})"
    pair = lambda *options: (pick(*options), pick(*options))
    for filters in (1, 9):
        groups, channels = pick(1, 2, 3), pick(1, 3)
        yield f"conv2d_{filters}", lambda o: (f"conv2d({o.view([2, groups * channels, 7, 8])}, {o.view([groups * filters, channels, *pair(1, 3)])}, "
                                              f"{pair(1, 2, 3)}, {pair(0, 1, 4)}, {pair(1, 2)}, {groups})")
    for f in ("max_pool2d", "avg_pool2d"):
        yield f + "_pairs", lambda o: f"{f}({o.view([2, 2, 7, 6])}, {pair(1, 2, 3)}, {pick(None, pair(1, 2))}, {pair(0, 0, 1, 3)})"
    yield "correlate_ranks", lambda o: f"correlate({o.view(shape)}, {o.view(extents(len(shape)))})"
    yield "einsum_uint8", lambda o: f"einsum('ij,kj->k', {o.view([3, 9], 0, 256, 'uint8')}, {o.view([4, 9], 0, 256, 'uint8')})"


def indexing():
    def index(o, shape, extent):
        return o.view(shape, -extent, extent, "int32")

    for subscript in "{} :,{} ...,{} 1,:,{} {},None,::-1,0 0,{} 1:,{},-1".split():
        yield f"index_{subscript}", lambda o: f"{o.view([3, 4, 5])}[{subscript.format(index(o, pick([1], [4], [2, 3]), 3))}]"
        yield f"index_assign_{subscript}", lambda o: (f"x = {o.view([3, 4, 5])}; i = {index(o, [2], 3)}; "
                                                      f"x[{subscript.format('i')}] += 1; x")
    for mask in ("x > 0", "x[:, 0, 0] > 0", ":, x[0] > 0", "1, :, x[0, 0] > 0", "x > 9"):
        yield f"mask_{mask}", lambda o: f"x = {o.view([3, 4, 5])}; x[{mask}]"
        yield f"mask_assign_{mask}", lambda o: f"x = {o.view([3, 4, 5])}; x[{mask}] {pick('= 7', '*= 2')}; x"
    yield "take_flat", lambda o: f"take({o.view([3, 4])}, [[11, 0], [-2, 5]])"
    yield "index_add_axes", lambda o: f"index_add({o.view([2, 4, 3])}, {index(o, [3, 2], 4)}, {o.view([2, 1])}, axis=1)"
    yield "nonzero", lambda o: f"stack(nonzero({o.view(extents(pick(1, 2, 3)), 0, 2, 'int32')}))"
    yield "bincount", lambda o: f"bincount({o.view([17], 0, 9, 'int32')}, {pick(None, o.view([17]))}, {pick(0, 12)})"
    for bins in ("4", "8, (-1, 1)", "[-1, 0, 0.25, 3]"):
        yield f"histogram_{bins}", lambda o: f"histogram({o.view(extents(2))}, {bins})[{pick(0, 0, 1)}]"
    for method in ("nearest", "linear", "cubic"):
        yield f"resize_{method}", lambda o: f"resize({o.view([7, 5, 3])}, {(pick(1, 2, 5, 16), pick(3, 5, 9))}, '{method}')"


def main():
    for r in range(rounds):
        for family in (smooth,) if kind == "grads" else (smooth, stepwise, shapes_and_windows, indexing):
            for name, build in family():
                o = Operands()
                formula, mode = build(o), "value"
                if kind == "grads":
                    x, mode = pick(*(k for k, v in o.items() if v.dtype.kind == "f")), ("grad", "jvp", "second")[r % 3]
                    formula = {"grad": f"grad(sin({formula}), {x})", "jvp": f"jvp({formula}, {x}, cos({x}))",
                               "second": f"grad(grad(square({formula}), {x}) * cos({x}), {x})"}[mode]
                print(json.dumps(case(f"{name}.{mode}.{r}", formula, 2e-5 if kind == "views" else 1e-3, **o), separators=(",", ":")))


if __name__ == "__main__":
    main()
