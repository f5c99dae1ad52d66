#!/usr/bin/env python3
"""Prints the cases whose digits `float32` loses on the way: tests/cases/ranges.jsonl.

The expected values come from exact arithmetic or from NumPy in 64 bits, and their tolerance is relative.
"""

import bisect
import json
import math
import operator
from fractions import Fraction

import numpy as np
from oracle import to_json

INF, NAN = math.inf, math.nan
#: Of a result that is rounded once to `float32`, and of one that takes a few steps there.
ONCE, FEW = 6.1e-8, 2e-6
rng = np.random.default_rng(1)
f32 = lambda values: np.array(values, np.float32)


def table(x):
    x = np.asarray(x)
    return to_json(x) | {"data": [v if math.isfinite(v) else str(v) for v in x.ravel().tolist()]}


def case(name, formula, want, dtype, tolerance=0.0, **inputs):
    inputs = {key: {"dtype": x.dtype.name} | table(x) for key, x in inputs.items()}
    expect = {"dtype": dtype} | table(want)
    print(
        json.dumps(
            {"id": name, "formula": formula, "inputs": inputs, "expect": expect, "relative_tolerance": tolerance},
            separators=(",", ":"),
        )
    )


def refused(name, formula, words):
    print(json.dumps({"id": name, "formula": formula, "inputs": {}, "error": words}, separators=(",", ":")))


def rounded(value, dtype="float32"):
    """An exact number as a float that overflows and underflows as the type does."""
    info = np.finfo(dtype)
    return 0.0 if abs(value) < info.tiny else INF * (1 if value > 0 else -1) if abs(value) > info.max else float(value)


def products():
    for dtype, big, tolerance in ("float32", 1e30, 2e-5), ("float64", 1e250, 1e-13):
        for count in 2, 35:
            x = np.array([big] * count + [1 / big] * count, dtype) * rng.uniform(0.9, 1.1, 2 * count).astype(dtype)
            exact = [Fraction(float(v)) for v in x]
            running = [math.prod(exact[: k + 1]) for k in range(len(x))]
            name = f"{dtype}.{2 * count}"
            case(f"prod.{name}", "prod(x)", float(running[-1]), dtype, tolerance, x=x)
            case(f"cumprod.{name}", "cumprod(x)", [rounded(v, dtype) for v in running], dtype, tolerance, x=x)
            others = [float(running[-1] / v) for v in exact]
            case(f"prod_gradient.{name}", "grad(prod(x), x)", others, dtype, tolerance, x=x)
            case(f"cumprod_gradient.{name}", "grad(cumprod(x)[-1], x)", others, dtype, tolerance, x=x)
            case(
                f"cumprod_tangent.{name}",
                "jvp(cumprod(x), x, x)[-1]",
                len(x) * float(running[-1]),
                dtype,
                tolerance,
                x=x,
            )
    case("prod_gradient.zero", "x = arange(64.0); grad(prod(x), x)", [INF] + [0.0] * 63, "float32")
    case("cumprod_gradient.zero", "x = arange(64.0); grad(cumprod(x), x)", [INF] + [0.0] * 63, "float32")
    there_and_back = "x = concat([full((40000, 3), 2.0 ** -100), full((40000, 3), 2.0 ** 100)])"
    case("prod.long", f"{there_and_back}; prod(x, 0)", [1.0] * 3, "float32")
    case("cumprod.long", f"{there_and_back}; cumprod(x, 0)[-2:, 0]", [2.0**-100, 1.0], "float32")
    case("prod.huge_exponent", "prod(full(2 ** 25, 1e38))", INF, "float32")
    x = f32([[0, INF, 1, 1, 1], [-2, INF, 1, 1, 1], [NAN, 1, 1, 1, 0]])
    case("prod.special", "prod(x, 1)", [NAN, -INF, NAN], "float32", x=x)
    case("cumprod.special", "cumprod(x, 1)[:, :3]", [[0, NAN, NAN], [-2, -INF, -INF], [NAN] * 3], "float32", x=x)


def integers():
    for dtype, start in ("int32", 1_700_000_000), ("int32", -(2**31)), ("uint32", 2**32 - 100), ("int64", 17 * 10**17):
        x, name = np.array([start + int(k) for k in rng.integers(0, 99, 21)], dtype), f"{dtype}.{start}"
        values, small = x.tolist(), (x - x.min()).astype(float)
        case(f"mean.{name}", "mean(x)", float(np.float32(sum(values) / 21)), "float32", x=x)
        case(f"spread.{name}", "[var(x), std(x, ddof=1)]", [small.var(), small.std(ddof=1)], "float32", FEW, x=x)
        want = (small - small.mean()) / np.sqrt(small.var() + 1e-5)
        case(f"layer_norm.{name}", "layer_norm(x) + 4", want + 4, "float32", FEW, x=x)
        want = np.exp(small - small.max())
        case(f"softmax.{name}", "max(softmax(x))", want.max() / want.sum(), "float32", FEW, x=x)
        counts = "counts * (edges.dtype == float64)" if dtype == "int64" else "counts * (edges.dtype == float32)"
        for bins in 4, 7:
            want = np.bincount(
                [min((v - min(values)) * bins // int(np.ptp(x)), bins - 1) for v in values], minlength=bins
            )
            case(f"histogram.{name}.{bins}", f"counts, edges = histogram(x, {bins}); {counts}", want, "int32", x=x)
        case(f"histogram_of_one.{name}", f"counts, edges = histogram(x[:1], 4); {counts}", [0, 0, 1, 0], "int32", x=x)
        floats = np.array([start, np.nextafter(np.float32(start), np.float32(INF)), -INF, INF, NAN, 0.5], np.float32)
        for symbol, holds in ("<", operator.lt), (">=", operator.ge), ("==", operator.eq), ("!=", operator.ne):
            want = [[holds(v, f) for f in floats.tolist()] for v in values[:4] + [start]]
            case(
                f"compare.{name}.{symbol}",
                f"x[:, None] {symbol} y",
                want,
                "bool",
                x=np.append(x[:4], x.dtype.type(start)),
                y=floats,
            )
        ordered = sorted(values)
        for side, search in ("left", bisect.bisect_left), ("right", bisect.bisect_right):
            want = [21 if math.isnan(f) else search(ordered, f) for f in floats.tolist()]
            case(f"search_integers.{name}.{side}", f"searchsorted(sort(x), y, '{side}')", want, "int32", x=x, y=floats)
            edges = sorted(floats[:4].tolist())
            want = [search(edges, v) for v in [*values, start]]
            case(
                f"search_floats.{name}.{side}",
                f"searchsorted(y, x, '{side}')",
                want,
                "int32",
                x=np.append(x, x.dtype.type(start)),
                y=f32(edges),
            )
        if dtype != "int64":
            cut = values[0] + 0.5
            want = [[abs(v - cut) <= 2, v == start + 1] for v in values]
            formula = f"stack([isclose(x, {cut}, 0, 2), isclose({start + 1}.0, x, 0, 0)], 1)"
            case(f"isclose.{name}", formula, want, "bool", x=x)
            case(f"std_as.{name}", "std(x, dtype=float32)", small.std(), "float32", FEW, x=x)
            want = [[v > cut, v <= cut - 0.5, cut > v, v < 1e30, v > -1e30, v == cut] for v in values]
            formula = f"stack([x > {cut}, x <= {cut - 0.5}, {cut} > x, x < 1e30, x > -1e30, x == {cut}], 1)"
            case(f"compare_literals.{name}", formula, want, "bool", x=x)
            case(f"compare_list.{name}", f"x[:2] == [{values[0]}.0, {values[1] + 1}.0]", [True, False], "bool", x=x)
            case(f"search_literal.{name}", f"searchsorted(sort(x), {cut})", bisect.bisect(ordered, cut), "int32", x=x)
            ends = (start - 50.5, start + 149.5)
            case(f"histogram_range.{name}", f"histogram(x, 8, {ends})[0]", np.histogram(x, 8, ends)[0], "int32", x=x)
    x = np.array([2**30 + 1, -(2**30), 2**31 - 1, -(2**31) + 4], np.int32)
    case(
        "cancelling",
        "[mean(x), median(x), mean(x[:2]), avg_pool2d(x[None, None, None], (1, 4))[0, 0, 0, 0]]",
        [1.0, 0.5, 0.5, 1.0],
        "float32",
        x=x,
    )
    case("histogram.whole_range", "histogram(x, 4)[0]", np.histogram(x, 4)[0], "int32", x=x)
    case(
        "histogram.many_bins",
        "nonzero(histogram(x, 100000)[0])[0]",
        np.histogram(x, 100000)[0].nonzero()[0],
        "int32",
        x=x,
    )
    refused("histogram.narrow", "histogram(arange(3), 4, (2.0 ** 60, 2.0 ** 60 + 256))", ["too narrow"])
    case("mean.long", "mean(where(arange(3000000) % 2 == 0, 2147483647, -2147483640))", 3.5, "float32")
    case("mean.bytes", "mean(astype(arange(3000001) % 256, uint8))", (np.arange(3000001) % 256).mean(), "float32", ONCE)
    case(
        "quantile", "quantile(x, 0.3)", 16777217 + 0.3 * 4, "float32", ONCE, x=np.array([16777217, 16777221], np.int32)
    )


def literals():
    one = np.ones(1)
    for text, want in [
        ("atan(1) * 4", math.pi),
        ("-tanh(0.5) / 3", -math.tanh(0.5) / 3),
        ("hypot(0.1, 2)", math.hypot(0.1, 2)),
        ("erf(abs(-1) * 0.1)", math.erf(0.1)),
        ("round(2.345678, 3)", 2.346),
        ("sum([0.1, 0.7])", 0.1 + 0.7),
        ("maximum(0.1, 0.2) ** 2", 0.2**2),
        ("astype(0.1, float32)", float(np.float32(0.1))),
    ]:
        case(f"literal.{text}", f"c = {text}; x * c", [want], "float64", 1e-15, x=one)
    case("literal.list", "x * [[sinh(1), 0.1]]", [[math.sinh(1), 0.1]], "float64", 1e-15, x=one)
    case("literal.converted", "astype(atan(1), float64)", math.pi / 4, "float64", 1e-15)
    case("literal.select", "where(x > 0, astype(0.1, float64), 0.2)", [0.1], "float64", x=one)
    case("literal.types_stay", "x * atan(1)", [math.pi / 4], "float32", FEW, x=np.ones(1, np.float16))
    case("literal.full_is_rounded", "x == full((), 16777217.0)", [True], "bool", x=np.array([16777216], np.int32))


def ranges():
    for dtype, scales, tolerance in ("float32", (1e-25, 1e25), FEW), ("float64", (1e-200, 1e200), 1e-13):
        for scale in scales:
            for name, count in ("short", 2), ("row", 300), ("column", 40):
                x = (rng.uniform(1, 2, count) * scale).astype(dtype)
                unit, name = x.astype(float) / scale, f"{dtype}.{scale}.{name}"
                view = "x[:, None] * [1, 1]" if "column" in name else "x[:, None]"
                want = [np.linalg.norm(unit) * scale, np.linalg.norm(unit, 3) * scale, np.linalg.norm(unit, -2) * scale]
                formula = f"y = {view}; [norm(y, axis=0)[0], norm(y, 3, 0)[0], norm(y, -2, 0)[0], std(y, 0)[0]]"
                case(f"norm.{name}", formula, [*want, unit.std() * scale], dtype, 4 * tolerance, x=x)
            case(f"norm_gradient.{name}", "grad(norm(x), x)", unit / np.linalg.norm(unit), dtype, tolerance, x=x)
    case("norm.low_order", "norm(full(100, 1e-10), 0.05)", 1e30, "float32", 1e-4)
    case("norm.low_negative_order", "norm([1e-20, 1e20], -0.05)", (10 + 0.1) ** -20, "float32", 1e-4)
    case("norm_gradient.low_order", "grad(norm(x, 0.5), x)", [1e25, 1], "float32", 1e-4, x=f32([1e-25, 1e25]))
    for count in 3, 300:
        formula = f"x = where(arange({count}) == 1, nan, 2.0); [softmax(x)[0], log_softmax(x)[0], norm(x), std(x)]"
        case(f"rows.nan.{count}", formula, [NAN] * 4, "float32")
    case("norm.special", "norm(x, axis=1)", [0, INF, NAN], "float32", x=f32([[0, 0], [-INF, 1], [NAN, 1e30]]))
    for count in 3, 300, 20000:
        rest, formula = (count - 1) * math.exp(-30), f"x = where(arange({count}) == 1, 0, -30.0)"
        case(
            f"log_softmax.{count}",
            f"{formula}; [log_softmax(x)[1], logsumexp(x)]",
            [-math.log1p(rest), math.log1p(rest)],
            "float32",
            2 * FEW,
        )
        case(f"log_softmax.ties.{count}", f"log_softmax(zeros({count}))[1]", -math.log(count), "float32", FEW)
    case(
        "logsumexp.special",
        "logsumexp(x, 1)",
        [-INF, INF, NAN, 0],
        "float32",
        x=f32([[-INF] * 5, [INF, 0, 0, 1, 1], [NAN, 0, 0, 1, 1], [0] + [-INF] * 4]),
    )


def gradients():
    x = f32([[0, 0, 0], [2, 2, 2]])
    case("flat.std", "grad(std(x, 1), x)", np.zeros((2, 3)), "float32", x=x)
    case("flat.std_tangent", "jvp(std(x, 1), x, x + [1, 2, 3])", np.zeros(2), "float32", x=x)
    case("flat.atan2", "grad(atan2(x[0], x[0]), x)", np.zeros((2, 3)), "float32", x=x)
    for order in 2, 3, 0.5, -1:
        want = [[0] * 3, [3 ** (1 / order - 1)] * 3]
        case(f"flat.norm.{order}", f"grad(norm(x, {order}, 1), x)", want, "float32", FEW, x=x)
    x = f32([[-INF, -INF], [INF, 0], [1, 1]])
    case("flat.logsumexp", "grad(logsumexp(x, 1), x)", [[0, 0], [1, 0], [0.5, 0.5]], "float32", FEW, x=x)
    case("flat.logsumexp_tangent", "jvp(logsumexp(x, 1), x, 1)", [0, 1, 1], "float32", FEW, x=x)


def tuples():
    refused("tuple.index", "x = zeros(50257, float16); x[50001] = 1; top_k(x, 1)", ["changes an integer"])
    refused("tuple.count", "(ones(1), full(1, 16777217))", ["changes an integer"])
    refused("tuple.literal", "[ones((), float16), 2049]", ["changes an integer"])
    case("tuple.unchanged", "x = zeros(50257, float16); x[2048] = 1; top_k(x, 1)", [[1], [2048]], "float16")


for family in products, integers, literals, ranges, gradients, tuples:
    family()
