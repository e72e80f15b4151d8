"""Seeded data with the traits that mislead a density: each kind gives points and their true labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

Data = tuple[Any, Any]
CENTERS = np.array([[0, 0], [9, 2], [3, 10]])


def blobs(random: Generator, count: int = 3000) -> Data:
    labels = random.choice(3, count, p=[0.6, 0.3, 0.1])
    return CENTERS[labels] + random.standard_normal((count, 2)), labels


def _changed(change: Callable[[Generator, Any], Any], count: int = 3000) -> Callable[[Generator], Data]:
    def make(random: Generator) -> Data:
        points, labels = blobs(random, count)
        return change(random, points), labels

    return make


def _with_column(column: Callable[[Generator, int], Any]) -> Callable[[Generator], Data]:
    return _changed(lambda random, x: np.c_[x, column(random, len(x))])


def whole_years(random: Generator) -> Data:
    return np.c_[np.rint(random.normal(40, 7, 4000)), random.normal(5e4, 9e3, 4000)], np.zeros(4000, int)


def counts(random: Generator) -> Data:
    labels = random.integers(3, size=4000)
    return random.poisson(np.array([[4, 30], [32, 5], [40, 45]])[labels]), labels


def stacks(random: Generator) -> Data:
    labels = random.integers(3, size=600)
    return CENTERS[labels], labels


def one_column(random: Generator) -> Data:
    labels = random.integers(3, size=6000)
    return (10 * labels + random.standard_normal(6000))[:, None], labels


def heavy_tails(random: Generator) -> Data:
    labels = random.integers(3, size=4000)
    return 2 * CENTERS[labels] + random.standard_t(2, (4000, 2)), labels


def cusps(random: Generator) -> Data:
    """In many dimensions, with a few points far denser than all the rest."""
    labels = random.integers(2, size=2000)
    radii = np.abs(random.standard_normal((2000, 1)))
    return 3 * labels[:, None] + radii * random.standard_normal((2000, 30)), labels


def far_group(random: Generator) -> Data:
    points, labels = blobs(random, 20_000)
    return np.r_[points, 300 + random.standard_normal((60, 2))], np.r_[labels, np.full(60, 3)]


def small_clumps(random: Generator) -> Data:
    labels = np.repeat(np.arange(225), 8)
    centers = np.c_[labels // 15, labels % 15] + 0.4 * random.random((225, 2))[labels]
    return centers + 0.01 * random.standard_normal(centers.shape), labels


def with_background(random: Generator) -> Data:
    points, labels = blobs(random, 8000)
    return np.r_[points, random.uniform(-25, 35, (2000, 2))], np.r_[labels, np.full(2000, -1)]


def touching_squares(random: Generator) -> Data:
    labels = random.integers(2, size=800)
    return labels[:, None] + random.random((800, 2)), labels


def rings(random: Generator) -> Data:
    labels, angle = random.integers(3, size=6000), random.uniform(0, 2 * np.pi, 6000)
    radius = 1 + labels + 0.08 * random.standard_normal(6000)
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)], labels


def rods(random: Generator) -> Data:
    """Even along their length, and Gaussian across it."""
    labels = random.integers(2, size=5000)
    return np.c_[
        random.uniform(0, 10, 5000), random.normal(3 * labels, 0.2), random.normal(0, 0.2, 5000)
    ], labels


def scan_lines(random: Generator) -> Data:
    """Two walls, each sampled six times as finely along its lines as across them."""
    labels, line, step = np.indices((2, 8, 90)).reshape(3, -1)
    points = np.c_[0.04 * step, 6.0 * labels, 0.24 * line]
    return points + 0.002 * random.standard_normal(points.shape), labels


def many_dimensions(random: Generator) -> Data:
    labels = random.choice(6, 2000, p=np.geomspace(8, 1, 6) / np.geomspace(8, 1, 6).sum())
    return random.standard_normal((6, 60))[labels] + random.standard_normal((2000, 60)), labels


KINDS: dict[str, Callable[[Generator], Data]] = {
    "blobs": blobs,
    "rounded": _changed(lambda _, x: np.rint(x)),
    "coarsely_rounded": _changed(lambda _, x: np.rint(x / 2)),
    "one_rounded_column": _changed(lambda _, x: np.c_[np.rint(x[:, 0]), x[:, 1]]),
    "many_repeats": _changed(lambda _, x: np.rint(x), 60_000),
    "one_outlier": _changed(lambda _, x: np.r_[x[:-1], [[5000, 1]]]),
    "log_normal": _changed(lambda _, x: np.exp(x / 1.5)),
    "other_units": _changed(lambda _, x: x * [1e-4, 1e5]),
    "nearly_constant": _with_column(lambda random, n: 0.7 + np.spacing(0.7) * random.integers(3, size=n)),
    "unrelated_flag": _with_column(lambda random, n: random.integers(2, size=n)),
} | {
    kind.__name__: kind
    for kind in (
        whole_years, counts, stacks, one_column, heavy_tails, cusps, far_group, small_clumps, with_background,
        touching_squares, rings, rods, scan_lines, many_dimensions,
    )
}  # fmt: skip


def scores(truth: Any, found: Any) -> tuple[float, float]:
    """The report's strict_ari and cluster_f1, from a whole contingency table."""
    table = np.zeros((truth.max() + 2, found.max() + 2))
    np.add.at(table, (np.maximum(truth, -1) + 1, found + 1), 1)
    true_sizes, found_sizes, shared = table.sum(axis=1)[1:], table.sum(axis=0)[1:], table[1:, 1:]
    if not shared.any():
        return 0, 0
    in_truth, in_found, in_both, everything = (
        float(np.sum(sizes * (sizes - 1))) for sizes in (true_sizes, found_sizes, shared, table.sum())
    )
    matches = np.sum(2 * shared > np.maximum.outer(true_sizes, found_sizes))
    f1 = 2 * matches / (np.count_nonzero(true_sizes) + np.count_nonzero(found_sizes))
    if in_truth == everything:
        return in_both / everything, f1
    chance = in_truth * in_found / everything
    return (in_both - chance) / ((in_truth + in_found) / 2 - chance), f1
