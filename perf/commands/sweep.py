"""Changes one thing at a time in each method's input, and finds the cliffs: settings that cost far more than
their neighbours, beyond what their counted work explains. Writes a picture of the cost a point."""

import argparse
import itertools
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import h5py
import numpy as np
from kit.output import save, table
from kit.pictures import draw_sweep
from kit.programs import Build, Report, add_build_options
from kit.workloads import gaussians

SIGMA = 0.01
NOT_COMPUTING = ("generate", "read", "score", "write")


@dataclass(frozen=True)
class Case:
    points: int
    dimensions: int = 7
    clusters: int = 10
    neighbors: int | None = None
    precision: str = "single"
    data: str = "shuffled"
    ranks: int = 1


METHODS: dict[str, Callable[[Case], list[str]]] = {
    "density": lambda _: [],
    "sparse_grid": lambda case: [f"sparse_grid.neighbors={case.neighbors}"] if case.neighbors else [],
    "fcm": lambda case: [f"fcm.clusters={case.clusters}", "output.memberships=false"],
    "dfcm": lambda _: ["output.memberships=false"],
    "pic": lambda case: (
        [f"pic.clusters={case.clusters}"] + ([f"pic.neighbors={case.neighbors}"] if case.neighbors else [])
    ),
}


def axes_of(method: str, base: Case, largest: int) -> dict[str, dict[object, Case]]:
    sizes = [size for size in (10**power for power in range(3, 9)) if size <= largest]
    axes: dict[str, dict[object, Case]] = {
        "points": {size: replace(base, points=size) for size in sizes},
        "dimensions": {d: replace(base, dimensions=d) for d in (2, 3, 7, 13, 20)},
        "clusters": {count: replace(base, clusters=count) for count in (2, 10, 100, 1000)},
        "neighbors": {k: replace(base, neighbors=k) for k in (3, 10, 20, 50)},
        "precision": {name: replace(base, precision=name) for name in ("single", "double")},
        "data": {
            name: replace(base, data=name)
            for name in ("shuffled", "sorted", "repeated", "clumped", "uniform")
        },
        "ranks": {count: replace(base, ranks=count) for count in (1, 2)},
    }
    if method.endswith("fcm"):
        del axes["neighbors"]
    return axes


def input_of(build: Build, case: Case) -> list[str]:
    generated = gaussians(
        case.points, case.dimensions, case.clusters, 1e-5 if case.data == "clumped" else SIGMA
    )
    if case.data in ("shuffled", "clumped"):
        return [generated]
    path = build.scratch / f"{case.data}.h5"
    if not path.exists():
        with h5py.File(build.generate(generated)) as source, h5py.File(path, "w") as target:
            points, labels = source["points"][:], source["labels"][:]
            rows = np.argsort(points[:, 0]) if case.data == "sorted" else np.arange(len(points))
            if case.data == "repeated":
                rows %= max(1, len(points) // 20)
            if case.data == "uniform":
                points = np.random.default_rng(1).random(points.shape, np.float32)
            target["points"], target["labels"] = points[rows], labels[rows]
    return [f"input.file={path}", "input.truth=/labels"]


def unexplained(before: Report, after: Report) -> float:
    """The time of `after`, over that of `before` with each stage scaled by the growth of its work. A stage
    that counts none is taken to grow with the size of the input or of the neighbour graph."""
    earlier = {entry["name"]: entry for entry in before["stages"]}
    size = max(after["values"] / before["values"], after["edges"] / before["edges"])
    expected = 0.0
    for entry in after["stages"]:
        if entry["name"] in NOT_COMPUTING:
            continue
        old = earlier.get(entry["name"])
        if old is None or old["flops"] == 0 < entry["flops"]:
            expected += entry["seconds"]  # Work that `before` did not need at all.
        else:
            growth = [entry[key] / old[key] for key in ("flops", "bytes", "iterations") if old[key] > 0]
            expected += old["seconds"] * max(1, *(growth or [size]))
    return float(after["compute_seconds"] / expected)


def sweep(build: Build, method: str, base: Case, largest: int, cap: float) -> list[Report]:
    @cache
    def run(case: Case) -> Report | None:
        settings = [*input_of(build, case), f"method={method}", f"precision={case.precision}"]
        try:
            report = build.run(*settings, *METHODS[method](case), ranks=case.ranks, cap=cap)
        except subprocess.TimeoutExpired:
            return None
        values = case.points * case.dimensions * (2 if case.precision == "double" else 1)
        return report | {"values": values, "edges": case.points * (case.neighbors or 10)}

    rows = []
    for axis, cases in axes_of(method, base, largest).items():
        reports = {value: run(case) for value, case in cases.items()}
        pairs = itertools.pairwise(reports) if axis != "data" else (("shuffled", kind) for kind in reports)
        cliffs = dict.fromkeys(reports, 0.0)
        for pair in pairs:
            for a, b in itertools.permutations(pair):
                if (before := reports[a]) and (after := reports[b]):
                    cliffs[b] = max(cliffs[b], unexplained(before, after))
        for value, report in reports.items():
            seconds = report["compute_seconds"] if report else cap
            rows.append(
                {"method": method, "axis": axis, "value": value, "seconds": seconds}
                | {"ns a point": 1e9 * seconds / cases[value].points}
                | {"unexplained": (cliffs[value] or None) if report else "stopped"}
                | {"ARI": report and report["ari"], "stages": report and report["stages"]}
            )
    return rows


def whole_seconds(build: Build, *command: object) -> float:
    def once() -> float:
        start = time.perf_counter()
        build.call(command)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(3))


def interfaces(build: Build, methods: list[str], base: Case, rows: list[Report]) -> list[list[object]]:
    warm = {
        run["name"]: statistics.median(run["seconds"])
        for run in build.bench("library", f"points={base.points}", f"sigma={SIGMA}")
    }
    cold = {row["method"]: row["seconds"] for row in rows if row["value"] == "shuffled"}
    empty = whole_seconds(build, build.part("miniclust-empty"))
    small = replace(base, points=1000)
    lines: list[list[object]] = []
    for method in methods:
        settings = [*input_of(build, small), f"method={method}", *METHODS[method](small)]
        whole = whole_seconds(build, build.program, "run", *settings, f"output.file={build.result}")
        lines.append([method, cold[method], warm[method], whole, whole / empty])
    return lines


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("--only", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--points", type=int, help="of most runs; unset, 10^5 on a CPU and 10^6 on a GPU")
    parser.add_argument("--cap", type=float, default=60, help="seconds after which a run is stopped")


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    for part in "miniclust-bench", "miniclust-empty":
        build.part(part)
    base = Case(options.points or (10**6 if build.on_gpu else 10**5))
    rows, tables = [], []
    columns = ["axis", "value", "seconds", "ns a point", "unexplained", "ARI"]
    for method in options.only:
        found = sweep(build, method, base, 10 * base.points, options.cap)
        tables.append(table(method, columns, [[row[key] for key in columns] for row in found]))
        rows += found
    header = [
        "method",
        "executable, s",
        "library, s",
        "1,000 points as a process, s",
        "times an empty program",
    ]
    lines = interfaces(build, options.only, base, rows)
    tables.append(table("Interfaces", header, lines))
    save(options.out, "sweep", build, {"runs": rows, "interfaces": lines}, tables)
    draw_sweep(Path(options.out) / "sweep.png", build.describe(), rows)
