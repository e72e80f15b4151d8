"""Converts a table of points or of calorimeter hits to miniclust's HDF5 input. It reads CSV and other text,
also compressed, Parquet, Feather, ARFF, .npy, .npz, pandas or other HDF5, and for hits also ROOT."""

import argparse
import csv
import re
import unicodedata
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from . import hit_tables
from .columns import find_column, is_number, numbers
from .command import InputError, check_output, exit_status, staged
from .origin import describe_origin
from .readers import DEFAULT_ENCODING, ReadOptions, is_root_file, read_table
from .text_records import TextOptions
from .totals import refuse_totals

PROGRAM = "miniclust-import"
FORMAT_VERSION = 1
TRUTH_NAMES = {"class", "label", "labels", "cluster", "target", "truth"}
ROW_NUMBER_NAMES = {"", "id", "index", "row", "rowid", "unnamed: 0"}
IDENTIFIER_NAME = re.compile(r".*([_ .-](?i:id)|[a-z](Id|ID))")  # As trip_id and ParticleID, but not grid.
DATE = r"(\d{1,4}[-./ ]+(\d{1,2}|[^\W\d]{3,9})|[^\W\d]{3,9}\.? \d{1,2})[-./, ]+\d{1,4}([ T].*)?"


def _holds_numbers(column: pd.Series) -> bool:
    """True of a column with a few stray texts too, so that they are reported and it is not dropped."""
    if column.dtype == object:
        return bool(column.notna().any() and column.dropna().map(is_number).mean() >= 0.5)
    return column.dtype.kind in "iuf" and bool(column.notna().any())


def _refuse_numbers_with_units(column: pd.Series, name: str) -> None:
    """A column of '5 kg' or '$3' is a measurement that would be lost as text."""
    texts = column.dropna().head(1000).astype(str)
    if (
        len(texts)
        and texts.str.fullmatch(r"[($€£+-]* ?\d[\d.,' ]*\d? ?([%)€$£-]| [^\W\d]{1,3})?").mean() > 0.5
    ):
        numbers(column, name)


def _is_identifier(column: pd.Series, name: str) -> bool:
    named = IDENTIFIER_NAME.fullmatch(name) or (name.casefold() in ROW_NUMBER_NAMES and column.is_unique)
    return bool(named and not (numbers(column, name) % 1 > 0).any())


def _holds_dates(column: pd.Series, name: str) -> bool:
    """By its name too, since a spreadsheet may save dates as numbers of days."""
    if name.casefold() == "date" or column.dtype.kind == "M":
        return True
    return (
        not _holds_numbers(column) and column.dropna().head(1000).astype(str).str.fullmatch(DATE).mean() > 0.5
    )


def _holds_classes(column: pd.Series, name: str) -> bool:
    repeats = not _holds_numbers(column) and 0 < 2 * column.nunique() <= len(column)
    return repeats and not _holds_dates(column, name)


def _guess_truth(columns: list[pd.Series], names: list[str]) -> int | None:
    """The one column that is called like a label, or else the one column of repeated texts."""
    repeats = [i for i, column in enumerate(columns) if _holds_classes(column, names[i])]
    named = [i for i, name in enumerate(names) if name.casefold() in TRUTH_NAMES]
    candidates = named or repeats
    if len(candidates) > 1:
        print(f"for true labels, pass --truth with one of: {', '.join(names[i] for i in candidates[:40])}")
    return candidates[0] if len(candidates) == 1 else None


def _labels(column: pd.Series) -> tuple[Any, list[str]]:
    """Whole numbers stay as they are. Texts are numbered as they appear; noise and missing ones are -1."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=float, na_value=-1)
        if np.all((values % 1 == 0) & (np.abs(values) < 2**31)):
            return values.astype(np.int32), []
    texts = column.astype("string").str.normalize("NFC")
    codes, names = pd.factorize(texts.mask(texts.str.casefold().fillna("") == "noise"))
    return codes.astype(np.int32), list(names)


def _mention_alike(classes: list[str]) -> None:
    """They may be slips of the hand, but in some data 'a' and 'A' are different classes."""
    first: dict[str, str] = {}
    for name in classes:
        plain = unicodedata.normalize("NFKC", name).casefold().strip(" .")
        if first.setdefault(plain, name) != name:
            print(f"classes {first[plain]!r} and {name!r} look alike, but are kept apart")
            return


def _points(columns: list[Any], names: list[str]) -> Any:
    kind = np.result_type(*columns, np.int8)
    for values, name in zip(columns, names, strict=True):
        wide = values.dtype.kind in "iu" and kind.kind == "f" and np.abs(values.astype(float)).max() > 2**53
        if wide and np.ptp(values.astype(float)) < 2**24 * np.spacing(np.abs(values.astype(float)).max()):
            raise InputError(
                f"column {name!r} has more digits than a float holds; subtract an offset from it first"
            )
    return np.stack(columns, axis=1, dtype=kind, casting="unsafe")


def _choose_columns(columns: list[pd.Series], names: list[str], truth: int | None) -> list[int]:
    chosen = []
    for i, (column, name) in enumerate(zip(columns, names, strict=True)):
        if i == truth:
            continue
        if _holds_dates(column, name):
            print(f"column {name or i!r} is left out: it holds dates")
        elif not _holds_numbers(column):
            if column.dtype != "category":
                _refuse_numbers_with_units(column, name)
            print(f"column {name or i!r} is left out: it holds no numbers")
        elif _is_identifier(column, name):
            print(f"column {name or i!r} is left out: it holds identifiers")
        else:
            chosen.append(i)
    if not chosen:
        raise InputError("no column holds numbers")
    return chosen


def _convert(table: pd.DataFrame, arguments: argparse.Namespace) -> dict[str, Any]:
    """The datasets to write."""
    if table.empty:
        raise InputError("there are no rows")
    names = [str(name) for name in table.columns]
    columns = [table.iloc[:, i] for i in range(len(names))]
    truth = find_column(names, arguments.truth) if arguments.truth else _guess_truth(columns, names)
    if arguments.columns:
        chosen = [find_column(names, name.strip()) for name in next(csv.reader([arguments.columns]))]
        if truth in chosen and not arguments.truth:
            truth = None
    else:
        chosen = _choose_columns(columns, names, truth)
    used = [names[i] for i in chosen]
    datasets = {
        "points": _points([numbers(columns[i], names[i]) for i in chosen], used),
        "column_names": used,
    }
    if table.index.name == "line":
        datasets["lines"] = table.index.to_numpy()
        if not arguments.keep_totals:
            refuse_totals(datasets["points"], table)
    print(f"/points: {len(table)} x {len(used)}, from columns {', '.join(used[:40])}")
    bad = np.flatnonzero(~np.isfinite(datasets["points"]).all(axis=1))
    if len(bad):
        print(
            f"{len(bad)} rows have missing values (rows {', '.join(map(str, bad[:10]))}, from 0) and "
            f"{len(table) - len(bad)} remain; run with input.bad_rows=skip"
        )
    if truth is not None:
        labels, label_names = _labels(columns[truth])
        _mention_alike(label_names)
        datasets |= {"labels": labels} | ({"label_names": label_names} if label_names else {})
        print(
            f"/labels: {len(set(labels.tolist()) - {-1})} classes and {np.sum(labels == -1)} noise points, "
            f"from column {names[truth]}; run with input.truth=/labels"
        )
    return datasets


def _read(arguments: argparse.Namespace, options: ReadOptions) -> hit_tables.Contents:
    if is_root_file(arguments.table):
        return hit_tables.convert(hit_tables.open_tree(arguments.table, arguments.key), arguments)
    table = read_table(arguments.table, options).values
    source = hit_tables.from_table(table)
    if hit_tables.holds_hits(source, arguments):
        return hit_tables.convert(source, arguments)
    return _convert(table, arguments), {"/": {"kind": "points"}}


def _is_ours(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r") as file:
        return bool(file.attrs.get("program") == PROGRAM)


def _import(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, arguments.table, _is_ours)
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(arguments.separator, arguments.separator)
    if separator is not None and len(separator) != 1:
        raise InputError("--separator takes one character, tab or space")
    if arguments.skip < 0:
        raise InputError("--skip takes a count of lines")
    text = TextOptions(separator, arguments.decimal, arguments.header, arguments.skip, arguments.comment)
    options = ReadOptions(arguments.encoding, arguments.key, arguments.transpose, text)
    try:
        datasets, attributes = _read(arguments, options)
    except InputError as error:
        raise InputError(f"{arguments.table}: {error}") from error
    with staged(arguments.output) as temporary, h5py.File(temporary, "w") as file:
        file.attrs.update(program=PROGRAM, format_version=FORMAT_VERSION)
        file.attrs["origin"] = describe_origin(arguments.table, options, arguments.output)
        for name, values in datasets.items():
            file[name] = values
        for name, values in attributes.items():
            file[name].attrs.update(values)


def main() -> int:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("output", type=Path, metavar="OUT.h5")
    parser.add_argument(
        "--columns", metavar="a,b,c", help="names, or numbers from 0 (default: all with numbers)"
    )
    parser.add_argument(
        "--truth",
        metavar="COLUMN",
        help="true labels (default: a column called class or label, or the only one of texts)",
    )
    text = parser.add_argument_group("text tables")
    text.add_argument("--separator", metavar="CHARACTER", help="also tab or space")
    text.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=". or ,")
    text.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether a line names the columns"
    )
    text.add_argument("--skip", type=int, default=0, metavar="LINES", help="lines to leave out at the top")
    text.add_argument(
        "--comment", default="#%", metavar="CHARACTERS", help="those that start a comment line (default: #%%)"
    )
    text.add_argument("--keep-totals", action="store_true", help="take rows that look like totals as points")
    text.add_argument(
        "--encoding", default=DEFAULT_ENCODING, help="default: UTF-8, with or without a byte-order mark"
    )
    arrays = parser.add_argument_group("HDF5, .npy and .npz")
    arrays.add_argument("--key", help="the table, array, zip member or ROOT tree, if the file has several")
    arrays.add_argument("--transpose", action="store_true", help="the array is d x n")
    hit_tables.add_options(parser)
    arguments = parser.parse_args()
    return exit_status(PROGRAM, lambda: _import(arguments))
