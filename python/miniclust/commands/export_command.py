"""Writes an imported table again, with a result's labels and strengths beside its rows."""

import argparse
import contextlib
import io
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from .command import InputError, check_output, exit_status, staged
from .origin import read_origin
from .readers import Table
from .run_input import check_hits, deck_of, sample_input
from .text_numbers import is_text

PROGRAM = "miniclust-export"
SUFFIXES = (".csv", ".tsv", ".parquet", ".feather")
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def _point_columns(result: h5py.File) -> dict[str, Any]:
    columns = {"cluster": result["labels"][()]}
    if "strength" in result:
        columns["strength"] = result["strength"][()]
    if "memberships" in result:
        memberships = result["memberships"]
        starts = range(0, len(memberships), 1 << 16)
        columns["strength"] = np.concatenate([memberships[i : i + (1 << 16)].max(axis=1) for i in starts])
    return columns


def _result_columns(result: h5py.File, imported: h5py.File, moved_to: str | None) -> dict[str, Any]:
    """In the order of the table's rows."""
    if "labels" in result:
        sample_input(result, moved_to, 1)  # Refuses an input that has changed.
        return _point_columns(result)
    if "hits/row" not in imported or "hits/photon" not in result:
        raise InputError("there are no labels for the rows of a table")
    check_hits(result, imported)
    places = np.argsort(imported["hits/row"][()])
    return {name: result["hits"][name][()][places] for name in ("photon", "fraction")}


def _typed(table: Table) -> pd.DataFrame:
    """A text table's column stays text if it holds any, or codes such as 007."""
    frame = table.values.copy()
    if table.spelling is not None:
        for i, (_, texts) in enumerate(_as_written(table).items()):
            if frame.iloc[:, i].dtype.kind == "O" or texts.str.match(r"\s*0[0-9]").any():
                frame.isetitem(i, texts)
    return frame


def _as_written(table: Table) -> pd.DataFrame:
    if table.spelling is None:
        return table.values.copy()
    cells = table.spelling.cells.to_numpy(zero_copy_only=False).reshape(table.values.shape)
    return pd.DataFrame(cells, table.values.index, table.values.columns)


def _joined(frame: pd.DataFrame, table: Table, columns: dict[str, Any]) -> pd.DataFrame:
    frame.columns = [str(name) for name in frame.columns]
    for name, values in columns.items():
        while name in frame.columns:
            name = f"miniclust_{name}"
        frame[name] = pd.array(values) if values.dtype.kind == "i" else values
    if table.spelling is not None and table.spelling.empty_rows:
        frame = frame.reindex(frame.index.union(table.spelling.empty_rows))
    return frame.reset_index(drop=True)


def _stays_text(cell: Any) -> Any:
    """A spreadsheet takes a cell that starts with an apostrophe as text, and not as a formula."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and is_text(cell.strip()) else cell


def _write(path: Path, suffix: str, table: Table, columns: dict[str, Any]) -> None:
    if suffix in (".parquet", ".feather"):
        frame = _joined(_typed(table), table, columns)
        if not frame.columns.is_unique:
            raise InputError(f"the table has columns of one name, which {suffix} cannot hold; write a .csv")
        return getattr(frame, f"to_{suffix[1:]}")(path)
    frame = _joined(_as_written(table), table, columns)
    for i, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OS":
            frame.isetitem(i, column.astype(object).map(_stays_text))
    spelling = table.spelling
    separator = spelling.separator if spelling and spelling.separator in ";|" else ","
    frame.to_csv(
        path,
        sep="\t" if suffix == ".tsv" else separator,
        decimal=spelling.decimal if spelling else ".",
        header=[_stays_text(name) for name in frame.columns] if not spelling or spelling.has_names else False,
        index=False,
        encoding=table.encoding,
    )


def _export(arguments: argparse.Namespace) -> None:
    suffix = arguments.output.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{arguments.output}: the name must end in one of: {', '.join(SUFFIXES)}")
    # A table has no room for a signature, and a user may have edited it.
    if arguments.output.is_file() and arguments.output.stat().st_size > 0:
        raise InputError(f"{arguments.output} exists; remove it or choose another name")
    check_output(arguments.output, arguments.result, lambda _: False)
    if not h5py.is_hdf5(arguments.result):
        raise InputError(f"{arguments.result} is not a result of miniclust")
    with h5py.File(arguments.result, "r") as result:
        source = deck_of(result).get("input", {})
        path = arguments.input or source.get("file")
        if not isinstance(path, str) or source.get("transpose"):
            raise InputError(
                f"{arguments.result} is not the result of a run on the rows of one imported table"
            )
        if not h5py.is_hdf5(path):
            raise InputError(f"cannot read the run's input {path}; if it has moved, pass --input")
        with h5py.File(path, "r") as imported, contextlib.redirect_stdout(io.StringIO()):
            name, table = read_origin(imported, arguments.table)
            columns = _result_columns(result, imported, arguments.input)
    if any(len(values) != len(table.values) for values in columns.values()):
        raise InputError(f"{arguments.result} does not have a label for each row of {name}")
    with staged(arguments.output) as temporary:
        _write(temporary, suffix, table, columns)
    print(f"wrote {arguments.output}: {len(table.values)} rows of {name.name}, with {' and '.join(columns)}")


def main() -> int:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    parser.add_argument("result", type=Path, metavar="RESULT.h5")
    parser.add_argument("output", type=Path, metavar="OUT.csv", help=f"or another of {', '.join(SUFFIXES)}")
    parser.add_argument("--input", metavar="FILE", help="where the run's input is now, if it has moved")
    parser.add_argument("--table", type=Path, help="where the imported table is now, if it has moved")
    arguments = parser.parse_args()
    return exit_status(PROGRAM, lambda: _export(arguments))
