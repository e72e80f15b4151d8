"""Strong and weak scaling over ranks or threads, of the workloads or of your own decks, with a picture."""

import argparse
import statistics
import sys

from kit.output import save, spread, table
from kit.pictures import draw_scaling
from kit.programs import LAUNCHER, Build, Report, add_build_options, available_cores
from kit.workloads import Workload, add_workload_options, chosen_workloads


def measure(build: Build, name: str, workload: Workload, scale: float, ranks: int, repeats: int) -> Report:
    reports = [build.run(*workload.arguments(scale), ranks=ranks) for _ in range(repeats + 1)][1:]
    last = reports[-1]
    if last["ranks"] != ranks:
        sys.exit(f"{ranks} ranks were started but {last['ranks']} ran; is --launcher from the build's MPI?")
    workload.check(f"{name} on {ranks} ranks", last)
    stages = last["stages"]
    return {key: last.get(key) for key in ("points", "clusters", "ari", "peak_bytes", "stages")} | {
        "seconds": [report["compute_seconds"] for report in reports],
        "bytes_sent": sum(entry["bytes_sent"] for entry in stages),
        "mpi_share": sum(entry.get("mpi_seconds_mean", 0) for entry in stages)
        / sum(entry["seconds_mean"] for entry in stages),
    }


def series(
    build: Build, name: str, workload: Workload, kind: str, options: argparse.Namespace
) -> list[Report]:
    runs: list[Report] = []
    for count in options.counts:
        growth = count / options.counts[0]
        size = growth if kind == "weak" else 1
        build.threads = count if options.over == "threads" else options.threads
        scale = size * (workload.gpu_scale if build.on_gpu else 1)
        found = measure(
            build, name, workload, scale, count if options.over == "ranks" else 1, options.repeats
        )
        found |= {
            "workload": name,
            "kind": kind,
            "count": count,
            "median": statistics.median(found["seconds"]),
        }
        runs.append(found)
        found["speedup"] = runs[0]["median"] / found["median"] * size
        found["efficiency"] = found["speedup"] / growth
    return runs


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, threads=1)
    parser.add_argument("--over", choices=["ranks", "threads"], default="ranks")
    parser.add_argument(
        "--counts",
        type=int,
        nargs="+",
        default=[2**i for i in range(available_cores().bit_length())],
        help="of ranks or threads",
    )
    add_workload_options(parser, ["density", "dbscan", "sparse_grid", "fcm", "pic"], scale=4)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--launcher", default=LAUNCHER, help="comes before the rank count, as in 'srun -n'")


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads, options.launcher)
    title = build.describe()
    runs: list[Report] = []
    for name, workload in chosen_workloads(options).items():
        runs += series(build, name, workload, "strong", options)
        if workload.data:
            runs += series(build, name, workload, "weak", options)
        else:
            print(f"{name} does not state input.generate.points, so it has no weak scaling")

    header = [
        "workload",
        "scaling",
        options.over,
        "points",
        "median s",
        "spread",
        "efficiency",
        "in MPI",
        "clusters",
        "ARI",
        "MB a rank",
        "MB sent",
    ]
    rows = [
        [
            run["workload"],
            run["kind"],
            run["count"],
            run["points"],
            run["median"],
            f"{spread(run['seconds']):.0%}",
            f"{run['efficiency']:.0%}",
            f"{run['mpi_share']:.0%}",
            run["clusters"],
            run["ari"],
            run["peak_bytes"] / 1e6,
            run["bytes_sent"] / 1e6,
        ]
        for run in runs
    ]
    save(
        options.out, "scaling", build, {"over": options.over, "runs": runs}, [table("Scaling", header, rows)]
    )
    draw_scaling(options.out / "scaling.png", title, options.over, runs)
