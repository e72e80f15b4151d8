"""The roofline, scaling and sweep pictures."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from kit.programs import Report

MARKERS = "osD^v<>P*X"
CACHE_SHADES = {"L3": "0.3", "L2": "0.55", "L1": "0.8"}


def bandwidths(ceilings: Report) -> dict[str, float]:
    """From memory inward."""
    return {"memory": ceilings["bandwidth"]} | {
        level: ceilings[level] for level in CACHE_SHADES if level in ceilings
    }


def draw_roofline(path: Path, title: str, ceilings: Report, kernels: Sequence[Report]) -> None:
    figure = Figure(figsize=(14, 7), layout="constrained")
    axes = figure.subplots()
    intensities = [kernel["flops"] / kernel["bytes"] for kernel in kernels]
    span = np.geomspace(min(0.1, *intensities) / 2, max(100, *intensities) * 2, 400)
    bandwidth = ceilings["bandwidth"] / 1e9
    for name, style in ("single", "-"), ("double", ":"):
        peak = ceilings[f"fma_{name}"] / 1e9
        label = f"{name}: {peak:,.0f} GFLOP/s, {bandwidth:,.0f} GB/s"
        axes.loglog(span, np.minimum(peak, bandwidth * span), style, color="black", label=label)
    for level, shade in CACHE_SHADES.items():
        if level in ceilings:
            roof = np.minimum(ceilings["fma_single"], ceilings[level] * span) / 1e9
            axes.loglog(
                span, roof, "--", color=shade, zorder=1, label=f"{level}: {ceilings[level] / 1e9:,.0f} GB/s"
            )
    groups = list(dict.fromkeys(kernel["group"] for kernel in kernels))
    for group in groups:
        members = [kernel for kernel in kernels if kernel["group"] == group]
        for marker, kernel in zip(MARKERS, members, strict=False):
            place = kernel["flops"] / kernel["bytes"], kernel["flops"] / kernel["median"] / 1e9
            axes.plot(
                *place,
                marker,
                color=colormaps["tab20"](groups.index(group) % 20),
                label=f"{group}: {kernel['name']}",
            )
    axes.set(xlabel="counted operations / least bytes", ylabel="GFLOP/s", title=title)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", fontsize="small", ncols=1 + len(kernels) // 36)
    figure.savefig(path, dpi=110)


def draw_scaling(path: Path, title: str, unit: str, runs: Sequence[Report]) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    counts = sorted({run["count"] for run in runs})
    for axes, kind, measure in zip(
        figure.subplots(1, 2), ("strong", "weak"), ("speedup", "efficiency"), strict=True
    ):
        ideal = [count / counts[0] if kind == "strong" else 1 for count in counts]
        axes.plot(counts, ideal, ":", color="black", label="ideal")
        for marker, name in zip(
            itertools.cycle(MARKERS), dict.fromkeys(run["workload"] for run in runs if run["kind"] == kind)
        ):
            chosen = [run for run in runs if run["workload"] == name and run["kind"] == kind]
            axes.plot(
                [run["count"] for run in chosen], [run[measure] for run in chosen], marker=marker, label=name
            )
        axes.set_xscale("log", base=2)
        axes.set_xticks(counts, [str(count) for count in counts])
        axes.set(xlabel=unit, ylabel=measure, title=f"{kind} scaling", ylim=(0, None))
        axes.legend()
    figure.suptitle(title)
    figure.savefig(path, dpi=110)


def draw_sweep(path: Path, title: str, runs: Sequence[Report]) -> None:
    methods = list(dict.fromkeys(run["method"] for run in runs))
    names = list(dict.fromkeys(run["axis"] for run in runs))
    figure = Figure(figsize=(13, 6), layout="constrained")
    panels = figure.subplots(2, 4, sharey=True).flatten()
    for axes, name in zip(panels, names, strict=False):
        for number, method in enumerate(methods):
            chosen = [run for run in runs if run["axis"] == name and run["method"] == method]
            labels = [f"{v:,}" if isinstance(v := run["value"], int) else v for run in chosen]
            costs = [run["ns a point"] for run in chosen]
            axes.semilogy(labels, costs, marker=MARKERS[number], color=f"C{number}", label=method)
        axes.set(title=name)
        axes.tick_params("x", labelrotation=20)
        axes.grid(alpha=0.3)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center")
    figure.supylabel("nanoseconds a point")
    figure.suptitle(title)
    figure.savefig(path, dpi=90)
