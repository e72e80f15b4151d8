"""The neighbour graph is that of a search through all pairs."""

from typing import Any

import numpy as np
import pytest
from cases import gaussians
from miniclust import nearest_neighbors, neighbor_graph
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.manifold import Isomap
from sklearn.neighbors import kneighbors_graph

X, _ = gaussians(400)


@pytest.mark.parametrize(
    ("points", "box"),
    [
        (X, None),
        (X.astype("f4"), None),
        ((X * 1e25).astype("f4"), None),
        ((X * 1e-25).astype("f4"), None),
        (np.rint(X / 2).astype(int), None),
        (np.ones((20, 2)), None),
        (np.random.default_rng(1).standard_normal((300, 70)), None),
        (X, [9, None, 6]),
    ],
)
def test_distances_are_the_least(points: Any, box: Any) -> None:
    gaps = np.abs(points[:, None].astype(float) - points)
    for column, length in enumerate(box or []):
        if length:
            gaps[..., column] = np.minimum(gaps[..., column] % length, -gaps[..., column] % length)
    pairs = np.linalg.norm(gaps, axis=2)
    np.fill_diagonal(pairs, np.inf)
    distances, rows = nearest_neighbors(points, 12, periodic=box)
    assert_allclose(distances, np.sort(pairs)[:, :12], rtol=1e-5)
    assert_allclose(distances, np.take_along_axis(pairs, rows, axis=1), rtol=1e-5)
    assert np.all(np.diff(np.sort(rows)) > 0)


def test_graph_is_scikit_learns() -> None:
    assert_array_equal(neighbor_graph(X, 7).toarray(), kneighbors_graph(X, 7).toarray())
    line = np.sort(np.random.default_rng(0).random((100, 1)), axis=0)
    unrolled = Isomap(n_neighbors=15, n_components=1, metric="precomputed")
    places = unrolled.fit_transform(neighbor_graph(line, 20, mode="distance"))
    assert abs(np.corrcoef(places.T, line.T)[0, 1]) > 0.99


def test_too_many_neighbours_are_refused() -> None:
    with pytest.raises(ValueError, match="only 5 points"):
        nearest_neighbors(X[:5], 5)
    with pytest.raises(ValueError, match="use 1 to 128"):
        nearest_neighbors(X, 0)
