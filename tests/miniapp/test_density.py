"""The default method, on generated data of each kind that misleads a density."""

import sys

import h5py
import numpy as np
import pytest
from harness import ENVIRONMENT, SOURCE, read, refusal, report, run, write

sys.path.insert(0, str(SOURCE / "perf"))
from kit.kinds import KINDS, blobs, scores

RESULTS = ("labels", "strength", "density", "clusters/center", "clusters/parent", "clusters/separation")


def cluster(points, *settings, ranks=1, env=ENVIRONMENT, **datasets):
    write("in.h5", points=points, **datasets)
    run("run", "input.file=in.h5", "output.report=report.json", *settings, ranks=ranks, env=env)
    return read("labels")


def results():
    return [read(name).tobytes() for name in RESULTS]


@pytest.mark.parametrize("method", ["density", "sparse_grid"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_its_clusters(kind, method):
    points, truth = KINDS[kind](np.random.default_rng(1))
    labels = cluster(points, f"method={method}")
    assert labels.max() == truth.max()
    assert scores(truth, labels)[0] > 0.85
    _, first, same = np.unique(points, axis=0, return_index=True, return_inverse=True)
    for name in ("labels", "strength", "density"):
        assert np.array_equal(read(name), read(name)[first][same.ravel()])
    assert np.array_equal(read("strength") > 0, labels >= 0)
    assert read("strength").max() <= 1


@pytest.mark.parametrize("settings", ["method=fcm", "method=dfcm", "pic.clusters=3", "pic.clusters=auto"])
@pytest.mark.parametrize("kind", ["one_outlier", "coarsely_rounded"])
def test_the_other_methods_bear_strays_and_rounding(kind, settings):
    points, truth = KINDS[kind](np.random.default_rng(2))
    labels = cluster(points, settings)
    assert labels.max() == 2
    assert scores(truth, labels)[0] > 0.95


def test_a_far_group_is_no_stray_to_fcm():
    points, truth = KINDS["far_group"](np.random.default_rng(3))
    assert scores(truth, cluster(points, "fcm.clusters=4"))[1] == 1


@pytest.mark.parametrize("dimensions", [1, 2, 3, 10, 50])
@pytest.mark.parametrize("draw", ["standard_normal", "random", "lognormal"])
def test_one_sample_is_one_cluster(draw, dimensions):
    points = getattr(np.random.default_rng(dimensions), draw)(size=(2000, dimensions))
    labels = cluster(points)
    assert labels.max() == 0
    assert np.mean(labels == 0) > 0.98


@pytest.mark.parametrize("points", [[[1.0, 2]], [[1.0, 2]] * 50, [[0.0], [1], [3]]])
def test_tiny_inputs_are_one_cluster(points):
    assert not cluster(np.array(points), ranks=2).any()


@pytest.mark.parametrize("kind", ["with_background", "rounded", "small_clumps", "touching_squares"])
def test_ranks_threads_and_row_order_change_nothing(kind):
    points, _ = KINDS[kind](np.random.default_rng(4))
    labels, expected, strength = cluster(points), results(), read("strength")
    for ranks, threads in ((1, 3), (2, 1), (3, 1)):
        cluster(
            points,
            ranks=ranks,
            env=ENVIRONMENT | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"},
        )
        assert results() == expected
    order = np.random.default_rng(5).permutation(len(points))
    assert len(set(zip(labels[order], cluster(points[order]), strict=True))) == len(set(labels))
    assert np.array_equal(read("strength"), strength[order])


def test_the_method_follows_the_keys():
    data = ("input.generate={points: 600}", "output.report=report.json")
    for method, *arguments in (
        ("density", "run"),
        ("sparse_grid", "run", "sparse_grid.level=4"),
        ("sparse_grid", "tune"),
        ("fcm", "run", "fcm.clusters=4"),
        ("dbscan", "run", "dbscan.radius=0.1"),
    ):
        run(*arguments, *data)
        assert report()["method"] == method
    assert "belongs to method" in refusal("run", *data, "density.clusters=2", "fcm.clusters=2")


def test_the_log_names_what_was_done_to_the_columns():
    random = np.random.default_rng(6)
    write("in.h5", points=np.c_[random.integers(9, size=900), np.ones(900), random.lognormal(0, 2, 900)])
    log = run("run", "input.file=in.h5")
    assert all(
        text in log for text in ("column 0 is rounded", "column 1 is constant", "column 2 is heavy-tailed")
    )


def test_a_wanted_count_joins_the_least_separate_and_a_least_size_drops_the_small():
    random = np.random.default_rng(7)
    truth = np.repeat(np.arange(4), [900, 900, 900, 40])
    points = np.array([[0, 0], [5, 0], [30, 0], [0, 40]])[truth] + random.standard_normal((len(truth), 2))
    assert scores(truth, cluster(points))[1] == 1
    assert sorted(read("clusters/parent")[:2].tolist()) in ([-1, 0], [-1, 1])
    assert np.nanmin(read("clusters/separation")) > 0.5
    assert np.bincount(cluster(points, "density.clusters=2") + 1).tolist() == pytest.approx(
        [40, 1800, 900], abs=5
    )
    assert np.bincount(cluster(points, "density.min_cluster_size=50") + 1)[0] == pytest.approx(40, abs=5)
    assert cluster(points, "density.clusters=6").max() == 5
    cluster(points[:12], "density.clusters=9")
    assert "only" in report()["warnings"][0]


def test_the_cosine_ignores_lengths():
    random = np.random.default_rng(8)
    truth = random.integers(5, size=1500)
    points = (
        random.standard_normal((5, 128))[truth] + random.standard_normal((1500, 128))
    ) * random.lognormal(0, 3, (1500, 1))
    assert scores(truth, cluster(points, "input.metric=cosine", "output.predictor=true")) == pytest.approx(
        (1, 1), abs=0.01
    )
    write("new.h5", points=points * 1e3)
    run("predict", "result.h5", "input.file=new.h5")
    assert np.array_equal(read("labels", "prediction.h5"), read("labels"))


@pytest.mark.parametrize("method", ["density", "sparse_grid"])
@pytest.mark.parametrize("kind", ["blobs", "rounded", "log_normal"])
def test_prediction_repeats_known_labels_and_places_new_points(kind, method):
    points, _ = KINDS[kind](np.random.default_rng(9))
    labels = cluster(points, f"method={method}", "output.predictor=true")
    fresh, truth = KINDS[kind](np.random.default_rng(10))
    write("new.h5", points=np.r_[points, fresh, [[-1e7, -1e7]]])
    run("predict", "result.h5", "input.file=new.h5", ranks=2)
    predicted = read("labels", "prediction.h5")
    assert np.array_equal(predicted[: len(points)], labels)
    assert scores(truth, predicted[len(points) : -1])[0] > 0.97
    assert predicted[-1] == -1


def test_a_checkpoint_resumes_on_other_ranks():
    points, _ = KINDS["rounded"](np.random.default_rng(11))
    cluster(points)
    expected = results()
    run("run", "input.file=in.h5", "checkpoint.stop_after=1", status=75, ranks=2)
    assert "resuming" in run("run", "input.file=in.h5", "--resume", ranks=3)
    assert results() == expected


@pytest.mark.parametrize("settings", ["method=density", "method=sparse_grid", "dbscan.radius=0.02"])
@pytest.mark.parametrize("dimensions", [3, 10])
def test_the_memory_estimate_is_near_the_peak(settings, dimensions):
    run(
        "run",
        f"input.generate={{points: 30000, dimensions: {dimensions}}}",
        settings,
        "output.report=report.json",
    )
    assert 0.8 < report()["estimated_bytes"] / report()["peak_bytes"] < 1.25


@pytest.mark.parametrize(
    "settings",
    [
        "method=density",
        "method=sparse_grid",
        "fcm.clusters=3",
        "method=dfcm",
        "method=pic",
        "dbscan.radius=0.3",
    ],
)
def test_the_catalogue_and_the_scores_follow_from_the_labels(settings):
    random = np.random.default_rng(12)
    points, truth = KINDS["with_background"](random)
    points, weights = points[::4] + [1e6, 0], random.uniform(0.5, 2, 2500)
    points[3] = np.nan
    keys = ("input.truth=/truth", "input.weights=/weights", "input.bad_rows=skip")
    labels = cluster(points, settings, *keys, ranks=3, truth=truth[::4], weights=weights)
    expected = scores(np.delete(truth[::4], 3), np.delete(labels, 3))
    assert (report()["strict_ari"], report()["cluster_f1"]) == pytest.approx(expected)
    with h5py.File("result.h5") as result:
        catalogue = {name: values[()] for name, values in result["clusters"].items()}
        density = result["density"][()] if "density" in result else None
    assert catalogue["size"].tolist() == np.bincount(labels[labels >= 0]).tolist()
    for label in range(labels.max() + 1):
        x, w = points[labels == label], weights[labels == label]
        center = np.average(x, axis=0, weights=w)
        radius = np.sqrt(np.average(np.sum((x - center) ** 2, axis=1), weights=w))
        for name, value in {
            "weight": w.sum(),
            "center": center,
            "radius": radius,
            "low": x.min(axis=0),
            "high": x.max(axis=0),
        }.items():
            np.testing.assert_allclose(catalogue[name][label], value, rtol=0, atol=2e-4)
        if density is not None:
            assert catalogue["peak_density"][label] == density[labels == label].max()
            np.testing.assert_allclose(
                catalogue["peak_position"][label], x[density[labels == label].argmax()], rtol=0, atol=2e-4
            )


@pytest.mark.parametrize("method", ["density", "sparse_grid"])
@pytest.mark.parametrize("step", [0.001, 1])
def test_a_whole_weight_acts_like_repeating_the_row(step, method):
    random = np.random.default_rng(13)
    rows, weights = np.unique(np.rint(blobs(random)[0] / step) * step, axis=0, return_counts=True)
    weights *= random.integers(4, size=len(rows))
    repeated = cluster(np.repeat(rows, weights, axis=0), f"method={method}")
    density = read("density")
    weighted = cluster(rows, f"method={method}", "input.weights=/weights", weights=weights, ranks=2)
    assert scores(repeated, np.repeat(weighted, weights))[0] > (0.99999 if method == "density" else 0.995)
    np.testing.assert_allclose(np.repeat(read("density"), weights), density, atol=0.01 * density.max())
    assert np.all(weighted[weights == 0] == -1)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_the_density_of_positions_is_weight_per_volume(dimensions):
    points = 50 * np.random.default_rng(14).random((20_000, dimensions))
    masses = np.where(points[:, 0] < 25, 1e10, 8e10)
    cluster(points, "input.periodic=50", "input.weights=/masses", "precision=double", masses=masses)
    for middle, mass in ((12.5, 1e10), (37.5, 8e10)):
        inside = np.abs(points[:, 0] - middle) < 7
        assert read("density")[inside].mean() == pytest.approx(mass * len(points) / 50**dimensions, rel=0.06)


def test_pic_counts_the_communities_of_a_graph():
    random = np.random.default_rng(15)
    truth = np.repeat(np.arange(5), [200, 150, 150, 100, 100])
    linked = random.random((700, 700)) < np.where(truth[:, None] == truth, 0.15, 0.003)
    write("graph.h5", edges=np.argwhere(np.triu(linked, 1)))
    run("run", "input.file=graph.h5", "input.edges=/edges", "pic.clusters=auto")
    assert scores(truth, read("labels")) == (1, 1)
    assert read("clusters/size").tolist() == [200, 150, 150, 100, 100]


@pytest.mark.parametrize("affinity", ["knn", "rbf"])
def test_pic_warns_of_a_cut_through_a_cluster_and_not_of_one_through_a_valley(affinity):
    random = np.random.default_rng(16)
    points = 4.5 * np.arange(3).repeat(700)[:, None] * [1, 0] + random.standard_normal((2100, 2))
    for clusters in (3, 5):
        cluster(points, f"pic.clusters={clusters}", f"pic.affinity={affinity}")
        assert report()["separated"] == (clusters == 3) == (not report()["warnings"])


def test_an_even_sample_in_many_dimensions_does_not_fall_into_its_basins():
    assert cluster(np.random.default_rng(900).random((10_000, 50))).max() == 0
