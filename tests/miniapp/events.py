"""Calorimeter events as arrays, and the traits of a real detector to add to those of the Geant4 sample."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import SOURCE, read

SAMPLE = SOURCE / "inputs/calorimeter"
CALORIMETER = ("run", "method=calorimeter", f"calorimeter.calibration={SAMPLE}/photons.h5")
with h5py.File(SAMPLE / "pi0.h5") as sample:
    GEOMETRY = dict(sample.attrs)
PADS, MIP = GEOMETRY["pad_size_cm"], GEOMETRY["mip_mev"]
MAGNIFICATIONS = GEOMETRY["layer_z_cm"] / GEOMETRY["front_face_z_cm"]


@dataclass(frozen=True)
class Hits:
    event: Any
    place: Any  # x + iy
    layer: Any  # From 1.
    energy: Any

    def __add__(self, other: "Hits") -> "Hits":
        return Hits(
            *(
                np.r_[mine, theirs]
                for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )

    def __getitem__(self, rows: Any) -> "Hits":
        return Hits(*(values[rows] for values in vars(self).values()))

    @property
    def events(self) -> int:
        return int(self.event.max()) + 1

    def save(self, path: str, truth: Path | None = None) -> None:
        """Keeps the order of the hits within each event. `truth` is a file to copy it from."""
        hits = self[np.argsort(self.event, kind="stable")]
        with h5py.File(path, "w") as file:
            file.attrs.update(GEOMETRY)
            file["events/offsets"] = np.r_[0, np.cumsum(np.bincount(hits.event))]
            for name, values in {
                "x": hits.place.real,
                "y": hits.place.imag,
                "layer": hits.layer,
                "energy": hits.energy,
            }.items():
                file[f"hits/{name}"] = values
            if truth:
                with h5py.File(truth) as source:
                    source.copy("truth", file)


def owners(offsets: Any) -> Any:
    """The event of each item."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def places(group: str, path: str | Path = "result.h5") -> Any:
    return read(f"{group}/x", path).astype(float) + 1j * read(f"{group}/y", path)


def load(name: str) -> Hits:
    path = SAMPLE / f"{name}.h5"
    return Hits(
        owners(read("events/offsets", path)),
        places("hits", path),
        read("hits/layer", path),
        read("hits/energy", path),
    )


def anywhere(random: np.random.Generator, count: int, half_width: float) -> Any:
    return random.uniform(-half_width, half_width, (count, 2)) @ [1, 1j]


def pad_centres(place: Any, layer: Any) -> Any:
    pad = PADS[layer - 1]
    return pad * (np.floor(place.real / pad) + 0.5) + 1j * pad * (np.floor(place.imag / pad) + 0.5)


def noise(random: np.random.Generator, events: int, occupancy: float = 1e-3) -> Hits:
    """That share of the pads of a square metre, each with 0.5 to 0.95 MIP."""
    layer = np.tile(np.repeat(np.arange(1, 21), np.rint(occupancy * 1e4 / PADS**2).astype(int)), events)
    event = np.arange(len(layer)) * events // len(layer)
    return Hits(
        event,
        pad_centres(anywhere(random, len(layer), 50), layer),
        layer,
        MIP * random.uniform(0.5, 0.95, len(layer)),
    )


def muons(random: np.random.Generator, events: int) -> Hits:
    """Twenty tracks from the vertex in each event, with about a MIP in each layer."""
    track, layer = np.divmod(np.arange(events * 400), 20)
    place = anywhere(random, events * 20, 45)[track] * MAGNIFICATIONS[layer]
    return Hits(
        track // 20, pad_centres(place, layer + 1), layer + 1, MIP * random.lognormal(0.2, 0.3, len(track))
    )


def showers(
    random: np.random.Generator, event: Any, place: Any, energies: tuple[float, float]
) -> tuple[Hits, Any]:
    """The sample's photons in that range of GeV, moved by whole pads to about `place`, and their places."""
    single, path = load("photons"), SAMPLE / "photons.h5"
    energy, offsets = read("truth/energy", path), read("events/offsets", path)
    chosen = random.choice(np.flatnonzero((energies[0] <= energy) & (energy <= energies[1])), len(event))
    origin = places("truth", path)[chosen]
    hits = single[np.concatenate([np.arange(offsets[i], offsets[i + 1]) for i in chosen])]
    copy = np.repeat(np.arange(len(event)), np.diff(offsets)[chosen])
    moves = np.round(place - origin)[copy] * MAGNIFICATIONS[hits.layer - 1]
    pad = PADS[hits.layer - 1]
    return replace(
        hits, event=event[copy], place=hits.place + pad * np.round(moves / pad)
    ), origin + np.round(place - origin)


def soft_photons(random: np.random.Generator, events: int) -> Hits:
    """Twenty unrelated photons of at most 2 GeV in each event."""
    return showers(random, np.arange(20 * events) // 20, anywhere(random, 20 * events, 40), (0, 2))[0]
