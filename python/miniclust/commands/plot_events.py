"""Pictures of one event of a calorimeter result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from .command import InputError
from .run_input import check_hits


@dataclass
class Event:
    number: int
    x: Any  # Of each hit, projected toward the vertex onto the front face.
    y: Any
    depth: Any
    pad: Any
    energy: Any
    fine: Any  # Whether the hit is in a layer in which photons were sought.
    fine_z: Any
    front_z: float
    photons: dict[str, Any]  # Their tracks are projected like the hits.


def load_event(result: h5py.File, hits_path: Path, geometry: dict[str, Any], number: int) -> Event:
    """`geometry` is the deck's, which goes before the attributes of the input."""
    count = len(result["photons/offsets"]) - 1
    if not 0 <= number < count:
        raise InputError(f"--event is {number}, but the events are numbered 0 to {count - 1}")
    mine = slice(*result["photons/offsets"][number : number + 2])
    photons = {name: values[mine] for name, values in result["photons"].items() if name != "offsets"}
    with h5py.File(hits_path, "r") as file:
        check_hits(result, file)
        geometry = dict(file.attrs) | geometry
        hits = {
            name: file["hits"][name][slice(*file["events/offsets"][number : number + 2])]
            for name in ("x", "y", "layer", "energy")
        }
    length_unit, energy_unit = (result.attrs.get(f"input_{name}", 1) for name in ("unit_cm", "unit_mev"))
    vertex = np.asarray(result.attrs.get("vertex_cm", np.zeros(3)))
    front_z = float(np.ravel(geometry["front_face_z_cm"])[0]) - vertex[2]
    layer_z = np.atleast_1d(geometry["layer_z_cm"]) - vertex[2]
    pads = np.broadcast_to(np.asarray(geometry["pad_size_cm"], float), layer_z.shape)
    fine = np.atleast_1d(geometry.get("fine_layers", np.flatnonzero(pads == pads.min()) + 1)) - 1
    layer = hits["layer"] - 1
    z = layer_z[layer]
    places = []
    for axis, origin in zip("xy", vertex[:2], strict=True):
        places.append(origin + (length_unit * hits[axis] - origin) * front_z / z)
        photons[f"track_{axis}"] = origin + (photons[f"track_{axis}"] - origin) * front_z / layer_z[fine]
    return Event(
        number,
        places[0],
        places[1],
        z - front_z,
        pads[layer],
        energy_unit * hits["energy"],
        np.isin(layer, fine),
        layer_z[fine],
        front_z,
        photons,
    )


def _window(event: Event, axis: str) -> tuple[float, float]:
    places = event.photons[axis] if len(event.photons[axis]) else np.append(getattr(event, axis), 0)
    return float(places.min() - 2.5), float(places.max() + 2.5)


def _draw_hits(axes: Axes, x: Any, y: Any, energy: Any, size: Any) -> None:
    if not np.any(energy > 0):
        return
    order = np.argsort(energy)
    norm = LogNorm(energy.max() / 1e3, energy.max())
    dots = axes.scatter(
        x[order],
        y[order],
        c=energy[order],
        s=size[order],
        marker="s",
        linewidths=0,
        cmap="magma_r",
        norm=norm,
    )
    axes.figure.colorbar(dots, ax=axes, label="deposit (MeV)")


def draw_face(axes: Axes, event: Event) -> None:
    limits = {"xlim": _window(event, "x"), "ylim": _window(event, "y")}
    points_per_cm = 300 / max(high - low for low, high in limits.values())
    fine = event.fine
    _draw_hits(axes, event.x[fine], event.y[fine], event.energy[fine], (points_per_cm * event.pad[fine]) ** 2)
    photons = event.photons
    axes.scatter(photons["x"], photons["y"], s=160, facecolors="none", edgecolors="tab:cyan", linewidths=1.5)
    for x, y, energy in zip(photons["x"], photons["y"], photons.get("energy", []), strict=False):
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        axes.annotate(
            f"{energy:.1f} GeV", (x, y), xytext=(9, 9), textcoords="offset points", fontsize=9, bbox=box
        )
    axes.set(xlabel="x (cm)", ylabel="y (cm)", aspect="equal", **limits)
    axes.set_title(f"Event {event.number}: {len(photons['x'])} photons in the fine layers")


def draw_tracks(axes: Axes, event: Event) -> None:
    photons = event.photons
    axis = "x" if np.diff(_window(event, "x")) >= np.diff(_window(event, "y")) else "y"
    # Pads that lie behind one another in this view are added up.
    places = np.c_[event.depth, np.round(getattr(event, axis), 3), event.pad]
    cells, cell_of = np.unique(places, axis=0, return_inverse=True)
    low, high = _window(event, axis)
    energy = np.bincount(cell_of.ravel(), event.energy)
    if np.any(energy > 0):
        norm = LogNorm(energy.max() / 1e3, energy.max())
        bars = axes.vlines(
            cells[:, 0],
            cells[:, 1] - cells[:, 2] / 2,
            cells[:, 1] + cells[:, 2] / 2,
            array=energy,
            cmap="magma_r",
            norm=norm,
            linewidths=10,
        )
        axes.figure.colorbar(bars, ax=axes, label="deposit (MeV)")
    for front, track in zip(photons[axis], photons[f"track_{axis}"], strict=True):
        axes.axhline(front, color="tab:cyan", linewidth=1)
        axes.plot(
            event.fine_z - event.front_z,
            track,
            "o",
            color="tab:cyan",
            markersize=5,
        )
    axes.set(
        xlabel="depth (cm)",
        ylabel=f"{axis} on the front face (cm)",
        ylim=(low, high),
        title="Showers and tracks",
    )
