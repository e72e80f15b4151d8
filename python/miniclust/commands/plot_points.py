"""Pictures of clustered points: labels, density, sizes, memberships and the embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from .command import InputError

POSITION_RATIO = 30  # As in the conditioning of columns.
NOISE_COLOR = (0.78, 0.78, 0.78, 1.0)


@dataclass
class Cloud:
    """A sample of a result's rows."""

    rows: Any
    labels: Any
    points: Any | None  # None if the input was a graph, or is gone.
    names: Sequence[str] = ()  # Of the columns, if they are known.
    across: int | None = None  # The column in which it is a slice.

    def slice(self, column: int, low: float, high: float) -> "Cloud":
        if self.points is None or not 0 <= column < self.points.shape[1]:
            raise InputError(f"the points have no column {column} to slice")
        inside = (self.points[:, column] >= low) & (self.points[:, column] <= high)
        if not inside.any():
            raise InputError(f"no point of the sample has column {column} between {low} and {high}")
        return Cloud(self.rows[inside], self.labels[inside], self.points[inside], self.names, column)


def take(dataset: h5py.Dataset, rows: Any) -> Any:
    """The rising `rows`, read in blocks so that memory stays small."""
    step = max(1, 2**22 // (dataset.size // len(dataset)))
    parts = []
    for start in range(0, len(dataset), step):
        low, high = np.searchsorted(rows, [start, start + step])
        parts.append(dataset[start : start + step][rows[low:high] - start])
    return np.concatenate(parts)


def label_colors(labels: Any) -> Any:
    if labels.max(initial=0) < 9:
        colors = matplotlib.colormaps["tab10"](labels + (labels >= 7))  # Its eighth is the noise's grey.
    else:
        hues = (labels * 0.381966) % 1  # The golden angle keeps neighbouring numbers apart.
        shades = np.c_[hues, 0.55 + 0.35 * (labels % 2), 0.95 - 0.15 * (labels % 3)]
        colors = np.c_[matplotlib.colors.hsv_to_rgb(shades), np.ones(len(labels))]
    colors[labels < 0] = NOISE_COLOR
    return colors


@dataclass
class Plane:
    """A view of points in two dimensions."""

    origin: Any
    axes: Any
    names: tuple[str, str]
    equal: bool = False  # Whether both axes have one unit.

    def project(self, points: Any) -> Any:
        if points.shape[1] == 1:  # Spread out by row, so that the points do not hide each other.
            return np.c_[points, np.linspace(0, 1, len(points))]
        return (points - self.origin) @ self.axes


def choose_plane(points: Any, labels: Any, known: Sequence[str] = (), what: str = "column") -> Plane:
    """The columns themselves up to 2-D; above that, the principal axes of the standardised clusters."""
    width = points.shape[1]
    if width <= 2:
        titles = [*(known or (f"{what} {i}" for i in range(width))), "place in the input"]
        return Plane(0, np.eye(2), (titles[0], titles[1]))
    finite = np.isfinite(points).all(axis=1)
    inside = finite & (labels >= 0)
    members = points[inside if inside.sum() > 2 else finite].astype(float)
    spread = members.std(axis=0)
    spread[spread == 0] = 1
    _, vectors = np.linalg.eigh(np.cov(members / spread, rowvar=False, bias=True))
    leading = vectors[:, :-3:-1]
    leaning = [f", led by {known[np.abs(axis).argmax()]}" if known else "" for axis in leading.T]
    names = (f"principal axis 1 of {width} {what}s{leaning[0]}", f"principal axis 2{leaning[1]}")
    return Plane(members.mean(axis=0), leading / spread[:, None], names)


def view_of(cloud: Cloud) -> Plane:
    """Positions are drawn as they are, looking along the sliced column or else the last."""
    points: Any = cloud.points
    shown = [column for column in range(points.shape[1]) if column != cloud.across or points.shape[1] < 3]
    if 2 <= points.shape[1] <= 3:
        spreads = np.ptp(np.nanquantile(points[:, shown], [0.05, 0.95], axis=0), axis=0)
        equal = bool(spreads.max() <= POSITION_RATIO * spreads.min())
        if equal or len(shown) == 2:
            x, y = (cloud.names[column] if cloud.names else f"column {column}" for column in shown[:2])
            return Plane(0, np.eye(points.shape[1])[:, shown[:2]], (x, y), equal)
    return choose_plane(points, cloud.labels, cloud.names)


def scatter(axes: Axes, plane: Plane, points: Any, order: Any, colors: Any, **style: Any) -> Any:
    """Draws the rows in `order`. A few far rows are left outside the frame."""
    xy = plane.project(points)
    size = float(np.clip(30000 / len(xy), 0.6, 22))
    dots = axes.scatter(xy[order, 0], xy[order, 1], c=colors[order], s=size, linewidths=0, **style)
    for column, limits in zip(xy.T, ("xlim", "ylim"), strict=True):
        low, high = np.nanquantile(column, [0.01, 0.99])
        near = column[np.abs(column - (low + high) / 2) <= 3 * (high - low)]
        if len(near) and np.ptp(near) > 0:
            margin = 0.03 * np.ptp(near)
            axes.set(**{limits: (near.min() - margin, near.max() + margin)})
    if plane.equal:
        axes.set_aspect("equal")
    axes.set_xlabel(plane.names[0], parse_math=False)  # A column may be called "from $1 to $2".
    axes.set_ylabel(plane.names[1], parse_math=False)
    return dots


def _noise_first(cloud: Cloud) -> Any:
    return np.argsort(cloud.labels >= 0, kind="stable")


def draw_clusters(axes: Axes, result: h5py.File, cloud: Cloud) -> None:
    plane = view_of(cloud)
    scatter(axes, plane, cloud.points, _noise_first(cloud), label_colors(cloud.labels))
    if "centers" in result and result["centers"].shape[1] > 1:
        x, y = plane.project(result["centers"][()]).T
        axes.scatter(x, y, marker="x", c="black")
    labels = result["labels"][()]
    noise = np.mean(labels < 0)
    axes.set_title(
        f"{labels.max() + 1} clusters in {len(labels):,} points" + (f", {noise:.1%} in none" if noise else "")
    )


def _draw_values(axes: Axes, cloud: Cloud, values: Any, title: str, order: Any, **style: Any) -> None:
    dots = scatter(axes, view_of(cloud), cloud.points, order, values, cmap="viridis", **style)
    axes.figure.colorbar(dots, ax=axes)
    axes.set_title(title)


def draw_density(axes: Axes, result: h5py.File, cloud: Cloud, logarithmic: bool = False) -> None:
    density = take(result["density"], cloud.rows)
    title = f"Density, {result['density'].attrs.get('units', 'on the unit cube')}"
    style = {}
    positive = density[density > 0]
    if len(positive) and (logarithmic or result.attrs.get("method") == "density"):
        least = np.quantile(positive, 0.001)
        density, style = np.maximum(density, least), {"norm": LogNorm(least, 1.001 * positive.max())}
    _draw_values(axes, cloud, density, title, np.argsort(density), **style)


def draw_sizes(axes: Axes, result: h5py.File) -> None:
    labels = result["labels"][()]
    sizes = np.bincount(labels[labels >= 0])
    values, counts = np.unique(sizes[sizes > 0], return_counts=True)
    axes.step(values, np.cumsum(counts[::-1])[::-1], marker=".", where="pre")
    axes.set(xlabel="rows", ylabel="clusters of at least that size", title="Cluster sizes")
    if len(values):
        axes.set(xscale="log", yscale="log")


def draw_memberships(axes: Axes, result: h5py.File, cloud: Cloud) -> None:
    largest = take(result["memberships"], cloud.rows).max(axis=1)
    _draw_values(axes, cloud, largest, "Largest membership", np.arange(len(largest)))


def draw_embedding(axes: Axes, result: h5py.File, cloud: Cloud) -> None:
    embedding = take(result["embedding"], cloud.rows)
    plane = choose_plane(embedding, cloud.labels, what="vector")
    dots = scatter(axes, plane, embedding, _noise_first(cloud), label_colors(cloud.labels))
    dots.set_sizes([14])  # A well separated cluster falls on a single spot.
    axes.set_title("Embedding")
