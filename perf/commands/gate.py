"""Checks small runs of every method against a record of their arrays, counts and counted work. It ignores
time, so it gives the same verdict on a busy machine. The tests run it."""

import argparse
import json
import re
import sys
from pathlib import Path

from kit.arrays import compare_sketches, read_arrays, sketch
from kit.checks import Check, add_strict_option, conclude
from kit.programs import SOURCE, Build, Report, RunError, add_build_options
from kit.verdicts import compare_results, compare_work, counted_work, results_of
from kit.workloads import WORKLOADS

SCALE = 0.4
# Rounding differs between processors and compilers. It moves a few borders and stops iterations elsewhere.
TOLERANCES = {"real": 1e-3, "whole": 1e-3, "work": 0.05, "work_at_other_width": 0.3}


def measure(build: Build, name: str) -> Report:
    report = build.run(*WORKLOADS[name].arguments(SCALE))
    return {
        "vector_width": report.get("vector_width"),
        "results": results_of(report),
        "work": {count: round(value) for count, value in counted_work(report).items()},
        "arrays": {path: sketch(values) for path, values in read_arrays(build.result).items()},
    }


def compare_arrays(recorded: Report, found: Report) -> list[Check]:
    checks = [Check(path, "failed", "is no longer stored") for path in recorded if path not in found]
    for path, new in found.items():
        if path in recorded:
            checks.append(
                compare_sketches(path, recorded[path], new, TOLERANCES["whole" if new["whole"] else "real"])
            )
        else:
            checks.append(Check(path, "failed", "is not in the record"))
    return checks


def judge_work(recorded: Report, found: Report, on_gpu: bool) -> list[Check]:
    """Wider vectors compare more pairs, so a record of another width cannot decide a small growth."""
    checks = compare_work(recorded["work"], found["work"], TOLERANCES["work"])
    if recorded["vector_width"] == found["vector_width"]:
        return checks
    loose = compare_work(recorded["work"], found["work"], TOLERANCES["work_at_other_width"])
    return [
        Check(check.name, "undecided", f"{check.detail}, but the record is of another vector width")
        if check.status == "failed" and (on_gpu or other.status == "passed")
        else check
        for check, other in zip(checks, loose, strict=True)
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
            found = measure(build, name)
        except RunError as error:
            checks[name] = [Check("run", "failed", error.reason)]
            continue
        checks[name] = [
            *compare_results(record[name]["results"], found["results"], TOLERANCES["real"]),
            *compare_arrays(record[name]["arrays"], found["arrays"]),
            *judge_work(record[name], found, found["vector_width"] == 1 and build.on_gpu),
        ]
    facts = {"build": str(build.program), "record": str(options.file), "tolerances": TOLERANCES}
    conclude("gate", checks, facts, options, "If the change is intended, run miniclust-perf gate --record.")
