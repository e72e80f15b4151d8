"""The real executable: decks, limits, stored files, and kill-and-resume for each method."""

import random
import resource
import shutil
import subprocess
import time
import xml.etree.ElementTree as xml
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ENVIRONMENT, SOURCE, blobs, command, echo, read, refusal, report, run, write

POINTS, LABELS = blobs()
CHECKPOINTED = {
    "sparse_grid": ["sparse_grid.level=5"],
    "fcm": [],
    "dfcm": [],
    "pic": ["pic.clusters=4", "pic.neighbors=60"],
}
FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("v*"))
METHODS = {
    "sparse_grid": [
        "method=sparse_grid",
        "input.generate={points: 5000, dimensions: 3, clusters: 4, noise: 0.02}",
    ],
    "fcm": ["method=fcm", "fcm.clusters=[3, 5]", "input.generate={shape: smiley, points: 5000}"],
    "dfcm": ["method=dfcm", "input.generate={points: 5000}"],
    "pic": ["method=pic", "pic.clusters=4", "input.generate={points: 5000, noise: 0.3}"],
}


@pytest.mark.parametrize(("offset", "ranks"), [(0, 1), (10**12, 3)])
def test_a_run_needs_only_a_file(offset: int, ranks: int) -> None:
    write("in.h5", points=POINTS.astype("i8") + offset)
    run("run", "input.file=in.h5", ranks=ranks)
    np.testing.assert_array_equal(read("labels"), LABELS)


def test_generated_file_and_generated_run_agree() -> None:
    keys = METHODS["sparse_grid"]
    run("generate", *keys, ranks=3)
    run("run", *keys, "output.file=direct.h5", "output.report=direct.json")
    Path("run.yaml").write_text("input: {generate: {shape: moons}}")
    run(
        "run", "run.yaml", keys[0], "input.file=points.h5", "input.truth=/labels", "output.report=report.json"
    )
    np.testing.assert_array_equal(read("labels"), read("labels", "direct.h5"))
    assert report()["ari"] == report("direct.json")["ari"] > 0.9
    names = {stage["name"] for stage in report()["stages"]}
    assert {"neighbors", "rhs", "solve", "evaluate", "merge"} <= names


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["run", "run.yaml"],
            "run.yaml:3: sparse_grid.lamda is not a key; the nearest is sparse_grid.lambda",
        ),
        (
            ["run", "run.yaml", "method=FCM", "sparse_grid.lamda=null"],
            "sparse_grid.level belongs to method sparse_grid",
        ),
        (["run", "input.file=in.h5", "sparse_grid.level=deep"], "command line: sparse_grid.level is 'deep'"),
        (["run", "input.file=in.h5", "method=kmeans"], "use density, dbscan, sparse_grid, fcm"),
        (["run", "input.file=absent.h5"], "absent.h5: No such file"),
        (["run", "absent.yaml"], "absent.yaml: No such file"),
        (["run", "in.h5"], "input.file=in.h5"),
        (["run", "input.file=in.h5", "input.generate.points=5"], "one or the other"),
        (["run", "input.file=in.h5", "other.h5"], "not key=value"),
        (["run", "--dryrun"], "--dryrun"),
        (["run", "--kokkos-num-threads=all"], "a whole number"),
        (["run", "input.file=in.h5", "input.columns=0,1"], "in brackets: [0,1]"),
        (["run", "input.file=~/absent.h5"], f"{Path.home()}/absent.h5"),
        (["run"], "input.file is needed"),
        (["predict", "in.h5"], "no format_version"),
        (["tune", "input.file=in.h5", "method=pic"], "only with: sparse_grid"),
        (["cluster"], "give a command"),
    ],
)
def test_bad_command_lines(arguments: list[str], cause: str) -> None:
    write("in.h5", points=POINTS)
    Path("run.yaml").write_text("sparse_grid:\n  level: 3\n  lamda: 1e-3\n")
    assert cause in refusal(*arguments)


def test_a_grid_that_cannot_fit_is_refused_under_caps() -> None:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    message = refusal(
        "run", "input.generate.dimensions=16", "sparse_grid.level=12", "memory_limit=4e9", preexec_fn=cap
    )
    assert "bytes" in message and "sparse_grid.level" in message


@pytest.mark.parametrize("deck", sorted((SOURCE / "inputs").rglob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_decks_are_valid(deck: Path) -> None:
    assert "dry run" in run("run", deck, "memory_limit=1e12", "--dry-run")


@pytest.mark.parametrize("method", [*METHODS, "calorimeter"])
def test_printed_deck_is_the_defaults(method: str) -> None:
    Path("printed.yaml").write_text(run("deck", method))
    source = (
        f"input.file={SOURCE}/inputs/calorimeter/pi0.h5"
        if method == "calorimeter"
        else "input.generate.points=200"
    )
    decks = []
    for start in ("printed.yaml", f"method={method}"):
        run("run", start, source, "output.report=report.json")
        decks.append(report()["deck"])
    assert decks[0] == decks[1]


@pytest.mark.parametrize("method", METHODS)
def test_kill_and_resume(method: str) -> None:
    """Kills the run shortly after a checkpoint, again and again, then finishes it on three ranks."""
    run("run", *METHODS[method], "output.file=unbroken.h5")
    arguments = ["run", *METHODS[method], "--resume"]
    draw = random.Random(method)
    for _ in range(8):
        with subprocess.Popen(
            command(*arguments, "checkpoint.interval=0"), env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
        ) as process:
            assert process.stdout
            saves = (line for line in process.stdout if "saved" in line)
            for _ in range(draw.randint(1, 3)):
                next(saves, None)
            time.sleep(draw.uniform(0, 0.004))
            process.kill()
        if Path("result.h5").exists():
            np.testing.assert_array_equal(read("labels"), read("labels", "unbroken.h5"))
    if not Path("result.h5.checkpoint").exists():
        run(*arguments, "checkpoint.stop_after=1", status=75)
    assert "resuming" in run(*arguments, ranks=3)
    np.testing.assert_array_equal(read("labels"), read("labels", "unbroken.h5"))


STORED = CHECKPOINTED | {"density": [], "dbscan": ["dbscan.radius=0.3", "dbscan.min_points=4"]}


@pytest.mark.parametrize(
    ("folder", "method"),
    [(FIXTURES[0], method) for method in CHECKPOINTED]
    + [(folder, method) for folder in FIXTURES[1:] for method in STORED],
    ids=lambda value: Path(value).name,
)
def test_checkpoints_of_each_format_version_resume(folder: Path, method: str) -> None:
    keys = ["run", "input.generate={points: 200}", f"method={method}", *STORED[method]]
    run(*keys, "output.file=unbroken.h5")
    shutil.copyfile(folder / f"{method}.checkpoint", "result.h5.checkpoint")
    assert "resuming" in run(*keys, "--resume")
    # Format 1 holds a sparse grid over other scales and fewer neighbours, which can turn a stray into noise.
    differing = np.count_nonzero(read("labels") != read("labels", "unbroken.h5"))
    assert differing <= (2 if (folder.name, method) == ("v1", "sparse_grid") else 0)


@pytest.mark.parametrize("folder", FIXTURES, ids=lambda path: path.name)
def test_files_of_each_format_version_are_read(folder: Path) -> None:
    source = "input.generate={points: 200}"
    for model in folder.glob("*.h5"):
        run("predict", model, source)
        np.testing.assert_array_equal(read("labels", "prediction.h5"), read("labels", model))
    shutil.copyfile(folder / "echo.checkpoint", "result.h5.checkpoint")
    assert "resuming" in echo(source, "echo.steps=5", "--resume")
    np.testing.assert_allclose(read("counters"), read("loaded")[:, 0] + 5, atol=1e-5)


def test_predict_refuses_what_does_not_match() -> None:
    shutil.copyfile(FIXTURES[-1] / "fcm.h5", "model.h5")
    write("in.h5", points=POINTS)
    assert "3 dimensions, but the model in model.h5 has 2" in refusal(
        "predict", "model.h5", "input.file=in.h5"
    )
    assert "not fcm.fuzzifier" in refusal("predict", "model.h5", "input.file=in.h5", "fcm.fuzzifier=3")
    assert "also reads" in refusal("predict", "model.h5", "input.generate.points=9", "output.file=model.h5")
    with h5py.File("model.h5", "r+") as file:
        file.attrs["format_version"] = 99
    assert "format_version is 99" in refusal("predict", "model.h5", "input.file=in.h5")


def test_xdmf_names_arrays_of_the_result() -> None:
    write("in.h5", points=POINTS[:, :2] + 1e9)
    run("run", "input.file=in.h5", "output.file=a&b.h5", "output.xdmf=true", ranks=2)
    items = {item.text: item.get("Dimensions") for item in xml.parse("a&b.xdmf").iter("DataItem")}
    assert items.pop("a&b.h5:/xdmf/cells") == "300 1"
    assert items == {
        "a&b.h5:/coordinates": "300 3",
        **{f"a&b.h5:/{name}": "300" for name in ("density", "labels", "strength")},
    }
    np.testing.assert_array_equal(read("coordinates", "a&b.h5"), np.c_[POINTS[:, :2] + 1e9, np.zeros(300)])


def test_sample_has_the_rows_that_it_names() -> None:
    write("in.h5", table=POINTS.T)
    run("run", "input.file=in.h5", "input.transpose=true")
    run("sample", "result.h5", "output.sample_points=100", ranks=3)
    rows = read("rows", "sample.h5")
    assert 70 < len(rows) < 130
    np.testing.assert_array_equal(read("points", "sample.h5"), POINTS[rows])


@pytest.mark.parametrize(
    ("deck", "hint"),
    [("seed: 2\nprecision:\xa0single\nmethod: fcm\n", "no-break space"), ("```\nseed: 2\n```", "```")],
)
def test_a_pasted_deck_gets_a_hint(deck: str, hint: str) -> None:
    Path("run.yaml").write_text(deck, encoding="utf-8")
    assert hint in refusal("run", "run.yaml")
