"""Times fcm, dfcm and the calorimeter's finders, beside scikit-fuzzy on a CPU, and compares the indices."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from kit.output import Table, save_tables
from kit.programs import SOURCE, Build, Report, add_build_options, add_clock_option, require_module, stage
from kit.workloads import gaussians

INDICES = ("xie_beni", "xie_beni_unsquared", "partition_coefficient", "modified_partition_coefficient")


def fastest(build: Build, options: argparse.Namespace, *settings: object) -> Report:
    return min((build.run(*settings) for _ in range(options.repeats)), key=lambda run: run["compute_seconds"])


def seconds_of(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def time_iteration(
    build: Build, options: argparse.Namespace, data: str, clusters: int, *settings: str
) -> Report:
    """The `iterate` stage, for one iteration."""
    fixed = f"fcm={{clusters: {clusters}, tolerance: 0, max_iterations: 50, fuzzifier: 1.8}}"
    run = fastest(build, options, "method=fcm", data, fixed, "output.memberships=false", *settings)
    work = stage(run, "iterate")
    if options.clock == "cpu":
        work["seconds"] *= min(1, run["cpu_seconds"] / run["total_seconds"])
    return {key: work[key] / work["iterations"] for key in ("seconds", "flops", "bytes")}


def iteration(build: Build, options: argparse.Namespace) -> Table:
    points = 10_000_000 if build.on_gpu else 1_000_000
    data = gaussians(points, 10, 10)
    rows: list[list[object]] = []
    for setting in ("precision=single", "fcm.fuzzifier=1.7", "precision=double"):
        work = time_iteration(build, options, data, 10, setting)
        rates = [work[key] / work["seconds"] / 1e9 for key in ("flops", "bytes")]
        rows.append([f"miniclust, {setting}", 1e3 * work["seconds"], *rates])
    if not build.on_gpu:
        from skfuzzy import cmeans

        with h5py.File(build.generate(data)) as file:
            columns = np.ascontiguousarray(file["points"][()].T)
        # The difference leaves out its set-up.
        few, more = (seconds_of(lambda n=n: cmeans(columns, 10, 1.8, 0, n), options.repeats) for n in (2, 6))  # type: ignore[misc]
        rows.append(["scikit-fuzzy", 1e3 * (more - few) / 4, None, None])
    return (
        f"One FCM iteration, {points:,} x 10, 10 clusters, m = 1.8",
        ["code", "ms", "GFLOP/s", "GB/s"],
        rows,
    )


def sweep(build: Build, options: argparse.Namespace) -> Table:
    """Each cell is the time of an iteration over what its counted work explains. That is its operations at
    the rate of d = 10 and c = 10, or its bytes at that of d = 10 and c = 2, whichever takes longer."""
    counts = (2, 3, 6, 10, 21, 100, 1000)

    def measure(dimensions: int, clusters: int, precision: str) -> Report:
        points = (20 if build.on_gpu else 1) * min(500_000, 5_000_000 // max(clusters, dimensions))
        data = gaussians(points, dimensions, clusters, sigma=0.0001)
        return time_iteration(build, options, data, clusters, f"precision={precision}")

    rows: list[list[object]] = []
    for precision in options.precisions:
        busy, streaming = measure(10, 10, precision), measure(10, 2, precision)
        rates = {"flops": busy["flops"] / busy["seconds"], "bytes": streaming["bytes"] / streaming["seconds"]}
        for dimensions in (2, 3, 7, 13, 20, 100):
            works = [measure(dimensions, c, precision) if c * dimensions <= 20_000 else None for c in counts]
            ratios = [
                work and min(work["seconds"] * rate / work[key] for key, rate in rates.items())
                for work in works
            ]
            rows.append([precision, rates["flops"] / 1e9, rates["bytes"] / 1e9, dimensions, *ratios])
    header = ["precision", "GFLOP/s", "GB/s", "d", *(f"c = {clusters}" for clusters in counts)]
    return "An FCM iteration over what its work explains", header, rows


def stream(build: Build, options: argparse.Namespace) -> Table:
    uniform = build.scratch / "uniform.h5"
    with h5py.File(uniform, "w") as file:
        file["points"] = np.random.default_rng(1).random((20_000, 20), dtype=np.float32)
    sets = {f"25 blobs, {n:,} x 8": gaussians(n, 8, 25) for n in (100_000, 1_000_000)}
    rows: list[list[object]] = []
    for name, data in (sets | {"uniform, 20,000 x 20": f"input.file={uniform}"}).items():
        run = fastest(build, options, "method=dfcm", data, "output.memberships=false")
        seconds = run["cpu_seconds" if options.clock == "cpu" else "compute_seconds"]
        rows.append(
            [name, seconds, stage(run, "stream")["flops"] / seconds / 1e9, run["clusters"], run.get("ari")]
        )
    return "dFCM on one stream", ["data", "seconds", "GFLOP/s", "clusters", "ARI"], rows


def repeat_events(source: Path, target: Path, events: int) -> None:
    """Copies the source's events until there are enough. Events share no work, so copies cost in full."""
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        sizes = np.diff(old["events/offsets"][()])
        copies = -(-events // len(sizes))
        new.attrs.update(old.attrs)
        new["events/offsets"] = np.concatenate([[0], np.cumsum(np.tile(sizes, copies))])
        for name in ("hits/x", "hits/y", "hits/layer", "hits/energy"):
            new[name] = np.tile(old[name][()], copies)


def scikit_fuzzy_rate(source: Path, repeats: int, events: int = 20) -> float:
    """Events a second for the paper's sweep over 2 to 10 clusters, on the pads above one MIP."""
    from skfuzzy import cmeans

    with h5py.File(source) as file:
        hits = np.array([file[f"hits/{name}"][()] for name in ("x", "y", "energy")], dtype=float)
        parts = np.split(hits, file["events/offsets"][1:-1], axis=1)[:events]
        parts = [part[:, part[2] >= file.attrs["mip_mev"]] for part in parts]
    counts = range(2, 11)
    seconds = seconds_of(
        lambda: [cmeans(part, c, 1.8, 0.01, 300, seed=1) for part in parts for c in counts], repeats
    )
    return len(parts) / seconds


def events(build: Build, options: argparse.Namespace) -> Table:
    calibration = f"calorimeter.calibration={options.showers / 'photons.h5'}"
    rows: list[list[object]] = []
    for name, finders, settings in (
        ("pi0", ["peaks"], [calibration]),
        ("eight_photons", ["peaks", "fcm", "dfcm"], []),
    ):
        path = build.scratch / "events.h5"
        repeat_events(options.showers / f"{name}.h5", path, 100_000 if build.on_gpu else 2000)
        for finder in finders:
            run = fastest(
                build,
                options,
                "method=calorimeter",
                f"input.file={path}",
                f"calorimeter.finder={finder}",
                *settings,
            )
            stages = [stage(run, key) for key in ("find", "share")]
            costs = [
                value
                for work in stages
                for value in (1e6 * work["seconds"] / run["events"], work["flops"] / work["seconds"] / 1e9)
            ]
            rows.append([name, finder, run["events"] / run["compute_seconds"], *costs])
    if not build.on_gpu:
        rate = scikit_fuzzy_rate(options.showers / "eight_photons.h5", options.repeats)
        rows.append(["eight_photons", "scikit-fuzzy", rate, None, None, None, None])
    return "Calorimeter", ["events", "finder", "events/s", "find us", "GFLOP/s", "share us", "GFLOP/s"], rows


def indices(build: Build, options: argparse.Namespace) -> Table:
    def shares(deck: str, *settings: str) -> str:
        source = f"input.file={options.showers / 'eight_photons.h5'}"
        run = build.run(SOURCE / f"inputs/paper/calorimeter_{deck}.yaml", source, *settings)
        return f"{run['score']['within_one']:.0%} ({run['clusters'] / run['events']:.1f})"

    rows: list[list[object]] = []
    for index in INDICES:
        key = f"calorimeter.fuzzy.validity={index}"
        literal = [shares(f"eight_photons_literal_{finder}", key) for finder in ("fcm", "dfcm")]
        repaired = [
            shares("eight_photons", key, f"calorimeter.finder={finder}") for finder in ("fcm", "dfcm")
        ]
        rows.append([index, *literal, *repaired])
    header = ["index", "FCM as printed", "dFCM as printed", "fcm", "dfcm"]
    return "Eight photons: events with 7 to 9 found (mean count)", header, rows


STUDIES = {study.__name__: study for study in (iteration, sweep, stream, events, indices)}


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, threads=1)  # As scikit-fuzzy's arithmetic has.
    parser.add_argument(
        "--only", nargs="+", choices=list(STUDIES), default=list(STUDIES), help="studies to run"
    )
    parser.add_argument("--repeats", type=int, default=3, help="the least time of so many runs counts")
    parser.add_argument(
        "--showers", type=Path, default=SOURCE / "inputs/calorimeter", help="the folder of simulated events"
    )
    parser.add_argument("--precisions", nargs="+", default=["single", "double"], help="of the sweep")
    add_clock_option(parser)


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    if not build.on_gpu and {"iteration", "events"} & set(options.only):
        require_module("skfuzzy")
    save_tables(options.out, "fuzzy", build, (STUDIES[name](build, options) for name in options.only))
