"""Checks small runs of every method against a record of their arrays, counts and counted work. It ignores
time, so it gives the same verdict on a busy machine. The tests run it."""

import argparse
import json
import math
import re
import sys
from pathlib import Path

from kit.arrays import compare_sketches, read_arrays, sketch
from kit.checks import Check, add_strict_option, conclude
from kit.programs import SOURCE, Build, Report, RunError, add_build_options, processor_name
from kit.verdicts import compare_results, compare_work, counted_work, results_of
from kit.workloads import WORKLOADS

SCALE = 0.4
TOLERANCES = {"count": 0, "score": 1e-3, "array": 1e-3, "work": 0.05}
# Another platform rounds differently, and wider vectors compare more pairs. Within these it is undecided.
DOUBTFUL = TOLERANCES | {"work": 0.3}
# These methods sample rows by their bits, so one rounding can move a border, and a cluster's extent.
DOUBTFUL_IF_SAMPLED = DOUBTFUL | {"count": 0.02, "score": 0.02, "array": 0.25}
SAMPLING_METHODS = ("density", "sparse_grid")


def measure(build: Build, name: str) -> Report:
    report = build.run(*WORKLOADS[name].arguments(SCALE))
    platform = [processor_name(), *(report.get(key) for key in ("device", "compiler", "vector_width"))]
    return {
        "method": report["method"],
        "platform": ", ".join(str(part) for part in platform if part),
        "on_gpu": bool(report["device"]),
        "results": results_of(report),
        "work": {count: round(value) for count, value in counted_work(report).items()},
        "arrays": {path: sketch(values) for path, values in read_arrays(build.result).items()},
    }


def compare(recorded: Report, found: Report, tolerances: dict[str, float]) -> list[Check]:
    old, new = recorded["arrays"], found["arrays"]
    return [
        *compare_results(recorded["results"], found["results"], tolerances["score"], tolerances["count"]),
        *(compare_sketches(path, old[path], new[path], tolerances["array"]) for path in old if path in new),
        *(Check(path, "failed", "is no longer stored") for path in old if path not in new),
        *(Check(path, "failed", "is not in the record") for path in new if path not in old),
        *compare_work(recorded["work"], found["work"], tolerances["work"]),
    ]


def judge(recorded: Report, found: Report) -> list[Check]:
    checks = compare(recorded, found, TOLERANCES)
    if recorded["platform"] == found["platform"]:
        return checks
    doubtful = DOUBTFUL_IF_SAMPLED if found["method"] in SAMPLING_METHODS else DOUBTFUL
    if found["on_gpu"] != recorded["on_gpu"]:
        doubtful = doubtful | {"work": math.inf}
    excused = {check.name for check in compare(recorded, found, doubtful) if check.status == "passed"}
    # One peak more renumbers the whole tree.
    excused |= {path for path in found["arrays"] if path.startswith("/tree/")}
    return [
        Check(check.name, "undecided", f"{check.detail}, but the record is from {recorded['platform']}")
        if check.status == "failed" and check.name in excused
        else check
        for check in checks
    ]


def write_record(path: Path, record: Report) -> None:
    """One line for each array, so that a diff names those that changed."""
    text = json.dumps(record, indent=1)
    path.write_text(
        re.sub(r'\{\s+"shape"[^}]*}', lambda array: json.dumps(json.loads(array[0])), text) + "\n"
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser, threads=1)
    parser.add_argument(
        "--record", action="store_true", help="accept this build's figures, after a deliberate change"
    )
    parser.add_argument("--file", type=Path, default=SOURCE / "perf/recorded.json", help="the record")
    parser.add_argument(
        "--workloads",
        nargs="+",
        choices=WORKLOADS,
        default=list(WORKLOADS),
        metavar="NAME",
        help="what to run",
    )
    add_strict_option(parser)


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    if not options.record and not options.file.is_file():
        sys.exit(f"{options.file} does not exist; make it with --record")
    record = json.loads(options.file.read_text()) if options.file.is_file() else {}
    if options.record:
        record |= {name: measure(build, name) for name in options.workloads}
        write_record(options.file, {name: record[name] for name in WORKLOADS if name in record})
        print(f"wrote {options.file}")
        return
    checks = {}
    for name in options.workloads:
        if name not in record:
            checks[name] = [Check("run", "failed", "is not in the record")]
            continue
        try:
            checks[name] = judge(record[name], measure(build, name))
        except RunError as error:
            checks[name] = [Check("run", "failed", error.reason)]
    facts = {"build": str(build.program), "record": str(options.file), "tolerances": TOLERANCES}
    conclude("gate", checks, facts, options, "If the change is intended, run miniclust-perf gate --record.")
