"""The gate, the verdicts on planted faults, and the kit's commands. Nothing here depends on time."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from kit.arrays import compare_sketches, compare_values, sketch
from kit.programs import BUILD, SOURCE, Build
from kit.verdicts import judge_time
from kit.workloads import WORKLOADS

# A workload, the settings and the change to its result that plant the fault, and the check that must fail.
FAULTS = {
    "doubled energy": ("calorimeter", [], "result['photons/energy'][7] *= 2", "/photons/energy"),
    "moved centre": ("fcm", [], "result['centers'][3, 0] += 0.02", "/centers"),
    "more work": ("fcm", ["fcm.max_iterations=33"], "pass", "iterate flops"),
    "lost array": ("dbscan_towns", [], "del result['core']", "/core"),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def perf(*arguments: object, status: int = 0) -> str:
    line = [sys.executable, "-B", str(BUILD / "bin/miniclust-perf"), *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def written(name: str) -> Any:
    return json.loads(Path(f"perf-results/{name}.json").read_text())


def failures(command: str) -> list[str]:
    """The failed checks in the JUnit XML, which the JSON must agree with."""
    cases = list(ElementTree.parse(f"perf-results/{command}.xml").iter("testcase"))
    names = [case.attrib["name"] for case in cases if case.find("failure") is not None]
    assert (written(command)["passed"], len(written(command)["checks"])) == (not names, len(cases))
    return names


def script(text: str) -> Path:
    path = Path("miniclust").absolute()
    path.write_text(text)
    path.chmod(0o755)
    return path


def faulty_build(settings: list[str], change: str) -> Path:
    return script(f"""#!{sys.executable}
import subprocess, sys, h5py
subprocess.run(["{BUILD}/bin/miniclust", *sys.argv[1:], *{settings}], check=True)
with h5py.File(sys.argv[-2].removeprefix("output.file="), "r+") as result:
    {change}
""")


def test_results_and_counted_work_are_as_recorded() -> None:
    perf("gate")
    assert failures("gate") == []


@pytest.mark.parametrize("fault", FAULTS)
def test_the_gate_finds_a_planted_fault(fault: str) -> None:
    workload, settings, change, check = FAULTS[fault]
    gate = "gate", "--file", "record.json", "--workloads", workload
    perf(*gate, "--record")
    perf(*gate, "--build", faulty_build(settings, change), status=1)
    assert check in failures("gate")
    assert settings or failures("gate") == [check]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_regression_check_finds_a_planted_fault(fault: str) -> None:
    workload, settings, change, check = FAULTS[fault]
    faulty = faulty_build(settings, change)
    perf("regression", BUILD, faulty, "--workloads", workload, "--scale", 0.1, "--rounds", 0, status=1)
    assert check in failures("regression")
    assert settings or failures("regression") == [check]


def test_only_strict_mode_fails_an_undecided_time() -> None:
    too_few_pairs = "regression", BUILD, BUILD, "--workloads", "pic", "--scale", 0.05, "--rounds", 2
    assert "UNDECIDED pic: time" in perf(*too_few_pairs)
    perf(*too_few_pairs, "--strict", status=1)
    assert failures("regression") == ["time"]


def test_the_gate_cannot_decide_a_little_more_work_on_another_platform() -> None:
    gate = "gate", "--file", "record.json", "--workloads", "dfcm"
    perf(*gate, "--record")
    record = json.loads(Path("record.json").read_text())
    record["dfcm"]["platform"] = "another"
    record["dfcm"]["work"]["stream flops"] /= 1.1
    Path("record.json").write_text(json.dumps(record))
    perf(*gate)
    perf(*gate, "--strict", status=1)
    assert failures("gate") == ["stream flops"]


def test_a_method_may_be_lacking_in_the_first_build_only() -> None:
    older = script(f"""#!/bin/sh
case "$*" in *method=density*) echo "there is no method density" >&2; exit 2;; esac
exec {BUILD}/bin/miniclust "$@"
""")
    small = "--scale", 0.05, "--rounds", 0, "--workloads", "density"
    assert "SKIPPED density: run" in perf("regression", older, BUILD, *small, "pic")
    perf("regression", older, BUILD, *small, status=1)  # It has compared nothing.
    perf("regression", BUILD, older, *small, "pic", status=1)
    assert failures("regression") == ["run"]


def test_sketches_estimate_the_change_of_an_array() -> None:
    noise = np.random.default_rng(1)
    values, labels = noise.random(20_000), noise.integers(-1, 50, 20_000)
    moved = values * (1 + 1e-2 * noise.standard_normal(values.size))
    relabelled = np.where(np.arange(labels.size) % 100 == 0, labels + 1, labels)
    for before, after in (values, moved), (labels, relabelled):
        outcomes = [
            compare_sketches("", sketch(before), sketch(after), bound).status for bound in (1e-3, 5e-2)
        ]
        assert outcomes == ["failed", "passed"]
    assert compare_sketches("", sketch(values), sketch(values[::-1]), 0.1).status == "failed"


def test_values_that_are_not_finite_must_stay_as_they_are() -> None:
    before = np.array([1e9, 1, 2, np.nan, np.inf])
    for after, expected in (
        (before * (1 + 1e-6), "passed"),
        (before * [1, 1.01, 1, 1, 1], "failed"),
        (np.array([1e9, 1, 2, np.inf, np.inf]), "failed"),
        (before[:-1], "failed"),
    ):
        assert compare_values("", before, after, 1e-4).status == expected


@pytest.mark.parametrize(("slowdown", "expected"), [(1.0, "same"), (1.2, "slower")])
def test_a_slowdown_is_told_from_noise_with_outliers(slowdown: float, expected: str) -> None:
    noise = random.Random(1)

    def seconds() -> float:
        return noise.gauss(1, 0.04) * (2 if noise.random() < 0.05 else 1)

    for _ in range(100):
        ratios: list[float] = []
        while judge_time(ratios, 0.1) == "undecided" and len(ratios) < 60:
            ratios.append(slowdown * seconds() / seconds())
        assert judge_time(ratios, 0.1) == expected


def test_two_reports_are_compared() -> None:
    report = Build(BUILD).run(*WORKLOADS["pic"].arguments(0.02))
    Path("before.json").write_text(json.dumps(report))
    more = [stage | {"flops": 1.1 * stage["flops"]} for stage in report["stages"]]
    for change, complaint in (
        ({}, "passed"),
        ({"clusters": 5}, "clusters: changed from 4 to 5"),
        ({"stages": more}, "neighbors flops: changed by +10.0%"),
        ({"compute_seconds": 1.2 * report["compute_seconds"]}, "takes 1.20 times as long"),
    ):
        Path("after.json").write_text(json.dumps(report | change))
        assert complaint in perf("regression", "before.json", "after.json", status=1 if change else 0)


def test_scaling_takes_the_users_decks() -> None:
    Path("mine.yaml").write_text("input: {generate: {shape: towns, points: 3e3}}")
    events = SOURCE / "inputs/calorimeter.yaml"
    perf("scaling", "--decks", "mine.yaml", events, "--counts", 1, 2, "--repeats", 1)
    runs = [(run["workload"], run["kind"], run["points"]) for run in written("scaling")["runs"]]
    assert [points for name, _, points in runs if name == "mine.yaml"] == [3000, 3000, 3000, 6000]
    assert [kind for name, kind, _ in runs if name == str(events)] == ["strong", "strong"]


def test_the_roofline_has_the_kernels_of_density_and_dbscan() -> None:
    small = "--threads", 1, "--repeats", 1, "--scale", 0.2, "--streaming", "points=500", "level=3"
    perf("roofline", *small, "--workloads", "density", "dbscan_towns")
    kernels = {f"{kernel['group']} {kernel['name']}" for kernel in written("roofline")["kernels"]}
    assert kernels >= {"density neighbors", "density density", "dbscan_towns core", "dbscan_towns link"}
    assert Build(BUILD).on_gpu or written("roofline")["ceilings"]["L1"] > 0
    assert Path("perf-results/roofline.png").stat().st_size > 0


def test_a_part_that_is_not_built_gets_one_line() -> None:
    alone = script(f'#!/bin/sh\nexec {BUILD}/bin/miniclust "$@"\n')
    (line,) = perf("roofline", "--build", alone, status=1).splitlines()
    assert "first run: cmake --build" in line


def test_the_readme_lists_every_command_and_each_has_its_help() -> None:
    listed = re.findall(
        r"^\| `build/bin/miniclust-perf (\w+)", (SOURCE / "perf/README.md").read_text(), re.MULTILINE
    )
    assert set(listed) == {path.stem for path in (SOURCE / "perf/commands").glob("[a-z]*.py")}
    for command in listed:
        assert f"usage: miniclust-perf {command}" in perf(command, "--help")


def test_the_streaming_kernels_count_as_table_1() -> None:
    data = "input.generate={points: 700, dimensions: 3, clusters: 2}"
    report = Build(BUILD).run(data, "sparse_grid={level: 4, neighbors: 6, threshold: 1, kernels: streaming}")
    stages = {stage["name"]: stage for stage in report["stages"]}
    m, n, d, k = 700, report["grid_points"], 3, 6
    assert (n, report["clusters"]) == (111, 2)
    assert stages["rhs"]["flops"] == 6 * n * m * d
    assert stages["neighbors"]["flops"] == 3 * m * m * d
    assert stages["evaluate"]["flops"] == 6 * m * n * (k + 1) * d
    products = stages["solve"]["flops"] // (14 * n * n * d)
    assert products - stages["solve"]["iterations"] in (0, 1)


def test_the_bench_checks_its_answers_and_reports() -> None:
    runs = Build(BUILD).bench("streaming", "points=500", "level=3", "repeats=2")
    assert [(run["name"], len(run["seconds"])) for run in runs] == [
        (name, 2) for name in ("rhs", "matvec", "neighbors", "prune")
    ]
    assert runs[0]["flops"] == pytest.approx(6 * 241 * 510 * 10, rel=1e-5)
