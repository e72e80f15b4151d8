"""What Slurm and PBS do around a run, played by its environment."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import ENVIRONMENT, PROBE, blobs, command, echo, read, refusal, report, run, write

GENERATED = "input.generate={shape: circles, points: 600, noise: 0.1}"


def as_task(number: int) -> dict[str, str]:
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}
    return ENVIRONMENT | step | {"SLURM_PROCID": str(number)}


def test_tasks_of_a_slurm_step_may_run_alone_but_not_write_one_file() -> None:
    line = command("run", GENERATED, "echo.steps=10000", "echo.pause=0.01", program=PROBE)
    with subprocess.Popen(line, env=as_task(0), stdout=subprocess.PIPE, text=True) as first:
        try:
            assert first.stdout and any("step:" in text for text in first.stdout)
            assert "tasks 0 and 1" in refusal("run", GENERATED, program=PROBE, env=as_task(1))
            assert "dry run" in echo(GENERATED, "--dry-run", env=as_task(1))
            echo(GENERATED, "output.file=own.h5", env=as_task(1))
        finally:
            first.terminate()
    assert sorted(os.listdir()) == ["own.h5", "result.h5.checkpoint"]


@pytest.mark.parametrize(
    "keys",
    [
        ["pic={clusters: 3, max_iterations: 64}"],
        ["pic={clusters: auto, subsample: 0.5}"],
        ["pic={clusters: 3, iteration: classic, max_iterations: 4}"],
        ["fcm={clusters: 3, max_iterations: 4}"],
        ["method=dfcm"],
        ["method=density"],
        ["method=density", "input.weights=/weights"],
        ["dbscan.radius=0.05"],
        ["sparse_grid.level=3"],
    ],
    ids=" ".join,
)
def test_a_chain_of_jobs_that_are_all_out_of_time_ends(keys: list[str]) -> None:
    run("generate", GENERATED)
    points = read("points", "points.h5")
    write("in.h5", points=points, weights=np.arange(len(points)) % 3)
    run("run", "input.file=in.h5", *keys, "output.file=unbroken.h5")
    line = command("run", "input.file=in.h5", *keys, "walltime=0", "--resume")
    saved = set()
    while (status := subprocess.run(line, env=ENVIRONMENT, timeout=600, check=False).returncode) == 75:
        contents = Path("result.h5.checkpoint").read_bytes()
        assert contents not in saved and len(saved) < 50
        saved.add(contents)
    assert status == 0
    np.testing.assert_array_equal(read("labels"), read("labels", "unbroken.h5"))


def test_messages_from_device_memory_give_the_same_labels() -> None:
    points, labels = blobs()
    write("in.h5", points=points)
    run("run", "input.file=in.h5", "output.report=report.json")
    if report()["device"] and "MINICLUST_GPU_AWARE_MPI" not in os.environ:
        pytest.skip("MINICLUST_GPU_AWARE_MPI is not set, to say that this MPI reads GPU memory")
    for method in ("method=density", "pic.clusters=3", "dbscan.radius=10"):
        run("run", "input.file=in.h5", method, "gpu_aware_mpi=true", ranks=2)
        np.testing.assert_array_equal(read("labels"), labels)
