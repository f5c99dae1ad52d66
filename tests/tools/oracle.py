"""Evaluates a formula (see docs/formulas.md) in float64 with NumPy, or with JAX where it has a derivative."""
import ast
import copy
import functools
import itertools
import math
from typing import Any

import numpy as np
import scipy.special
from model_functions import model_functions
from PIL import Image
from vocabulary import vocabulary


def functions(xp, special):
    sigmoid = special.expit

    def windows(x, size, stride, padding, fill, dilation=1):
        size, stride, padding, dilation = (np.broadcast_to(v, 2).tolist() for v in (size, stride, padding, dilation))
        x = xp.pad(x, [(0, 0), (0, 0), *zip(padding, padding)], constant_values=fill)
        h, w = ((n - d * (k - 1) - 1) // s + 1 for n, k, s, d in zip(x.shape[2:], size, stride, dilation))
        taps = itertools.product(*(range(0, k * d, d) for k, d in zip(size, dilation)))
        return xp.stack([x[:, :, i :: stride[0], j :: stride[1]][:, :, :h, :w] for i, j in taps], -1)

    def assign(x, index, value):
        if xp is not np:
            return x.at[index].set(value)
        x = x.copy()
        x[index] = value
        return x

    def conv2d(x, w, stride=1, padding=0, dilation=1, groups=1):
        p = windows(x, w.shape[2:], stride, padding, 0, dilation)
        p = p.reshape(p.shape[0], groups, -1, *p.shape[2:])
        y = xp.einsum("ngchwk,gock->ngohw", p, w.reshape(groups, -1, w.shape[1], p.shape[-1]))
        return y.reshape(y.shape[0], -1, *y.shape[3:])

    def correlate(a, b):
        out = [abs(m - n) + 1 for m, n in zip(a.shape, b.shape)]

        def part(x, other, q):
            return x[tuple(slice(i, i + (o if m > n else 1)) for i, o, m, n in zip(q, out, x.shape, other.shape))]

        return sum(part(a, b, q) * part(b, a, q) for q in np.ndindex(*map(min, a.shape, b.shape)))

    def index_add(x, indices, values, axis=0):
        if xp is not np:
            return x.at[(slice(None),) * (axis % x.ndim) + (indices,)].add(values)
        x = x.copy()
        np.add.at(x, (slice(None),) * (axis % x.ndim) + (indices,), values)
        return x

    def sliding_window_view(x, window_shape, axis=None):
        return x.ravel()[np.lib.stride_tricks.sliding_window_view(np.arange(x.size).reshape(x.shape), window_shape, axis)]

    def norm(x, ord=None, axis=None, keepdims=False):
        if ord is None:  # over any number of axes
            return xp.linalg.vector_norm(x, axis=axis, keepdims=keepdims)
        return xp.linalg.norm(x, ord, axis, keepdims)

    def resize(x, shape, method="linear"):
        for axis, extent in enumerate(shape):
            old = x.shape[axis]
            if method == "nearest":
                weights = np.eye(old)[(2 * np.arange(extent) + 1) * old // (2 * extent)]
            else:  # resampling is linear, so what Pillow makes of the identity is its matrix
                kind = dict(linear=Image.Resampling.BILINEAR, cubic=Image.Resampling.BICUBIC)[method]
                weights = np.asarray(Image.fromarray(np.eye(old, dtype=np.float32)).resize((old, extent), kind))
            x = xp.moveaxis(xp.tensordot(weights, x, (1, axis)), 0, axis)
        return x

    def layer_norm(x, weight=1, bias=0, eps=1e-5, axis=-1):
        return (x - x.mean(axis, keepdims=True)) / xp.sqrt(x.var(axis, keepdims=True) + eps) * weight + bias

    same = """abs sign sqrt cbrt square exp expm1 log log1p log2 log10 sin cos tan asin acos atan atan2 sinh cosh
    tanh asinh acosh atanh floor ceil round trunc isnan isinf isfinite maximum minimum clip where pow fmod hypot
    logaddexp copysign astype zeros ones full arange linspace eye reshape permute_dims flip broadcast_to expand_dims
    squeeze concat stack roll tile repeat pad tril triu diagonal sum prod mean var std min max argmin argmax any all
    median quantile
    cumsum cumprod searchsorted take take_along_axis matmul dot einsum float16 float32 float64 int32 uint32
    int64 uint8 bool inf nan pi""".split()
    table = {name: getattr(xp, name) for name in same} | dict(
        erf=special.erf, sigmoid=sigmoid, logsumexp=special.logsumexp,
        softmax=lambda x, axis=-1: special.softmax(x, axis=axis),
        log_softmax=lambda x, axis=-1: special.log_softmax(x, axis=axis),
        relu=lambda x: xp.where(x <= 0, 0, x),
        leaky_relu=lambda x, slope=0.01: xp.where(x >= 0, x, slope * x),
        gelu=lambda x: x * (1 + special.erf(x / math.sqrt(2))) / 2,
        gelu_tanh=lambda x: x * (1 + xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
        gelu_sigmoid=lambda x: x * sigmoid(1.702 * x),
        silu=lambda x: x * sigmoid(x),
        selu=lambda x: 1.0507009873554805 * xp.where(x > 0, x, 1.6732632423543772 * xp.expm1(xp.where(x > 0, 0, x))),
        softplus=lambda x: xp.logaddexp(0, x), softsign=lambda x: x / (1 + xp.abs(x)),
        gaus=lambda x: xp.exp(-x * x), fast_gaus=lambda x: 1 / (1 + x * x), fast_tanh=lambda x: x / xp.sqrt(1 + x * x),
        gatu=lambda x: xp.tanh(x**3), gasu=lambda x: x**3 / (1 + xp.abs(x**3)), idy=lambda x: x,
        conv2d=conv2d, correlate=correlate, index_add=index_add,
        max_pool2d=lambda x, size, stride=None, padding=0: windows(x, size, stride or size, padding, -np.inf).max(-1),
        avg_pool2d=lambda x, size, stride=None, padding=0: windows(x, size, stride or size, padding, 0).mean(-1),
    )
    for name in "outer isclose allclose zeros_like ones_like full_like split matrix_transpose".split():
        table[name] = getattr(xp, name)
    table |= dict(sliding_window_view=sliding_window_view, norm=norm, layer_norm=layer_norm)
    table |= dict(nonzero=xp.nonzero, bincount=xp.bincount, histogram=xp.histogram, resize=resize)
    table |= model_functions(xp, special)
    for name in "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan atan sinh cosh tanh asinh erf sigmoid".split():
        table[name] = lambda x, f=table[name]: f(x * 1.0)  # NumPy would give float16 for uint8
    if xp is not np:
        table["abs"] = lambda x: xp.abs(x) if xp.iscomplexobj(x) else x * xp.sign(x)  # derivative 0 at 0
    return table | vocabulary(xp, special) | dict(ln=table["log"], sig=table["sigmoid"], quad=xp.square, _assign=assign, _index=np.s_)


class Program(ast.NodeTransformer):
    """Rewrites a formula as one Python expression, in which every assignment binds a fresh name."""

    def __init__(self, inputs):
        self.inputs, self.j = list(inputs), None
        self.current = {name: name for name in inputs}
        self.bindings = {}

    def text(self, node):
        return ast.unparse(self.visit(copy.deepcopy(node)))

    def within(self, names, body):
        return functools.reduce(lambda rest, name: f"(lambda {name}: {rest})({self.bindings[name]})", reversed(names), body)

    def expression(self, formula):
        *statements, last = ast.parse(formula).body
        for statement in statements:
            if isinstance(statement, ast.AugAssign):
                statement = ast.Assign([statement.target], ast.BinOp(statement.target, statement.op, statement.value))
            target, value = statement.targets[0], self.text(statement.value)
            if isinstance(target, ast.Tuple):
                whole = f"_{len(self.bindings)}"
                self.bindings[whole] = value
                for place, name in enumerate(target.elts):
                    self.current[name.id] = fresh = f"_{len(self.bindings)}"
                    self.bindings[fresh] = f"{whole}[{place}]"
                continue
            if isinstance(target, ast.Subscript):
                index = self.text(ast.Subscript(ast.Name("_index"), target.slice))
                target, value = target.value, f"_assign({self.text(target.value)}, {index}, {value})"
            self.current[target.id] = fresh = f"_{len(self.bindings)}"
            self.bindings[fresh] = value
        return self.within(list(self.bindings), self.text(last))

    def visit_Name(self, name):
        return ast.Constant(self.j) if name.id == "j" and self.j is not None else ast.Name(self.current.get(name.id, name.id))

    def visit_Subscript(self, node):
        self.generic_visit(node)
        return ast.Name(self.inputs[node.slice.value]) if getattr(node.value, "id", None) == "I" else node

    def visit_Call(self, call):
        if call.func.id in ("sumJs", "prodJs"):
            outer, terms = self.j, []
            for j in range(len(self.inputs)):
                self.j = j
                terms.append(f"({self.text(call.args[0])})")
            self.j = outer
            return ast.parse(("+" if call.func.id == "sumJs" else "*").join(terms), mode="eval").body
        self.generic_visit(call)
        if call.func.id in ("grad", "jvp"):
            names, x = list(self.bindings), call.args[1].id
            later = names[names.index(x) + 1 :] if x in names else names
            call.args[0] = ast.parse(f"lambda {x}: {self.within(later, ast.unparse(call.args[0]))}", mode="eval").body
        return call


def evaluate(formula, inputs):
    if "grad(" in formula or "jvp(" in formula:
        import jax

        jax.config.update("jax_enable_x64", True)
        xp, scope = jax.numpy, functions(jax.numpy, jax.scipy.special)
        for name in ("softmax", "log_softmax"):
            scope[name] = getattr(jax.nn, name)
        scope["grad"] = lambda f, x: jax.grad(lambda v: f(v).sum())(x)
        scope["jvp"] = lambda f, x, v: jax.jvp(f, (x,), (v,))[1]
    else:
        xp, scope = np, functions(np, scipy.special)
    wide = {k: xp.array(v, dtype=np.float64 if v.dtype.kind == "f" else v.dtype) for k, v in inputs.items()}
    with np.errstate(all="ignore"):
        return np.asarray(eval(Program(inputs).expression(formula), scope | wide))


def to_json(x):
    data = [v if not isinstance(v, float) or math.isfinite(v) else str(v) for v in x.ravel().tolist()]
    return dict(shape=list(x.shape), data=[float(f"{v:.12g}") if isinstance(v, float) else v for v in data])


def from_json(t):
    return np.array([float(v) if isinstance(v, str) else v for v in t["data"]], t.get("dtype", "float64")).reshape(t["shape"])


def case(id: str, formula: str, tolerance: float | None = 1e-5, *, relative_tolerance: float | None = None,
         **inputs: Any) -> dict[str, Any]:
    """A tolerance of None is left out."""
    bounds = dict(tolerance=tolerance, relative_tolerance=relative_tolerance)
    arrays = {k: v if isinstance(v, np.ndarray) else np.array(v, np.float32) for k, v in inputs.items()}
    return dict(id=id, formula=formula, inputs={k: dict(dtype=v.dtype.name, **to_json(v)) for k, v in arrays.items()},
                expect=to_json(evaluate(formula, arrays)), **{k: v for k, v in bounds.items() if v is not None})


def agrees(got: np.ndarray, want: np.ndarray, tolerance: float | None = None,
           relative_tolerance: float | None = None) -> bool:
    got, want = got.astype(np.float64), want.astype(np.float64)
    sizes = (tolerance, np.maximum(1, abs(want))), (relative_tolerance, abs(want))
    with np.errstate(all="ignore"):
        allowed = functools.reduce(np.minimum, [bound * size for bound, size in sizes if bound is not None])
        return got.shape == want.shape and bool(np.all(np.where(
            np.isfinite(want), abs(got - want) <= allowed,
            (got == want) | (np.isnan(got) & np.isnan(want)))))
