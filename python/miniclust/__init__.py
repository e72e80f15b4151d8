"""Clustering on CPUs, GPUs and MPI ranks, as scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators import DBSCAN, Density, DynamicFuzzyCMeans, FuzzyCMeans, PowerIteration, SparseGrid
    from .neighbors import nearest_neighbors, neighbor_graph

__all__ = [
    "DBSCAN",
    "Density",
    "DynamicFuzzyCMeans",
    "FuzzyCMeans",
    "PowerIteration",
    "SparseGrid",
    "nearest_neighbors",
    "neighbor_graph",
]


def __getattr__(name: str) -> Any:
    """Loads a name on first use, since the commands need neither scikit-learn nor the compiled module."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        importlib.import_module(".estimators" if name[0].isupper() else ".neighbors", __name__), name
    )


def __dir__() -> list[str]:
    return [*globals(), *__all__]
