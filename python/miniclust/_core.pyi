"""The compiled module. A result is a dict with the fields of Clustering in core/arrays/cluster.hpp, and its
arrays are flat. `values` has parameters by their deck keys."""

from collections.abc import Callable
from typing import Any

class PrecisionError(ValueError):
    """Single precision would lose some of the points' detail."""

class Session:
    """One call. `comm` is a communicator's Fortran handle, and `gpu` is negative for any."""

    warnings: list[str]
    seconds: float
    def __init__(
        self, comm: int | None, gpu: int, log: Callable[[str], None] | None, handles_signals: bool, /
    ) -> None: ...
    def fit(
        self,
        method: str,
        values: dict[str, Any],
        double: bool,
        points: Any,
        weights: Any,
        centers: list[float],
        /,
    ) -> dict[str, Any]: ...
    def fit_graph(
        self, values: dict[str, Any], double: bool, edges: Any, affinities: Any, rows: int, weights: Any, /
    ) -> dict[str, Any]: ...
    def fit_piece(
        self, values: dict[str, Any], double: bool, model: dict[str, Any], points: Any, weights: Any, /
    ) -> dict[str, Any]: ...
    def predict(
        self, fitted: dict[str, Any], double: bool, known: Any, points: Any, memberships: bool, /
    ) -> dict[str, Any]: ...
    def neighbors(self, points: Any, k: int, periodic: list[float], /) -> dict[str, Any]: ...

def describe(method: str, /) -> list[dict[str, str]]: ...
def shares_mpi(handle_bytes: int, /) -> bool: ...
