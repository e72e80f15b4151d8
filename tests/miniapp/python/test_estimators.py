"""The estimators agree with the executable and with independent references, for arrays of any form."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from cases import CENTERS, ESTIMATORS, gaussians, name
from harness import SOURCE, read, run, write
from miniclust import DBSCAN, Density, DynamicFuzzyCMeans, FuzzyCMeans, PowerIteration, SparseGrid
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, TRUTH = gaussians()
DECKS = {
    "method=density": Density(),
    "density.clusters=2 input.metric=cosine": Density(clusters=2, metric="cosine"),
    "method=density input.periodic=[12,0,0] precision=double": Density(
        periodic=(12, None, None), precision="double"
    ),
    "dbscan.radius.mean_spacing_fraction=0.6 dbscan.min_points=4": DBSCAN(
        radius={"mean_spacing_fraction": 0.6}, min_points=4
    ),
    "method=sparse_grid": SparseGrid(),
    "sparse_grid.level=4 sparse_grid.lambda=1e-4 sparse_grid.refine.steps=1": SparseGrid(
        level=4,
        lambda_=np.float64(1e-4),
        refine={"steps": 1},
    ),
    "sparse_grid.level=4 sparse_grid.threshold=1.5": SparseGrid(level=4, threshold=1.5),
    "fcm.clusters=[2,4] seed=7": FuzzyCMeans(clusters=(2, 4), seed=7),
    "method=dfcm": DynamicFuzzyCMeans(),
    "pic.clusters=auto": PowerIteration(clusters="auto"),
}
STORED = {
    "labels": "labels_",
    "strength": "strengths_",
    "memberships": "memberships_",
    "centers": "cluster_centers_",
    "embedding": "embedding_",
}


@pytest.mark.parametrize("form", ["plain", "far and weighted"])
@pytest.mark.parametrize("deck", DECKS)
def test_results_are_the_executables(deck: str, form: str) -> None:
    points, weights = gaussians(1500, sigma=2)[0], None
    if form != "plain":
        points, weights = points + [0, 1e7, 0], np.random.default_rng(1).integers(0, 4, len(points))
    write("in.h5", points=points, weights=np.ones(1) if weights is None else weights)
    run("run", "input.file=in.h5", *deck.split(), *([] if weights is None else ["input.weights=/weights"]))
    fitted = clone(DECKS[deck]).fit(points, sample_weight=weights)
    for dataset, attribute in STORED.items():
        if hasattr(fitted, attribute):
            assert_array_equal(getattr(fitted, attribute), read(dataset), err_msg=dataset)
    for field, values in getattr(fitted, "catalogue_", {}).items():
        assert_array_equal(values, read(f"clusters/{field}"), err_msg=field)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_pipeline_pickle_and_predict(estimator: Any) -> None:
    frame = pd.DataFrame(X + [0, 0, 1e9], columns=list("xyz"))
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(frame)))
    assert adjusted_rand_score(fitted.labels_, TRUTH) > 0.98
    assert (fitted.n_clusters_, list(fitted.feature_names_in_)) == (3, list("xyz"))
    steps = make_pipeline(StandardScaler(with_std=False), clone(estimator))
    assert adjusted_rand_score(steps.fit_predict(frame), TRUTH) > 0.98
    if hasattr(fitted, "predict"):
        assert_array_equal(fitted.predict(frame), fitted.labels_)
        assert fitted.predict(pd.DataFrame(CENTERS + [0, 0, 1e9], columns=list("xyz"))).tolist() == [0, 1, 2]
        with pytest.raises(ValueError, match="same order"):
            fitted.predict(frame[list("yxz")])


def test_any_order_and_type() -> None:
    whole = np.rint(8 * X) + 70
    records = np.zeros(len(X), [("flag", "i1"), ("place", "f8", 3)])
    records["place"] = whole
    fixed = whole.copy()
    fixed.flags.writeable = False
    forms = [
        np.asfortranarray(whole),
        whole[::-1, ::-1].copy()[::-1, ::-1],
        np.repeat(whole, 2, axis=1)[:, ::2],
    ]
    forms += [
        whole.astype(kind) for kind in ("f2", "f4", ">f4", ">f8", "g", "u1", "i2", ">i8", "i8", "u8", "O")
    ]
    forms += [records["place"], fixed, whole.tolist(), pd.DataFrame(whole).astype({0: "Int32", 1: "f4"})]
    expected = Density().fit(whole).density_
    for form in forms:
        assert_array_equal(Density().fit(form).density_, expected)


def test_precision_is_raised_where_single_would_merge_rows() -> None:
    sites = X[:, :1] * 1e-3 + 1e9 * (np.arange(len(X)) % 2)[:, None]
    assert (
        DBSCAN(radius=2e-4).fit(sites).n_clusters_
        == cluster.DBSCAN(2e-4, min_samples=2).fit(sites).labels_.max() + 1
    )
    write("in.h5", points=sites)
    run("run", "input.file=in.h5", "fcm.clusters=4")
    assert_array_equal(FuzzyCMeans(clusters=4).fit(sites).memberships_, read("memberships"))
    with pytest.raises(ValueError, match="precision=double"):
        Density(precision="single").fit(sites)
    assert_array_equal(FuzzyCMeans(clusters=3).fit_predict(X * 1e-60), TRUTH)
    assert_array_equal(FuzzyCMeans(clusters=3).fit_predict(X * 1e60, sample_weight=1e300), TRUTH)


def test_dbscan_is_scikit_learns() -> None:
    ours = DBSCAN(radius=0.4, min_points=5, precision="double").fit(X)
    theirs = cluster.DBSCAN(0.4, min_samples=5).fit(X)
    inner = theirs.core_sample_indices_
    assert_array_equal(ours.core_sample_indices_, inner)
    assert_array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert adjusted_rand_score(ours.labels_[inner], theirs.labels_[inner]) == 1
    assert_allclose(
        ours.catalogue_.center, [X[ours.labels_ == c].mean(axis=0) for c in range(ours.n_clusters_)]
    )


def test_fuzzy_centres_and_memberships_solve_their_equations() -> None:
    weights = np.random.default_rng(2).random(len(X))
    fitted = FuzzyCMeans(initial_centers=CENTERS + 1e6, fuzzifier=2, tolerance=1e-6)
    fitted.fit(X + 1e6, sample_weight=weights)
    centers = fitted.cluster_centers_ - 1e6
    nearness = 1 / cdist(X, centers, "sqeuclidean")
    memberships = nearness / nearness.sum(axis=1, keepdims=True)
    assert_allclose(fitted.predict_memberships(X + 1e6), memberships, atol=1e-5)
    pull = weights[:, None] * memberships**2
    assert_allclose(centers, pull.T @ X / pull.sum(axis=0)[:, None], atol=1e-4)
    assert FuzzyCMeans(clusters=3, memberships=False).fit(X).memberships_ is None


@pytest.mark.parametrize(("count", "rounded"), [(900, False), (900, True), (60_000, False)])
def test_a_stream_finds_a_cluster_that_comes_late(count: int, rounded: bool) -> None:
    points, truth = gaussians(count)
    points = np.rint(points) if rounded else points
    stream = DynamicFuzzyCMeans().partial_fit(points[truth < 2])
    assert stream.n_clusters_ == 2
    stream = pickle.loads(pickle.dumps(stream))
    late = points[truth == 2]
    with pytest.raises(ValueError, match="row 0"):
        stream.partial_fit(late * np.nan)
    at_once = pickle.loads(pickle.dumps(stream)).partial_fit(late)
    assert adjusted_rand_score(at_once.predict(points), truth) == 1
    if count < 1000:
        for piece in np.split(late, [1, 2, 100]):
            stream.partial_fit(piece)
        assert_array_equal(stream.cluster_centers_, at_once.cluster_centers_)


def test_a_sparse_affinity_is_a_graph() -> None:
    random = np.random.default_rng(3)
    linked = random.random((600, 600)) < np.where(TRUTH[:, None] == TRUTH, 0.1, 0.004)
    once = scipy.sparse.coo_array(np.triu(linked * random.uniform(0.5, 1, linked.shape), 1))
    write("in.h5", edges=np.c_[once.row, once.col], weights=once.data)
    run("run", "method=pic", "input.file=in.h5", "input.edges=/edges", "input.weights=/weights")
    assert_array_equal(read("labels"), TRUTH)
    for affinity in (once, scipy.sparse.csr_matrix(once + once.T), once.T.tolil()):
        assert_array_equal(PowerIteration().fit_predict(affinity), TRUTH)
    assert_array_equal(
        PowerIteration(affinity="precomputed").fit(once.toarray()).embedding_, read("embedding")
    )


@pytest.mark.parametrize(
    ("estimator", "points", "cause"),
    [
        (Density(clusters=0), X, "density.clusters is 0; use a whole number of at least 1"),
        (Density(clusters=2.5), X, "clusters is 2.5"),  # type: ignore[arg-type]
        (Density(clusters=True), X, "clusters is True"),
        (Density(clusters=10**30), X, "use at most"),
        (Density(search="fast"), X, "use exact or approximate"),
        (Density(precision="half"), X, "use auto, single or double"),
        (Density(periodic=[1, 2]), X, "2 lengths"),
        (Density(), np.ma.masked_greater(X, 5), "masked"),
        (DBSCAN(), X, "needs either dbscan.radius"),
        (DBSCAN(radius={"spacing": 1}), X, "no parameter dbscan.radius.spacing"),
        (SparseGrid(level=20), np.tile(X, 5) ** np.arange(15), "lower sparse_grid.level|too many"),
        (FuzzyCMeans(clusters=5), X[:3], "only 3"),
        (FuzzyCMeans(clusters=[]), X, "fcm.clusters is"),
        (FuzzyCMeans(clusters=2, initial_centers=CENTERS), X, "must be 3"),
        (PowerIteration(), scipy.sparse.csr_array(X), "square graph"),
        (PowerIteration(), scipy.sparse.csr_array(-np.ones((4, 4))), "not negative"),
        *((estimator, np.r_[X, [[0, np.nan, 0]]], "row 600, column 1") for estimator in ESTIMATORS),
    ],
)
def test_bad_input_names_its_cause(estimator: Any, points: Any, cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        clone(estimator).fit(points)


def test_a_failed_fit_leaves_no_old_result() -> None:
    fitted = Density().fit(X)
    with pytest.raises(ValueError, match="weight of row 0"):
        fitted.fit(X[:, :2], sample_weight=-np.ones(len(X)))
    with pytest.raises(NotFittedError):
        fitted.predict(X)


def test_warnings_and_progress(capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.warns(ConvergenceWarning, match="max_iterations"):
        assert not FuzzyCMeans(clusters=4, max_iterations=1).fit(X).converged_
    assert capfd.readouterr() == ("", "")
    Density(verbose=True).fit(X)
    assert "neighbors:" in capfd.readouterr().err


def test_the_manuals_example() -> None:
    blocks = (SOURCE / "docs/python.md").read_text().split("```")
    names: dict[str, Any] = {}
    exec(next(block for block in blocks if "import numpy" in block).removeprefix("python"), names)
    assert_allclose(names["halos"].catalogue_.size, [1000] * 3, atol=10)
    assert [names[fitted].n_clusters_ for fitted in ("grid", "stream")] == [3, 3]
    assert_array_equal(names["communities"], np.arange(3000) % 3)
