"""Life in a batch queue, for any method: files that stay whole, failures on one rank, and checkpoints."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    ENVIRONMENT,
    MINICLUST,
    PROBE,
    SOURCE,
    blobs,
    command,
    echo,
    read,
    refusal,
    report,
    run,
    write,
)

POINTS, _ = blobs()
INPUT = "input.file=in.h5"
CHECKPOINT = Path("result.h5.checkpoint")


@pytest.fixture(autouse=True)
def points_file(in_scratch_folder: None) -> None:
    write("in.h5", points=POINTS)


def refused(*arguments: str, ranks: int = 1) -> str:
    return refusal("run", *arguments, ranks=ranks, program=PROBE)


def catching_both_signals(pids: Path) -> list[int]:
    """Those of the listed processes that have set their handlers for SIGTERM and SIGUSR1."""
    wanted = 1 << signal.SIGTERM - 1 | 1 << signal.SIGUSR1 - 1

    def caught(pid: str) -> int:
        return int(Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0], 16)

    listed = pids.read_text().split() if pids.exists() else []
    return [int(pid) for pid in listed if caught(pid) & wanted == wanted]


def test_report_sums_stages_over_steps_and_ranks() -> None:
    echo(INPUT, "echo.steps=4", "echo.pause=0.01", "output.report=report.json", ranks=3)
    found = report()
    assert (found["points"], found["dimensions"], found["clusters"], found["ranks"]) == (300, 3, 1, 3)
    assert found["peak_bytes"] >= 100 * (3 * 4 + 8 + 4)
    (step,) = [stage for stage in found["stages"] if stage["name"] == "step"]
    assert (step["iterations"], step["counts"]["rows"], step["counts_max"]["rows"]) == (4, 1200, 400)
    assert 0.04 <= step["seconds_min"] <= step["seconds_mean"] <= step["seconds"] <= found["compute_seconds"]
    assert step["bytes_sent"] > 0 and found["compute_seconds"] < found["total_seconds"]


def test_peak_bytes_are_counted_beside_a_users_tool() -> None:
    tool = f"--kokkos-tools-libs={PROBE.with_name('liballocation_tool.so')}"
    assert "allocated miniclust::read::points 3600\n" in echo(INPUT, tool, "output.report=report.json")
    assert report()["peak_bytes"] >= 3600


def test_stored_deck_repeats_the_run_from_another_folder() -> None:
    echo(INPUT, "echo.steps=2", "input.columns=[2, 0]")
    Path("elsewhere").mkdir()
    with h5py.File("result.h5") as file:
        assert file.attrs["format_version"] == 2
        Path("elsewhere/run.yaml").write_text(file.attrs["deck"])
    echo("run.yaml", cwd="elsewhere")
    np.testing.assert_array_equal(read("counters", "elsewhere/result.h5"), POINTS[:, 2] + 2)


def test_foreign_files_and_inputs_are_never_replaced() -> None:
    write("theirs.h5", labels=[1])
    write("link.h5", points=h5py.ExternalLink("made.h5", "points"))
    Path("theirs.json").write_text("{}")
    Path("run.yaml").write_text("seed: 2")
    Path("alias.h5").symlink_to("made.h5")
    run("generate", "output.file=made.h5", "input.generate.points=100")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for key in ["output.file=theirs.h5", "output.report=theirs.json", "checkpoint.file=theirs.h5"]:
        assert "not written by miniclust" in refused(INPUT, key)
    for keys in [
        ["input.file=made.h5", "output.file=./alias.h5"],
        ["input.file=link.h5", "output.file=made.h5"],
        ["run.yaml", INPUT, "output.report=run.yaml"],
        [INPUT, "output.report=result.h5"],
    ]:
        assert "also reads or writes" in refused(*keys)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("key", ["output.file=absent/a.h5", "output.report=in.h5/a.json", "output.file=."])
def test_unwritable_output_is_found_before_computing(key: str) -> None:
    assert key.split("=")[0] in refused(INPUT, key, "echo.fail=fault", ranks=2)


@pytest.mark.parametrize("ranks", [1, 2])
def test_earlier_result_survives_a_full_disk(ranks: int) -> None:
    echo(INPUT, "output.report=report.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limit = 40 << 20  # MPI's shared memory is in files too, and has to fit.
    message = echo(
        *["input.generate={points: 3e6}", "output.report=report.json"],
        status=1,
        ranks=ranks,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert message.count("cannot write") == 1 and "result.h5: File too large" in message
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(("failure", "cause"), [("fault", "planted fault"), ("memory", "the run cannot fit")])
def test_failure_on_one_rank_ends_the_job(failure: str, cause: str) -> None:
    assert cause in echo(INPUT, f"echo.fail={failure}", status=1 if failure == "fault" else 2)
    line = command("run", INPUT, f"echo.fail={failure}", ranks=3, program=PROBE)
    done = subprocess.run(line, env=ENVIRONMENT, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode != 0 and f"rank 2: {cause}" in done.stderr
    assert os.listdir() == ["in.h5"]


def test_launcher_of_another_mpi_is_caught() -> None:
    foreign = ENVIRONMENT | {"MV2_COMM_WORLD_SIZE": "4", "MV2_COMM_WORLD_RANK": "0"}
    assert "started 4 processes" in refusal("run", INPUT, program=PROBE, env=foreign)


def test_memory_limit_and_dry_run() -> None:
    assert "3600 bytes" in echo(INPUT, "--dry-run")
    assert os.listdir() == ["in.h5"]
    assert "3600 bytes" in refused(INPUT, "memory_limit=3000")
    assert "cannot fit" in refused("input.generate={points: 1e12, dimensions: 100}")


@pytest.mark.parametrize(("before", "after"), [(1, 3), (3, 2)])
def test_resume_on_another_rank_count(before: int, after: int) -> None:
    points = POINTS.copy()
    points[5:120] = np.nan
    write("in.h5", points=points)
    keys = [INPUT, "input.bad_rows=skip", "echo.steps=5"]
    assert "--resume" in echo(*keys, "checkpoint.stop_after=2", status=75, ranks=before)
    assert not Path("result.h5").exists()
    echo(*keys, "output.report=report.json", "--resume", ranks=after)
    np.testing.assert_array_equal(read("counters"), points[:, 0] + 5)
    assert [stage["iterations"] for stage in report()["stages"] if stage["name"] == "step"] == [3]
    assert not CHECKPOINT.exists()


def test_resume_refuses_other_data_parameters_and_versions() -> None:
    echo(INPUT, "echo.steps=5", "checkpoint.stop_after=1", status=75)
    assert "echo.steps was 5 and is now 6" in refused(INPUT, "echo.steps=6", "--resume")
    write("swapped.h5", points=POINTS[[1, 0, *range(2, 300)]])
    assert "data differ" in refused("input.file=swapped.h5", "echo.steps=5", "--resume", ranks=2)
    shutil.copy(CHECKPOINT, "newer")
    with h5py.File("newer", "r+") as file:
        file.attrs["format_version"] = 3
    assert "format_version is 3" in refused(INPUT, "echo.steps=5", "checkpoint.file=newer", "--resume")
    Path("in.h5").rename("moved.h5")
    assert "resuming" in echo("input.file=moved.h5", "echo.steps=5", "--resume")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_signal_to_one_rank_saves_and_stops_all(number: int, ranks: int) -> None:
    arguments = ["run", INPUT, "echo.steps=10000", "echo.pause=0.01"]
    wrapper = ["-c", 'echo $$ > pid; exec "$@"', "sh", PROBE]
    line = command(*wrapper, *arguments, ranks=ranks, program=Path("sh"))
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout and any("step:" in text for text in process.stdout)
        os.kill(int(Path("pid").read_text().split()[0]), number)
        assert process.wait(120) == 75
    np.testing.assert_array_equal(
        read("rows/counters", CHECKPOINT).view("f8")[:, 0], POINTS[:, 0] + read("shared/step", CHECKPOINT)
    )


def test_walltime_stops_a_long_run() -> None:
    assert "walltime" in echo(INPUT, "echo.steps=10000", "echo.pause=0.01", "walltime=0:00:0.3", status=75)
    assert CHECKPOINT.exists()


@pytest.mark.parametrize(("number", "ranks"), [(signal.SIGTERM, 1), (signal.SIGUSR1, 2)])
@pytest.mark.parametrize("name", ["calorimeter", "tune", "predict"])
def test_signal_stops_real_commands_cleanly(name: str, number: int, ranks: int) -> None:
    """The log is a full pipe, which holds the command at its first line until the signal has come."""
    run("run", "method=fcm", INPUT, "output.file=model.h5")
    events = f"input.file={SOURCE}/inputs/calorimeter/pi0.h5"
    arguments = {
        "calorimeter": ["run", "method=calorimeter", events, "calorimeter.batch_hits=1"],
        "tune": ["tune", INPUT],
        "predict": ["predict", "model.h5", INPUT],
    }[name]
    os.mkfifo("log")
    log = os.open("log", os.O_RDWR | os.O_NONBLOCK)
    size = os.write(log, bytes(1 << 20))
    wrapper = ["-c", 'echo $$ >> pids; exec "$@" > log', "sh", MINICLUST]
    line = command(*wrapper, *arguments, ranks=ranks, program=Path("sh"))
    with subprocess.Popen(line, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        while not (listening := catching_both_signals(Path("pids"))):
            assert process.poll() is None
            time.sleep(0.01)
        os.kill(listening[0], number)
        os.read(log, size)
        assert "stopped on a signal" in process.communicate(timeout=120)[1]
    os.close(log)
    assert process.returncode == 75
    saved = {CHECKPOINT.name} if name == "calorimeter" else set()
    assert set(os.listdir()) == {"in.h5", "model.h5", "log", "pids"} | saved
