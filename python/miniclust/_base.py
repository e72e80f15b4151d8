"""What the estimators share: checking their input, calling the library, and keeping its result."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import as_points, as_weights
from ._library import call, core, shared_errors
from ._parameters import check_precision, deck_values, document

Self = TypeVar("Self", bound="Estimator")
Result = dict[str, Any]
POSITIONS = ("center", "low", "high", "peak_position")


def documented(estimator: type[Self]) -> type[Self]:
    estimator.__doc__ = document(estimator, estimator._method)
    return estimator


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(ClusterMixin, BaseEstimator):
    _method: ClassVar[str]
    _least_rows: ClassVar[int] = 1

    precision: str = "auto"
    verbose: bool = False

    def fit(
        self: Self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, *, comm: Any = None
    ) -> Self:
        """Clusters the rows of X, which is an n x d array, data frame, or array on a GPU.

        `y` is not used. `sample_weight` has a value of at least 0 for each row. With an mpi4py communicator
        as `comm`, each rank passes its own rows, which may be none, and gets their labels.
        """
        self._forget()
        with shared_errors(comm):
            points = self._check_points(X, reset=True, comm=comm)
            weights = as_weights(sample_weight, points)
            values, centers = self._start(points)
            precision = check_precision(self.precision)

        def work(session: core.Session) -> Result:
            try:
                return session.fit(self._method, values, precision == "double", points, weights, centers)
            except core.PrecisionError:
                if precision != "auto":
                    raise
            return session.fit(self._method, values, True, points, weights, centers)

        self._keep(call(work, points, self.verbose, comm))
        self._keep_points(points, comm)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, *, comm: Any = None
    ) -> NDArray[np.int32]:
        """Calls `fit`, and returns each row's cluster, or -1 for noise."""
        return self.fit(X, y, sample_weight, comm=comm).labels_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _forget(self) -> None:
        """A fit that fails must not leave the last one's result beside its own columns."""
        for name in [name for name in vars(self) if name.endswith("_") and name != "lambda_"]:
            delattr(self, name)

    def _check_points(self, X: Any, reset: bool, comm: Any = None) -> Any:
        if not reset:
            check_is_fitted(self)
        points = as_points(X, least_rows=0 if comm is not None else self._least_rows if reset else 1)
        validate_data(self, X if hasattr(X, "shape") else points, reset=reset, skip_check_array=True)
        return points

    def _start(self, points: Any) -> tuple[dict[str, Any], list[float]]:
        """The parameters by their deck keys, and any initial centres."""
        return deck_values(self, self._method), []

    def _keep(self, result: Result) -> None:
        self._double_: bool = result["double"]
        self._model_ = result["model"]
        self.labels_: NDArray[np.int32] = result["labels"]
        self.n_clusters_: int = result["clusters"]
        self.converged_: bool = result["converged"]
        self.compute_seconds_: float = result["seconds"]
        if result["catalogue"]:
            self.catalogue_ = self._table(result["catalogue"], "size")

    def _keep_points(self, points: Any, comm: Any) -> None:
        """For the methods that predict from their points."""

    def _table(self, columns: dict[str, Any], whole: str) -> Bunch:
        shaped = {
            name: columns[name].reshape(-1, self.n_features_in_) for name in POSITIONS if name in columns
        }
        return Bunch(**columns | shaped | {whole: columns[whole].astype(np.int64)})


class DensityEstimator(Estimator):
    """The methods that label a new point by the nearest point of their fit."""

    def predict(self, X: Any, *, comm: Any = None) -> NDArray[np.int32]:
        """Gives each row the label of the nearest fitted point, or -1 if it lies beyond that one's reach.

        The estimator refers to the array that it was fitted on, so that must not have been changed. After a
        fit on several ranks, pass the same `comm`.
        """
        check_is_fitted(self)
        with shared_errors(comm):
            points = self._check_points(X, reset=False, comm=comm)
            if (ranks := 1 if comm is None else comm.size) != self._ranks_:
                raise ValueError(
                    f"the fit was on {self._ranks_} ranks, but this call is on {ranks}; pass its comm"
                )
        fitted = {
            "model": self._model_,
            "labels": self.labels_,
            "strengths": self.strengths_,
            "reach": self._reach_,
        }
        result = call(
            lambda session: session.predict(fitted, self._double_, self._points_, points, False),
            points,
            self.verbose,
            comm,
        )
        return np.asarray(result["labels"])

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.strengths_: NDArray[np.float32] = result["strengths"]
        self.density_: NDArray[np.float64] = result["density"]
        self.tree_ = self._table(result["tree"], "parent")
        self._reach_ = result["reach"]

    def _keep_points(self, points: Any, comm: Any) -> None:
        self._points_ = points
        self._ranks_ = 1 if comm is None else comm.size


class FuzzyEstimator(Estimator):
    """The methods whose model is a set of centres."""

    _least_rows = 2

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Gives each row the cluster of its largest membership."""
        return np.asarray(self._assign(X, memberships=False)["labels"])

    def predict_memberships(self, X: Any) -> NDArray[np.floating]:
        """The n x clusters memberships of the rows."""
        return np.asarray(self._assign(X, memberships=True)["memberships"]).reshape(-1, self.n_clusters_)

    def _assign(self, X: Any, memberships: bool) -> Result:
        points = self._check_points(X, reset=False)
        return call(
            lambda session: session.predict(
                {"model": self._model_}, self._double_, None, points, memberships
            ),
            points,
            self.verbose,
        )

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.cluster_centers_: NDArray[np.float64] = result["centers"].reshape(self.n_clusters_, -1)
        self.fuzzifier_: float = result["figures"]["fuzzifier"]
        self.n_iter_ = int(result["figures"]["iterations"])
        memberships = result["memberships"].reshape(-1, self.n_clusters_)
        self.memberships_: NDArray[np.floating] | None = (
            memberships if len(memberships) == len(self.labels_) else None
        )
