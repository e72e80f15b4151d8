"""What a file says of its values and columns is heeded, and rounding loses none of their detail."""

from typing import Any

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import PROBE, blobs, echo, read, refusal, report, run, write

POINTS, LABELS = blobs()
X, Y, Z = POINTS.T
INPUT = "input.file=in.h5"
SCORED = ["input.truth=/labels", "output.report=report.json"]
NETCDF = {"_Netcdf4Coordinates": [0, 1]}
INT64_FILL = -(2**63) + 2

# The stored type, the number that marks a missing value, the attributes, and HDF5's fill value.
MISSING: dict[str, tuple[str, Any, dict[str, Any], Any]] = {
    "fill value": ("i2", -1, {"_FillValue": np.int16(-1)}, None),
    "wide fill value": ("i8", INT64_FILL, {"_FillValue": np.int64(INT64_FILL)}, None),
    "default fill": ("f4", 9.96921e36, NETCDF, 9.96921e36),
    "default fill of integers": ("i4", -2147483647, NETCDF, -2147483647),
    "missing value": ("f4", -999.9, {"missing_value": -999.9}, None),
    "second missing value": ("f8", -2, {"missing_value": [-1, -2], "_FillValue": np.nan}, None),
    "valid range": ("i2", 201, {"valid_range": np.int16([0, 200])}, None),
    "valid min": ("f4", -0.5, {"valid_min": np.float32(0)}, None),
    "valid max": ("u1", 255, {"valid_max": np.uint8(254)}, None),
    "unsigned fill": ("i1", -1, {"_FillValue": np.int8(-1), "_Unsigned": "true"}, None),
}


def loaded() -> Any:
    return read("loaded") + read("model/offset")


def store(values: Any, attributes: dict[str, Any], **options: Any) -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("points", data=values, **options).attrs.update(attributes)


def write_named(path: str, **columns: Any) -> None:
    write(path, points=np.column_stack(list(columns.values())), column_names=list(columns), labels=LABELS)


@pytest.mark.parametrize("form", MISSING)
def test_missing_values_are_refused_or_skipped(form: str) -> None:
    kind, mark, attributes, fill = MISSING[form]
    values = POINTS.astype(kind)
    values[[7, 299], 1] = mark
    store(values, attributes, fillvalue=fill)
    assert "row 7 has a NaN, infinite or missing value" in refusal("run", INPUT, program=PROBE)
    echo(INPUT, "input.bad_rows=skip")
    np.testing.assert_array_equal(loaded(), np.where(np.isin(range(300), [7, 299])[:, None], np.nan, POINTS))


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_unsigned_values_are_scaled_after_they_are_checked(bits: int) -> None:
    step = 2 ** (bits - 7)
    stored = (step * POINTS).astype(f"u{bits // 8}").view(f"i{bits // 8}")
    limits = np.array([0, -2], stored.dtype)
    store(stored, {"_Unsigned": np.bytes_("true"), "scale_factor": 1 / step, "valid_range": limits})
    echo(INPUT)
    np.testing.assert_array_equal(loaded(), POINTS)


def test_a_graph_follows_the_conventions_too() -> None:
    write("in.h5", edges=[[0, 1], [1, 2], [2, 3]], weights=np.int8([-56, 1, -56]))
    keys = ["run", INPUT, "input.edges=/edges", "input.weights=/weights", "pic.clusters=2"]
    with h5py.File("in.h5", "r+") as file:
        file["weights"].attrs["_Unsigned"] = "true"
    run(*keys)
    assert read("labels").tolist() == [0, 0, 1, 1]
    with h5py.File("in.h5", "r+") as file:
        file["edges"].attrs["missing_value"] = 3
    assert "no value in row 2" in refusal(*keys)


@pytest.mark.parametrize("ranks", [1, 3])
def test_rows_that_were_never_written(ranks: int) -> None:
    def write_half(**options: Any) -> None:
        with h5py.File("in.h5", "w") as file:
            file.create_dataset("points", (300, 3), "f4", **options)[:170] = POINTS[:170]

    write_half()
    assert "row 170 and all later rows, 130 in all, are stored as zeros" in echo(INPUT, ranks=ranks)
    write_half(fillvalue=-1)
    assert "row 170 and all later rows hold only" in refusal("run", INPUT, program=PROBE, ranks=ranks)
    store(np.r_[POINTS, np.zeros((3, 3))], {})
    assert "warning" not in echo(INPUT, ranks=ranks)


@pytest.mark.parametrize(
    ("layout", "floats", "whole", "as_truth"),
    [
        (
            "fixed",
            "dataset=/df/block0_values",
            "dataset=[/df/block0_values, /df/block1_values]",
            ["truth=/df/block1_values"],
        ),
        (
            "table",
            "columns=[values_block_0]",
            "columns=[values_block_0, values_block_1]",
            ["truth=/df/table", "truth_column=values_block_1"],
        ),
    ],
)
def test_a_pandas_table_is_read_whole_or_refused(
    layout: str, floats: str, whole: str, as_truth: list[str]
) -> None:
    pd.DataFrame({"x": X, "y": Y, "z": Z.astype(int)}).to_hdf("in.h5", key="df", format=layout)
    keys = [INPUT, "input.dataset=/df/table"]
    assert "only part of a pandas table" in refusal("run", *keys, f"input.{floats}", program=PROBE, ranks=2)
    echo(*keys, f"input.{whole}")
    np.testing.assert_array_equal(loaded(), POINTS)
    echo(*keys, f"input.{floats}", *(f"input.{key}" for key in as_truth))
    np.testing.assert_array_equal(loaded(), POINTS[:, :2])


@pytest.mark.parametrize("ranks", [1, 3])
def test_joined_files_are_matched_by_name(ranks: int) -> None:
    write_named("a.h5", x=X, y=Y, z=Z)
    write_named("b.h5", z=Z, x=X, y=Y)
    write_named("c.h5", x=X, y=Y, w=Z)
    for keys, columns in [([], [0, 1, 2]), (["input.columns=[2, 0]"], [2, 0]), (["input.columns=[y]"], [1])]:
        echo("input.file=[a.h5, b.h5]", *keys, ranks=ranks)
        np.testing.assert_array_equal(loaded(), np.r_[POINTS, POINTS][:, columns])
    message = refusal("run", "input.file=[a.h5, c.h5]", program=PROBE, ranks=ranks)
    assert "c.h5: /points has no column z, which" in message


def test_predict_takes_the_columns_of_the_model() -> None:
    def predict(*keys: str) -> None:
        run("predict", "model.h5", "input.file=new.h5", *keys)
        np.testing.assert_array_equal(read("labels", "prediction.h5"), LABELS)

    write_named("in.h5", x=X, y=Y, z=Z)
    run("run", INPUT, "fcm.clusters=3", "input.columns=[2, 0]", "output.file=model.h5")
    write_named("new.h5", x=X, z=Z, other=Y, more=Y)
    predict()
    run("sample", "prediction.h5")
    np.testing.assert_array_equal(read("points", "sample.h5"), np.c_[Z, X])
    for points in (POINTS, np.c_[Z, X]):
        write("new.h5", points=points)
        predict()
    write_named("new.h5", a=X, b=Z)
    assert "no column z, which the model in" in refusal("predict", "model.h5", "input.file=new.h5")
    predict("input.columns=[b, a]")


@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("method", ["fcm.clusters=3", "pic.clusters=3", "method=density"])
def test_a_dead_column_changes_nothing(method: str, kind: str) -> None:
    dead = 1e-34 * np.random.default_rng(1).standard_normal(300)
    write("in.h5", points=np.c_[POINTS / 100, dead].astype(kind), labels=LABELS)
    run("run", INPUT, method, *SCORED)
    assert report()["ari"] == 1


@pytest.mark.parametrize("method", ["fcm.clusters=4", "method=density"])
def test_double_precision_is_taken_where_single_would_merge_rows(method: str) -> None:
    labels = np.arange(1200) % 4
    centres = np.array([[-5, 0], [5, 2], [1e9 - 5, 1e9], [1e9 + 5, 1e9 + 2]])
    write(
        "in.h5", points=centres[labels] + np.random.default_rng(1).standard_normal((1200, 2)), labels=labels
    )
    run("run", INPUT, method, *SCORED, ranks=2)
    assert (report()["precision"], report()["clusters"]) == ("double", 4) and report()["ari"] > 0.99
    assert "precision=double" in refusal("run", INPUT, method, "precision=single")


def test_near_rows_of_a_sorted_file_stay_in_single_precision() -> None:
    write("in.h5", points=np.repeat(np.arange(1.0, 9), 200) + 1e-11 * np.arange(1600))
    assert "single precision" in echo(INPUT)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("method", ["fcm.clusters=3", "method=dfcm", "method=density"])
def test_the_unit_of_the_weights_does_not_matter(method: str, scale: float) -> None:
    weights = np.random.default_rng(1).uniform(1, 2, 300)
    write("in.h5", points=POINTS, plain=weights, scaled=scale * weights)
    run("run", INPUT, method, "input.weights=/plain", "output.file=plain.h5")
    run("run", INPUT, method, "input.weights=/scaled")
    np.testing.assert_array_equal(read("labels"), LABELS)
    for name in ["clusters/weight"] + (["scores/objective"] if "fcm" in method else []):
        np.testing.assert_allclose(read(name) / scale, read(name, "plain.h5"), rtol=1e-4)
