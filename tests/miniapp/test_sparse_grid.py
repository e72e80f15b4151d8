"""Sparse grid clustering as a user runs it, and what its result file promises."""

import h5py
import numpy as np
import pytest
from harness import ENVIRONMENT, read, report, run, write

DATA = "input.generate={points: 20000, dimensions: 6, clusters: 8, noise: 0.05}"


@pytest.mark.parametrize("settings", [[], ["sparse_grid.level=5", "precision=double"]])
def test_threads_change_nothing(settings: list[str]) -> None:
    results = []
    for threads in (1, 2, 5):
        environment = ENVIRONMENT | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
        run("run", "method=sparse_grid", DATA, *settings, "output.report=report.json", env=environment)
        assert report()["clusters"] == 8
        results.append([read(name).tobytes() for name in ("labels", "density", "model/alpha", "tree/excess")])
    assert results[0] == results[1] == results[2]


def test_the_stored_model_gives_the_stored_density() -> None:
    random = np.random.default_rng(1)
    points = random.normal(size=(400, 7)) + 6 * random.integers(2, size=(400, 1)) + 1000
    write("points.h5", points=points)
    run("run", "method=sparse_grid", "input.file=points.h5", "precision=double")
    with h5py.File("result.h5") as result:
        shift = result["model/scaling"].attrs["shift"]
    scaled = (points - read("model/offset") - read("model/scaling/origin")) * read(
        "model/scaling/factor"
    ) + shift
    places = np.full_like(points, 0.5)
    center = read("model/axes/center")
    places[:, : len(center)] = (scaled - 0.5) @ read("model/axes/matrix").T + center
    hats = np.maximum(0, 1 - np.abs(2.0 ** read("model/level") * places[:, None] - read("model/index")))
    np.testing.assert_allclose(hats.prod(axis=2) @ read("model/alpha"), read("density"), atol=1e-9)


def test_grid_points_are_stored_in_the_units_of_the_input() -> None:
    random = np.random.default_rng(2)
    points = np.c_[5000 + 3 * random.normal(size=2000), np.exp(1.5 * random.normal(size=2000))]
    write("points.h5", points=points)
    assert "asinh" in run(
        "run", "input.file=points.h5", "sparse_grid.level=4", "output.predictor=true", "precision=double"
    )
    tips = read("model/index") / 2.0 ** read("model/level")
    hats = np.maximum(0, 1 - np.abs(2.0 ** read("model/level") * tips[:, None] - read("model/index")))
    write("tips.h5", points=read("model/points"))
    run("predict", "result.h5", "input.file=tips.h5")
    np.testing.assert_allclose(
        read("density", "prediction.h5"), hats.prod(axis=2) @ read("model/alpha"), atol=1e-7
    )


def test_a_threshold_above_the_peak_is_named() -> None:
    keys = ("run", "input.generate={points: 2000}", "output.report=report.json")
    run(*keys, "sparse_grid.threshold=1e6")
    (warning,) = report()["warnings"]
    assert f"peak is {read('density').max():.4g}"[:-1] in warning
    run(*keys, "sparse_grid.threshold=1")
    assert not report()["warnings"]
    inside = read("labels") >= 0
    np.testing.assert_allclose(read("strength"), np.where(inside, 1 - 1 / read("density"), 0), atol=1e-6)


def test_the_stored_tree_can_be_cut_again() -> None:
    run("run", "method=sparse_grid", "input.generate={points: 8000}")
    parent, merges, leaf, density = map(read, ("tree/parent", "tree/density", "tree/leaf", "density"))

    def count_above(threshold: float) -> int:
        top = np.arange(len(parent))
        for node in reversed(range(len(parent))):
            if parent[node] >= 0 and merges[node] >= threshold:
                top[node] = top[parent[node]]
        return len(set(top[leaf[(leaf >= 0) & (density >= threshold)]]))

    threshold = float(np.quantile(density, 0.2))
    run(
        "run",
        "input.generate={points: 8000}",
        f"sparse_grid.threshold={threshold}",
        "output.report=report.json",
    )
    assert count_above(threshold) == report()["clusters"] == 4


@pytest.mark.parametrize(
    ("kernels", "stops"), [("streaming", (1, 4, 9)), ("streaming", (30,)), ("fast", (1, 2)), ("fast", (3, 1))]
)
def test_a_solve_or_a_refinement_resumes_to_the_same_bits(kernels: str, stops: tuple[int, ...]) -> None:
    keys = [
        "run",
        "input.generate={points: 2000, dimensions: 3, clusters: 4}",
        "sparse_grid={level: 4, cg_tolerance: 1e-6, refine: {by: surplus, steps: 3}}",
        f"sparse_grid.kernels={kernels}",
    ]
    run(*keys, "output.file=whole.h5")
    for turn, chances in enumerate(stops):
        run(*keys, "--resume", f"checkpoint.stop_after={chances}", status=75, ranks=1 + turn % 3)
    run(*keys, "--resume", ranks=3)
    for name in ("labels", "model/alpha", "model/index"):
        assert np.array_equal(read(name), read(name, "whole.h5"))


@pytest.mark.parametrize("threshold", ["auto", "0.5"])
@pytest.mark.parametrize(("dimensions", "points"), [(3, 3000), (2, 20000), (10, 20000)])
def test_the_memory_estimate_holds_for_an_automatic_grid(
    dimensions: int, points: int, threshold: str
) -> None:
    data = f"input.generate={{dimensions: {dimensions}, points: {points}, clusters: 5}}"
    run("run", data, f"sparse_grid.threshold={threshold}", "output.report=report.json")
    if report()["backend"] in ("OpenMP", "Serial"):  # A GPU adds a fixed work space.
        assert report()["estimated_bytes"] == pytest.approx(report()["peak_bytes"], rel=0.25)
