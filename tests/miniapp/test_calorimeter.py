"""The calorimeter through the executable, on the Geant4 sample in inputs/calorimeter."""

import shutil

import h5py
import numpy as np
import pytest
from events import CALORIMETER, SAMPLE
from harness import SOURCE, read, refusal, report, run

REPORT = "output.report=report.json"


@pytest.mark.parametrize(("reach", "contained"), [("auto", 0.95), (1000, 1)])
def test_photons_match_the_simulation_and_masses_their_four_vectors(reach: object, contained: float) -> None:
    source = SAMPLE / "pi0.h5"
    run(*CALORIMETER, f"input.file={source}", "calorimeter.photons=2", f"calorimeter.reach={reach}")
    found = (read("photons/x") + 1j * read("photons/y")).reshape(-1, 2)
    true = (read("truth/x", source) + 1j * read("truth/y", source)).reshape(-1, 2)
    nearest = np.abs(found[:, :, None] - true[:, None, :]).argmin(axis=2)
    assert (nearest[:, 0] != nearest[:, 1]).all()
    assert np.median(np.abs(found - np.take_along_axis(true, nearest, 1))) < 0.03
    deposited = np.take_along_axis(read("truth/deposited", source).reshape(-1, 2), nearest, 1)
    errors = np.abs(read("photons/deposit") / (contained * deposited.ravel()) - 1)
    assert np.median(errors) < 0.03
    assert np.quantile(errors, 0.9) < 0.1  # From 100 GeV on, the two showers share their pads.

    energy = 1000 * read("photons/energy").astype(float).reshape(-1, 2)
    momentum = np.stack([found.real, found.imag, np.full(found.shape, 350)], axis=2).astype(float)
    momentum *= (energy / np.linalg.norm(momentum, axis=2))[:, :, None]
    mass = np.sqrt(energy.sum(axis=1) ** 2 - (momentum.sum(axis=1) ** 2).sum(axis=1))
    assert read("pairs/mass") == pytest.approx(mass, rel=1e-5)


def test_counts_eight_photons() -> None:
    run(*CALORIMETER[:2], f"input.file={SAMPLE}/eight_photons.h5")
    assert np.mean(np.diff(read("photons/offsets")) == 8) >= 0.93


def test_needs_no_truth_and_does_not_depend_on_ranks() -> None:
    run(*CALORIMETER, f"input.file={SAMPLE}/two_pi0.h5", "output.file=first.h5")
    shutil.copyfile(SAMPLE / "two_pi0.h5", "in.h5")
    with h5py.File("in.h5", "r+") as file:
        del file["truth"]
        geometry = [f"calorimeter.geometry.pad_size_cm={file.attrs.pop('pad_size_cm').tolist()}"]
    assert "pad_size_cm" in refusal(*CALORIMETER, "input.file=in.h5")
    run(*CALORIMETER, "input.file=in.h5", *geometry, ranks=3)
    for name in (
        "photons/offsets",
        "photons/x",
        "photons/energy",
        "pairs/offsets",
        "pairs/second",
        "pairs/mass",
        "hits/photon",
        "hits/fraction",
    ):
        assert np.array_equal(read(name), read(name, "first.h5"))
    assert np.sum(np.abs(read("pairs/mass") - 135) < 25) >= 2 * (len(read("pairs/offsets")) - 1)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("dataset", ["events/offsets", "hits/layer"])
def test_names_the_broken_event(dataset: str, ranks: int) -> None:
    shutil.copyfile(SAMPLE / "pi0.h5", "in.h5")
    with h5py.File("in.h5", "r+") as file:
        file[dataset][file["events/offsets"][47] if dataset == "hits/layer" else 48] = 0
    assert "event 47 " in refusal(*CALORIMETER, "input.file=in.h5", ranks=ranks)


def photon_arrays(path: str) -> dict[str, object]:
    with h5py.File(path) as file:
        return {
            f"{group}/{name}": file[group][name][()]
            for group in ("photons", "pairs", "hits")
            for name in file[group]
        }


@pytest.mark.parametrize(("finder", "ranks"), [("peaks", (1, 3, 2)), ("dfcm", (3, 2, 1))])
def test_resumes_twice_on_other_rank_counts(finder: str, ranks: tuple[int, ...]) -> None:
    keys = [*CALORIMETER, f"input.file={SAMPLE}/pi0.h5", f"calorimeter.finder={finder}", REPORT]
    run(*keys, "output.file=unbroken.h5")
    unbroken = report()
    keys.append("calorimeter.batch_hits=1500")
    run(*keys, "checkpoint.stop_after=2", status=75, ranks=ranks[0])
    assert "walltime" in run(*keys, "--resume", "walltime=0:00:0.001", status=75, ranks=ranks[1])
    left = (read("rows/photons", "result.h5.checkpoint").view("i8") < 0).sum()
    run(*keys, "--resume", ranks=ranks[2])
    (find,) = [stage for stage in report()["stages"] if stage["name"] == "find"]
    assert 0 < find["counts"]["events"] == left < unbroken["events"] - 4
    np.testing.assert_equal(photon_arrays("result.h5"), photon_arrays("unbroken.h5"))
    assert report()["score"]["exact_count"] == unbroken["score"]["exact_count"]


@pytest.mark.parametrize("change", ["hits", "geometry", "calibration"])
def test_refuses_a_checkpoint_of_other_data(change: str) -> None:
    shutil.copyfile(SAMPLE / "pi0.h5", "in.h5")
    shutil.copyfile(SAMPLE / "photons.h5", "photons.h5")
    keys = [*CALORIMETER[:2], "input.file=in.h5", "calorimeter={calibration: photons.h5, batch_hits: 1}"]
    run(*keys, "checkpoint.stop_after=1", status=75)
    with h5py.File("photons.h5" if change == "calibration" else "in.h5", "r+") as file:
        if change == "geometry":
            file.attrs["mip_mev"] *= 2
        else:
            file["hits/energy"][7] += 1
    assert "data differ" in refusal(*keys, "--resume")


@pytest.mark.parametrize("pairing", [[], ["calorimeter.pairing=nearest_mass"]])
def test_a_checkpoint_without_backgrounds_resumes_to_the_present_result(pairing: list[str]) -> None:
    keys = [*CALORIMETER, f"input.file={SAMPLE}/pi0.h5", "calorimeter.batch_hits=1500", *pairing]
    run(*keys, "output.file=unbroken.h5")
    shutil.copyfile(SOURCE / "tests/miniapp/fixtures/v1/calorimeter.checkpoint", "result.h5.checkpoint")
    assert "reconstructed again" in run(*keys, "--resume", ranks=2)
    np.testing.assert_equal(photon_arrays("result.h5"), photon_arrays("unbroken.h5"))
