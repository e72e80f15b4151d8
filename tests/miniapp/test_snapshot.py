"""Snapshots in the layout of Gadget, SWIFT and AREPO."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import read, refusal, report, run

GAS, DARK = "/PartType0/Coordinates", "/PartType1/Coordinates"
RANDOM = np.random.default_rng(1)
# One halo on a face of the box, which has 40 particles of gas and 300 of dark matter.
POSITIONS = (np.array([0, 30, 70]) + RANDOM.standard_normal((340, 3))) % 100
MASSES = RANDOM.uniform(1, 2, 40)
IDS = RANDOM.permutation(340).astype("u8") + np.uint64(2**63)


def write_snapshot(box=100.0):
    """The last of three files has no gas, and dark matter has its mass in the header."""
    for part, (gas, dark) in enumerate(
        zip((slice(0, 15), slice(15, 40), None), np.array_split(np.arange(40, 340), 3), strict=True)
    ):
        with h5py.File(f"snap_012.{part}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(
                BoxSize=box,
                NumFilesPerSnapshot=3,
                NumPart_Total=[40, 300, 0, 0, 0, 0],
                MassTable=[0, 7.5, 0, 0, 0, 0],
            )
            file.update(
                {
                    DARK: POSITIONS[dark],
                    "/PartType1/ParticleIDs": IDS[dark],
                    "/PartType1/Velocities": POSITIONS[dark],
                }
            )
            if gas:
                file.update(
                    {
                        GAS: POSITIONS[gas],
                        "/PartType0/ParticleIDs": IDS[gas],
                        "/PartType0/Masses": MASSES[gas],
                    }
                )


@pytest.mark.parametrize("ranks", [1, 4])
def test_one_part_stands_for_the_snapshot_with_all_its_types(ranks):
    write_snapshot()
    keys = (
        f"input.dataset=[{GAS}, {DARK}]",
        "input.weights=Masses",
        "input.ids=ParticleIDs",
        "dbscan.radius=3",
    )
    log = run("run", "input.file=snap_012.2.hdf5", *keys, ranks=ranks)
    assert "BoxSize" in log
    assert "3 files" in log
    assert read("ids").tolist() == IDS.tolist()
    assert read("clusters/size").tolist() == [340]
    assert read("clusters/weight")[0] == pytest.approx(MASSES.sum() + 300 * 7.5)
    center = np.average((POSITIONS + [50, 0, 0]) % 100, axis=0, weights=np.r_[MASSES, np.full(300, 7.5)]) - [
        50,
        0,
        0,
    ]
    np.testing.assert_allclose(read("clusters/center")[0], center % 100, atol=1e-4)


def test_the_box_belongs_to_the_coordinates_and_can_be_opened():
    write_snapshot(box=[100.0, 200, 300])
    keys = ("run", "input.file=snap_012.0.hdf5", "output.report=report.json")
    run(*keys, f"input.dataset=[{DARK}, /PartType1/Velocities]", "input.columns=[2, 0, 3]")
    assert read("model/periodic").tolist() == [300, 100, 0]
    run(*keys, f"input.dataset={DARK}", "input.periodic=0", "dbscan.radius=3")
    assert report()["clusters"] == 2
    run(*keys, f"input.dataset={DARK}", "fcm.clusters=2")
    assert "BoxSize" in report()["warnings"][0]


def test_a_snapshot_that_cannot_be_read_whole_is_refused():
    write_snapshot()
    Path("snap_012.1.hdf5").rename("lone.hdf5")
    assert "snap_012.1.hdf5 is missing" in refusal(
        "run", "input.file=snap_012.0.hdf5", f"input.dataset={DARK}"
    )
    assert "does not end in a number" in refusal("run", "input.file=lone.hdf5", f"input.dataset={DARK}")
    assert "300 in 3 files" in refusal("run", "input.file=snap_012.*.hdf5", f"input.dataset={DARK}")
