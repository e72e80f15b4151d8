"""One run for each method and kernel family, and the same for a user's decks."""

import argparse
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import yaml

from kit.programs import SOURCE, Report


def gaussians(
    points: int,
    dimensions: int = 10,
    clusters: int = 10,
    sigma: float = 0.05,
    separation: float = 7,
    noise: float = 0,
) -> str:
    return (
        f"input.generate={{points: {points}, dimensions: {dimensions}, clusters: {clusters}, "
        f"sigma: {sigma}, separation: {separation}, noise: {noise}}}"
    )


def figure(shape: str, points: int) -> str:
    return f"input.generate={{shape: {shape}, points: {points}}}"


CLUSTERS_OF_SHAPE = {"moons": 2, "circles": 3, "gaussians": 4, "cassini": 3, "shapes": 4, "smiley": 4}


@dataclass(frozen=True)
class Workload:
    settings: str
    data: Callable[[int], str] | None = None  # The input of so many points, unless the settings name it.
    points: int = 0  # At scale 1, which takes one core up to a second.
    gpu_scale: float = 1  # That fills a GPU.
    least_ari: float | None = None
    deck: Path | None = None

    def arguments(self, scale: float) -> list[str]:
        sized = [self.data(round(self.points * scale))] if self.data else []
        return [*([str(self.deck)] if self.deck else []), *shlex.split(self.settings), *sized]

    def check(self, name: str, report: Report) -> None:
        """A time counts only if its answer is right."""
        if self.least_ari is not None and report["ari"] < self.least_ari:
            sys.exit(f"{name} is wrong: its ARI is {report['ari']:.3f}, below {self.least_ari}")


_NOISY = partial(gaussians, noise=0.02)
_PLANE = partial(figure, "gaussians")
_GRID = "method=sparse_grid sparse_grid.lambda=1e-5 sparse_grid.cg_tolerance=1e-2 sparse_grid.neighbors=6"
_FCM = "method=fcm fcm.clusters=10 fcm.tolerance=0 fcm.max_iterations=30 output.memberships=false"
_FOF = "method=dbscan input.periodic=1 dbscan.radius.mean_spacing_fraction=0.2 dbscan.min_cluster_size=10"
_DBSCAN = "method=dbscan dbscan.radius.mean_spacing_fraction=0.5 dbscan.min_points=10"
_COSINE = "method=pic pic.clusters=10 pic.affinity=cosine pic.iteration=classic pic.max_iterations=3"
_EIGHT_PHOTONS = SOURCE / "inputs/paper/calorimeter_eight_photons.yaml"
# Each names its method, and uses the keys of the first release that had that method.
WORKLOADS = {
    "density": Workload("method=density", partial(figure, "halos"), 100_000, 100, 0.7),
    "density_cells": Workload("method=density", partial(figure, "cells"), 20_000, 50, 0.7),
    "density_embeddings": Workload(
        "method=density input.metric=cosine", partial(figure, "embeddings"), 10_000, 100, 0.9
    ),
    "dbscan": Workload(_FOF, partial(figure, "web"), 200_000, 50, 0.5),
    "dbscan_towns": Workload(_DBSCAN, partial(figure, "towns"), 200_000, 50, 0.7),
    "sparse_grid": Workload(f"{_GRID} sparse_grid.level=6", _NOISY, 50_000, 40, 0.9),
    "sparse_grid_auto": Workload("method=sparse_grid", _NOISY, 25_000, 80, 0.9),
    "streaming": Workload(
        f"{_GRID} sparse_grid.level=4 sparse_grid.kernels=streaming sparse_grid.bins=8",
        _NOISY,
        10_000,
        20,
        0.5,
    ),
    "fcm": Workload(_FCM, gaussians, 200_000, 50, 0.99),
    "fcm_auto": Workload("method=fcm", _PLANE, 20_000, 500, 0.99),
    "dfcm": Workload("method=dfcm", _PLANE, 2_000, 1, 0.9),
    "dfcm_batches": Workload("method=dfcm", gaussians, 100_000, 100, 0.99),
    "pic": Workload("method=pic pic.clusters=4", _PLANE, 45_000, 22, 0.99),
    "pic_rbf": Workload("method=pic pic.clusters=4 pic.affinity=rbf pic.width=0.3", _PLANE, 6_000, 7.5, 0.99),
    "pic_cosine": Workload(_COSINE, gaussians, 500_000, 40, 0.2),
    "calorimeter": Workload("", deck=SOURCE / "inputs/calorimeter.yaml"),
    "calorimeter_fcm": Workload("calorimeter.finder=fcm", deck=_EIGHT_PHOTONS),
    "calorimeter_dfcm": Workload("calorimeter.finder=dfcm", deck=_EIGHT_PHOTONS),
    "calorimeter_generated": Workload(
        "method=calorimeter", "calorimeter.generate.events={}".format, 500, 200
    ),
}


def deck_workload(deck: Path, settings: list[str]) -> Workload:
    """A user's deck, which can be resized if it states how much it generates."""
    if not deck.is_file():
        sys.exit(f"{deck} does not exist")
    found = {}

    def flatten(name: str, value: object) -> None:
        if not isinstance(value, dict):
            found[name] = value
            return
        for key, inner in value.items():
            flatten(f"{name}.{key}" if name else key, inner)

    try:
        flatten("", yaml.safe_load(deck.read_text()))
        for setting in settings:
            name, _, value = setting.partition("=")
            if "generate" in name:
                flatten(name, yaml.safe_load(value))
    except yaml.YAMLError as error:
        sys.exit(f"{deck}: {error}")
    for key in "input.generate.points", "calorimeter.generate.events":
        if key in found and not any(setting.startswith("input.file=") for setting in settings):
            size = round(float(str(found[key])))
            return Workload(shlex.join(settings), f"{key}={{}}".format, size, deck=deck)
    return Workload(shlex.join(settings), deck=deck)


def add_workload_options(parser: argparse.ArgumentParser, default: list[str], scale: float) -> None:
    parser.add_argument(
        "--workloads",
        nargs="+",
        choices=WORKLOADS,
        default=default,
        metavar="NAME",
        help=f"some of {', '.join(WORKLOADS)}",
    )
    parser.add_argument(
        "--decks", nargs="+", type=Path, default=[], help="your own decks, in place of the workloads"
    )
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="overrides for your decks")
    parser.add_argument(
        "--scale", type=float, help=f"multiplies generated points; unset, {scale} or for your decks 1"
    )
    parser.set_defaults(workload_scale=scale)


def chosen_workloads(options: argparse.Namespace) -> dict[str, Workload]:
    """Those of the command line, with its scale applied."""
    if options.set and not options.decks:
        sys.exit("--set is for the decks of --decks")
    chosen = {str(deck): deck_workload(deck, options.set) for deck in options.decks}
    scale = options.scale or (1 if chosen else options.workload_scale)
    chosen = chosen or {name: WORKLOADS[name] for name in options.workloads}
    return {
        name: replace(workload, points=round(workload.points * scale)) for name, workload in chosen.items()
    }
