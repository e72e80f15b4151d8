"""The exact neighbour graph."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ._arrays import as_points
from ._library import call


def nearest_neighbors(
    X: Any,
    neighbors: int = 10,
    *,
    periodic: float | Sequence[float | None] | None = None,
    verbose: bool = False,
) -> tuple[NDArray[np.floating], NDArray[np.int64]]:
    """The Euclidean distances and the numbers of each row's nearest other rows, each n x neighbors.

    The nearest comes first. float32 is searched in single precision, and any other type in double.
    `periodic` is the length of a box that starts at 0, or one for each column, with None for an open one.
    """
    points = as_points(X)
    k = operator.index(neighbors)
    box = [] if periodic is None else [float(length or 0) for length in np.array(periodic, object).ravel()]
    found = call(lambda session: session.neighbors(points, k, box), points, verbose)
    return found["distances"].reshape(-1, k), found["rows"].reshape(-1, k)


def neighbor_graph(
    X: Any,
    neighbors: int = 10,
    *,
    mode: str = "connectivity",
    periodic: float | Sequence[float | None] | None = None,
    verbose: bool = False,
) -> scipy.sparse.csr_array:
    """`nearest_neighbors` as an n x n sparse matrix of ones, or with mode="distance" of distances."""
    if mode not in ("connectivity", "distance"):
        raise ValueError(f"mode is {mode!r}; use connectivity or distance")
    distances, rows = nearest_neighbors(X, neighbors, periodic=periodic, verbose=verbose)
    values = distances if mode == "distance" else np.ones_like(distances)
    whole = np.int32 if rows.size < 2**31 else np.int64  # scikit-learn takes only the first.
    starts = np.arange(0, rows.size + 1, neighbors, dtype=whole)
    return scipy.sparse.csr_array(
        (values.ravel(), rows.ravel().astype(whole), starts), shape=(len(rows), len(rows))
    )
