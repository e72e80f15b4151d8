"""Counts the rounds, the messages and the bytes of the busiest rank, at a fixed share of points.
Counts do not depend on timing, so the ranks may outnumber the cores."""

import argparse
import sys

from kit.output import save_tables
from kit.programs import Build, Report, add_build_options
from kit.workloads import figure, gaussians

FIGURES = ("rounds", "messages", "bytes_sent")
AFTER_CLUSTERING = ("catalogue", "score", "write")
SCALABLE = ("density", "dbscan")


def settings_of(method: str, points: int) -> list[str]:
    return {
        "density": [figure("halos", points), "method=density"],
        "dbscan": [figure("halos", points), "dbscan.radius.mean_spacing_fraction=0.2"],
        "sparse_grid": [gaussians(points), "method=sparse_grid", "sparse_grid.level=4"],
        "pic": [gaussians(points), "pic.clusters=10"],
    }[method]


def busiest(report: Report) -> list[int]:
    """Adds up each stage's greatest count on a rank: FIGURES, then the bytes sent after the clustering."""
    stages = report["stages"]
    later = [stage for stage in stages if stage["name"] in AFTER_CLUSTERING]
    totals = [sum(stage["counts_max"].get(name, 0) for stage in stages) for name in FIGURES]
    totals.append(sum(stage["counts_max"].get("bytes_sent", 0) for stage in later))
    return [round(total) for total in totals]


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, threads=1)
    methods = [*SCALABLE, "sparse_grid", "pic"]
    parser.add_argument("--only", nargs="+", choices=methods, default=methods, help="methods")
    parser.add_argument("--counts", type=int, nargs="+", default=[2, 8, 64], help="of ranks")
    parser.add_argument("--share", type=int, default=10_000, help="points of each rank")


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    counts = {
        (method, ranks): busiest(build.run(*settings_of(method, options.share * ranks), ranks=ranks))
        for method in options.only
        for ranks in options.counts
    }
    rows: list[list[object]] = [[*key, *values] for key, values in counts.items()]
    title = f"The busiest rank, with {options.share:,} points a rank"
    save_tables(
        options.out,
        "traffic",
        build,
        [(title, ["method", "ranks", *FIGURES, "of which for the catalogue and the scores"], rows)],
    )
    for method in SCALABLE:
        for name, few, many in zip(
            FIGURES, counts.get((method, 8), []), counts.get((method, 64), []), strict=False
        ):
            if name != "messages" and many > 2 * few:
                sys.exit(f"{method}: {name} more than doubled from 8 ranks to 64")
