"""Every form of HDF5 input gives the same points, or one message that names the cause."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from harness import PROBE, blobs, echo, read, refusal, report, run, write

POINTS, LABELS = blobs()
X, Y, Z = POINTS.T
Writer = Callable[[h5py.File], object]


def stored(values: Any, name: str = "points", **options: Any) -> Writer:
    return lambda file: file.create_dataset(name, data=values, **options)


def records(**fields: Any) -> Any:
    table = np.zeros(300, np.dtype([(name, v.dtype, v.shape[1:]) for name, v in fields.items()], align=True))
    for name, values in fields.items():
        table[name] = values
    return table


def virtual(file: h5py.File, second: str = "b.h5", rows: int = 130) -> None:
    folder = Path(file.filename).parent
    write(folder / "a.h5", part=POINTS[:170])
    write(folder / "b.h5", part=POINTS[170:])
    layout = h5py.VirtualLayout((300, 3), "f8")
    layout[:170] = h5py.VirtualSource("a.h5", "part", (170, 3))
    layout[170 : 170 + rows] = h5py.VirtualSource(second, "part", (130, 3))[:rows]
    file.create_virtual_dataset("points", layout)


def external(file: h5py.File) -> None:
    write(Path(file.filename).parent / "a.h5", inner=POINTS)
    file["points"] = h5py.ExternalLink("a.h5", "inner")


def packed(file: h5py.File) -> None:
    file["points"] = (4 * (POINTS - 50)).astype("i2")
    file["points"].attrs.update(scale_factor=0.25, add_offset=50.0)


def partly_written(file: h5py.File) -> None:
    file.create_dataset("points", (300, 3), "f4", chunks=(100, 3))[:200] = POINTS[:200]


def with_row(row: int, value: float) -> Any:
    return np.where(np.arange(300)[:, None] == row, value, POINTS)


GOOD: dict[str, tuple[Writer, list[str]]] = {
    **{
        kind: (stored(POINTS.astype(kind)), []) for kind in ["f2", "f4", ">f8", "u1", ">i2", "i4", "i8", "u8"]
    },
    "filters": (stored(POINTS, chunks=(64, 2), shuffle=True, compression="gzip", fletcher32=True), []),
    "only array": (lambda file: file.update({"a/b": POINTS, "ids": LABELS}), []),
    "odd path": (stored(POINTS, "run 1/step: 2 #3/pos"), ["input.dataset=/run 1/step: 2 #3/pos"]),
    "soft link": (
        lambda file: file.update({"a/pos": POINTS, "b": h5py.SoftLink("/a")}),
        ["input.dataset=b/pos"],
    ),
    "external link": (external, []),
    "virtual": (virtual, []),
    "packed": (packed, []),
    "transposed": (stored(POINTS.T), ["input.transpose=true"]),
    "columns": (stored(np.c_[LABELS, Z, X, LABELS, Y]), ["input.columns=[2, 4, 1]"]),
    "transposed columns": (
        stored(np.c_[Z, X, LABELS, Y].T),
        ["input.columns=[1, 3, 0]", "input.transpose=yes"],
    ),
    "one dataset a column": (
        lambda file: file.update(x=X, y=Y.astype("f4"), z=Z.astype("i2")),
        ["input.dataset=[/x, /y, /z]"],
    ),
    "records": (
        stored(records(z=Z.astype("f4"), name=LABELS.astype("S5"), x=X, y=Y.astype(">i2"))),
        ["input.columns=[x, y, z]"],
    ),
    "array field": (
        stored(records(flag=LABELS.astype("u1"), z=Z, xy=POINTS[:, :2])),
        ["input.columns=[xy, z]"],
    ),
    "frame": (stored(np.stack([POINTS + 1, POINTS, POINTS + 2])), ["input.frame=1"]),
}

BAD: dict[str, tuple[Writer, list[str], str]] = {
    "nan": (stored(with_row(217, np.nan)), [], "/points row 217"),
    "too large": (stored(with_row(17, 1e60)), [], "precision=double"),
    "too small": (stored(POINTS * 1e-60), ["precision=single"], "precision=double"),
    "no rows": (stored(POINTS[:0]), [], "no points"),
    "no columns": (stored(POINTS[:, :0]), [], "no coordinates"),
    "scalar": (stored(3.0), [], "not an array"),
    "3-D": (stored(POINTS.reshape(10, 30, 3)), [], "10 x 30 x 3"),
    "frame too high": (stored(POINTS.reshape(10, 30, 3)), ["input.frame=10"], "10 frames"),
    "strings": (stored(POINTS.astype("S3")), [], "strings"),
    "wide": (stored(POINTS.T), [], "input.transpose=true"),
    "two candidates": (
        lambda file: file.update(pos=POINTS, vel=POINTS),
        [],
        "/pos (300 x 3), /vel (300 x 3)",
    ),
    "absent": (stored(POINTS), ["input.dataset=/pos"], "/pos does not exist; the file has /points"),
    "group": (stored(POINTS, "points/a"), [], "is a group"),
    "lengths": (
        lambda file: file.update(x=X, z=Z[1:]),
        ["input.dataset=[/x, /z]"],
        "299 rows, but /x has 300",
    ),
    "no such column": (stored(POINTS), ["input.columns=[0, 3]"], "columns 0 to 2"),
    "no fields named": (stored(records(x=X, y=Y)), [], "x, y"),
    "dangling": (lambda file: file.update(points=h5py.ExternalLink("absent.h5", "a")), [], "absent.h5"),
    "never written": (lambda file: file.create_dataset("points", (300, 3), "f4"), [], "no data stored"),
    "partly written": (partly_written, [], "1 of its 3 chunks"),
    "virtual source missing": (lambda file: virtual(file, second="absent.h5"), [], "absent.h5"),
    "virtual with a gap": (lambda file: virtual(file, rows=100), [], "do not fill it"),
    "unknown filter": (stored(POINTS, compression="lzf"), [], "filter 32000"),
    "short truth": (lambda file: file.update(points=POINTS, t=LABELS[1:]), ["input.truth=/t"], "299 x 1"),
    "fractional truth": (
        lambda file: file.update(points=POINTS, t=X + 0.5),
        ["input.truth=/t"],
        "whole number",
    ),
}


def make(writer: Writer) -> str:
    """Writes in another folder than the working one, which links must not depend on."""
    Path("data").mkdir()
    with h5py.File("data/in.h5", "w", userblock_size=512) as file:
        writer(file)
    return "input.file=data/in.h5"


def loaded() -> Any:
    return read("loaded") + read("model/offset")


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("form", GOOD)
def test_good_form(form: str, ranks: int) -> None:
    writer, keys = GOOD[form]
    assert "300 points in 3 dimensions" in echo(make(writer), *keys, ranks=ranks)
    np.testing.assert_array_equal(loaded(), POINTS)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("form", BAD)
def test_bad_form(form: str, ranks: int) -> None:
    writer, keys, cause = BAD[form]
    message = refusal("run", make(writer), *keys, ranks=ranks, program=PROBE)
    assert "in.h5" in message and cause in message


@pytest.mark.parametrize("ranks", [1, 3])
def test_damaged_files(ranks: int) -> None:
    argument = make(stored(POINTS, chunks=(100, 3), fletcher32=True))
    path = Path("data/in.h5")
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(POINTS[250:253].tobytes())] ^= 1
    for contents, cause in [
        (bytes(flipped), "damaged"),
        (whole[:5000], "cut short"),
        (b"x,y\n1,2\n", "miniclust-import"),
    ]:
        path.write_bytes(contents)
        assert cause in refusal("run", argument, ranks=ranks, program=PROBE)


@pytest.mark.parametrize("ranks", [1, 3])
def test_split_snapshot(ranks: int) -> None:
    parts = np.split(POINTS, [40, 40, 50, 60, 70, 80, 90, 100, 110, 120, 130])
    for number, part in enumerate(parts):
        with h5py.File(f"snap.{number}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(NumFilesPerSnapshot=len(parts), NumPart_Total=[0, 300])
            if len(part):
                file["PartType1/Coordinates"] = part
    keys = ["input.file=snap.*.hdf5", "input.dataset=/PartType1/Coordinates"]
    assert "snap.1.hdf5 has no /PartType1/Coordinates" in echo(*keys, ranks=ranks)
    np.testing.assert_array_equal(loaded(), POINTS)
    Path("snap.5.hdf5").unlink()
    assert "290 rows, but the snapshot's header gives 300" in refusal(
        "run", *keys, ranks=ranks, program=PROBE
    )


@pytest.mark.parametrize("ranks", [1, 3])
def test_skipped_rows_keep_their_places(ranks: int) -> None:
    points = POINTS.copy()
    bad = [0, 17, 18, *range(100, 200), 299]
    points[bad, 1] = np.inf
    write("in.h5", points=points, table=np.c_[X, np.isin(range(300), bad)])
    keys = ["input.truth=/table", "input.truth_column=1", "output.report=report.json"]
    echo("input.file=in.h5", "input.bad_rows=skip", *keys, ranks=ranks)
    points[bad] = np.nan
    np.testing.assert_array_equal(loaded(), points)
    np.testing.assert_array_equal(np.flatnonzero(read("labels") == -1), bad)
    assert (report()["points"], report()["skipped_points"], report()["ari"]) == (300, len(bad), 1)


@pytest.mark.parametrize(
    ("kind", "offset", "precision"),
    [("f4", 2**23, "single"), ("i8", 10**12, "single"), ("i8", 2**62, "double")],
)
def test_offset_comes_off_before_narrowing(kind: str, offset: int, precision: str) -> None:
    points = POINTS.astype("i8") + [offset, 0, -offset]
    points[0] = 10**9  # A stray row, and the first.
    write("in.h5", points=points.astype(kind))
    offsets = []
    for ranks in (1, 3):
        echo("input.file=in.h5", f"precision={precision}", ranks=ranks)
        offsets.append(read("model/offset").astype("i8"))
        np.testing.assert_array_equal(read("loaded")[1:].astype("i8") + offsets[-1], points[1:])
    assert offsets[0][1] == 0 and list(offsets[0]) == list(offsets[1])
    echo("input.file=in.h5", "echo.shift=false")
    assert not read("model/offset").any()


def test_constant_column_is_named() -> None:
    write("in.h5", points=np.c_[POINTS, np.full(300, 5), np.arange(300) // 100])
    assert "constant in every row: column 3\n" in echo("input.file=in.h5", ranks=3)


def test_many_blocks_and_more_ranks_than_rows() -> None:
    for rows, ranks in [(400_001, 2), (2, 3)]:
        points = np.random.default_rng(1).random((rows, 3), np.float32)
        write("in.h5", points=points.T)
        echo("input.file=in.h5", "input.transpose=true", "echo.shift=false", ranks=ranks)
        np.testing.assert_array_equal(read("loaded"), points)


def test_deck_paths_are_relative_to_the_deck_and_others_are_not() -> None:
    Path("a [1]").mkdir()
    write("a [1]/in.0.h5", points=POINTS)
    write("other.h5", points=POINTS[:10])
    Path("a [1]/run.yaml").write_text("input: {file: in.*.h5}\noutput: {file: out.h5}\n")
    run("run", "a [1]/run.yaml", program=PROBE)
    assert len(read("labels", "out.h5")) == 300
    run("run", "a [1]/run.yaml", "input.file=other.h5", program=PROBE)
    assert len(read("labels", "out.h5")) == 10
