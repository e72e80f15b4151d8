"""The calorimeter's physics holds under the traits of a real detector, added to the Geant4 sample."""

import shutil
from dataclasses import replace
from typing import Any

import events
import h5py
import numpy as np
import pytest
from events import CALORIMETER, MAGNIFICATIONS, MIP, SAMPLE, Hits, load, owners, places
from harness import read, refusal, report, run
from miniclust.commands.plot_mass import background

PI0 = SAMPLE / "pi0.h5"


def reconstruct(hits: Hits, *keys: str, **options: Any) -> None:
    hits.save("in.h5")
    run(*CALORIMETER, "input.file=in.h5", "output.report=report.json", *keys, **options)


def pair_places() -> tuple[Any, Any, Any]:
    """The event of each pair, and the places of its two photons."""
    event = owners(read("pairs/offsets"))
    first, second = (
        places("photons")[read("photons/offsets")[event] + read(f"pairs/{name}")]
        for name in ("first", "second")
    )
    return event, first, second


def peak_excess() -> float:
    """The pairs from 110 to 160 MeV over the plot's background, in standard deviations of that."""
    edges = np.arange(0, 401, 10)
    with h5py.File("result.h5") as file:
        expected = background(file, edges)
    assert expected is not None
    found = np.histogram(read("pairs/mass"), edges)[0]
    return float((found - expected)[11:16].sum() / np.sqrt(expected[11:16].sum()))


@pytest.mark.parametrize("noisy_calibration", [False, True])
@pytest.mark.parametrize("effect", [events.noise, events.muons])
def test_the_mass_bears_noise_and_muons(effect: Any, noisy_calibration: bool) -> None:
    random = np.random.default_rng(1)
    single, clean = load("photons"), load("pi0")
    (single + effect(random, single.events) if noisy_calibration else single).save(
        "single.h5", SAMPLE / "photons.h5"
    )
    reconstruct(clean + effect(random, clean.events), "calorimeter.calibration=single.h5")
    mass = read("pairs/mass")
    assert len(mass) == clean.events
    assert mass.mean() == pytest.approx(135, rel=0.02)
    assert mass.std() <= 12


def test_the_background_is_taken_off_a_soft_photon() -> None:
    """Noise at 3% occupancy leaves more within the reach than a 1 GeV photon does."""
    single = load("photons")
    single = single[read("truth/energy", SAMPLE / "photons.h5")[single.event] == 1]
    reconstruct(single, "calorimeter.photons=1")
    clean = read("photons/deposit").sum()
    reconstruct(single + events.noise(np.random.default_rng(2), single.events, 0.03), "calorimeter.photons=1")
    assert read("photons/layer_backgrounds").sum() > clean
    assert read("photons/deposit").sum() == pytest.approx(clean, rel=0.05)


def test_unrelated_photons_make_no_peak() -> None:
    hits = events.soft_photons(np.random.default_rng(3), 50)
    reconstruct(hits)
    assert abs(peak_excess()) < 3
    mass = read("pairs/mass")
    assert np.mean((mass > 110) & (mass < 160)) < 0.25
    reconstruct(hits, "calorimeter.pairing=nearest_mass")
    assert np.mean(np.abs(read("pairs/mass") - 135) < 25) > 0.7


def test_the_true_pair_survives_pileup() -> None:
    clean = load("pi0")
    reconstruct(clean + events.soft_photons(np.random.default_rng(4), clean.events))
    event, first, second = pair_places()
    true = places("truth", PI0).reshape(-1, 2)[event]
    found = np.c_[first, second]
    error = np.minimum(*(np.abs(found - order).max(axis=1) for order in (true, true[:, ::-1])))
    assert len(set(event[(error < 0.3) & (np.abs(read("pairs/mass") - 135) < 25)])) >= 0.9 * clean.events


def crowd(side: int) -> tuple[Hits, Any]:
    """One event with a photon about every 9 cm."""
    random = np.random.default_rng(5)
    lattice = 9 * (np.arange(side) - side / 2)
    place = (lattice[:, None] + 1j * lattice).ravel() + events.anywhere(random, side**2, 2)
    return events.showers(random, np.zeros(side**2, int), place, (10, 50))


def test_work_and_pairs_grow_in_step_with_a_crowded_event() -> None:
    costs = []
    for side in (10, 20):
        hits, true = crowd(side)
        reconstruct(hits)
        # Moving by whole pads leaves a shower's coarse layers up to 7 mm off its axis, which splits a few.
        assert len(true) <= len(read("photons/x")) <= 1.05 * len(true)
        assert np.mean(np.abs(places("photons")[:, None] - true).min(axis=0) < 0.3) > 0.97
        flops = [stage["flops"] for stage in report()["stages"] if stage["name"] in ("find", "share")]
        costs.append(np.array([*flops, report()["pairs"]]) / len(hits.energy))
    assert (costs[1] < 1.4 * costs[0]).all()


@pytest.mark.parametrize(("max_mass", "vertex"), [(300, [0, 0, 0]), (1000, [20, -10, 250]), (1e6, [0, 0, 0])])
def test_the_pairs_are_all_those_up_to_the_greatest_mass(max_mass: float, vertex: list[int]) -> None:
    hits = crowd(8)[0] + events.soft_photons(np.random.default_rng(6), 1)
    reconstruct(
        hits,
        f"calorimeter.max_mass={max_mass}",
        f"calorimeter.geometry.vertex_cm={vertex}",
        "precision=double",
    )
    energy = read("photons/energy")
    direction = np.c_[read("photons/x"), read("photons/y"), np.full(len(energy), 350)] - vertex
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    mass = 1000 * np.sqrt(2 * np.outer(energy, energy) * np.abs(1 - direction @ direction.T))
    first, second = read("pairs/first"), read("pairs/second")
    expected = np.argwhere(np.triu(mass <= max_mass, 1)).tolist()
    assert sorted(np.c_[first, second].tolist()) == expected != []
    assert read("pairs/mass") == pytest.approx(mass[first, second], rel=1e-6)


def test_hits_keep_their_order_and_name_the_photon_that_made_them() -> None:
    random = np.random.default_rng(7)
    clean = load("pi0")
    extra = events.noise(random, clean.events)
    halves = replace(clean, energy=clean.energy / 2)
    hits = halves + halves + extra
    true = np.r_[np.tile(read("truth/hit_photon", PI0), 2), np.full(len(extra.energy), -1)]
    order = np.lexsort((random.random(len(true)), hits.event))
    hits, true = hits[order], true[order]
    reconstruct(hits, "calorimeter.photons=2", ranks=3)
    photon, fraction = read("hits/photon"), read("hits/fraction")
    assert np.mean(photon[true < 0] == -1) > 0.995
    assert ((fraction == 0) == (photon < 0)).all() and fraction.max() <= 1
    nearest = np.abs(places("photons").reshape(-1, 2, 1) - places("truth", PI0).reshape(-1, 1, 2)).argmin(
        axis=2
    )
    right = (photon >= 0) & (nearest[hits.event, photon] == true)
    assert hits.energy[right].sum() > 0.9 * clean.energy.sum()
    main = np.bincount((2 * hits.event + photon)[photon >= 0], (fraction * hits.energy)[photon >= 0])
    assert (main <= 1.01 * read("photons/deposit")).all() and main.sum() > 0.9 * read("photons/deposit").sum()


def test_negative_energies_cancel_positive_ones() -> None:
    """Every coarse pad near the showers is read out, with Gaussian pedestal noise."""
    clean = load("pi0")
    middle = np.round(places("truth", PI0).reshape(-1, 2).mean(axis=1))
    event, layer, x, y = (
        axis.ravel()
        for axis in np.meshgrid(
            np.arange(clean.events),
            [1, 2, 3, 5, 6, 7, 9, 10, 11, *range(13, 21)],
            *[np.arange(-12, 12) + 0.5] * 2,
        )
    )
    pedestals = Hits(
        event, middle[event] + x + 1j * y, layer, np.random.default_rng(8).normal(0, MIP / 5, len(x))
    )
    reconstruct(clean + pedestals)
    assert len(read("pairs/mass")) == clean.events
    assert read("pairs/mass").mean() == pytest.approx(135, rel=0.02)
    assert read("pairs/mass").std() <= 12


def test_a_layer_threshold_drops_the_pads_below_it() -> None:
    thresholds = np.where(np.arange(20) < 10, 0.1, 0.5)
    single, clean = load("photons"), load("pi0")
    single[single.energy >= thresholds[single.layer - 1]].save("single.h5", SAMPLE / "photons.h5")
    kept = clean.energy >= thresholds[clean.layer - 1]
    reconstruct(clean[kept], "calorimeter.calibration=single.h5", "output.file=cut.h5")
    reconstruct(clean, f"calorimeter.geometry.threshold_mev={thresholds.tolist()}")
    assert np.array_equal(read("pairs/mass"), read("pairs/mass", "cut.h5"))
    assert np.array_equal(read("hits/photon")[kept], read("hits/photon", "cut.h5"))
    assert (read("hits/photon")[~kept] == -1).all()


def test_moving_the_detector_with_its_vertex_moves_only_the_photons() -> None:
    clean = load("pi0")
    reconstruct(clean, "output.file=before.h5")
    layer_z = (350 * MAGNIFICATIONS + 100).tolist()
    geometry = (
        f"calorimeter.geometry={{vertex_cm: [60, -40, 100], front_face_z_cm: 450, layer_z_cm: {layer_z}}}"
    )
    single = load("photons")
    replace(single, place=single.place + (60 - 40j)).save("single.h5", SAMPLE / "photons.h5")
    with h5py.File("single.h5", "r+") as file:
        file["truth/x"][:] += 60
        file["truth/y"][:] -= 40
    reconstruct(replace(clean, place=clean.place + (60 - 40j)), geometry, "calorimeter.calibration=single.h5")
    assert places("photons") == pytest.approx(places("photons", "before.h5") + (60 - 40j), abs=0.01)
    assert read("photons/track_x") == pytest.approx(read("photons/track_x", "before.h5") + 60, abs=0.01)
    assert read("pairs/mass") == pytest.approx(read("pairs/mass", "before.h5"), rel=0.01)


UNITS = [("length", "mm", 10), ("length", "m", 0.01), ("energy", "GeV", 1e-3), ("energy", "keV", 1e3)]


@pytest.mark.parametrize(("quantity", "unit", "factor"), UNITS)
@pytest.mark.parametrize(
    ("role", "section"), [("input.file", "units"), ("calorimeter.calibration", "calibration_units")]
)
def test_other_units_are_named_and_then_taken(
    role: str, section: str, quantity: str, unit: str, factor: float
) -> None:
    keys = [*CALORIMETER, f"input.file={PI0}"]
    run(*keys, "output.file=usual.h5")
    shutil.copyfile(PI0 if role == "input.file" else SAMPLE / "photons.h5", "other.h5")
    datasets = ["hits/x", "hits/y"] if quantity == "length" else ["hits/energy"]
    with h5py.File("other.h5", "r+") as file:
        for name in datasets:
            file[name][:] *= factor
    keys.append(f"{role}=other.h5")
    key = f"calorimeter.{section}.{quantity}={unit}"
    assert key in refusal(*keys)
    run(*keys, key, "output.file=by_key.h5")
    with h5py.File("other.h5", "r+") as file:
        for name in datasets:
            file[name].attrs["units"] = unit
    run(*keys)
    assert np.array_equal(read("pairs/mass"), read("pairs/mass", "by_key.h5"))
    assert read("pairs/mass") == pytest.approx(read("pairs/mass", "usual.h5"), rel=0.01)


@pytest.mark.parametrize("effect", [events.noise, events.muons])
def test_events_without_showers_have_no_photons_and_are_not_refused(effect: Any) -> None:
    reconstruct(effect(np.random.default_rng(9), 30))
    assert report()["clusters"] == 0
    assert (read("hits/photon") == -1).all()


def test_an_unknown_unit_and_misplaced_truth_are_refused() -> None:
    shutil.copyfile(SAMPLE / "photons.h5", "single.h5")
    keys = [*CALORIMETER, f"input.file={PI0}", "calorimeter.calibration=single.h5"]
    with h5py.File("single.h5", "r+") as file:
        file["truth/x"][:] *= 10
        file["truth/y"][:] *= 10
    assert "true photons" in refusal(*keys)
    with h5py.File("single.h5", "r+") as file:
        file["truth/x"].attrs["units"] = file["truth/y"].attrs["units"] = "mm"
    run(*keys)
    assert read("pairs/mass").mean() == pytest.approx(135, rel=0.02)
    with h5py.File("single.h5", "r+") as file:
        file["hits/energy"].attrs["units"] = "ADC"
    assert "'ADC'" in refusal(*keys)
