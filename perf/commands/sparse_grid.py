"""Measures sparse grid clustering: its speed on the paper's sets, and its work over ranks."""

import argparse
from collections.abc import Callable
from pathlib import Path

from kit.output import Table, save, table
from kit.programs import SOURCE, Build, Report, add_build_options, stage

Rows = list[list[object]]
STAGES = ("neighbors", "rhs", "solve", "evaluate", "merge")
SETS = ("1M-10C", "1M-100C", "10M-100C", "10M-10C", "10M-3C", "100M-3C")
AUTOMATIC = "sparse_grid=null"


def deck(name: str) -> Path:
    return SOURCE / f"inputs/paper/sparse_grid_{name}.yaml"


def median_run(build: Build, repeats: int, *settings: object, ranks: int = 1) -> Report:
    reports = [build.run(*settings, ranks=ranks) for _ in range(repeats)]
    return sorted(reports, key=lambda report: report["compute_seconds"])[repeats // 2]


def speed(build: Build, options: argparse.Namespace) -> Table:
    rows: Rows = []
    for name in options.sets or (SETS if build.on_gpu else SETS[:2]):
        for extra in [[]] if name.endswith("3C") else [[], [AUTOMATIC]]:
            report = median_run(build, 1 if name == SETS[-1] else options.repeats, deck(name), *extra)
            rows.append(
                [name, "automatic" if extra else "Table 4", report["compute_seconds"]]
                + [stage(report, step)["seconds"] for step in STAGES]
                + [round(report["peak_bytes"] / report["points"]), report["clusters"], f"{report['ari']:.4f}"]
            )
    return (
        "The paper's sets",
        ["set", "parameters", "seconds", *STAGES, "bytes a point", "clusters", "ARI"],
        rows,
    )


def ranks(build: Build, options: argparse.Namespace) -> Table:
    """Counts work, not time, so the ranks may share cores. A coarse grid keeps its memory small."""
    rows: Rows = []
    for name in ("1M-100C", "10M-3C"):
        settings = [deck(name), f"input.generate.points={options.points}", "sparse_grid.level=4"]
        reports = {count: build.run(*settings, ranks=count) for count in [1, *options.counts]}
        one = reports[1]
        for count, report in reports.items():
            search = stage(report, "neighbors")
            rows.append(
                [
                    name.split("-")[1],
                    count,
                    search["counts_max"]["vertices"] * count / search["counts"]["vertices"],
                    report["peak_bytes"] * count / one["peak_bytes"],
                    search["counts"]["distances"] / stage(one, "neighbors")["counts"]["distances"],
                    search["counts"].get("queries_sent", 0) / report["points"],
                    round(sum(entry["bytes_sent"] for entry in report["stages"]) / report["points"]),
                    report["compute_seconds"],
                    report["ari"] == one["ari"],
                ]
            )
    header = ["set", "ranks", "largest rank / mean", "memory x ranks / one rank's", "distances / one rank's"]
    return (
        "Work over ranks",
        [*header, "queries sent a point", "bytes sent a point", "seconds", "same ARI"],
        rows,
    )


STUDIES: dict[str, Callable[[Build, argparse.Namespace], Table]] = {
    study.__name__: study for study in (speed, ranks)
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument(
        "--sets", nargs="+", choices=SETS, help="for speed; unset, those that suit the machine"
    )
    parser.add_argument("--repeats", type=int, default=3, help="for speed; the median counts")
    parser.add_argument("--points", type=int, default=1_000_000, help="for ranks")
    parser.add_argument("--counts", type=int, nargs="+", default=[2, 3, 4, 8, 16], help="of ranks")


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    title, header, rows = STUDIES[options.study](build, options)
    results = {"rows": [dict(zip(header, row, strict=True)) for row in rows]}
    save(options.out, f"sparse_grid_{options.study}", build, results, [table(title, header, rows)])
