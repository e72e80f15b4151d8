"""The spectrum of photon pairs' masses, with its combinatorial background from mixed events."""

from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes

PI0_MASS_MEV = 134.9768
PEAK_MEV = (100, 170)
MOST_MIXED_PAIRS = 2_000_000
MIXING_DEPTH = 20  # Each event is mixed with this many of those that follow it.


def mixed_masses(result: h5py.File) -> Any:
    """Masses in MeV of pairs whose photons come from different events, and so cannot share a parent."""
    offsets = result["photons/offsets"][()]
    counts = np.diff(offsets)
    firsts, seconds = [], []
    room = MOST_MIXED_PAIRS
    for step in range(1, min(MIXING_DEPTH, len(counts) - 1) + 1):
        # The pairs of all events are numbered in one sequence, which is sampled if it is too long.
        ends = np.cumsum(counts[:-step] * counts[step:])
        pairs = (
            np.arange(ends[-1])
            if ends[-1] <= room
            else np.random.default_rng(0).integers(ends[-1], size=room)
        )
        event = np.searchsorted(ends, pairs, side="right")
        first, second = np.divmod(ends[event] - 1 - pairs, counts[event + step])
        firsts.append(offsets[event] + first)
        seconds.append(offsets[event + step] + second)
        room -= len(pairs)
        if room == 0:
            break
    if not firsts:
        return np.zeros(0)
    x, y, energy = (result[f"photons/{name}"][()].astype(float) for name in ("x", "y", "energy"))
    directions = np.c_[x, y, np.full(len(x), result.attrs["front_face_z_cm"])] - result.attrs["vertex_cm"]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    a, b = np.concatenate(firsts), np.concatenate(seconds)
    return 1000 * np.sqrt(energy[a] * energy[b]) * np.linalg.norm(directions[a] - directions[b], axis=1)


def background(result: h5py.File, edges: Any) -> Any | None:
    """Mixed pairs in each bin, scaled to as many as the result has outside the pi0's peak."""
    same, mixed = (np.histogram(mass, edges)[0] for mass in (result["pairs/mass"][()], mixed_masses(result)))
    sidebands = (edges[1:] <= PEAK_MEV[0]) | (edges[:-1] >= PEAK_MEV[1])
    return mixed * same[sidebands].sum() / mixed[sidebands].sum() if mixed[sidebands].any() else None


def draw_mass(axes: Axes, result: h5py.File, keys: dict[str, Any]) -> None:
    """`keys` are the deck's calorimeter section. Without `pairing`, the pairs are by nearest mass."""
    mass = result["pairs/mass"][()]
    all_pairs = keys.get("pairing") == "all"
    top = (
        min(3 * PI0_MASS_MEV, float(keys["max_mass"]))
        if all_pairs
        else 2 * max(np.median(mass), PI0_MASS_MEV)
    )
    edges = np.linspace(0, top, 101)
    same = np.histogram(mass, edges)[0]
    axes.stairs(same, edges, fill=True, color="tab:blue", label="same event")
    if all_pairs and (mixed := background(result, edges)) is not None:
        axes.stairs(mixed, edges, color="tab:orange", linewidth=2, label="mixed events")
        axes.stairs(same - mixed, edges, color="black", label="difference")
    axes.axvline(PI0_MASS_MEV, color="black", linestyle=":", label=r"$\pi^0$")
    axes.legend(frameon=False)
    title = f"{len(mass):,} pairs" + ("" if all_pairs else r", chosen to be near the $\pi^0$")
    axes.set(xlabel="pair mass (MeV)", ylabel="pairs", title=title)
