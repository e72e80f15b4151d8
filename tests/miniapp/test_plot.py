"""miniclust-plot picks the pictures that each file allows, and draws them."""

import shutil
from pathlib import Path

import h5py
import matplotlib.image
import numpy as np
import pytest
from harness import BUILD, SOURCE, blobs, run, write
from miniclust.commands import plot_points

CASES = {
    "clusters, density, tree": ["input.file=in.h5", "input.bad_rows=skip"],
    "clusters, memberships": [
        "method=fcm",
        "fcm.clusters=2",
        "input.generate={points: 500, dimensions: 1, clusters: 2}",
    ],
    "clusters, embedding": ["method=pic", "input.generate={shape: circles, points: 1000}"],
    "embedding": ["method=pic", "pic.clusters=2", "input.file=in.h5", "input.edges=/edges"],
    "event, tracks, mass": [f"{SOURCE}/inputs/calorimeter.yaml"],
}


def plot(*arguments: str, status: int = 0) -> str:
    return run(*arguments, status=status, program=BUILD / "bin/miniclust-plot")


def assert_drawn(pictures: str, source: str, *options: str) -> None:
    assert plot(source, "out.png", *options).splitlines()[0] == f"wrote out.png: {pictures}"
    image = matplotlib.image.imread("out.png")[..., :3]
    for panel in np.array_split(image, pictures.count(",") + 1, axis=1):
        assert np.sum(np.ptp(panel, axis=2) > 0.2) > 10  # Axes and text have no colour.


@pytest.fixture(autouse=True)
def points_file(in_scratch_folder: None) -> None:
    points, _ = blobs()
    points[7] = np.nan
    write("in.h5", points=points, edges=[[0, 1], [1, 2], [0, 2], [2, 3], [3, 4], [4, 5], [3, 5]])


@pytest.mark.parametrize("pictures", CASES)
def test_pictures_follow_the_method(pictures: str) -> None:
    run("run", *CASES[pictures], "output.file=result.h5")
    assert_drawn(pictures, "result.h5")


def test_positions_keep_their_units_and_can_be_sliced() -> None:
    points = np.random.default_rng(2).random((500, 3)) * [100, 40, 60]
    cloud = plot_points.Cloud(np.arange(500), np.zeros(500, int), points)
    for shown, columns in ((cloud, [0, 1]), (cloud.slice(1, 10, 20), [0, 2])):
        plane = plot_points.view_of(shown)
        assert plane.equal
        np.testing.assert_array_equal(plane.project(points), points[:, columns])
    assert cloud.slice(1, 10, 20).rows.tolist() == np.flatnonzero(abs(points[:, 1] - 15) <= 5).tolist()

    run("run", "input.file=in.h5", "input.bad_rows=skip", "method=sparse_grid")
    assert_drawn(
        "tree, log_density, sizes", "result.h5", "--show", "tree,log_density,sizes", "--slice", "2:0:70"
    )
    assert "between 500" in plot("result.h5", "out.png", "--slice", "2:500:600", status=2)


def test_report_moved_input_and_foreign_picture() -> None:
    run("run", "input.file=in.h5", "input.bad_rows=skip", "output.report=report.json", ranks=2)
    assert_drawn("stages", "report.json")
    Path("in.h5").rename("moved.h5")
    assert "--input" in plot("result.h5", "out.png", status=2)
    assert_drawn("density", "result.h5", "--input", "moved.h5", "--show", "density")
    Path("theirs.png").write_text("a photograph")
    assert "did not write" in plot("report.json", "theirs.png", status=2)


@pytest.mark.parametrize("kind", ["f4", "f8", "i8"])
def test_a_changed_input_of_the_same_length_is_refused(kind: str) -> None:
    points = blobs()[0].astype(kind)
    write("in.h5", points=points)
    run("run", "input.file=in.h5", ranks=2)
    write("in.h5", points=points, note=[1])
    assert_drawn("clusters", "result.h5", "--show", "clusters")
    points[[5, 200]] = points[[200, 5]]
    write("in.h5", points=points)
    assert "has changed" in plot("result.h5", "out.png", status=2)


def test_changed_hits_are_refused() -> None:
    shutil.copy(SOURCE / "inputs/calorimeter/pi0.h5", "hits.h5")
    run("run", "method=calorimeter", "input.file=hits.h5", ranks=2)
    assert_drawn("event", "result.h5", "--show", "event")
    with h5py.File("hits.h5", "r+") as file:
        file["hits/y"][7] += 1
    assert "has changed" in plot("result.h5", "out.png", status=2)


def test_axes_take_the_imported_names() -> None:
    pixels = []
    for header in ("x,y", r"from $\one to $2,y"):  # Matplotlib would refuse that as a formula.
        np.savetxt("table.csv", blobs()[0][:, :2], delimiter=",", header=header, comments="")
        run("table.csv", "table.h5", program=BUILD / "bin/miniclust-import")
        run("run", "input.file=table.h5")
        assert_drawn("clusters", "result.h5", "--show", "clusters")
        pixels.append(matplotlib.image.imread("out.png"))
    assert (pixels[0] != pixels[1]).any()
