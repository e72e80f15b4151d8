"""The estimators. Their parameters are spelled like the deck's keys, which the core checks and describes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ._arrays import as_weights
from ._base import DensityEstimator, Estimator, FuzzyEstimator, Result, documented
from ._library import call, handle_of, shared_errors
from ._parameters import check_precision, deck_values

Box = float | Sequence[float | None] | None
Stream = TypeVar("Stream", bound="DynamicFuzzyCMeans")
Spectral = TypeVar("Spectral", bound="PowerIteration")


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class Density(DensityEstimator):
    """Clusters of any shape in any dimension. It finds their count and the noise.

    Attributes
    ----------
    labels_, strengths_, density_ : arrays of shape (n,)
        Each row's cluster or -1, how firmly it belongs there from 0 to 1, and its density.
    catalogue_ : Bunch
        Each cluster's size, weight, center, radius, low, high, peak_position and peak_density.
    tree_ : Bunch
        How the clusters would merge: each one's parent, separation and border_density.
    """

    _method = "density"

    clusters: int | None = None
    min_cluster_size: int | None = None
    search: str = "exact"
    metric: str = "euclidean"
    scaling: str = "auto"
    periodic: Box = None


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class DBSCAN(Estimator):
    """Exact DBSCAN and friends-of-friends, at a given radius. Weights count in the catalogue alone.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Each row's cluster, or -1.
    core_sample_indices_ : array
        The rows that are core points.
    radius_ : float
        The radius in the input's units.
    catalogue_ : Bunch
        Each cluster's size, weight, center, radius, low and high.
    """

    _method = "dbscan"

    radius: float | Mapping[str, float] | None = None
    min_points: int = 1
    min_cluster_size: int | None = None
    periodic: Box = None

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.core_sample_indices_ = np.flatnonzero(result["core"])
        self.radius_: float = result["figures"]["radius"]


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class SparseGrid(DensityEstimator):
    """Density clustering on a sparse grid. It finds the count and the noise.

    Attributes
    ----------
    labels_, strengths_, density_ : arrays of shape (n,)
        Each row's cluster or -1, how firmly it belongs there from 0 to 1, and its density on the unit cube.
    catalogue_ : Bunch
        Each cluster's size, weight, center, radius, low, high, peak_position and peak_density.
    tree_ : Bunch
        The merge tree of the peaks: each node's parent, density, size and excess.
    """

    _method = "sparse_grid"

    level: int | str = "auto"
    axes: int | str = "auto"
    lambda_: float | str = "auto"
    threshold: float | str | Mapping[str, float] = "auto"
    neighbors: int | str = "auto"
    search: str = "exact"
    min_cluster_size: int | None = None
    clusters: int | None = None
    cg_tolerance: float = 0.001
    cg_max_iterations: int = 1000
    kernels: str = "fast"
    bins: int = 16
    refine: Mapping[str, int | str] | None = None
    scaling: str = "auto"


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyCMeans(FuzzyEstimator):
    """Fuzzy c-means, for one cluster count or the best of a range.

    Attributes
    ----------
    labels_ : array of shape (n,)
        The cluster of each row's largest membership.
    cluster_centers_ : array of shape (clusters, d)
    memberships_ : array of shape (n, clusters), or None
    fuzzifier_, objective_ : float
    """

    _method = "fcm"

    clusters: int | Sequence[int] | None = None
    validity: str = "xie_beni"
    fuzzifier: float | str = "auto"
    tolerance: float = 0.0001
    max_iterations: int = 300
    initial_centers: ArrayLike | None = None
    memberships: bool = True
    scaling: str = "auto"
    seed: int = 1

    def _start(self, points: Any) -> tuple[dict[str, Any], list[float]]:
        values, _ = super()._start(points)
        if self.initial_centers is None:
            return values, []
        centers = np.asarray(self.initial_centers, dtype=float)
        if centers.ndim != 2 or centers.shape[1] != points.shape[1]:
            raise ValueError(f"initial_centers has shape {centers.shape}; use clusters x {points.shape[1]}")
        if np.any(np.not_equal(values.setdefault("fcm.clusters", len(centers)), len(centers))):
            raise ValueError(f"clusters must be {len(centers)}, as initial_centers has that many rows")
        return values, centers.ravel().tolist()

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.objective_: float = result["figures"]["objective"]


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class DynamicFuzzyCMeans(FuzzyEstimator):
    """Dynamic fuzzy c-means. It takes the rows as a stream, and finds the count.

    Attributes
    ----------
    labels_ : array of shape (n,)
        The cluster of each row's largest membership, for the rows of the last call.
    cluster_centers_ : array of shape (clusters, d)
    memberships_ : array of shape (n, clusters), or None
    fuzzifier_ : float
    """

    _method = "dfcm"

    variant: str = "regrow"
    validity: str = "modified_partition_coefficient"
    trigger: str = "membership"
    membership_threshold: float = 0.8
    movement_threshold: float = 0.01
    initial_points: int = 10
    window: int = 2
    min_clusters: int = 2
    max_clusters: int | None = None
    summaries: int = 1024
    fuzzifier: float | str = "auto"
    tolerance: float = 0.0001
    max_iterations: int = 300
    memberships: bool = True
    scaling: str = "auto"

    def partial_fit(self: Stream, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Stream:
        """Adds the rows to the stream. The count and the order of the clusters may change with each call.

        The first piece, or an earlier `fit`, fixes the parameters, the scaling and the fuzzifier.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        points = self._check_points(X, reset=False)
        weights = as_weights(sample_weight, points)
        result = call(
            lambda session: session.fit_piece(self._values_, self._double_, self._model_, points, weights),
            points,
            self.verbose,
        )
        self._keep(result)
        return self

    def _start(self, points: Any) -> tuple[dict[str, Any], list[float]]:
        self._values_, _ = super()._start(points)  # A stream's state fits only the parameters that began it.
        return self._values_, []


@documented
@dataclass(kw_only=True, repr=False, eq=False)
class PowerIteration(Estimator):
    """Power iteration clustering of points or of a graph. Weights count in the catalogue alone.

    A SciPy sparse matrix is taken as the affinity of n vertices, and so is a dense one under
    affinity="precomputed". Its transpose is added, so it need not be symmetric.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Each row's cluster. A vertex that is set aside, such as an isolated one, has -1.
    embedding_ : array of shape (n, vectors)
    catalogue_ : Bunch
        Each cluster's size and weight, and for points its center, radius, low and high.
    """

    _method = "pic"
    _least_rows = 2

    clusters: int | str = 3
    affinity: str = "knn"
    iteration: str = "block"
    start: str = "degree"
    max_iterations: int | str = "auto"
    tolerance: float | str = "auto"
    neighbors: int | str = "auto"
    width: float | str = "auto"
    subsample: float = 1
    search: str = "exact"
    scaling: str = "auto"
    periodic: Box = None
    seed: int = 1

    def fit(
        self: Spectral, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, *, comm: Any = None
    ) -> Spectral:
        """Clusters n x d points, or the vertices of an n x n affinity.

        With an mpi4py communicator as `comm`, each rank passes its own rows, and gets their labels.
        """
        if not scipy.sparse.issparse(X) and self.affinity != "precomputed":
            return super().fit(X, y, sample_weight, comm=comm)
        self._forget()
        with shared_errors(comm):
            checks = {
                "dtype": np.float64,
                "ensure_all_finite": False,
                "ensure_min_samples": int(comm is None),
            }
            matrix = scipy.sparse.coo_array(validate_data(self, X, accept_sparse="coo", **checks))
            weights = as_weights(sample_weight, matrix)
            double = check_precision(self.precision) == "double"
        rows = [matrix.shape[0]] if handle_of(comm) is None else comm.allgather(matrix.shape[0])
        with shared_errors(comm):
            if matrix.shape[1] != sum(rows):
                raise ValueError(
                    f"X is {sum(rows)} x {matrix.shape[1]}, but a sparse or precomputed X is a square graph"
                )
        edges = np.stack([matrix.row, matrix.col], axis=1, dtype=np.int64)
        edges[:, 0] += sum(rows[: 0 if comm is None else comm.rank])
        affinities = np.ascontiguousarray(matrix.data)
        values = deck_values(self, self._method)
        if self.affinity == "precomputed":
            del values["pic.affinity"]
        result = call(
            lambda session: session.fit_graph(values, double, edges, affinities, matrix.shape[0], weights),
            edges,
            self.verbose,
            comm,
        )
        self._keep(result)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.affinity == "precomputed"
        return tags

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        width = int(result["figures"]["embedding_width"])
        self.embedding_: NDArray[np.floating] = result["embedding"].reshape(len(self.labels_), width)
        self.n_iter_ = int(result["figures"]["iterations"])
