"""Fuzzes miniclust-import with Atheris: fuzz_import.py [libFuzzer options]. It works in the current folder.

Whatever the bytes, the command ends with 0 or 2, and an imported text table has a line for each point."""

import contextlib
import gzip
import io
import sys
import warnings
from pathlib import Path
from unittest import mock

import atheris
import h5py
import numpy as np
import pandas as pd
from harness import SOURCE

sys.path.insert(0, str(SOURCE / "python"))
with atheris.instrument_imports(include=["miniclust"]):
    from miniclust.commands.import_command import main

OPTIONS = [[], ["--header"], ["--no-header"], ["--separator", ";", "--decimal", ","], ["--truth", "0"]]


def write_seeds(folder: Path) -> None:
    from test_import import CSV, REFUSED, SAME, VALUES
    from test_import_rows import LINES, ROWS

    hits = "event,x,y,layer,energy\n7,0.5,1.5,1,2.25\n3,2.5,3.5,2,-0.125\n"
    texts = [*SAME.values(), *REFUSED, *LINES, *(text for text, _ in ROWS.values()), hits]
    folder.mkdir(exist_ok=True)
    for number, text in enumerate(texts):
        (folder / str(number)).write_bytes(text[:500].encode(errors="surrogateescape"))
    (folder / "packed").write_bytes(gzip.compress(CSV.encode()))
    frame = pd.DataFrame(VALUES, columns=["x", "y"])
    frame.to_parquet(folder / "parquet")
    np.save(folder / "array", VALUES)
    np.save(folder / "records", frame.to_records())
    np.savez(folder / "arrays", x=frame.x, y=frame.y)


def import_bytes(data: bytes) -> None:
    Path("table").write_bytes(data)
    Path("out.h5").unlink(missing_ok=True)
    said = io.StringIO()
    with (
        mock.patch("sys.argv", ["miniclust-import", "table", "out.h5", *OPTIONS[len(data) % len(OPTIONS)]]),
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
    ):
        status = main()
    assert status == (0 if Path("out.h5").exists() else 2), said.getvalue()
    if status == 0:
        with h5py.File("out.h5") as file:
            if "lines" in file:
                assert len(file["lines"]) == len(file["points"]) and np.all(np.diff(file["lines"]) > 0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_seeds(Path("corpus"))
    atheris.Setup([*sys.argv, "corpus"], import_bytes)
    atheris.Fuzz()
