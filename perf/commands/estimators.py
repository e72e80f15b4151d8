"""Times the Python estimators beside their peers, on the same cores and arrays, and measures what the package
adds to the library. Run it with an interpreter that has the package and perf/requirements.txt."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from kit import peer_runs
from kit.output import table
from kit.programs import SOURCE, available_cores

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
CLUSTERS = 10
SIGMA = 0.02
Entry = tuple[str, dict[str, Any]]  # A contestant and its settings.
START_UP = """
import time, numpy, sklearn.base
points = numpy.random.default_rng(0).random((1000, 3))
start = time.perf_counter()
from miniclust import Density
Density().fit(points)
print(time.perf_counter() - start)
"""


def gaussians(count: int, dimensions: int) -> tuple[Any, Any]:
    """Ten gaussians, at least ten sigmas apart."""
    random = np.random.default_rng(1)
    centers = random.random((CLUSTERS, dimensions))
    centers[:, :2] = 10 * SIGMA * np.c_[np.divmod(np.arange(CLUSTERS), 3)]
    truth = random.integers(0, CLUSTERS, count)
    return centers[truth] + SIGMA * random.standard_normal((count, dimensions)), truth


def contests(count: int, dimensions: int) -> Iterator[tuple[Entry, list[Entry]]]:
    density = {"min_cluster_size": count // 100, "min_samples": 10}
    yield ("Density", {}), [(peer, density) for peer in ("hdbscan", "fast_hdbscan", "sklearn_hdbscan")]
    radius = 2 * SIGMA * (300 / count) ** (1 / dimensions)  # Tens of neighbours at a cluster's centre.
    yield (
        ("DBSCAN", {"radius": radius, "min_points": 5}),
        [("sklearn_dbscan", {"eps": radius, "min_samples": 5})],
    )
    fuzzy = {"clusters": CLUSTERS, "fuzzifier": 1.8, "tolerance": 0, "max_iterations": 20}
    yield ("FuzzyCMeans", fuzzy), [("scikit_fuzzy", {"clusters": CLUSTERS, "iterations": 20})]
    yield ("PowerIteration", {"clusters": CLUSTERS}), [("sklearn_spectral", {"clusters": CLUSTERS})]
    yield ("nearest_neighbors", {}), [("sklearn_neighbors", {})]


def prepare(name: str, points: Any, settings: dict[str, Any]) -> Callable[[], Any]:
    if name in peer_runs.PEERS:
        peer: Any = peer_runs.PEERS[name]
        return peer(points, **settings)
    if name == "hdbscan":
        import hdbscan

        return lambda: hdbscan.HDBSCAN(core_dist_n_jobs=peer_runs.THREADS, **settings).fit_predict(points)
    if name.startswith("sklearn"):
        from sklearn import neighbors

        return lambda: (
            neighbors.NearestNeighbors(n_neighbors=10, n_jobs=peer_runs.THREADS).fit(points).kneighbors()
        )
    import miniclust

    ours = getattr(miniclust, name)
    return (lambda: ours(**settings).fit_predict(points)) if name[0].isupper() else lambda: ours(points)


def time_here(name: str, settings: dict[str, Any], count: int, dimensions: int, cap: float) -> None:
    """Prints the best of up to seven runs within about two seconds."""
    from sklearn.metrics import adjusted_rand_score

    points, truth = gaussians(count, dimensions)
    work = prepare(name, points, settings)
    seconds: list[float] = []
    while len(seconds) < 7 and sum(seconds) < 2:
        signal.setitimer(signal.ITIMER_REAL, cap)  # With no handler, the alarm ends the process.
        start = time.perf_counter()
        labels = work()
        seconds.append(time.perf_counter() - start)
    signal.setitimer(signal.ITIMER_REAL, 0)
    ari = adjusted_rand_score(truth, labels) if isinstance(labels, np.ndarray) else None
    print(json.dumps({"seconds": min(seconds), "ari": ari}))


def time_apart(entry: Entry, count: int, arguments: argparse.Namespace) -> dict[str, Any]:
    task = json.dumps([*entry, count, arguments.dimensions, arguments.cap])
    done = subprocess.run(
        [sys.executable, SOURCE / "perf", "estimators", "--one", task],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == -signal.SIGALRM:
        return {"name": entry[0], "seconds": arguments.cap, "ari": None, "note": "stopped"}
    if done.returncode != 0:
        print(f"{entry[0]} failed: {done.stderr[-300:]}", file=sys.stderr)
        return {"name": entry[0], "seconds": None, "ari": None, "note": "failed"}
    return {"name": entry[0], "note": ""} | json.loads(done.stdout)


def compare(arguments: argparse.Namespace) -> list[list[object]]:
    rows: list[list[object]] = []
    for count in map(int, arguments.sizes):
        for entry, peers in contests(count, arguments.dimensions):
            ours = time_apart(entry, count, arguments)
            for peer in (time_apart(other, count, arguments) for other in peers):
                ratio = peer["seconds"] / ours["seconds"] if peer["seconds"] and ours["seconds"] else None
                figures = [result[field] for result in (ours, peer) for field in ("name", "seconds", "ari")]
                rows.append([count, *figures, ratio, peer["note"] or ours["note"]])
    return rows


def overheads(dimensions: int) -> list[list[object]]:
    import miniclust

    warnings.simplefilter("ignore")  # The default counts do not suit these points.
    points, _ = gaussians(1000, dimensions)
    rows: list[list[object]] = []
    for name in filter(lambda name: name[0].isupper(), miniclust.__all__):
        estimator = getattr(miniclust, name)(**({"radius": SIGMA} if name == "DBSCAN" else {}))
        extra = []
        for _ in range(15):
            start = time.perf_counter()
            estimator.fit(points)
            extra.append(time.perf_counter() - start - estimator.compute_seconds_)
        rows.append([f"a repeated fit of {name}, beyond the library's call", 1000 * statistics.median(extra)])
    starts = [float(subprocess.check_output([sys.executable, "-c", START_UP])) for _ in range(3)]
    return [
        *rows,
        ["import and a first fit, beyond NumPy and scikit-learn", 1000 * statistics.median(starts)],
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sizes", type=float, nargs="*", default=[1e3, 1e5, 1e6], help="counts of points")
    parser.add_argument("--dimensions", type=int, default=3, help="2 or more")
    parser.add_argument("--threads", type=int, default=available_cores(), help="of every package")
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a run is stopped")
    parser.add_argument("--out", type=Path, default=Path("perf-results"), help="the folder for estimators.md")
    parser.add_argument("--one", type=json.loads, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> None:
    if arguments.one:
        return time_here(*arguments.one)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    text = table("What the package adds, on 1,000 points", ["work", "ms"], overheads(arguments.dimensions))
    header = ["points", "ours", "seconds", "ARI", "peer", "seconds", "ARI", "times ours", "note"]
    title = f"Peers in {arguments.dimensions} dimensions, on {arguments.threads} threads"
    text += table(title, header, compare(arguments))
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "estimators.md").write_text(text)
