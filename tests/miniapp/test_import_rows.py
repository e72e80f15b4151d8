"""miniclust-import accounts for every row, and a file means to it what it means to run."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from harness import echo, read, refusal
from numpy.testing import assert_allclose, assert_array_equal
from test_import import CSV, VALUES, convert, points, table

NAN = np.nan
THREE = "a,1.5,2\nb,2.5,7\nc,4,3\n"
ROWS = {
    "error cells": (
        "x,y\n1,2\n#DIV/0!,3\n#WERT!,4\n5,#NAME?\n7,8\n",
        [[1, 2], [NAN, 3], [NAN, 4], [5, NAN], [7, 8]],
    ),
    "an error alone": ("x\n1.5\n#REF!\n2\n", [[1.5], [NAN], [2]]),
    "years": ("land,2019,2020,2022\nA,10,20,31\nB,15,25,38\n", [[10, 20, 31], [15, 25, 38]]),
    "two years": ("land,2010,2020\nA,10,20\nB,15,25\n", [[10, 20], [15, 25]]),
    "wavelengths": ("400.5 410.5 420.5\n.1 .2 .3\n.2 .1 .4\n", [[0.1, 0.2, 0.3], [0.2, 0.1, 0.4]]),
    "a large first row": ("A,1400,1410\nB,330,335\nC,270,275\n", [[1400, 1410], [330, 335], [270, 275]]),
    "rows that count": ("1,2,3\n4,5,6\n7,8,9\n", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
    "even by chance": ("1.5 2.25 3\n4 1 8\n9 7 1\n", [[1.5, 2.25, 3], [4, 1, 8], [9, 7, 1]]),
    "dashes for units": ("n,x,y\n,-,-\na,1,2\nb,-,-\nc,3,4\n", [[1, 2], [NAN, NAN], [3, 4]]),
    "count and dimension": ("2 2\n1.5 2\n3 4\n", [[1.5, 2], [3, 4]]),
    "the same in three columns": ("2 3\n1 7 3\n4 5 9\n", [[1, 7, 3], [4, 5, 9]]),
    "count alone": ("2\n1 2\n3 4\n", [[1, 2], [3, 4]]),
    "a point like a count": ("2 2\n1 1\n3 4\n", [[2, 2], [1, 1], [3, 4]]),
    "lines in a cell": ('x;y;note\n1;2;"one\n\n# two; 3"\n3;4;5" nail\n', [[1, 2], [3, 4]]),
    "grouped digits": ("x;y\n1\u202f200,5;−3\n2'000;4\n", [[1200.5, -3], [2000, 4]]),
    "a long field": (f'x,y,note\n1,2,"{"a" * 200_000}"\n3,4,b\n', [[1, 2], [3, 4]]),
    "a firm called Total": (f"n,x,y\n{THREE}Total,3,5\n", [[1.5, 2], [2.5, 7], [4, 3], [3, 5]]),
}
LINES = {
    'n,x,y\n"Big Al,1.5,2\nBob,2.5,3\nCarl",3.5,1\nDan,4,7\n': "line 2 opens a quotation that ends on line 4",
    'x,y,n\n1,2,a\n3,4,"\n5,6,"\n': "line 3 opens a quotation that ends on line 4",
    'n;x;y\n"Big Al;1;2\n' + "b;3;4\n" * 30_000: "line 2 opens a quotation that is never closed",
    "n,x,y\na,1.11,2.22\nb,2.22,3.33\nc,3.33,4.44\nTotal,6.67,9.98\n": "line 5 is the total",
    "x,y\n1.11,2.22\n2.22,3.33\n3.33,4.44\n4.44,9.11\n11.11,19.09\n": "line 6 is the total",
    f"n,x,y\n{THREE}Subtotal,8,12\n{THREE}": "line 5 is the total",
    f"n,x,y\nTOTAL:,8,12\n{THREE}": "line 2 is the total",
    f"n,x,y\n{THREE}Mean,2.7,4\n": "line 5 is the mean",
    f"n,x,y\n{THREE}d\0,1,2\n": "line 5 has a NUL",
    "s,402,455,560\na,.1,.4,.3\nb,.2,.1,.4\n": "line 1 may be names or data",
    "s,2019,2020\na,1500,900\nb,2900,2500\n": "line 1 may be names or data",
    f"x,y\n1,2\n3,{'4' * 200_000}o\n5,6\n": "line 3 has '4444",
}


@pytest.mark.parametrize("form", ROWS)
def test_rows_are_neither_lost_nor_invented(form: str) -> None:
    convert(table(ROWS[form][0]))
    assert_array_equal(points(), ROWS[form][1])


@pytest.mark.parametrize("text", LINES, ids=LINES.values())
def test_a_doubtful_row_is_named_by_its_line(text: str) -> None:
    assert LINES[text] in convert(table(text), status=2)


def test_lines_that_are_left_out_are_named() -> None:
    text = "n,x,y\na,1,2\n,,\n#2 seed,3,4\nb,5,6\nSum,6,8\n"
    said = convert(table(text), "--keep-totals")
    assert "line 3 is left out as empty" in said and "line 4 is left out as comments" in said
    assert read("lines", "out.h5").tolist() == [2, 5, 6]
    convert("table", "--comment", "")
    assert read("lines", "out.h5").tolist() == [2, 4, 5, 6]


def test_floats_are_read_exactly() -> None:
    values = np.random.default_rng(0).standard_normal((1200, 2)) * [1, 1e-200]
    convert(table("".join(f"{x!r};{y!r}\n".replace(".", ",") for x, y in values.tolist())))
    assert_array_equal(points(), values)


def test_packed_and_columnar_files() -> None:
    frame = pd.DataFrame(VALUES, columns=["x", "y"])
    frame.to_feather("a.feather")
    frame.to_parquet("a.parquet")
    np.savez("a.npz", VALUES)
    np.savez_compressed("columns.npz", x=frame.x, y=frame.y)
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/a.csv", CSV)
        archive.writestr("__MACOSX/data/._a.csv", "\0")
    for name, package in [("gz", gzip), ("bz2", bz2), ("xz", lzma)]:
        Path(name).write_bytes(package.compress(CSV.encode()))
    Path("zst").write_bytes(pa.compress(CSV.encode(), "zstd", asbytes=True))
    for source in ["a.feather", "a.parquet", "a.npz", "columns.npz", "a.zip", "gz", "bz2", "xz", "zst"]:
        convert(source)
        assert_array_equal(points(), VALUES, err_msg=source)
    np.savez("two.npz", train=VALUES, test=VALUES[:2])
    assert "--key with one of: train, test" in convert("two.npz", status=2)
    convert("two.npz", "--key", "test")
    assert_array_equal(points(), VALUES[:2])


def test_other_formats_are_named() -> None:
    pd.DataFrame(VALUES).to_pickle("a.pickle")
    said = convert("a.pickle", status=2)
    assert "binary file of an unknown format" in said and "--encoding" not in said
    with zipfile.ZipFile("a.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    assert "spreadsheet" in convert("a.xlsx", status=2)
    Path("wide.csv").write_text(CSV, "utf-16")
    assert "--encoding, such as utf-16" in convert("wide.csv", status=2)
    Path("cut.gz").write_bytes(gzip.compress(CSV.encode())[:30])
    assert "cannot be read" in convert("cut.gz", status=2)


def test_an_array_beyond_memory() -> None:
    with open("huge.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (2**50, 3)}
        )
    with h5py.File("huge.h5", "w") as file:
        early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        early.set_external(b"elsewhere", 0, h5py.h5f.UNLIMITED)
        h5py.h5d.create(file.id, b"points", h5py.h5t.NATIVE_DOUBLE, h5py.h5s.create_simple((2**45, 3)), early)
    for source in ("huge.npy", "huge.h5"):
        assert "does not fit in memory" in convert(source, status=2)


@pytest.mark.parametrize(
    ("kind", "odd", "attributes", "expected"),
    [
        ("i2", -32768, {"_FillValue": np.int16(-32768), "scale_factor": 0.5, "add_offset": 10.0}, NAN),
        ("i2", 7, {"scale_factor": 0.5, "add_offset": 10.0}, 13.5),
        ("f4", -99.9, {"missing_value": [1e20, -99.9]}, NAN),
        ("f8", 101, {"valid_range": [0, 100]}, NAN),
        ("i4", -1, {"valid_min": 0}, NAN),
        ("i4", 101, {"valid_max": 100}, NAN),
        ("i8", -(2**63) + 2, {"_FillValue": np.int64(-(2**63) + 2)}, NAN),
        (">i2", -2, {"_Unsigned": np.bytes_("true")}, 65534),
        ("i1", -1, {"_Unsigned": "true", "_FillValue": np.int8(-1)}, NAN),
        ("f4", 9.969209968386869e36, {"_Netcdf4Dimid": 0}, NAN),
    ],
)
def test_netcdf_conventions(kind: str, odd: float, attributes: dict[str, Any], expected: float) -> None:
    with h5py.File("in.h5", "w") as file:
        fill = odd if "_Netcdf4Dimid" in attributes else None
        stored = np.array([[2, 4], [6, odd], [8, 2]], kind)
        file.create_dataset("points", data=stored, fillvalue=fill).attrs.update(attributes)
    convert("in.h5")
    values = np.array([[2.0, 4], [6, 0], [8, 2]]) * attributes.get("scale_factor", 1) + attributes.get(
        "add_offset", 0
    )
    values[1, 1] = expected
    assert_allclose(points(), values)
    echo("input.file=in.h5", "input.bad_rows=skip", "precision=double")
    assert_allclose(read("loaded"), np.where(np.isnan(values).any(axis=1, keepdims=True), NAN, values))


def test_unwritten_values_are_refused_as_by_run() -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("never", (8, 2), "f4")
        file.create_dataset("partly", (8, 2), "f4", chunks=(4, 2))[:4] = 7
        file["whole"] = VALUES
        for name, source, rows in [("lost", "absent.h5", 4), ("short", ".", 8), ("good", ".", 4)]:
            layout = h5py.VirtualLayout((rows, 2), "f8")
            layout[:4] = h5py.VirtualSource(source, "whole", (4, 2))
            file.create_virtual_dataset(name, layout)
    causes = {
        "never": "never written",
        "partly": "1 of its 2 chunks",
        "lost": "absent.h5",
        "short": "do not fill",
    }
    for name, cause in causes.items():
        assert cause in convert("in.h5", "--key", name, status=2)
        assert cause in refusal("run", "input.file=in.h5", f"input.dataset=/{name}")
    convert("in.h5", "--key", "good")
    assert_array_equal(points(), VALUES)
