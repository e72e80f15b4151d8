"""Draws a miniclust result or report. The pictures are chosen from what the file holds."""

import argparse
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import plot_events, plot_mass, plot_points, plot_tree
from .command import InputError, check_output, exit_status, staged
from .run_input import deck_of, sample_input

PROGRAM = "miniclust-plot"
SAMPLE_POINTS = 200_000
SLICED_POINTS = 4_000_000  # A slice keeps few of them.
ON_REQUEST = ("log_density", "sizes")
Pictures = dict[str, Callable[[Axes], None]]


def _draw_stages(axes: Axes, report: dict[str, Any]) -> None:
    stages = report["stages"]
    mean, least, most = (
        np.array([stage[f"seconds_{key}"] for stage in stages]) for key in ("mean", "min", "max")
    )
    spread = np.abs([mean - least, most - mean]) if report["ranks"] > 1 else None
    bars = axes.barh([stage["name"] for stage in stages], mean, xerr=spread)
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set_xlabel(
        "seconds" if spread is None else f"seconds: mean, least and greatest of {report['ranks']} ranks"
    )
    axes.set_title(
        f"{report['method']}, {report['points']:,} points, {report['device'] or report['backend']}"
    )


def _column_names(source: dict[str, Any], arguments: argparse.Namespace) -> list[str]:
    """Those that miniclust-import stored, if the run took its /points as they are."""
    path = arguments.input or source.get("file")
    chosen = source.get("dataset", "/points") != "/points" or "columns" in source or source.get("transpose")
    if chosen or not isinstance(path, str) or not h5py.is_hdf5(path):
        return []
    with h5py.File(path, "r") as file:
        return list(file["column_names"].asstr()) if file.attrs.get("program") == "miniclust-import" else []


def _point_pictures(file: h5py.File, deck: dict[str, Any], arguments: argparse.Namespace) -> Pictures:
    count = len(file["labels"])
    is_graph = "edges" in deck.get("input", {})

    @functools.cache
    def cloud() -> plot_points.Cloud:
        wanted = SLICED_POINTS if arguments.slice else SAMPLE_POINTS
        if is_graph or "points" in file:
            rows = np.sort(np.random.default_rng(0).choice(count, min(count, wanted), replace=False))
            points = None if is_graph else plot_points.take(file["points"], rows)
        else:
            rows, points = sample_input(file, arguments.input, wanted)
        names = _column_names(deck.get("input", {}), arguments)
        whole = plot_points.Cloud(rows, plot_points.take(file["labels"], rows), points, names)
        return whole.slice(*arguments.slice) if arguments.slice else whole

    def with_cloud(draw: Callable[[Axes, h5py.File, plot_points.Cloud], None]) -> Callable[[Axes], None]:
        return lambda axes: draw(axes, file, cloud())

    pictures = {} if is_graph else {"clusters": with_cloud(plot_points.draw_clusters)}
    for name in ("density", "memberships", "embedding"):
        if name in file:
            pictures[name] = with_cloud(getattr(plot_points, f"draw_{name}"))
    if len(file.get("tree/parent", [])):
        pictures["tree"] = lambda axes: plot_tree.draw_tree(axes, file)
    if len(file.get("clusters/parent", [])):
        pictures["tree"] = lambda axes: plot_tree.draw_cluster_tree(axes, file)
    if "density" in file:
        pictures["log_density"] = with_cloud(functools.partial(plot_points.draw_density, logarithmic=True))
    pictures["sizes"] = lambda axes: plot_points.draw_sizes(axes, file)
    return pictures


def _event_pictures(file: h5py.File, deck: dict[str, Any], arguments: argparse.Namespace) -> Pictures:
    @functools.cache
    def event() -> plot_events.Event:
        hits = Path(arguments.input or deck["input"]["file"])
        if not hits.is_file():
            raise InputError(f"cannot get the hits from {hits}; if they have moved, pass --input")
        return plot_events.load_event(file, hits, deck["calorimeter"].get("geometry", {}), arguments.event)

    pictures: Pictures = {
        "event": lambda axes: plot_events.draw_face(axes, event()),
        "tracks": lambda axes: plot_events.draw_tracks(axes, event()),
    }
    if len(file.get("pairs/mass", [])):
        pictures["mass"] = lambda axes: plot_mass.draw_mass(axes, file, deck["calorimeter"])
    return pictures


def _result_pictures(file: h5py.File, arguments: argparse.Namespace) -> Pictures:
    deck = deck_of(file)
    if "photons" in file:
        return _event_pictures(file, deck, arguments)
    if "labels" in file:
        return _point_pictures(file, deck, arguments)
    raise InputError("there is nothing to draw: it has neither /labels nor /photons")


def _save(pictures: Pictures, arguments: argparse.Namespace) -> None:
    names = (
        arguments.show.split(",") if arguments.show else [name for name in pictures if name not in ON_REQUEST]
    )
    if unknown := set(names) - set(pictures):
        raise InputError(f"there is no picture {', '.join(unknown)}; --show can name {', '.join(pictures)}")
    figure = Figure(figsize=(5.6 * len(names), 4.8), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        pictures[name](axes)
    with staged(arguments.output) as temporary:
        figure.savefig(temporary, format="png", dpi=arguments.dpi, metadata={"Software": PROGRAM})
    print(f"wrote {arguments.output}: {', '.join(names)}")


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return b"Software\0" + PROGRAM.encode() in file.read(200)


def _plot(arguments: argparse.Namespace) -> None:
    if arguments.output.suffix.lower() != ".png":
        raise InputError(f"{arguments.output}: the picture is a PNG, so its name must end in .png")
    check_output(arguments.output, arguments.file, _is_ours)
    try:
        if h5py.is_hdf5(arguments.file):
            with h5py.File(arguments.file, "r") as file:
                return _save(_result_pictures(file, arguments), arguments)
        try:
            report = json.loads(arguments.file.read_bytes())
            report["stages"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("this is neither a result nor a report of miniclust") from error
        _save({"stages": lambda axes: _draw_stages(axes, report)}, arguments)
    except InputError as error:
        raise InputError(f"{arguments.file}: {error}") from error


def _slice(text: str) -> tuple[int, float, float]:
    column, low, high = text.split(":")
    return int(column), float(low), float(high)


def main() -> int:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    parser.add_argument("file", type=Path, metavar="RESULT.h5|REPORT.json")
    parser.add_argument("output", type=Path, metavar="OUT.png")
    parser.add_argument(
        "--show",
        metavar="a,b",
        help="some of: clusters, density, log_density, sizes, tree, memberships, embedding, "
        "event, tracks, mass",
    )
    parser.add_argument("--input", metavar="FILE", help="where the run's input is now, if it has moved")
    parser.add_argument(
        "--slice",
        type=_slice,
        metavar="COLUMN:LOW:HIGH",
        help="draw only the points with that column, from 0, in that range",
    )
    parser.add_argument("--event", type=int, default=0, help="the calorimeter event to draw, from 0")
    parser.add_argument("--dpi", type=int, default=110)
    arguments = parser.parse_args()
    return exit_status(PROGRAM, lambda: _plot(arguments))
