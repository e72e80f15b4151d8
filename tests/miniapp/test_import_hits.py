"""miniclust-import makes the same event file from every kind of table of hits, or says what is wrong."""

import contextlib
import io
from pathlib import Path
from typing import Any
from unittest import mock

import awkward
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from events import CALORIMETER, GEOMETRY, SAMPLE, load
from harness import read, run
from miniclust.commands.import_command import main

PI0 = SAMPLE / "pi0.h5"
HITS = load("pi0")
TABLE = pd.DataFrame(
    {
        "event": HITS.event,
        "x": HITS.place.real,
        "y": HITS.place.imag,
        "layer": HITS.layer,
        "energy": HITS.energy,
    }
)
SMALL = "event,x,y,layer,energy\n7,0.5,1.5,1,2.25\n3,2.5,3.5,2,-0.125\n7,4.5,5.5,3,8\n"


def convert(source: str, *options: object, status: int = 0) -> str:
    output = io.StringIO()
    line = ["miniclust-import", source, "events.h5", *map(str, options)]
    with mock.patch("sys.argv", line), contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        assert main() == status, output.getvalue()
    assert Path("events.h5").exists() == (status == 0)
    return output.getvalue()


def jagged(values: Any) -> Any:
    return awkward.unflatten(np.ascontiguousarray(values), np.bincount(HITS.event))


def edm4hep(collection: str = "ECalHits") -> dict[str, Any]:
    millimetres = {"x": TABLE.x, "y": TABLE.y, "z": GEOMETRY["layer_z_cm"][HITS.layer - 1]}
    branches = {
        f"{collection}.position.{axis}": jagged(10 * np.asarray(values))
        for axis, values in millimetres.items()
    }
    return branches | {f"{collection}.energy": jagged(HITS.energy / 1000)}


def write_tree(branches: dict[str, Any]) -> None:
    with uproot.recreate("hits") as file:
        file.mktree(
            "events", {name: awkward.type(values).content for name, values in branches.items()}
        ).extend(branches)


FORMS = {
    "CSV": lambda: TABLE.to_csv("hits", index=False),
    "other names and units": lambda: pd.DataFrame(
        {
            "EventID": TABLE.event,
            "X [mm]": 10 * TABLE.x,
            "Y [mm]": 10 * TABLE.y,
            "Layer": TABLE.layer - 1,
            "edep_GeV": TABLE.energy / 1000,
        }
    ).to_csv("hits", sep=";", decimal=","),
    "Parquet": lambda: TABLE.to_parquet("hits"),
    "Parquet of lists": lambda: TABLE.groupby("event").agg(list).to_parquet("hits"),
    "flat ROOT tree": lambda: write_tree({name: TABLE[name].to_numpy() for name in TABLE}),
    "EDM4hep": lambda: write_tree(edm4hep()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_photons_of_the_original(form: str) -> None:
    FORMS[form]()
    convert("hits", "--geometry", PI0)
    for name in ("events/offsets", "hits/layer"):
        assert np.array_equal(read(name, "events.h5"), read(name, PI0))
    run(*CALORIMETER, "input.file=events.h5")
    run(*CALORIMETER, f"input.file={PI0}", "output.file=original.h5")
    assert read("pairs/mass") == pytest.approx(read("pairs/mass", "original.h5"), rel=0.01)


def test_scattered_rows_of_an_event_are_brought_together() -> None:
    Path("hits.csv").write_text(SMALL)
    assert "no geometry" in convert("hits.csv")
    expected = {
        "events/event": [7, 3],
        "events/offsets": [0, 2, 3],
        "hits/row": [0, 2, 1],
        "hits/energy": [2.25, 8, -0.125],
    }
    assert {name: read(name, "events.h5").tolist() for name in expected} == expected
    Path("hits.csv").write_text("run,evt,x,y,layer,q\n1,7,0.5,1.5,1,2\n2,7,0.5,1.5,1,3\n")
    convert("hits.csv", "--hits", "energy=q", "--energy-unit", "keV")
    with h5py.File("events.h5") as file:
        assert list(file["events/offsets"]) == [0, 1, 2]
        assert file["hits/energy"].attrs["units"] == "keV"


def test_named_columns_are_still_points() -> None:
    Path("hits.csv").write_text(SMALL)
    convert("hits.csv", "--columns", "x,y")
    assert read("points", "events.h5").shape == (3, 2)


def test_depths_become_layers_without_a_geometry() -> None:
    write_tree(edm4hep() | edm4hep("HCalHits"))
    assert "--collection with one of: ECalHits, HCalHits" in convert("hits", status=2)
    convert("hits", "--collection", "HCalHits")
    with h5py.File("events.h5") as file:
        assert file.attrs["layer_z_cm"] == pytest.approx(GEOMETRY["layer_z_cm"])


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        (SMALL.replace("2.25", ""), [], "line 2 has no value in 'energy'"),
        (SMALL.replace("\n3,", "\n,"), [], "line 3 has no value in 'event'"),
        (SMALL.replace(",3,8", ",2.5,8"), [], "line 4 has 2.5 in 'layer'"),
        (SMALL.replace("event", "shot"), ["--geometry", PI0], "--hits event=NAME"),
        (SMALL, ["--hits", "energy=charge"], "no column 'charge'"),
        (SMALL, ["--hits", "time=x"], "FIELD=COLUMN"),
        (
            SMALL.replace("layer", "z"),
            ["--geometry", PI0],
            "line 2 has 1 cm in 'z', which is in none of the layers",
        ),
    ],
)
def test_flawed_tables_are_refused(text: str, options: list[object], complaint: str) -> None:
    Path("hits.csv").write_text(text)
    assert complaint in convert("hits.csv", *options, status=2)


def test_flawed_trees_are_refused() -> None:
    branches = edm4hep()
    energy = branches.pop("ECalHits.energy")
    write_tree(branches)
    assert "no branch 'ECalHits.energy'" in convert("hits", status=2)
    write_tree(branches | {"ECalHits.energy": energy[:, 1:]})
    assert "entry 0 has" in convert("hits", status=2)
    with uproot.recreate("hits") as file:
        file.mkrntuple(
            "events",
            {
                name: awkward.unflatten(jagged(TABLE[name]), [20, 30])
                for name in ("x", "y", "layer", "energy")
            },
        )
    assert "branch 'x' has nested lists" in convert("hits", status=2)
    Path("hits").write_bytes(Path("hits").read_bytes()[:200])
    assert "cannot be read" in convert("hits", status=2)
