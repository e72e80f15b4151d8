"""Power iteration clustering as a user runs it."""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import ENVIRONMENT, SOURCE, read, reference_data, refusal, report, run, write

GRAPH = ["method=pic", "input.file=graph.h5", "input.edges=/edges", "pic.clusters=2"]
TRIANGLES = np.array([[0, 1], [1, 2], [0, 2], [2, 3], [3, 4], [4, 5], [3, 5]])
CONNECTED = ["method=pic", "pic.clusters=4", "input.generate={shape: smiley, points: 900, noise: 0.1}"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_graph_has_as_many_vertices_as_its_truth(ranks: int) -> None:
    truth = [0, 0, 0, 1, 1, 1, -1]
    write("graph.h5", edges=TRIANGLES.astype("u2"), weights=[1, 1, 1, 0.01, 1, 1, 1], truth=truth)
    run(
        "run",
        *GRAPH,
        "input.weights=/weights",
        "input.truth=/truth",
        "output.report=report.json",
        ranks=ranks,
    )
    assert read("labels").tolist() == truth
    assert read("embedding").shape == (7, 2)
    assert report()["ari"] == 1 and report()["converged"] and report()["separated"]


def test_sparks_embedding_is_written() -> None:
    path = reference_data("pic") / "planted3.h5"
    classic = "pic={clusters: 3, iteration: classic, max_iterations: 10}"
    run("run", *GRAPH, f"input.file={path}", "input.weights=/weights", classic, "precision=double")
    np.testing.assert_allclose(read("embedding")[:, 0], read("embedding", path), rtol=1e-12)


@pytest.mark.parametrize(
    ("datasets", "settings", "cause"),
    [
        (
            {"weights": [1, 1, -2, 1, 1, 1, 1]},
            ["input.weights=/weights"],
            "edge 2 (from 0 to 2) has the weight -2",
        ),
        ({"weights": [1, 1]}, ["input.weights=/weights"], "one value for each of 7 edges"),
        ({"edges": TRIANGLES.T}, [], "e x 2"),
        ({"edges": TRIANGLES * 10**15}, [], "number the vertices without gaps"),
        ({}, ["input.vertices=5"], "edge 5 (from 4 to 5) names a vertex out of range"),
        ({}, ["pic.affinity=rbf"], "needs points"),
        ({}, ["pic.clusters=7"], "use 1 to 6"),
    ],
)
def test_a_bad_graph_is_refused(datasets: dict[str, object], settings: list[str], cause: str) -> None:
    write("graph.h5", **({"edges": TRIANGLES} | datasets))
    assert cause in refusal("run", *GRAPH, *settings)


def test_a_poor_result_is_named_in_the_log_and_the_report() -> None:
    log = run("run", SOURCE / "inputs/paper/pic_speed.yaml", "input.generate.points=2000")
    assert "did not converge" in log and "not separated" in log
    assert not report("pic_speed.json")["converged"] and not report("pic_speed.json")["separated"]


@pytest.mark.parametrize(
    "more", ["pic.iteration=block", "pic.iteration=classic", "pic={affinity: rbf, width: 0.05, clusters: 4}"]
)
def test_a_run_resumes_to_the_same_bits_on_other_ranks_and_threads(more: str) -> None:
    keys = ["run", *CONNECTED, more, "pic.max_iterations=100"]
    run(*keys, "output.file=whole.h5")
    run(*keys, "checkpoint.stop_after=3", status=75, env=ENVIRONMENT | {"OMP_NUM_THREADS": "5"})
    assert Path("result.h5.checkpoint").stat().st_size > 2 * 990 * 4  # Two vectors or more.
    run(*keys, "--resume", ranks=2)
    for name in ("labels", "embedding"):
        np.testing.assert_array_equal(read(name), read(name, "whole.h5"))


@pytest.mark.parametrize(
    "settings", [[], ["pic.affinity=rbf"], ["pic.affinity=cosine"], ["pic.iteration=classic"]]
)
def test_the_memory_estimate_is_near_the_peak(settings: list[str]) -> None:
    more = ["input.generate.points=10000", "pic.max_iterations=2", "output.report=report.json"]
    run("run", *CONNECTED, *more, *settings)
    if report()["backend"] in ("OpenMP", "Serial"):  # A GPU adds a fixed work space.
        assert report()["estimated_bytes"] == pytest.approx(report()["peak_bytes"], rel=0.25)


def dry_bytes(*keys: str, ranks: int = 1) -> int:
    found = re.search(r"(\d+) bytes", run(*keys, "--dry-run", ranks=ranks))
    assert found
    return int(found[1])


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    ("data", "clusters", "iterates", "neighbors"),
    [
        ("shape: moons", 2, False, 10),
        ("dimensions: 10, clusters: 10", 10, False, 10),
        ("dimensions: 2, clusters: 100, sigma: 0.001", 100, False, 10),
        ("dimensions: 2, clusters: 5, sigma: 0.001", 3, False, 30),
        ("shape: circles, noise: 0.05", 3, True, 10),
        ("dimensions: 10, clusters: 10, noise: 0.05", 10, True, 10),
    ],
)
def test_dry_run_foresees_the_graph(
    data: str, clusters: int, iterates: bool, neighbors: int, ranks: int
) -> None:
    keys = ["run", "method=pic", f"pic.clusters={clusters}", f"input.generate={{points: 10000, {data}}}"]
    need = dry_bytes(*keys, ranks=ranks)
    run(*keys, "output.report=report.json", ranks=ranks)
    assert (set(report()["eigenvalues"]) != {1}) == iterates and report()["neighbors"] == neighbors
    if report()["backend"] in ("OpenMP", "Serial"):
        assert need == pytest.approx(report()["peak_bytes"], rel=0.25)


@pytest.mark.parametrize("ranks", [1, 3])
def test_dry_run_tries_a_sample_of_a_sorted_file_far_from_zero(ranks: int) -> None:
    points = np.random.default_rng(2).random((150_000, 2))
    points = points[np.argsort(points[:, 0])]
    points[75_000:, 0] += 1
    points[::1000] = np.nan
    write("points.h5", points=points + 1e9)
    keys = ["run", "method=pic", "input.file=points.h5", "input.bad_rows=skip", "--dry-run"]
    log = run(*keys, "pic.clusters=2", ranks=ranks)
    assert "a sample of 100000 rows, with 10 neighbours, falls into the clusters; if that of all rows" in log
    assert "for iterating" not in log
    assert "for iterating" in run(*keys, "pic.clusters=3", ranks=ranks)


def test_a_run_is_refused_only_for_memory_that_its_graph_needs() -> None:
    keys = [
        "run",
        "method=pic",
        "pic.clusters=40",
        "input.generate={points: 4000, dimensions: 3, sigma: 0.001}",
    ]
    apart = [*keys, "input.generate.clusters=40"]
    limit = f"memory_limit={dry_bytes(*apart) * 1.1:.0f}"
    assert "for iterating" in refusal(*keys, "input.generate.clusters=20", limit)
    assert "for iterating" in refusal(*apart, limit, "--dry-run")  # Without a device there is no trial.
    run(*apart, limit)


@pytest.mark.parametrize("ranks", [1, 2])
def test_neighbours_are_not_raised_past_the_memory(ranks: int) -> None:
    keys = ["run", "method=pic", "pic.clusters=2", "input.generate={points: 4000, clusters: 5, sigma: 0.001}"]
    keys.append("input.generate.dimensions=2")
    limit = f"memory_limit={dry_bytes(*keys, ranks=ranks) * 0.99:.0f}"
    assert "give pic.neighbors" in refusal(*keys, limit, ranks=ranks)
    run(*keys, limit, "pic.neighbors=10", ranks=ranks)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("form", ["tree", "clumps"])
def test_a_dangling_set_is_no_cluster(form: str, ranks: int) -> None:
    random = np.random.default_rng(3)
    ends = random.integers(0, 500, (3000, 2))
    sides = random.integers(0, 2, 3000)
    communities = ends + 500 * np.c_[sides, sides ^ (random.random(3000) < 0.1)]
    tail = np.c_[[0, *range(1000, 1011)], range(1000, 1012)]
    if form == "clumps":
        clump = np.transpose(np.triu_indices(6, 1))
        tail = np.r_[1000 + clump, 1006 + clump, [[0, 1000], [1, 1006]]]
    write("graph.h5", edges=np.r_[communities, tail], truth=np.arange(1012) // 500 % 2)
    assert "regularised" in run("run", *GRAPH, "input.truth=/truth", "output.report=report.json", ranks=ranks)
    assert report()["ari"] > 0.8 and report()["converged"]


def test_a_small_dense_cluster_is_kept() -> None:
    cliques = np.r_[np.transpose(np.triu_indices(8, 1)), 8 + np.transpose(np.triu_indices(200, 1))]
    write("graph.h5", edges=np.r_[cliques, [[0, 8]]])
    run("run", *GRAPH)
    assert read("labels").tolist() == [0] * 8 + [1] * 200


@pytest.mark.parametrize("ranks", [1, 3])
def test_classic_does_not_pass_off_a_mix_of_components(ranks: int) -> None:
    write("graph.h5", edges=[[0, 1], [1, 2], [3, 4], [4, 5]])
    keys = ["run", *GRAPH, "pic.iteration=classic", "output.report=report.json"]
    run(*keys, ranks=ranks)
    assert read("labels").tolist() == [0, 0, 0, 1, 1, 1] and report()["separated"]
    assert "spans two components" in run(*keys, "pic.clusters=3", ranks=ranks)
    assert not report()["separated"]


@pytest.mark.parametrize("rows", [3000, 200_000])
def test_one_column_is_cut_at_its_valleys_and_not_at_chance_gaps(rows: int) -> None:
    random = np.random.default_rng(rows)
    labels = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    write("in.h5", points=(5.5 * labels + random.standard_normal(rows))[:, None], labels=labels)
    run("run", "input.file=in.h5", "input.truth=/labels", "pic.clusters=3", "output.report=report.json")
    assert report()["ari"] > 0.95
