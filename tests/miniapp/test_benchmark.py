"""The standard problems, and what a report says about the run that made it."""

import os
import re
import socket
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest
from harness import ENVIRONMENT, SOURCE, read, refusal, report, run

PROBLEMS = [line.split()[0] for line in run("benchmark").splitlines()[1:]]
REPORT = "output.report=report.json"


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_problem_verifies_and_writes_no_result(name: str) -> None:
    log = run("benchmark", name, REPORT)
    found = report()
    assert found["verified"] is True and "verified: yes" in log
    items = found[found["benchmark"]["unit"].removesuffix("/s")]
    assert found["figure_of_merit"] == pytest.approx(items / found["compute_seconds"])
    (printed,) = re.findall(r"^figure of merit: (\S+) ", log, re.MULTILINE)
    assert float(printed) == pytest.approx(found["figure_of_merit"], rel=1e-3)
    assert not found["benchmark"]["modified"]
    assert os.listdir() == ["report.json"]


def test_every_method_has_a_problem_and_reframe_runs_them_all() -> None:
    methods = run("--help").split("Methods:\n")[1].split("\n\n")[0]
    assert {line.split()[0] for line in methods.splitlines()} <= set(PROBLEMS)
    listed = (SOURCE / "perf/reframe_benchmarks.py").read_text().split("PROBLEMS = [")[1].split("]")[0]
    assert re.findall(r"\w+", listed) == PROBLEMS


@pytest.mark.parametrize(
    ("name", "fault", "field"),
    [("fcm", "fcm.clusters=7", "strict_ari"), ("calorimeter", "calorimeter.photons=1", "score/exact_count")],
)
def test_a_wrong_answer_exits_with_1(name: str, fault: str, field: str) -> None:
    errors = run("benchmark", name, "benchmark.scale=0.1", fault, REPORT, status=1, ranks=2)
    assert errors.count(f"did not verify: {field} is") == 1
    assert report()["verified"] is False and report()["benchmark"]["modified"]


def test_the_weak_size_grows_with_the_ranks() -> None:
    for ranks in 1, 3:
        run("benchmark", "fcm", "benchmark.size=weak", "benchmark.scale=0.002", REPORT, ranks=ranks)
        assert report()["points"] == 2000 * ranks


@pytest.mark.parametrize(
    ("name", "array"), [("dbscan", "/labels"), ("calorimeter", "/photons/energy")], ids=["web", "showers"]
)
def test_the_stored_deck_repeats_the_problem_on_other_ranks(name: str, array: str) -> None:
    run("benchmark", name, "benchmark.scale=0.2", "output.file=first.h5", REPORT)
    Path("deck.yaml").write_text(report()["deck"])
    run("run", "deck.yaml", "output.file=result.h5", ranks=3)
    np.testing.assert_allclose(read(array), read(array, "first.h5"), rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("benchmark halo", "there is no benchmark halo; use one of density"),
        ("benchmark pic benchmark.size=huge", "ci, node or weak"),
        ("benchmark pic output.xdmf=true", "give output.file too"),
        ("benchmark density input.generate.dimensions=2", "this shape has 3"),
        ("benchmark calorimeter calorimeter.geometry.mip_mev=1", "does not go with calorimeter.generate"),
    ],
)
def test_bad_arguments_are_refused(arguments: str, message: str) -> None:
    assert message in refusal(*arguments.split())


def test_the_report_says_what_ran_where_and_when() -> None:
    start = datetime.now(timezone.utc).replace(microsecond=0)
    core = min(os.sched_getaffinity(0))
    bound = ENVIRONMENT | {"OMP_PROC_BIND": "false"}
    run(
        "run",
        "input.generate.points=500",
        REPORT,
        env=bound,
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    )
    found = report()
    assert re.match(r"\w+ \d+\.\d+", found["compiler"]) and "-Wextra" in found["flags"].split()
    assert f"Kokkos {found['kokkos_version']} " in run("--version")
    assert re.search(r"MPI.*\d", found["mpi_version"])
    assert (found["host"].split(".")[0], found["nodes"]) == (socket.gethostname().split(".")[0], 1)
    assert start <= datetime.strptime(found["date"], "%Y-%m-%dT%H:%M:%S%z") <= datetime.now(timezone.utc)
    assert (found["binding"]["cores"], found["binding"]["OMP_PROC_BIND"]) == ([str(core)], "false")
    assert all(stage["mpi_seconds_max"] == 0 for stage in found["stages"])


def test_time_in_mpi_is_part_of_each_stage_that_sends() -> None:
    run("run", "input.generate.points=500", REPORT, ranks=2)
    assert len(report()["binding"]["cores"]) == 2
    sending = [stage for stage in report()["stages"] if stage["bytes_sent"] > 0]
    assert len(sending) >= 3
    for stage in sending:
        assert 0 < stage["mpi_seconds_mean"] <= stage["mpi_seconds_max"] <= stage["seconds_max"], stage[
            "name"
        ]
