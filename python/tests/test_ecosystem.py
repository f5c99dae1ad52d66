"""scikit-learn, SciPy and xarray on our arrays, beside the same calls on NumPy's."""

import gridstride as xp
import numpy as np
import pytest
import scipy.fft
import scipy.signal
import scipy.stats
import xarray
from sklearn import clone, config_context
from sklearn.datasets import make_blobs, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.utils import all_estimators, get_tags
from sklearn.utils._test_common.instance_generator import (
    SKIPPED_ESTIMATORS,
    _construct_instances,
    _yield_instances_for_check,
)
from sklearn.utils._testing import set_random_state
from sklearn.utils.estimator_checks import _enforce_estimator_tags_X, _enforce_estimator_tags_y, check_array_api_input

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

METHODS = ("score_samples", "decision_function", "predict", "predict_log_proba", "predict_proba", "transform")


def declared_estimators():
    """With the settings in which scikit-learn itself tests them on other libraries."""
    kinds = [kind for _, kind in all_estimators() if kind not in SKIPPED_ESTIMATORS]
    usual = [estimator for kind in kinds for estimator in _construct_instances(kind)]
    variants = [variant for estimator in usual for variant in _yield_instances_for_check(check_array_api_input, estimator)]
    return [estimator for estimator in variants if get_tags(estimator).array_api_support]


def outcomes(estimator, x, y):
    """Its fitted arrays, and what each of its methods gives."""
    model = clone(estimator)
    set_random_state(model)
    takes_samples = get_tags(model).input_tags.two_d_array
    given = (x, y) if takes_samples else (y,)
    found = {name: value for name, value in vars(model.fit(*given)).items() if hasattr(value, "__array_namespace__")}
    found |= {name: getattr(model, name)(given[0]) for name in METHODS if hasattr(model, name)}
    if hasattr(model, "score"):
        found["score"] = model.score(x, y)
    if isinstance(model, LinearDiscriminantAnalysis):
        # It leaves the signs of its singular vectors as they come.
        signs = found["scalings_"][0, :] / abs(found["scalings_"][0, :])
        found |= {name: found[name] * signs for name in ("scalings_", "transform")}
    return found


@pytest.mark.parametrize("estimator", declared_estimators(), ids=lambda estimator: type(estimator).__name__)
def test_estimators_that_declare_support(estimator):
    # With redundant features, as in scikit-learn's own check, some components would be arbitrary.
    x, y = make_classification(120, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
    x, y = _enforce_estimator_tags_X(estimator, x), _enforce_estimator_tags_y(estimator, y)
    want = outcomes(estimator, x, y)
    with config_context(array_api_dispatch=True):
        got = outcomes(estimator, xp.asarray(x), xp.asarray(y))
    assert any(isinstance(value, xp.Array) for value in got.values())
    for name, value in want.items():
        np.testing.assert_allclose(np.asarray(got[name]), value, rtol=1e-9, atol=1e-11, err_msg=name)
    # Its own check, that types and devices are kept.
    if get_tags(estimator).input_tags.two_d_array:
        check_array_api_input(type(estimator).__name__, estimator, "gridstride", dtype_name="float32", check_sample_weight=True)


def test_estimators_are_found():
    assert {PCA, Ridge, GaussianMixture} <= set(map(type, declared_estimators()))


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_mixture_finds_separate_clusters(covariance_type):
    """It adds to its covariances' diagonals through views."""
    samples, _ = make_blobs(300, 3, centers=3, random_state=1)
    model = GaussianMixture(3, covariance_type=covariance_type, reg_covar=0.5, init_params="random_from_data", random_state=0)
    want = clone(model).fit(samples)
    with config_context(array_api_dispatch=True):
        got = model.fit(xp.asarray(samples))
    assert isinstance(got.covariances_, xp.Array)
    np.testing.assert_allclose(got.covariances_, want.covariances_, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(
    "function",
    [
        scipy.fft.fft,
        lambda x: scipy.fft.ifft(x, 7, axis=0, norm="ortho"),
        scipy.fft.fft2,
        scipy.fft.rfftn,
        lambda x: scipy.fft.irfft(scipy.fft.rfft(x), 15),
        scipy.fft.hfft,
        scipy.fft.fftshift,
        scipy.fft.dct,
        lambda x: scipy.signal.fftconvolve(x, x[:3, :4]),
        lambda x: scipy.signal.fftconvolve(x, x[:1, :5], mode="same"),
        lambda x: scipy.signal.fftconvolve(x, x[:, :5], mode="valid", axes=1),
        scipy.stats.zscore,
        lambda x: scipy.stats.zscore(x, axis=None, ddof=1),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 2e-5)])
def test_scipy(function, dtype, tolerance):
    x = np.random.default_rng(0).normal(size=(12, 15)).astype(dtype)
    got, want = function(xp.asarray(x)), function(x)
    assert isinstance(got, xp.Array)
    np.testing.assert_allclose(np.asarray(got), want, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize(
    "work",
    [
        lambda a: a.sel(city="Oslo"),
        lambda a: a.sel(year=slice(2021, 2022), city=["Rome", "Lima"]),
        lambda a: a.isel(year=-1).sum(),
        lambda a: a.mean("year"),
        lambda a: a.max("city"),
        lambda a: a.std("year", ddof=1),
        lambda a: (a - a.mean("city")).transpose(),
        lambda a: a.where(a > 3).sum("year"),
    ],
)
def test_xarray(work):
    values = np.arange(12.0).reshape(3, 4) ** 1.5
    labels = {"city": ["Oslo", "Rome", "Lima"], "year": range(2020, 2024)}
    got, want = (work(xarray.DataArray(data, labels)) for data in (xp.asarray(values), values))
    assert isinstance(got.data, xp.Array)
    xarray.testing.assert_allclose(got.as_numpy(), want, rtol=1e-12)
