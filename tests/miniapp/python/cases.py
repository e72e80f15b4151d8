"""The estimators and the data that the package's tests share."""

import os
from typing import Any

import numpy as np
from harness import BUILD, ENVIRONMENT
from miniclust import DBSCAN, Density, DynamicFuzzyCMeans, FuzzyCMeans, PowerIteration, SparseGrid

CENTERS = np.array([[0, 0, 0], [10, 0, 4], [3, 11, -5]])
ESTIMATORS = [
    Density(),
    DBSCAN(radius=2),
    SparseGrid(),
    FuzzyCMeans(clusters=3),
    DynamicFuzzyCMeans(),
    PowerIteration(),
]
WITH_PACKAGE = ENVIRONMENT | {
    "PYTHONPATH": os.pathsep.join([str(BUILD / "python"), os.environ.get("PYTHONPATH", "")])
}


def gaussians(count: int = 600, seed: int = 0, sigma: float = 0.7) -> tuple[Any, Any]:
    """The truth is numbered as labels are, in the order of the first rows."""
    random = np.random.default_rng(seed)
    truth = np.r_[0, 1, 2, random.integers(0, 3, count - 3)]
    return CENTERS[truth] + sigma * random.standard_normal((count, 3)), truth


def name(estimator: object) -> str:
    return type(estimator).__name__
