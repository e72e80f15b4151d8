"""miniclust-export puts each label beside its own row, and leaves the user's cells as they were."""

import csv
import shutil
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import BUILD, SOURCE, blobs, read, run
from miniclust.commands.export_command import main
from numpy.testing import assert_array_equal
from test_import import convert

POINTS, TRUTH = blobs(60)


def export(*arguments: str, status: int = 0) -> None:
    with mock.patch("sys.argv", [str(BUILD / "bin/miniclust-export"), *arguments]):
        assert main() == status


def cluster(source: str, *options: str) -> None:
    convert(source, *options)
    run("run", "input.file=out.h5", "input.bad_rows=skip", "fcm.clusters=3")


def test_a_spreadsheets_table_comes_back_as_it_was() -> None:
    notes = ["=1+1", "@x", "-", "two\nlines; ü", "+49 call"] + ["a"] * 55
    rows = [[f"{i:03}", f"{x:g},50", f"-{y:g}", notes[i]] for i, (x, y, _) in enumerate(POINTS)]
    rows[9][1] = "#DIV/0!"
    rows.insert(20, [""] * 4)
    with open("a.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Survey"], ["id", "x", "y", "=note"], *rows])
    cluster("a.csv")
    run("result.h5", "b.csv", program=BUILD / "bin/miniclust-export")
    assert Path("b.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open("b.csv", encoding="utf-8-sig", newline="") as file:
        header, *written = csv.reader(file, delimiter=";")
    assert header == ["id", "x", "y", "'=note", "cluster", "strength"]
    for place in (0, 1, 4):
        rows[place][3] = "'" + rows[place][3]
    assert [row[:4] for row in written] == rows
    labels = [str(label) for label in TRUTH]
    labels[9] = "-1"
    assert [row[4] for row in written] == [*labels[:20], "", *labels[20:]]
    assert float(written[0][5].replace(",", ".")) == pytest.approx(read("memberships")[0].max())

    export("result.h5", "b.parquet")
    typed = pd.read_parquet("b.parquet")
    assert typed.iloc[1].tolist()[:5] == ["001", POINTS[1, 0] + 0.5, -POINTS[1, 1], "@x", 1]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "feather"])
def test_a_binary_table_keeps_its_own_cluster_column(suffix: str) -> None:
    frame = pd.DataFrame(POINTS, columns=list("xyz")).assign(cluster="=mine")
    frame.to_parquet("a.parquet")
    cluster("a.parquet")
    export("result.h5", f"b.{suffix}")
    if suffix == "feather":
        written = pd.read_feather("b.feather")
    else:
        written = pd.read_csv(f"b.{suffix}", sep="," if suffix == "csv" else "\t")
    assert_array_equal(written[["x", "y", "z", "miniclust_cluster"]], np.c_[POINTS, TRUTH])
    assert set(written.cluster) == {"=mine" if suffix == "feather" else "'=mine"}


def test_nothing_is_joined_to_other_rows_or_overwritten(capsys: pytest.CaptureFixture[str]) -> None:
    np.savetxt("a.txt", POINTS)
    cluster("a.txt")
    export("result.h5", "b.csv")
    assert_array_equal(np.loadtxt("b.csv", delimiter=",")[:, 3], TRUTH)
    export("result.h5", "b.csv", status=2)
    assert "exists" in capsys.readouterr().err
    shutil.copy("a.txt", "old.txt")
    np.savetxt("a.txt", POINTS[::-1])
    export("result.h5", "c.csv", status=2)
    assert "has changed since; import" in capsys.readouterr().err
    export("result.h5", "c.csv", "--table", "old.txt")
    convert("a.txt")
    export("result.h5", "d.csv", status=2)
    assert "has changed since the run" in capsys.readouterr().err


def test_hits_get_their_photons() -> None:
    sample = SOURCE / "inputs/calorimeter/pi0.h5"
    with h5py.File(sample) as file:
        offsets = file["events/offsets"][:4]
        hits = pd.DataFrame(
            {name: file["hits"][name][: offsets[-1]] for name in ("x", "y", "layer", "energy")}
        )
    hits["event"] = np.repeat(np.arange(3), np.diff(offsets))
    hits.sort_values("layer", kind="stable").to_csv("hits.csv", index=False)
    convert("hits.csv", "--geometry", str(sample))
    run("run", "method=calorimeter", "input.file=out.h5")
    export("result.h5", "b.csv")
    written = pd.read_csv("b.csv").set_index(["event", "layer", "x", "y"]).photon
    imported = pd.DataFrame({name: read(f"hits/{name}", "out.h5") for name in ("layer", "x", "y")})
    events = np.repeat(read("events/event", "out.h5"), np.diff(read("events/offsets", "out.h5")))
    keys = zip(
        events,
        imported.layer,
        imported.x.astype(str).astype(float),
        imported.y.astype(str).astype(float),
        strict=True,
    )
    assert_array_equal(written[list(keys)], read("hits/photon"))
    assert written.nunique() > 1
