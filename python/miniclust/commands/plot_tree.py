"""The pictures of how clusters merge."""

from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes

from .plot_points import label_colors


def _leaf_summaries(result: h5py.File, leaves: int) -> tuple[Any, Any]:
    """The greatest density in each leaf, and the label of its points."""
    leaf = result["tree/leaf"][()]
    inside = leaf >= 0
    peak = np.zeros(leaves)
    label = np.full(leaves, -1)
    np.maximum.at(peak, leaf[inside], result["density"][()][inside])
    np.maximum.at(label, leaf[inside], result["labels"][()][inside])
    return peak, label


def draw_tree(axes: Axes, result: h5py.File) -> None:
    """Each branch runs down from its peak or saddle to the density at which it merges."""
    parent, bottom = result["tree/parent"][()], result["tree/density"][()]
    leaves = int(result["tree"].attrs["leaves"])
    peak, leaf_label = _leaf_summaries(result, leaves)
    children: list[list[int]] = [[] for _ in parent]
    for node in np.flatnonzero(parent >= 0).tolist():
        children[parent[node]].append(node)

    place = np.zeros(len(parent))
    stack, placed = np.flatnonzero(parent < 0).tolist(), 0
    while stack:
        node = stack.pop()
        stack += children[node]
        if node < leaves:
            place[node] = placed
            placed += 1
    top = np.r_[peak, np.zeros(len(parent) - leaves)]
    label = np.r_[leaf_label, np.full(len(parent) - leaves, -1)]
    for node in range(leaves, len(parent)):  # A node comes after its children.
        below = children[node]
        place[node], top[node] = place[below].mean(), bottom[below[0]]
        label[node] = label[below[0]] if len(set(label[below])) == 1 else -1

    colors = label_colors(label)
    width = float(np.clip(150 / leaves, 0.7, 3))
    merged = parent >= 0
    axes.vlines(place, bottom, np.maximum(top, bottom), colors=colors, linewidths=width)
    axes.hlines(
        bottom[merged], place[merged], place[parent[merged]], colors=colors[parent[merged]], linewidths=width
    )
    axes.set(xticks=[], xlabel=f"{leaves} peaks", ylabel="density", title="Merge tree")


def draw_cluster_tree(axes: Axes, result: h5py.File, most: int = 200) -> None:
    """Each of the largest clusters runs down from its peak to the border at which it joins another."""
    parent, border, peak, size = (
        result["clusters"][name][()] for name in ("parent", "border_density", "peak_density", "size")
    )
    shown = np.argsort(-size, kind="stable")[:most].tolist()
    children: dict[int, list[int]] = {cluster: [] for cluster in (-1, *shown)}
    for cluster in shown:
        while parent[cluster] not in children:
            border[cluster], parent[cluster] = (
                min(border[cluster], border[parent[cluster]]),
                parent[parent[cluster]],
            )
        children[parent[cluster]].append(cluster)
    order: list[int] = []
    stack = children[-1]
    while stack:
        order.append(stack.pop())
        stack += sorted(children[order[-1]], key=border.__getitem__)
    place = np.zeros(len(parent))
    place[order] = np.arange(len(order))
    joined = [cluster for cluster in order if parent[cluster] >= 0]
    floor = np.r_[border[joined], peak[order] / 100].min() / 2
    width = float(np.clip(150 / len(order), 0.7, 3))
    bottom = np.maximum(border, floor)
    axes.vlines(
        place[order], bottom[order], peak[order], colors=label_colors(np.array(order)), linewidths=width
    )
    axes.hlines(bottom[joined], place[joined], place[parent[joined]], colors="grey", linewidths=width / 2)
    label = f"{len(order)} clusters" if len(order) == len(size) else f"the largest {len(order)} clusters"
    axes.set(xticks=[], xlabel=label, yscale="log", ylabel="density", title="Merge tree")
