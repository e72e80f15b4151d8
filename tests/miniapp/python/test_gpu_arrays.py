"""A GPU build takes CuPy's and PyTorch's arrays where they lie."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from cases import ESTIMATORS, gaussians, name
from harness import run
from miniclust import DBSCAN, Density, nearest_neighbors
from numpy.testing import assert_array_equal
from sklearn.base import clone

X, _ = gaussians(20_000)


@pytest.fixture(params=["cupy", "torch"])
def to_gpu(request: pytest.FixtureRequest) -> Callable[[Any], Any]:
    if not any(backend in run("--version") for backend in ("Cuda", "HIP")):
        pytest.skip("the build is not for a GPU")
    package = pytest.importorskip(request.param)
    return package.asarray if request.param == "cupy" else lambda array: package.asarray(array, device="cuda")


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_labels_are_those_of_a_host_array(estimator: Any, to_gpu: Callable[[Any], Any]) -> None:
    weights = 1.0 + np.arange(len(X)) % 2
    for points in (X.astype("f4"), X + 1e7):
        fitted = clone(estimator).fit(to_gpu(points), sample_weight=to_gpu(weights))
        assert_array_equal(fitted.labels_, clone(estimator).fit_predict(points, sample_weight=weights))
        if hasattr(fitted, "predict"):
            assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(to_gpu(points)), fitted.labels_)


def test_any_layout_and_type(to_gpu: Callable[[Any], Any]) -> None:
    whole = np.rint(40 * X)
    expected = DBSCAN(radius=5.5).fit_predict(whole)
    forms = [to_gpu(whole.astype(kind)) for kind in ("f2", "i4", "i8")]
    for form in (*forms, to_gpu(whole.T.copy()).T, to_gpu(np.repeat(whole, 2, axis=1))[:, ::2]):
        assert_array_equal(DBSCAN(radius=5.5).fit_predict(form), expected)
    assert_array_equal(nearest_neighbors(to_gpu(X))[1], nearest_neighbors(X)[1])


def test_the_array_is_not_copied(to_gpu: Callable[[Any], Any]) -> None:
    points = to_gpu(X.astype("f4"))
    held = Density().fit(points)._points_
    assert held.__cuda_array_interface__["data"][0] == points.__cuda_array_interface__["data"][0]
