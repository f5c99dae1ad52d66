"""Derivatives, `vmap`, `compile`, `explain` and WGSL, beside closed forms."""

import gc
from types import SimpleNamespace

import gridstride as xp
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

X = np.linspace(-1, 2, 12).reshape(4, 3)
W = np.array([0.5, -1.0, 2.0])


def loss(parameters, x):
    return xp.sum((x @ parameters["w"] + parameters["b"]) ** 2)


def test_gradients_have_the_form_of_their_arguments():
    value, (by_parameters, by_x) = xp.value_and_grad(loss, (0, 1))({"w": xp.asarray(W), "b": 0.25}, xp.asarray(X))
    errors = X @ W + 0.25
    assert_allclose(value, errors @ errors)
    assert list(by_parameters) == ["w", "b"]
    assert_allclose(by_parameters["w"], 2 * errors @ X)
    assert_allclose(by_parameters["b"], 2 * errors.sum())
    assert_allclose(by_x, 2 * np.outer(errors, W))


def test_transforms_nest():
    curvature = xp.compile(xp.vmap(xp.grad(xp.grad(xp.sin))))
    assert_allclose(curvature(xp.asarray(W)), -np.sin(W))
    value, slope = xp.jvp(xp.grad(lambda w: xp.sum(w**3)), (xp.asarray(W),), (xp.ones(3),))
    assert_allclose(value, 3 * W**2)
    assert_allclose(slope, 6 * W)


def test_derivatives_go_through_writes_to_views():
    def overwritten(w):
        y = w.copy()
        tail = y[1:]
        tail *= w[0]
        return xp.sum(y), {"tail": tail}

    slope, further = xp.grad(overwritten, has_aux=True)(xp.asarray(W))
    assert_allclose(slope, [1 + W[1] + W[2], W[0], W[0]])
    assert_allclose(further["tail"], W[1:] * W[0])


def test_vmap_takes_axes():
    got = xp.vmap(lambda column, w: column[:3] * w, in_axes=(1, None), out_axes=1)(xp.asarray(X), xp.asarray(W))
    assert_allclose(got, X[:3] * W[:, None])


def test_compile_traces_once_for_each_shape_and_option():
    traced = []

    @xp.compile
    def scaled(x, *, factor):
        traced.append((x.shape, factor))
        return x * factor, x.sum()

    x = xp.asarray(X)
    for rows, factor in [(x, 2), (x + 1, 2), (x[1:], 2), (x, 3), (x, 2)]:
        product, total = scaled(rows, factor=factor)
        assert_allclose(product, np.asarray(rows) * factor)
        assert_allclose(total, np.asarray(rows).sum())
    assert traced == [((4, 3), 2), ((3, 3), 2), ((4, 3), 3)]
    assert_allclose(x, X)


@pytest.mark.parametrize("transform", [xp.grad, xp.vmap, xp.compile])
def test_mistakes_inside_reach_the_caller(transform):
    with pytest.raises(ZeroDivisionError):
        transform(lambda x: 1 / 0)(xp.ones(2))
    with pytest.raises(ValueError, match="read-only"):
        transform(lambda x: x.__setitem__(..., 0))(xp.ones(2))


def test_no_derivative_is_lost_in_silence():
    w = xp.asarray(W)
    assert_allclose(xp.grad(lambda w: (np.sin(w) * w).sum())(w), np.cos(W) * W + np.sin(W))
    assert float(xp.grad(lambda b: w.sum() * b)(np.float32(3))) == W.sum()
    for function in (lambda w: xp.asarray(scipy.special.j0(w)).sum(), lambda w: xp.quantile(w, w[0])):
        with pytest.raises(TypeError, match="stop_gradient"):
            xp.grad(function)(w)
    with pytest.raises(TypeError, match="SimpleNamespace"):
        xp.grad(lambda pair: pair[0].sum())((w, SimpleNamespace(w=w)))


def test_what_a_transform_cannot_follow_is_refused():
    class Model:
        def __init__(self):
            self.w = xp.ones(2)

    with pytest.raises(TypeError, match="Model"):
        xp.compile(lambda model: model.w * 2)(Model())
    with pytest.raises(TypeError, match="argument 1"):
        xp.vmap(xp.multiply)(xp.ones((2, 2)), [1.0, 2.0])
    held = xp.zeros(2)
    for transform in (xp.compile, xp.vmap):
        with pytest.raises(ValueError, match="from outside"):
            transform(held.__iadd__)(xp.ones(2))
    assert held.tolist() == [0, 0]


def test_a_compiled_function_cannot_read():
    with pytest.raises(ValueError, match="compile"):
        xp.compile(lambda x: x if x.sum() > 0 else -x)(xp.ones(2))


def test_a_chain_is_one_kernel():
    x = xp.asarray(X)
    y, before = xp.tanh(x[1:] * 2 + x[:-1]) - 1, x.device.counters()["launches"]
    assert "tanh" in xp.explain(y)
    assert_allclose(y, np.tanh(X[1:] * 2 + X[:-1]) - 1, atol=1e-14)
    assert x.device.counters()["launches"] - before == 1


@pytest.mark.parametrize("device", ["wgpu", "opencl"])
def test_a_function_in_wgsl(device):
    body = "return select(0.0, x * k, x > 0.0);"
    ramp = xp.WgslFunction(["x", "k"], body, derivative=lambda x, k: ((x > 0) * k, xp.maximum(x, 0)))
    w = xp.asarray(W, xp.float32, device=device)
    assert ramp(w, 3).tolist() == [1.5, 0, 6]
    assert xp.grad(lambda w: xp.sum(ramp(w, 3)))(w).tolist() == [3, 0, 3]
    with pytest.raises(ValueError, match="nothing"):
        xp.WgslFunction(["x"], "return nothing;")(w)


@pytest.mark.parametrize(
    "step",
    [
        xp.eval,
        xp.grad(lambda x: xp.sum(x * x)),
        lambda x: xp.jvp(xp.sin, (x,), (x,)),
        xp.vmap(xp.sin),
        xp.compile(lambda x: {"y": [xp.sin(x)]}),
    ],
)
def test_arrays_are_freed_without_the_collector(step):
    """It does not know that a device is running out of memory."""
    used = []
    gc.disable()
    try:
        for _ in range(3):
            xp.eval(step(xp.asarray(X, dtype=xp.float32)))
            used.append(xp.Device().counters()["bytes_in_use"])
    finally:
        gc.enable()
    assert used == used[:1] * 3


@pytest.mark.parametrize("transform", [xp.compile, xp.vmap])
@pytest.mark.parametrize("function", [xp.linalg.inv, xp.linalg.cholesky, lambda a: xp.linalg.eigvalsh(a / a)])
def test_a_bad_matrix_keeps_its_exception(transform, function):
    with pytest.raises(np.linalg.LinAlgError, match="matrix 0 of the batch"):
        np.asarray(transform(function)(xp.zeros((2, 3, 3))))
