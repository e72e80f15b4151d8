"""Scores the clusters that are found with no parameter: `methods` compares the methods, and `rules` switches
off each part of the density's rule in turn. The labelled sets come from MINICLUST_REFERENCE_DATA."""

import argparse
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from kit.kinds import KINDS, Data, scores
from kit.output import save, table
from kit.programs import Build, add_build_options

METHODS = {
    "density": ["method=density"],
    "sparse_grid": ["method=sparse_grid"],
    "pic": ["method=pic", "pic.clusters=auto"],
}
RULES = {
    "all rules": "",
    "no cap on the exponent": "most_exponent=12",
    "no more edges along lines": "line_edges=0",
    "no end at a gap": "gap=1e3",
    "no neck": "neck=0",
    "no allowance for chance": "chance=0",
    "no allowance for strips": "strip=0",
    "no size": "size=0",
    "no limit on leaks": "leak=1e9",
    "no cuts": "dip=1e9",
    "no depth of a dip": "depth=0",
    "no votes": "votes=0",
    "no strays": "stray=1e30",
    "no background": "background=1",
    "no core": "core=1e-9",
    "no uneven background": "tail=1",
}


def read_sets(paths: list[Path]) -> Iterator[Data]:
    for path in paths:
        with h5py.File(path) as file:
            labels = file["labels"][()]
            yield file["points"][()].reshape(len(labels), -1), labels


def collections(seeds: int, files: list[Path]) -> dict[str, Iterator[Data]]:
    found = {}
    if folder := os.environ.get("MINICLUST_REFERENCE_DATA"):
        public = [path for part in ("benchmarks", "suite") for path in Path(folder, part).glob("*.h5")]
        public.sort(key=lambda path: path.name)
        found["public, even"] = read_sets(public[1::2])
        found["public, odd"] = read_sets(public[::2])
        found["hard"] = read_sets(sorted(Path(folder, "hard").glob("*.h5")))
    found["generated"] = (
        kind(np.random.default_rng(100 + seed)) for kind in KINDS.values() for seed in range(seeds)
    )
    return found | {path.stem: read_sets([path]) for path in files}


def by_methods(build: Build, points: Any) -> Iterator[Any]:
    with h5py.File(build.scratch / "points.h5", "w") as file:
        file["points"] = points
    for settings in METHODS.values():
        build.run(f"input.file={build.scratch / 'points.h5'}", *settings)
        with h5py.File(build.result) as result:
            yield result["labels"][()]


def by_rules(build: Build, points: Any) -> Iterator[Any]:
    line = [str(build.part("miniclust-rules")), str(points.shape[1]), *RULES.values()]
    settings = os.environ | {"OMP_NUM_THREADS": str(build.threads), "OMP_PROC_BIND": "false"}
    done = subprocess.run(
        line, input=points.astype("f4").tobytes(), stdout=subprocess.PIPE, env=settings, check=True
    )
    yield from np.frombuffer(done.stdout, "i4").reshape(len(RULES), -1)


def summarize(
    build: Build, variants: Callable[[Build, Any], Iterator[Any]], sets: Iterator[Data]
) -> list[str]:
    """For each variant: the mean strict ARI and cluster F1, and how many sets get their true count."""
    results = np.array(
        [
            [
                (*scores(truth, found), found.max() + 1 == len(set(truth[truth >= 0])))
                for found in variants(build, points)
            ]
            for points, truth in sets
        ]
    )
    return [
        f"{ari:.3f} / {f1:.3f}, {round(right * len(results))} of {len(results)}"
        for ari, f1, right in results.mean(axis=0)
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("study", choices=["methods", "rules"])
    parser.add_argument("files", nargs="*", type=Path, help="further sets, with /points and /labels")
    parser.add_argument("--seeds", type=int, default=3, help="of each generated kind")


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    names, variants = (list(METHODS), by_methods) if options.study == "methods" else (list(RULES), by_rules)
    columns = {
        name: summarize(build, variants, sets)
        for name, sets in collections(options.seeds, options.files).items()
    }
    rows = list(zip(names, *columns.values(), strict=True))
    text = table("Strict ARI / cluster F1, and sets with the true count", ["", *columns], rows)
    save(options.out, f"quality_{options.study}", build, {"variants": names, "scores": columns}, [text])
