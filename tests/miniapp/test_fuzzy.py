"""fcm and dfcm through the executable. tests/core checks their numbers."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ENVIRONMENT, SOURCE, blobs, read, reference_data, refusal, report, run, write

REPORT = "output.report=report.json"


@pytest.mark.parametrize("ranks", [1, 3])
def test_fcm_from_given_centres_matches_scikit_fuzzy(ranks: int) -> None:
    source = reference_data("fcm") / "wine_m1.8.h5"
    keys = ["precision=double", "fcm.initial_centers=/initial_centres", "fcm.tolerance=1e-10"]
    run("run", "method=fcm", f"input.file={source}", *keys, ranks=ranks)
    theirs = read("labels", source)
    order = theirs[np.sort(np.unique(theirs, return_index=True)[1])]
    assert np.abs(read("centers") - read("centres", source)[order]).max() < 1e-6
    assert np.abs(read("memberships") - read("memberships", source)[:, order]).max() < 1e-6


@pytest.mark.parametrize("method", ["fcm", "dfcm"])
def test_finds_the_count_in_the_input_units_and_predicts(method: str) -> None:
    points, labels = blobs()
    write("in.h5", points=points + 1e9, weights=1 + labels)
    run("run", f"method={method}", "input.file=in.h5", "input.weights=/weights", "output.report=report.json")
    assert (read("labels") == labels).all()
    assert np.abs(read("centers") - 1e9 - [points[labels == k].mean(0) for k in range(3)]).max() < 0.1
    assert list(read("scores/xie_beni")) == [scores["xie_beni"] for scores in report()["scores"]]
    write("new.h5", points=points[::-7] + 1e9)
    run("predict", "result.h5", "input.file=new.h5", ranks=3)
    assert (read("labels", "prediction.h5") == labels[::-7]).all()
    assert np.allclose(read("memberships", "prediction.h5"), read("memberships")[::-7], atol=1e-6)


@pytest.mark.parametrize("method", ["fcm", "dfcm"])
def test_resumes_to_the_same_bits_on_other_ranks_and_threads(method: str) -> None:
    keys = ["run", f"method={method}", "input.generate={points: 40000, dimensions: 3, clusters: 4}"]
    run(*keys, "output.file=unbroken.h5")
    run(*keys, "checkpoint.stop_after=2", status=75, env=ENVIRONMENT | {"OMP_NUM_THREADS": "5"})
    run(*keys, "--resume", ranks=3)
    for name in ("labels", "centers", "memberships"):
        assert np.array_equal(read(name), read(name, "unbroken.h5"))


def test_the_iteration_limit_is_a_warning_and_memberships_are_optional() -> None:
    keys = ["fcm={clusters: 7, max_iterations: 2}", "output={memberships: false, report: report.json}"]
    assert "still moving" in run("run", "method=fcm", "input.generate.points=1000", *keys)
    assert report()["converged"] is False
    with h5py.File("result.h5") as file:
        assert "memberships" not in file


@pytest.mark.parametrize(
    ("key", "complaint"),
    [
        ("fcm.fuzzifier=1", "fcm.fuzzifier"),
        ("fcm.clusters=[5, 3]", "[least, most]"),
        ("fcm.clusters=4", "only 3 distinct"),
        ("input.weights=/weights", "/weights row 5 is -1"),
        ("fcm.initial_centers=/weights", "2 columns"),
    ],
)
def test_fcm_refusals(key: str, complaint: str) -> None:
    write("in.h5", points=np.tile(np.eye(3, 2), (2, 1)), weights=[1, 1, 1, 1, 1, -1.0])
    assert complaint in refusal("run", "method=fcm", "input.file=in.h5", key)


DECKS = [*SOURCE.glob("inputs/**/calorimeter*.yaml"), *SOURCE.glob("inputs/**/*fcm*.yaml")]


@pytest.mark.parametrize("deck", sorted(set(DECKS)), ids=lambda deck: deck.stem)
def test_decks_run_on_a_fresh_clone(deck: Path) -> None:
    run("run", deck, "output.report=report.json")
    assert report()["clusters"] > 1
    if deck.parent.name == "inputs":
        assert (report()["ari"] if "ari" in report() else report()["score"]["exact_count"]) > 0.95


@pytest.mark.parametrize(
    "keys",
    [
        ["method=dfcm", "input.generate={points: 30000, dimensions: 3, clusters: 60, sigma: 0.002}"],
        ["method=fcm", "fcm.clusters=[2, 30]", "input.generate={points: 30000, dimensions: 3, clusters: 3}"],
    ],
)
def test_the_memory_estimate_holds_whatever_count_is_found(keys: list[str]) -> None:
    run("run", *keys, "dfcm.summaries=512" if "method=dfcm" in keys else "fcm.max_iterations=5", REPORT)
    assert report()["ari"] > 0.99
    assert np.allclose(read("memberships").sum(axis=1), 1, atol=1e-5)
    assert (read("memberships").argmax(axis=1) == read("labels")).all()
    if report()["backend"] in ("OpenMP", "Serial"):  # A GPU adds a fixed work space.
        assert report()["estimated_bytes"] == pytest.approx(report()["peak_bytes"], rel=0.25)


@pytest.mark.parametrize("ranks", [1, 3])
def test_memberships_keep_their_rows_among_skipped_ones(ranks: int) -> None:
    points, _ = blobs(20000)
    bad = np.random.default_rng(2).random(len(points)) < 0.1
    bad[3000:9000] = bad[0] = bad[-1] = True  # Whole pieces, and the ends.
    write("in.h5", points=np.where(bad[:, None], np.nan, points))
    run("run", "method=fcm", "fcm.clusters=3", "input.file=in.h5", "input.bad_rows=skip", ranks=ranks)
    affinities = (((points[:, None] - read("centers")) ** 2).sum(axis=2)) ** (-1 / 0.8)
    expected = np.where(bad[:, None], np.nan, affinities / affinities.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(read("memberships"), expected, atol=1e-5)


def test_dfcm_lowers_the_fuzzifier_without_a_second_pass() -> None:
    write("in.h5", points=np.random.default_rng(3).random((3000, 20)))
    keys = ["run", "method=dfcm", "input.file=in.h5", "dfcm.summaries=128"]
    assert "fall together" in run(*keys, REPORT, "output.file=unbroken.h5")
    (stream,) = [stage for stage in report()["stages"] if stage["name"] == "stream"]
    assert stream["bytes"] == 3000 * 20 * 4
    run(*keys, "checkpoint.stop_after=2", status=75)  # After the first lowering.
    run(*keys, "--resume", ranks=2)
    assert np.array_equal(read("centers"), read("centers", "unbroken.h5"))


@pytest.mark.parametrize(("clusters", "size"), [(2, 3), (2, 5), (3, 4), (14, 30)])
def test_the_default_range_suits_few_rows_and_many_clusters(clusters: int, size: int) -> None:
    labels = np.arange(clusters * size) % clusters
    noise = np.random.default_rng(1).standard_normal((len(labels), 2))
    write("in.h5", points=20.0 * np.c_[labels // 4, labels % 4] + noise)
    run("run", "method=fcm", "input.file=in.h5")
    np.testing.assert_array_equal(read("labels"), labels)
    run("run", "fcm.clusters=[2, 10]", "input.file=in.h5")
    assert read("scores/clusters").max() == min(10, len(labels) // 3)
