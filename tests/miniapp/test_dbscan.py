"""DBSCAN and friends-of-friends against scikit-learn and SciPy, and periodic boxes for every method."""

import numpy as np
import pytest
from harness import read, refusal, report, run, write
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score


def cluster(points, *settings, ranks=1):
    write("in.h5", points=points)
    run("run", "input.file=in.h5", "output.report=report.json", *settings, ranks=ranks)
    return read("labels")


def numbered(labels):
    """By first rows, as miniclust numbers them."""
    order = {}
    return [-1 if label < 0 else order.setdefault(label, len(order)) for label in labels]


def random_case(seed):
    """Clumps and scattered points in the unit box. Odd seeds give a lattice, with ties at the radius."""
    random = np.random.default_rng(seed)
    dimensions = 1 + seed // 2 % 10
    clumps = random.random((12, dimensions))[random.integers(12, size=900)]
    points = np.r_[clumps + 0.03 * random.standard_t(3, clumps.shape), random.random((600, dimensions))] % 1
    if seed % 2:
        points = np.floor(points * 64) / 64
    points = random.permutation(np.r_[points, points[:100]]).astype("f4") % 1
    distances = cKDTree(points).query(points, 5)[0][:, -1]
    radius = np.quantile(distances[distances > 0], 0.45, method="lower") if distances.any() else 1 / 64
    return points, float(radius)


@pytest.mark.parametrize("seed", range(20))
def test_core_points_and_their_partition_are_those_of_scikit_learn(seed):
    points, radius = random_case(seed)
    least = 2 + seed % 7
    precision = "double" if seed % 3 == 0 else "single"
    labels = cluster(
        points,
        f"dbscan={{radius: {radius!r}, min_points: {least}}}",
        f"precision={precision}",
        ranks=1 + seed % 3,
    )
    expected = DBSCAN(radius, min_samples=least, algorithm="kd_tree", leaf_size=len(points)).fit(
        points.astype(float)
    )
    core = expected.core_sample_indices_
    assert np.flatnonzero(read("core")).tolist() == core.tolist()
    assert numbered(labels[core]) == numbered(expected.labels_[core])
    assert np.array_equal(labels < 0, expected.labels_ < 0)
    border = np.setdiff1d(np.flatnonzero(labels >= 0), core)
    squared = np.sum((points[border, None].astype(float) - points[core]) ** 2, axis=2)
    assert np.array_equal(labels[border], labels[core[squared.argmin(axis=1)]])
    assert labels.tolist() == numbered(labels)


@pytest.mark.parametrize("seed", range(20))
def test_periodic_friends_of_friends_is_that_of_scipy(seed):
    points, radius = random_case(seed)
    # A lattice's distances are exact, so the radius may lie just beyond one.
    radius *= 1 + 1e-12
    box = np.where(np.arange(points.shape[1]) % 4 == 3, 0, 1)
    pairs = cKDTree(points, boxsize=box).query_pairs(radius, output_type="ndarray")
    expected = connected_components(
        coo_matrix((np.ones(len(pairs)), pairs.T), (len(points),) * 2), directed=False
    )[1]
    expected[np.bincount(expected)[expected] < 3] = -1
    lengths = ", ".join("1" if length else "null" for length in box)
    settings = (f"dbscan={{radius: {radius!r}, min_cluster_size: 3}}", f"input.periodic=[{lengths}]")
    assert cluster(points, *settings, ranks=1 + seed % 3).tolist() == numbered(expected)


@pytest.mark.parametrize("radius", [3, 4])
def test_periodic_core_points_count_each_neighbour_once(radius):
    points = np.unique(np.random.default_rng(1).integers(8, size=(40, 2)), axis=0)
    gaps = np.abs(points[:, None] - points)
    counts = np.sum(np.sum(np.minimum(gaps, 8 - gaps) ** 2, axis=2) <= radius**2, axis=1)
    least = int(np.median(counts))
    cluster(points, f"dbscan={{radius: {radius}, min_points: {least}}}", "input.periodic=8", ranks=2)
    assert np.array_equal(read("core"), counts >= least)


def test_a_dense_cusp_is_one_cluster():
    """All pairs of its 200,000 points are neighbours, and a far stray defeats the Hilbert curve."""
    points = np.r_[1e-3 * np.random.default_rng(2).standard_normal((200_000, 3)), [[1e6, 0, 0]]]
    assert np.bincount(cluster(points, "dbscan={radius: 1, min_points: 10}") + 1).tolist() == [1, 200_000]


def box_of_clusters():
    """In a box of 10: a clump on a corner, one on a face, one inside, and a rod that wraps right round."""
    random = np.random.default_rng(3)
    truth = np.arange(4).repeat([500, 400, 300, 2500])
    points = np.array([[0, 0, 0], [10, 4, 3], [5, 5, 2], [0, 7, 7]])[truth] + 0.2 * random.standard_normal(
        (3700, 3)
    )
    points[truth == 3, 0] = 10 * random.random(2500)
    return points % 10, truth


@pytest.mark.parametrize(
    "settings",
    ["method=density", "dbscan.radius=0.5", "dbscan={radius: 0.5, min_points: 5}", "pic.clusters=4"],
)
def test_a_periodic_box_has_no_faces(settings):
    points, truth = box_of_clusters()
    labels = cluster(points, settings, "input.periodic=10")
    assert labels.max() == 3
    assert adjusted_rand_score(truth, labels) > 0.995
    centers, radii = read("clusters/center"), read("clusters/radius")
    assert np.all((centers >= 0) & (centers < 10))
    np.testing.assert_allclose((centers[:3] - [[0, 0, 0], [0, 4, 3], [5, 5, 2]] + 5) % 10, 5, atol=0.05)
    np.testing.assert_allclose(radii[:3], 0.2 * np.sqrt(3), rtol=0.1)
    assert np.all(read("clusters/high")[:3] - read("clusters/low")[:3] < 2)
    for ranks in (2, 3, 7):
        assert np.array_equal(cluster(points, settings, "input.periodic=10", ranks=ranks), labels)
        assert np.array_equal(read("clusters/center"), centers)
    shifted = cluster(points + [3.7, -26.1, 14.9], settings, "input.periodic=10")
    assert adjusted_rand_score(labels, shifted) > 0.999


def test_prediction_wraps():
    points, truth = box_of_clusters()
    inside = (truth != 1) | (points[:, 0] < 5)
    cluster(points[inside], "input.periodic=10", "output.predictor=true")
    write("new.h5", points=[[9.97, 4, 3], [20.1, -6, 3], [5, 1, 5]])
    run("predict", "result.h5", "input.file=new.h5")
    assert read("labels", "prediction.h5").tolist() == [1, 1, -1]


def test_the_mean_spacing_is_that_of_the_box():
    points = box_of_clusters()[0]
    cluster(points, "dbscan.radius={mean_spacing_fraction: 0.2}", "input.periodic=[20, 10, null]")
    assert report()["radius"] == pytest.approx(0.2 * (200 * np.ptp(points[:, 2]) / len(points)) ** (1 / 3))


@pytest.mark.parametrize(("least", "chances"), [(1, 1), (5, 1), (5, 2)])
def test_a_checkpoint_resumes_on_other_ranks(least, chances):
    keys = (f"dbscan={{radius: 0.1, min_points: {least}}}", "input.periodic=10")
    labels = cluster(box_of_clusters()[0], *keys)
    run("run", "input.file=in.h5", *keys, f"checkpoint.stop_after={chances}", status=75, ranks=2)
    assert "resuming" in run("run", "input.file=in.h5", *keys, "--resume", ranks=3)
    assert np.array_equal(read("labels"), labels)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("dbscan.radius=5.1 input.periodic=10", "half the periodic box"),
        ("method=dbscan", "needs either dbscan.radius"),
        ("dbscan.radius=1 input.scaling=per_axis", "input's units"),
        ("input.periodic=[1,2]", "2 lengths"),
        ("input.periodic=-1", "input.periodic"),
        ("input.periodic=10 method=fcm", "can wrap"),
        ("input.periodic=10 method=sparse_grid", "can wrap"),
        ("input.periodic=10 pic.affinity=rbf", "can wrap"),
        ("input.weights=/weights", "row 2 is -1"),
        ("input.ids=/short", "each of 4 points"),
        ("input.ids=/fractions", "whole number"),
    ],
)
def test_refusals_name_their_cause(settings, cause):
    write("in.h5", points=np.eye(4, 3), weights=[1, 1, -1, 1], short=[1, 2, 3], fractions=[1, 2, 3.5, 4])
    assert cause in refusal("run", "input.file=in.h5", *settings.split())
