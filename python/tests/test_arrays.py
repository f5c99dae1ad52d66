"""Values, types and exceptions beside NumPy's, and the ways in and out."""

import copy
import doctest
import operator
import pickle
import re
from pathlib import Path

import gridstride as xp
import numpy as np
import pytest

GIVEN = {
    "x": np.linspace(-2, 3, 12).reshape(3, 4),
    "f": np.linspace(0.5, 4, 4, dtype=np.float32),
    "n": np.array([[3, -1, 4, 1], [5, 9, -2, 6]]),
    "i": np.array([2, 0, 2, 1], np.int32),
    "u": np.array([1, 200, 200, 7], np.uint8),
    "b": np.array([True, False, True, True]),
    "z": np.array([1 + 2j, -3j, 0.5, 2 - 1j]),
    "a": np.array([[4.0, 1.0], [1.0, 3.0]]),
}

EXPRESSIONS = """
x + f; f * 2.5; n / 2; i / i[0]; n // 2; x // 0.3; 7 // f; n % -3; i ** 2; 2.0 ** i; u + u; u * f; i + f; i + u; b + 1; b * 0.5; f + 1j
~b; u << 1; n & i; n > 0.5; x @ f; 1 - x; abs(z); -n; z * f; divmod(n, 4); np.float32(2) * f; np.ones(4) + f; f + [1, 2, 3, 4]
xp.sqrt(i); xp.exp(n); xp.sin(f); xp.floor(n); xp.where(b, x, 0); xp.where(b, 1, 2.5); xp.clip(n, 0, 4); xp.maximum(i, 1.5)
xp.sum(u); xp.sum(b); xp.sum(i); xp.prod(f); xp.mean(n, axis=0); xp.cumsum(u); x.std(1, ddof=1); xp.var(i); x.var(0, ddof=0.5); xp.std(f, correction=-1); xp.median(n)
xp.argmax(x, axis=1); xp.argsort(i, stable=True); xp.sort(n); xp.count_nonzero(n, axis=0); xp.nonzero(b); xp.searchsorted(f, x)
xp.unique(i); xp.unique(z); xp.unique_counts(u); xp.bincount(i); xp.histogram(x, 3); xp.quantile(x, 0.3); xp.diff(n); xp.isin(i, n)
xp.isin(i, u.astype('uint32')); xp.isin(7, u.astype('uint64')); xp.searchsorted(f[:1] + 2**24, i + 2**24); xp.isin(u, [7, 300])
xp.concatenate([f, i]); xp.stack([n, n], axis=-1); xp.tile(u, 2); xp.repeat(f, i); xp.roll(x, 1); xp.pad(n, 1); xp.split(f, 2)
x[i]; x[:, b]; x[1, ::-2]; x[[0, 2], [1, 3]]; x[None, ..., 0]; x[x > 0]; x[b[:0]]; x.T.reshape(2, -1); xp.take_along_axis(x, i[None], 0)
xp.zeros(2); xp.ones((1, 2), dtype=int); xp.full(2, 7); xp.arange(3); xp.arange(0, 1, 0.25); xp.eye(2); xp.linspace(0, 9, 53, endpoint=False)
xp.asarray([1, 2.5]); xp.asarray([[True]]); xp.asarray([f[0], f[1]]); xp.asarray(2**63); x.astype(int); xp.meshgrid(f, i)
xp.linalg.solve(a, f[:2]); xp.linalg.inv(a); xp.linalg.det(a); xp.linalg.eigvalsh(a); xp.linalg.svdvals(n); xp.linalg.norm(i)
xp.linalg.cholesky(a); xp.einsum("ij,j", x, f); xp.outer(i, u); xp.trace(n); xp.fft.fft(i); xp.fft.rfft(f); xp.fft.fftfreq(4)
u == -1; u < 300; xp.where(b); xp.mean(0.1, dtype=float); xp.sort(xp.concatenate([xp.real(z), z.imag]))
np.sin(f); np.maximum(0, n); np.sum(x, axis=0); np.mean(f); np.transpose(x); np.reshape(x, -1)
"""


def evaluated(expression, module):
    return eval(expression, {"xp": module, "np": np} | {name: module.asarray(value) for name, value in GIVEN.items()})


@pytest.mark.parametrize("expression", re.split(r"; |\n", EXPRESSIONS.strip()))
def test_values_and_types_are_numpys(expression):
    got, want = (evaluated(expression, module) for module in (xp, np))
    for ours, theirs in zip(got, want, strict=True) if isinstance(want, (tuple, list)) else [(got, want)]:
        assert isinstance(ours, xp.Array)
        tolerance = 8 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("x + a", ValueError, r"\[3, 4\] and \[2, 2\]"),
        ("x @ a", ValueError, r"\[3, 4\]"),
        ("x.reshape(5)", ValueError, "5"),
        ("xp.sum(x, axis=2)", np.exceptions.AxisError, "axis 2"),
        ("x[3]", IndexError, "3"),
        ("x[0, 0, 0]", IndexError, "ind"),
        ("x[[0, 3]]", IndexError, "out of range"),
        ("x[0.5]", IndexError, "float"),
        ("x[:, b[:2]]", IndexError, "2"),
        ("x.__setitem__(b[:2], 0)", IndexError, "2"),
        ("x & 1", TypeError, "float64"),
        ("x + 'text'", TypeError, "str"),
        ("xp.sin(None)", TypeError, "sin"),
        ("xp.sum(x, axis=1.5)", TypeError, "axis"),
        ("xp.zeros(2, dtype='nonsense')", TypeError, "nonsense"),
        ("xp.zeros(-1)", ValueError, "-1"),
        ("xp.asarray([[1], [2, 3]])", ValueError, "inhomogeneous"),
        ("u + 300", OverflowError, "300"),
        ("bool(x)", ValueError, "truth value"),
        ("float(x)", TypeError, "rank 0"),
        ("xp.linalg.inv(a * 0)", np.linalg.LinAlgError, "singular"),
        ("xp.linalg.cholesky(-a)", np.linalg.LinAlgError, "positive definite"),
    ],
)
def test_mistakes_raise_at_the_call_as_in_numpy(expression, error, words):
    with pytest.raises(error, match=words):
        evaluated(expression, xp)
    with pytest.raises((error, TypeError) if "text" in expression else error):
        evaluated(expression, np)


@pytest.mark.parametrize("name", GIVEN)
def test_the_ways_in_and_out_keep_the_elements(name):
    want = GIVEN[name].T[::-1]
    x = xp.asarray(want)
    ways = [x, pickle.loads(pickle.dumps(x)), copy.deepcopy(x), xp.from_dlpack(want.copy()), x.to_device("cpu")]
    for got in [*map(np.asarray, ways), np.from_dlpack(x), np.array(x.tolist(), want.dtype)]:
        np.testing.assert_array_equal(got, want, strict=True)


def test_numpys_own_functions_write_where_they_are_told():
    total = alias = np.ones(3)
    total += xp.arange(3)
    x = xp.zeros(3)
    np.multiply(total, xp.asarray(2), out=x)
    assert (total is alias, alias.tolist(), x.tolist()) == (True, [1, 2, 3], [2, 4, 6])
    assert np.gcd(xp.asarray([4, 9]), 6).tolist() == [2, 3]
    with pytest.raises(TypeError, match="assign"):
        np.add.at(x, [0], 1)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("number", [-1e300, 2**200, 2 + 1e300j])
def test_a_number_past_the_range_of_float32_is_rounded_as_in_numpy(dtype, number):
    given = np.array([1, np.inf, -np.inf, np.nan], dtype)
    for combine in (operator.add, operator.eq):
        with np.errstate(all="ignore"):
            want = combine(given, number)
        got = np.asarray(combine(xp.asarray(given), number))
        np.testing.assert_array_equal([got.real, got.imag], [want.real, want.imag], strict=True)


def test_a_comparison_with_too_large_a_number_is_not_guessed_for_floats():
    with pytest.raises(OverflowError, match="float16"):
        _ = xp.asarray([1, xp.inf, xp.nan], xp.float16) < 1e10


def test_lists_take_the_default_types():
    assert sorted(xp.permutation([16777217.0, 2**40], 0).tolist()) == [16777217, 2**40]


def test_a_stored_pickle_loads_without_its_device():
    stored = b"cgridstride._methods\nunpickle\n((I1\nI2\nlcgridstride._methods\nunpickle_device\n(Vwgpu:99\ntRtR."
    x = pickle.loads(stored)
    assert (x.tolist(), x.device) == ([1, 2], xp.Device())


def test_an_upload_keeps_nothing_of_its_source():
    host = np.zeros(3, ">f4")
    x = xp.asarray(host)
    host[0] = 1
    np.asarray(x)[1] = 1
    assert (x.dtype, x.tolist()) == (xp.float32, [0, 0, 0])


def test_devices():
    info = xp.__array_namespace_info__()
    assert {device.name.split(":")[0] for device in info.devices()} == {"cpu", "opencl", "wgpu"}
    assert xp.ones(1).device == info.default_device() == xp.Device(info.default_device().name)
    there = xp.arange(3, device="wgpu")
    assert (there * 2).device == xp.zeros_like(there).device == xp.Device("wgpu")
    with pytest.raises(ValueError, match="device"):
        there + there.to_device("cpu")
    with pytest.raises(ValueError, match="cuda"):
        xp.Device("cuda")


def test_the_manual_and_the_docstrings_are_right():
    manual = doctest.testfile(str(Path(__file__).parents[2] / "docs" / "python.md"), module_relative=False)
    for failed, attempted in (manual, doctest.testmod(xp)):
        assert attempted > 0 and failed == 0


def test_fill_and_sort_write_through_views():
    host = np.array([[3, 1, 2], [9, 7, 8], [0, 5, 4]])
    x = xp.asarray(host)
    for array in (host, x):
        array[1:].sort()
        array.T[0].fill(6)
        array[:, 1:].sort(axis=0)
    assert x.tolist() == host.tolist()


def test_a_write_through_a_view_of_everything_fuses():
    host = np.arange(24.0).reshape(2, 3, 4)
    x = xp.asarray(host)
    before = x.device.counters()["launches"]
    for array in (host, x):
        view = array.transpose(2, 0, 1)[::-1]
        view *= [1, 2, 3]
        view[view > 30] = 0
    assert x.device.counters()["launches"] == before
    assert x.tolist() == host.tolist()
