"""A stored file is neither trusted when it is damaged, nor replaced or lost by mistake."""

import os
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from harness import ENVIRONMENT, PROBE, blobs, command, echo, read, refusal, report, run, write

POINTS, LABELS = blobs()
INPUT = "input.file=in.h5"
CHECKPOINT = Path("result.h5.checkpoint")


@pytest.fixture(autouse=True)
def points_file(in_scratch_folder: None) -> None:
    write("in.h5", points=POINTS)


def with_fault(name: str) -> dict[str, str]:
    return ENVIRONMENT | {"LD_PRELOAD": str(PROBE.with_name("libfaulty_file_system.so")), "FAULT": name}


def damaged_copies(path: Path) -> list[bytes]:
    """One with a bit flipped in each dataset that is read back, in a text, and in the name of a group."""
    whole = path.read_bytes()
    places = [
        whole.index(b"bad_rows: refuse") + 10,
        whole.index(b"\x05model" if b"\x05model" in whole else b"\x06shared") + 1,
    ]

    def add(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.size and name.startswith(("model/", "shared/", "rows/")):
            places.append(item.id.get_offset() + item.nbytes // 2)

    with h5py.File(path) as file:
        file.visititems(add)
    assert len(places) >= 4
    return [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_damaged_checkpoint_is_refused(ranks: int) -> None:
    keys = [INPUT, "echo.steps=5"]
    echo(*keys, "checkpoint.stop_after=2", status=75, ranks=3 - ranks)
    whole = CHECKPOINT.read_bytes()
    for contents in [*damaged_copies(CHECKPOINT), whole[: len(whole) // 2]]:
        CHECKPOINT.write_bytes(contents)
        assert "damaged" in refusal("run", *keys, "--resume", program=PROBE, ranks=ranks)
    CHECKPOINT.write_bytes(whole)
    assert "resuming" in echo(*keys, "--resume", ranks=ranks)


def test_a_damaged_model_is_refused_but_an_annotated_one_is_not() -> None:
    model = Path("model.h5")
    run("run", INPUT, "fcm.clusters=3", f"output.file={model}")
    for contents in damaged_copies(model):
        Path("damaged.h5").write_bytes(contents)
        assert "damaged" in refusal("predict", "damaged.h5", INPUT)
    with h5py.File(model, "r+") as file:
        file.attrs["remark"] = "mine"
        file["names"] = [1, 2, 3]
    run("predict", model, INPUT)
    np.testing.assert_array_equal(read("labels", "prediction.h5"), LABELS)


def test_a_file_replaces_only_one_of_its_own_kind() -> None:
    for _ in range(2):
        echo(INPUT, "output={file: keep.h5, report: keep.json, xdmf: true}")
    run("generate", "input.generate.points=9")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for key, kind in [
        ("checkpoint.file=keep.h5", "result"),
        ("output.report=keep.h5", "result"),
        ("output.file=keep.json", "report"),
        ("output.report=keep.xdmf", "XDMF file"),
        ("output.file=points.h5", "points"),
    ]:
        assert f"holds a miniclust {kind}" in refusal("run", INPUT, key, "--resume", program=PROBE)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_checkpoint_outlives_a_run_without_resume() -> None:
    echo(INPUT, "echo.steps=5", "checkpoint.stop_after=2", status=75)
    saved = CHECKPOINT.read_bytes()
    assert "pass --resume" in refusal("run", INPUT, "checkpoint.interval=0", program=PROBE, ranks=2)
    assert CHECKPOINT.read_bytes() == saved


def test_tune_replaces_its_deck_until_that_is_edited() -> None:
    keys = ["tune", INPUT, "tune={lambda_trials: 1, threshold_trials: 1}", "sparse_grid.level=3"]
    run(*keys)
    run(*keys)
    edited = Path("tuned.yaml").read_text().replace("level: 3", "level: 4")
    Path("tuned.yaml").write_text(edited)
    assert "edited" in refusal(*keys)
    assert Path("tuned.yaml").read_text() == edited


def test_a_full_disk_for_the_report_leaves_the_result() -> None:
    message = echo(INPUT, "output.report=report.json", status=1, env=with_fault("full after the first"))
    assert "report.json: No space left on device; result.h5 itself is complete" in message
    assert sorted(os.listdir()) == ["in.h5", "result.h5"]
    np.testing.assert_array_equal(read("loaded"), POINTS)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("key", ["checkpoint.interval=0", "walltime=0"])
def test_a_run_goes_on_if_a_checkpoint_does_not_fit(key: str, ranks: int) -> None:
    echo(
        INPUT, "echo.steps=3", key, "output.report=report.json", ranks=ranks, env=with_fault("full at first")
    )
    assert "No space left" in report()["warnings"][0]
    np.testing.assert_array_equal(read("counters"), POINTS[:, 0] + 3)


def test_an_interrupt_leaves_no_partial_file() -> None:
    done = subprocess.run(
        command("run", INPUT, program=PROBE),
        env=with_fault("interrupt"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=120,
        check=False,
    )
    assert done.returncode == -signal.SIGINT
    assert os.listdir() == ["in.h5"]


@pytest.mark.parametrize("fault", ["no locks", "locks not supported"])
def test_a_file_system_needs_no_locks(fault: str) -> None:
    echo(INPUT, "echo.steps=2", "checkpoint.stop_after=1", status=75, env=with_fault(fault))
    echo(INPUT, "echo.steps=2", "--resume", ranks=2, env=with_fault(fault))
    np.testing.assert_array_equal(read("counters"), POINTS[:, 0] + 2)


def test_an_input_that_is_being_written_is_refused() -> None:
    with h5py.File("in.h5", "r+"):
        assert "open for writing" in refusal("run", INPUT, program=PROBE)


def test_a_folder_may_have_a_colon() -> None:
    Path("run_12:30").mkdir()
    echo(INPUT, "output.file=run_12:30/result.h5", ranks=2)
    np.testing.assert_array_equal(read("loaded", "run_12:30/result.h5"), POINTS)


@pytest.mark.parametrize("letter", "\x01\t\n\r\x1b\x7f\x85")
def test_control_characters_in_names_survive_in_the_stored_deck(letter: str) -> None:
    name = f"a{letter}b.h5"
    echo(INPUT, f"output.file={name}")
    with h5py.File(name) as file:
        assert yaml.safe_load(file.attrs["deck"])["output"]["file"] == name
