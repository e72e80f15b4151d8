"""miniclust-import gives the same points however a table was saved, or says what to pass."""

import contextlib
import io
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from harness import BUILD, read, reference_data, refusal, run, write
from miniclust.commands.import_command import main

VALUES = np.array([[1.5, 3750], [-2.25, 12800.5], [0.125, 3], [4, 0.5]])
CSV = "x,y,kind\n1.5,3750,a\n-2.25,12800.5,noise\n0.125,3,a\n4,0.5,a\n"
GERMAN = CSV.replace(",", ";").replace(".", ",")
ROWS = CSV.split("\n", 1)[1]
SAME = {
    "plain": CSV,
    "no header": ROWS,
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", " | "),
    "aligned": "  " + CSV.replace(",", "   ").replace("\n", " \n  "),
    "decimal comma": GERMAN,
    "decimal comma and spaces": GERMAN.replace(";", " "),
    "quoted decimal comma": "\n".join('"' + line.replace(";", '","') + '"' for line in GERMAN.split()),
    "thousands": GERMAN.replace("3750", "3.750").replace("12800", "12.800"),
    "Windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "empty rows": "\n" + CSV.replace("\n", "\n,,\n\n"),
    "title": "Survey 3, May 2020\nExported,,\n\n" + CSV,
    "units": "x,y,kind\ncm,g,\n" + ROWS,
    "comments": "# x y kind\n" + ROWS.replace(",", " ").replace("a\n", "a\n# 1 2 next\n"),
    "stated separator": "sep=;\n" + GERMAN,
    "trailing separator": CSV.replace("\n", ",\n"),
    "row names from R": "x,y,kind\n" + "".join(f'"{i + 1}",{row}\n' for i, row in enumerate(ROWS.split())),
    "Fortran exponents": CSV.replace("3750", "3.75D+03"),
    "ARFF": "% c\n@relation r\n@attribute x real\n@attribute y numeric\n@attribute class {a,noise}\n@data\n"
    + ROWS,
}
REFUSED = {
    "x;y\n1,250;3\n2,500;4\n": "--decimal",
    "x;y\n1,5;3\n2.5;4\n": "one decimal mark",
    "x\n1,5\n2,5\n": "--separator",
    "0,1\n1.5,2.5\n3.5,4.5\n": "--header or --no-header",
    "x,y\n1,2\n3\n5,6\n": "line 3 has 1 fields",
    "x,y\n1,2\n3,4o\n5,6\n": "line 3 has '4o' in column 'y'",
    "x,y\n1,2 kg\n3,4 kg\n": "line 2 has '2 kg'",
    "n,x,y\na,1,2\nb,3,4\nc,5,6\nd,1,1\nSum,10,13\n": "line 6 is the total",
    "x,y\n": "no column holds numbers",
    "": "no rows",
    "x,\udcb5m\n1,2\n": "--encoding",
}


def convert(source: str | Path, *options: str, status: int = 0, output: str = "out.h5") -> str:
    said = io.StringIO()
    with (
        mock.patch("sys.argv", ["miniclust-import", str(source), output, *options]),
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
    ):
        assert main() == status, said.getvalue()
    return said.getvalue()


def table(text: str) -> str:
    Path("table").write_bytes(text.encode(errors="surrogateescape"))
    return "table"


def points() -> Any:
    return read("points", "out.h5")


@pytest.mark.parametrize("form", SAME)
def test_text_as_saved(form: str) -> None:
    convert(table(SAME[form]))
    np.testing.assert_array_equal(points(), VALUES)
    assert list(read("labels", "out.h5")) == [0, -1, 0, 0]


@pytest.mark.parametrize("text", REFUSED)
def test_ambiguous_or_broken_text(text: str) -> None:
    assert REFUSED[text] in convert(table(text), status=2)
    assert not Path("out.h5").exists()


def test_a_late_decimal_mark_is_not_guessed() -> None:
    assert "line 2502" in convert(table("x;y\n" + "1;2\n" * 2500 + "1,250;3\n"), status=2)


def test_options_settle_ambiguity() -> None:
    for text, options, expected in [
        ("x;y\n1,250;3\n", ["--decimal", ","], [[1.25, 3]]),
        ("x;y\n1,250;3\n", ["--decimal", "."], [[1250, 3]]),
        ("x\n1,5\n2,5\n", ["--separator", ";"], [[1.5], [2.5]]),
        ("0,1\n1.5,2.5\n", ["--header"], [[1.5, 2.5]]),
        ("0,1\n1.5,2.5\n", ["--no-header"], [[0, 1], [1.5, 2.5]]),
        ("x,\udcb5m\n1,2\n", ["--encoding", "cp1252", "--columns", "µm,0"], [[2, 1]]),
    ]:
        convert(table(text), *options)
        assert points().tolist() == expected


def test_missing_values_keep_their_rows() -> None:
    assert "bad_rows=skip" in convert(table("x,y,note\nNA,NA,a\n1,,b\n3,4,NA\n5,6,c\n"))
    np.testing.assert_array_equal(points(), [[np.nan, np.nan], [1, np.nan], [3, 4], [5, 6]])


def test_binary_tables() -> None:
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": [3, 4], "z": [5.5, 6.5]}, index=[7, 8])
    frame.to_hdf("fixed.h5", key="df", complib="blosc", complevel=1)
    frame.to_hdf("table.h5", key="df", format="table")
    frame.to_csv("indexed.csv")
    np.save("array.npy", np.asfortranarray(frame.to_numpy(">f4")))
    np.save("records.npy", frame.to_records(index=False))
    for source in ["fixed.h5", "table.h5", "indexed.csv", "array.npy", "records.npy"]:
        convert(source)
        np.testing.assert_array_equal(points(), frame.to_numpy())
    convert(table(f"t,u\n{2**62 + 1},1\n{2**62 + 2},5\n"))
    assert points()[:, 0].tolist() == [2**62 + 1, 2**62 + 2]


def test_only_its_own_output_is_replaced() -> None:
    write("theirs.h5", a=[1])
    assert "did not write" in convert(table(CSV), output="theirs.h5", status=2)
    assert "is the input" in convert("table", output="table", status=2)
    run("table", "out.h5", program=BUILD / "bin/miniclust-import")
    convert("table", "--columns", "y")
    assert points().shape == (4, 1)


def test_miniclust_names_this_command() -> None:
    Path("a.csv").write_text(CSV)
    assert "miniclust-import" in refusal("run", "input.file=a.csv")
    assert "miniclust-import" in refusal("run", "a.csv")


def test_published_files() -> None:
    folder = reference_data("text")
    for name, shape, sizes in [
        ("wine.arff", (178, 13), [0, 59, 71, 48]),
        ("mouse.csv", (500, 2), [10, 290, 100, 100]),
    ]:
        convert(folder / name)
        assert (points().shape, list(np.bincount(read("labels", "out.h5") + 1))) == (shape, sizes)
    assert "4 classes and 138 noise points" in convert(folder / "zelnik4.arff")
    convert(
        folder / "penguins.csv", "--columns", "bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g"
    )
    assert points().shape == (344, 4) and list(np.flatnonzero(np.isnan(points()).any(axis=1))) == [3, 271]


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("when", "2024-03-01"),
        ("when", "01.03.2024"),
        ("when", "1-Mar-24"),
        ("when", '"March 1, 2024"'),
        ("Date", "45352"),
    ],
)
def test_identifiers_and_dates_are_neither_points_nor_truth(name: str, day: str) -> None:
    rows = [f"{7 + i // 2},{day},{row}\n" for i, row in enumerate(ROWS.split())]
    said = convert(table(f"trip_id,{name},grid,y,kind\n" + "".join(rows)))
    assert "identifiers" in said and "dates" in said
    np.testing.assert_array_equal(points(), VALUES)
    assert list(read("labels", "out.h5")) == [0, -1, 0, 0]


def test_doubtful_classes_are_mentioned() -> None:
    assert "'a' and 'A.' look alike" in convert(table(CSV.replace("0.5,a", "0.5,A.")), "--truth", "kind")
    assert "--truth with one of: kind, site" in convert(table("x,kind,site\n1,a,n\n2,a,n\n"))
