"""Runs other packages beside miniclust, on the same cores and data, and gives time, memory and ARI.
Each peer runs with several settings, and its best run counts. Install them from perf/requirements.txt."""

import argparse
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kit.output import save, table
from kit.programs import (
    Build,
    Report,
    add_build_options,
    add_clock_option,
    install_advice,
    require_module,
    stage,
)
from kit.workloads import CLUSTERS_OF_SHAPE, figure, gaussians

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass
class Contest:
    family: str
    name: str
    data: str
    ours: str  # miniclust's settings.
    peers: dict[str, list[dict[str, Any]]]  # The settings to try for each.
    stage: str | None = None  # The part of our run that the peers do, if not all of it.


def fcm_contest(points: int, peer: str, variants: list[dict[str, Any]]) -> Contest:
    ours = "method=fcm fcm.clusters=10 fcm.tolerance=0 fcm.max_iterations=20"
    settings = [{"clusters": 10, "iterations": 20, **variant} for variant in variants]
    return Contest("fcm", f"20 iterations, {points:,} x 10", gaussians(points), ours, {peer: settings})


def neighbor_contest(
    points: int, peers: dict[str, list[dict[str, Any]]], dimensions: int = 10, clusters: int = 100
) -> Contest:
    ours = "method=sparse_grid sparse_grid.neighbors=6 sparse_grid.level=2"
    data = gaussians(points, dimensions, clusters, sigma=0.05 if dimensions > 3 else 0.02, noise=0.02)
    return Contest("neighbors", f"6 nearest, {points:,} x {dimensions}", data, ours, peers, "neighbors")


def cpu_contests(scale: float) -> Iterator[Contest]:
    points = round(100_000 * scale)
    trees = {name: [{"k": 6, "leafsize": size} for size in (32, 64)] for name in ("ckdtree", "pykdtree")}
    yield neighbor_contest(10 * points, trees)
    for dimensions in (2, 3, 5):
        yield neighbor_contest(10 * points, trees, dimensions, 10)
    for dimensions in (16, 32):
        yield neighbor_contest(points // 2, trees | {"faiss_flat": [{"k": 6}]}, dimensions, 10)
    embeddings = figure("embeddings", points)
    yield Contest(
        "neighbors",
        f"20 nearest, {points:,} embeddings",
        embeddings,
        "input.metric=cosine",
        {"faiss_flat": [{"k": 20}]},
        "neighbors",
    )
    for shape, size in (("halos", 10 * points), ("towns", 10 * points), ("cells", points)):
        hdbscan = {"fast_hdbscan": [{"min_cluster_size": 30, "min_samples": 10}]}
        yield Contest("density", f"{shape}, {size:,}", figure(shape, size), "method=density", hdbscan)
    radius = 0.2 * (10 * points) ** (-1 / 3)
    for least in (1, 10):
        ours = f"dbscan.radius={radius} dbscan.min_points={least}"
        dbscan = {"sklearn_dbscan": [{"eps": radius, "min_samples": least}]}
        yield Contest(
            "dbscan",
            f"halos, {10 * points:,}, min_points {least}",
            figure("halos", 10 * points),
            ours,
            dbscan,
        )
    yield fcm_contest(10 * points, "scikit_fuzzy", [{}])
    points = round(45_000 * scale)
    sets = [(shape, figure(shape, points), clusters) for shape, clusters in CLUSTERS_OF_SHAPE.items()]
    sets += [
        ("31 blobs", gaussians(points, 2, 31, sigma=0.02, separation=5), 31),
        ("10 blobs in 10-D", gaussians(points), 10),
    ]
    for name, data, clusters in sets:
        solvers = [
            {"clusters": clusters, "eigen_solver": solver, "assign_labels": "cluster_qr"}
            for solver in ("arpack", "amg")
        ]
        yield Contest(
            "spectral",
            f"{name}, {points:,}",
            data,
            f"method=pic pic.clusters={clusters}",
            {"sklearn_spectral": [{"clusters": clusters}, *solvers]},
        )


def gpu_contests(scale: float) -> Iterator[Contest]:
    yield neighbor_contest(round(200_000 * scale), {"torch_neighbors": [{"k": 6}]})
    yield fcm_contest(round(10_000_000 * scale), "torch_fcm", [{"compiled": False}, {"compiled": True}])
    paper = "method=pic pic.clusters=2 pic.affinity=cosine pic.iteration=classic pic.max_iterations=3"
    yield Contest(
        "spectral",
        "the paper's set-up, 45,000",
        figure("moons", 45_000),
        paper,
        {"torch_dense_pic": [{"iterations": 3}]},
    )


def run_peer(name: str, path: Path, settings: dict[str, Any], options: argparse.Namespace) -> Report:
    script = Path(__file__).parents[1] / "kit/peer_runs.py"
    done = subprocess.run(
        [
            sys.executable,
            script,
            name,
            path,
            json.dumps(settings | {"cap": options.cap, "clock": options.clock}),
        ],
        env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(options.threads)),
        capture_output=True,
        text=True,
        check=False,
    )
    run: Report = {"program": name, "settings": settings, "seconds": None, "bytes": None, "ari": None}
    if done.returncode in (-signal.SIGALRM, -signal.SIGPROF):
        return run | {"seconds": options.cap, "capped": True}
    if done.returncode != 0:
        failure = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
        if failure.startswith("ModuleNotFoundError") and not name.startswith("torch"):
            failure = install_advice(name)
        print(f"{name} {settings} did not run: {failure}", file=sys.stderr)
        return run | {"failure": failure}
    return run | dict(json.loads(done.stdout.splitlines()[-1]))


def best_of(runs: list[Report]) -> Report:
    """The fastest of those that score within 0.01 of the best."""
    timed = [run for run in runs if run["seconds"] is not None]
    least_ari = max((run["ari"] or 0 for run in timed), default=0) - 0.01
    return min(
        (run for run in timed if (run["ari"] or 0) >= least_ari),
        key=lambda run: run["seconds"],
        default=runs[0],
    )


def run_ours(build: Build, contest: Contest, path: Path, clock: str) -> Report:
    report = build.run(f"input.file={path}", "input.truth=/labels", *contest.ours.split())
    seconds = stage(report, contest.stage)["seconds"] if contest.stage else report["compute_seconds"]
    if contest.family == "density":
        seconds = report["wall_seconds"]
    if clock == "cpu":
        seconds = report["cpu_seconds"] * (seconds / report["total_seconds"] if contest.stage else 1)
    memory = report["peak_bytes" if build.on_gpu else "peak_resident_bytes"]
    return {
        "program": "miniclust",
        "seconds": seconds,
        "bytes": memory,
        "ari": None if contest.stage else report["ari"],
    }


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=["neighbors", "density", "dbscan", "fcm", "spectral"],
        help="families to run",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the points")
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a peer is stopped")
    parser.add_argument("--repeats", type=int, default=3, help="the least time of so many runs counts")
    add_clock_option(parser)


def run(options: argparse.Namespace) -> None:
    require_module("sklearn")
    build = Build(options.build, options.threads)

    rows, results = [], []
    for contest in (gpu_contests if build.on_gpu else cpu_contests)(options.scale):
        if options.only and contest.family not in options.only:
            continue
        path = build.generate(contest.data)
        ours = best_of([run_ours(build, contest, path, options.clock) for _ in range(options.repeats)])
        entries = [ours]
        for peer, variants in contest.peers.items():
            runs = [run_peer(peer, path, settings, options) for settings in variants]
            best = best_of(runs)
            if best["bytes"] is not None:
                runs += [run_peer(peer, path, best["settings"], options) for _ in range(options.repeats - 1)]
            entries.append(best_of(runs) | {"all_runs": runs})
        results.append({"contest": contest.name, "data": contest.data, "entries": entries})
        for entry in entries:
            bound = "> " if entry.get("capped") else ""
            times = [
                f"{bound}{entry['seconds'] / unit:.3g}" if entry["seconds"] else "did not run"
                for unit in (1, ours["seconds"])
            ]
            rows.append(
                [
                    contest.name,
                    entry["program"],
                    *times,
                    entry["bytes"] and entry["bytes"] / 1e6,
                    entry["ari"],
                ]
            )
    header = ["work", "program", "seconds", "times ours", "MB", "ARI"]
    save(
        options.out,
        "peers",
        build,
        {"contests": results},
        [table(f"Peers, by {options.clock} time", header, rows)],
    )
