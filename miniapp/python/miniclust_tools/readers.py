"""Reads each kind of table into a DataFrame, by the file's contents."""

import io
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy.io import arff

from .command import InputError
from .text_table import TextOptions, read_text_table

OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, spreadsheet or .npz; save the table as CSV or .npy",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
}


def _from_array(array: Any, transpose: bool) -> pd.DataFrame:
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.names and array.ndim == 1:
        columns = {}
        for name in array.dtype.names:
            field = array[name].reshape(len(array), -1)
            for i in range(field.shape[1]):
                columns[name if field.shape[1] == 1 else f"{name}{i}"] = field[:, i]
        return pd.DataFrame(columns)
    if array.ndim not in (1, 2):
        raise InputError(f"the array has shape {array.shape}; points are n x d")
    return pd.DataFrame(array.T if transpose else array)


def _read_hdf5(path: Path, key: str | None, transpose: bool) -> pd.DataFrame:
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        frames = [name for name in names if "pandas_type" in file[name].attrs and "/meta/" not in name]
        arrays = [name for name in names if isinstance(file[name], h5py.Dataset)]
        choices = frames or (["points"] if "points" in file else arrays)
        if (key is None and len(choices) != 1) or (key is not None and key not in file):
            raise InputError(
                f"pass --key with one of: {', '.join(choices[:20]) or 'nothing, as it is empty'}"
            )
        key = key or choices[0]
        if isinstance(file[key], h5py.Dataset):
            return _from_array(np.asarray(file[key]), transpose)
    return pd.DataFrame(pd.read_hdf(path, key)).reset_index(drop=True)


def _read_arff(text: str) -> pd.DataFrame:
    data, meta = arff.loadarff(io.StringIO(text))
    table = pd.DataFrame(data)
    for name, kind in zip(meta.names(), meta.types(), strict=True):
        if kind == "nominal":
            table[name] = pd.Categorical([None if value == b"?" else value.decode() for value in data[name]])
    return table


def is_root_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"root\0"


def read_table(
    path: Path, encoding: str, key: str | None, transpose: bool, options: TextOptions
) -> pd.DataFrame:
    with path.open("rb") as file:
        start = file.read(8)
    for signature, advice in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"this is {advice}")
    try:
        if start.startswith(b"\x93NUMPY"):
            return _from_array(np.load(path, allow_pickle=False), transpose)
        if start.startswith(b"PAR1"):
            table = pd.read_parquet(path)
            return table.reset_index(drop=not any(table.index.names))
        if h5py.is_hdf5(path):
            return _read_hdf5(path, key, transpose)
        text = path.read_text(encoding=encoding)
        if "\0" in text:
            raise InputError("this is not text; if it is UTF-16, pass --encoding utf-16-le or utf-16-be")
        if re.search(r"^\s*@attribute\s", text[:1_000_000], re.IGNORECASE | re.MULTILINE):
            return _read_arff(text)
        return read_text_table(text, options)
    except UnicodeDecodeError as error:
        raise InputError(
            f"this is not {encoding} text ({error.reason}); pass --encoding, such as cp1252 or utf-16"
        ) from error
    except (ValueError, LookupError, TypeError, OSError, NotImplementedError, StopIteration) as error:
        raise InputError(f"cannot be read: {error}") from error
