"""Compares two builds, run in alternation, or two reports, or two results. Exits with 1 on a changed array,
on more counted work, or on a slowdown beyond the noise."""

import argparse
import json
import statistics
import sys
from pathlib import Path

from kit.arrays import Arrays, compare_values, read_arrays
from kit.checks import Check, Status, add_strict_option, conclude
from kit.programs import Build, Report, RunError, add_clock_option, add_out_option
from kit.verdicts import compare_results, compare_work, counted_work, judge_time, median_bounds, results_of
from kit.workloads import WORKLOADS, add_workload_options, chosen_workloads

BAD_INPUT = 2
TIME_STATUS: dict[str, Status] = {"same": "passed", "slower": "failed", "undecided": "undecided"}


def compare_arrays(before: Arrays, after: Arrays, tolerance: float) -> list[Check]:
    return [
        compare_values(path, values, after[path], tolerance)
        if path in after
        else Check(path, "failed", "is no longer stored")
        for path, values in before.items()
    ] + [Check(path, "skipped", "is new") for path in after if path not in before]


def compare_counts(before: Report, after: Report, options: argparse.Namespace) -> list[Check]:
    return [
        *compare_results(results_of(before), results_of(after), options.tolerance),
        *compare_work(counted_work(before), counted_work(after), options.work),
    ]


def compare_times(before: Build, after: Build, arguments: list[str], options: argparse.Namespace) -> Check:
    field = "cpu_seconds" if options.clock == "cpu" else "compute_seconds"
    ratios: list[float] = []
    while len(ratios) < options.rounds and judge_time(ratios, options.margin) == "undecided":
        step = 1 if len(ratios) % 2 == 0 else -1
        old, new = [build.run(*arguments)[field] for build in (before, after)[::step]][::step]
        ratios.append(new / old)
    if not ratios:
        return Check("time", "undecided", "was not measured")
    low, high = median_bounds(ratios)
    bounds = f"{low:.2f} to {high:.2f}, from {len(ratios)} pairs"
    detail = f"takes {statistics.median(ratios):.2f} times as long ({bounds})"
    return Check("time", TIME_STATUS[judge_time(ratios, options.margin)], detail)


def compare_builds(
    before: Build, after: Build, arguments: list[str], options: argparse.Namespace
) -> list[Check]:
    """The first pair of runs also warms both up."""
    try:
        new = after.run(*arguments)
    except RunError as error:
        return [Check("run", "failed", f"the second build: {error.reason}")]
    try:
        old = before.run(*arguments)
    except RunError as error:
        # A release refuses the methods and the keys that came after it.
        return [
            Check(
                "run",
                "skipped" if error.status == BAD_INPUT else "failed",
                f"the first build: {error.reason}",
            )
        ]
    return [
        *compare_counts(old, new, options),
        *compare_arrays(read_arrays(before.result), read_arrays(after.result), options.tolerance),
        compare_times(before, after, arguments, options),
    ]


def compare_reports(before: Report, after: Report, options: argparse.Namespace) -> list[Check]:
    """One time on each side says nothing of the noise, so it cannot show that two builds are equally fast."""
    ratio = after["compute_seconds"] / before["compute_seconds"]
    status: Status = "failed" if ratio > 1 + options.margin else "undecided"
    return [
        *compare_counts(before, after, options),
        Check("time", status, f"takes {ratio:.2f} times as long, in one pair"),
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    for side in "before", "after":
        parser.add_argument(
            side, type=Path, help="a build folder, an executable, a report (.json) or a result (.h5)"
        )
    parser.add_argument(
        "--tolerance", type=float, default=1e-4, help="the relative change of a real value that passes"
    )
    parser.add_argument("--work", type=float, default=0.05, help="the extra counted work that passes")
    parser.add_argument("--margin", type=float, default=0.1, help="the slowdown that passes")
    parser.add_argument(
        "--rounds", type=int, default=60, help="the most timed pairs; a verdict needs 9, and 0 times nothing"
    )
    parser.add_argument("--threads", type=int, default=1, help="of both builds")
    parser.add_argument("--plant", type=float, help="slow the second build by this share, to try the check")
    add_workload_options(parser, list(WORKLOADS), scale=1)
    add_clock_option(parser)
    add_strict_option(parser)
    add_out_option(parser)


def run(options: argparse.Namespace) -> None:
    paths = options.before, options.after
    kinds = {path.suffix if path.suffix in (".json", ".h5") else "build" for path in paths}
    if len(kinds) > 1:
        sys.exit("give two builds, two reports or two results")
    if missing := [path for path in paths if not path.exists()]:
        sys.exit(f"{missing[0]} does not exist")
    if kinds == {".json"}:
        old, new = (json.loads(path.read_text()) for path in paths)
        checks = {"reports": compare_reports(old, new, options)}
    elif kinds == {".h5"}:
        checks = {
            "results": compare_arrays(
                read_arrays(options.before), read_arrays(options.after), options.tolerance
            )
        }
    else:
        before, after = (Build(path, options.threads) for path in paths)
        if options.plant:
            after.environment = {
                "KOKKOS_TOOLS_LIBS": str(after.part("miniclust_tool")),
                "MINICLUST_TOOL_SLOWDOWN": str(options.plant),
            }
        checks = {}
        for name, workload in chosen_workloads(options).items():
            checks[name] = compare_builds(before, after, workload.arguments(1), options)
            print(f"{name}: {checks[name][-1].name} {checks[name][-1].detail}", flush=True)
    facts = {
        "before": str(options.before),
        "after": str(options.after),
        "tolerances": {"real": options.tolerance, "whole": 0, "work": options.work, "time": options.margin},
    }
    conclude("regression", checks, facts, options)
