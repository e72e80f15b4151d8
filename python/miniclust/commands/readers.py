"""Reads each kind of table into a DataFrame, by the file's contents."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from .command import InputError, check_memory
from .hdf5_array import read_array
from .text_records import TextOptions
from .text_table import Spelling, read_text_table

DEFAULT_ENCODING = "utf-8-sig"
FORMATS = "CSV or other text, Parquet, Feather, ARFF, .npy, .npz, HDF5 or ROOT"
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    b"CDF\x01": "a netCDF-3 file; convert it with nccopy -k nc4",
    b"CDF\x02": "a netCDF-3 file; convert it with nccopy -k nc4",
    b"MATLAB 5.0": "a MATLAB file of version 7 or older; save it with -v7.3",
    b"SIMPLE  = ": "a FITS file; save its table as CSV, Parquet or HDF5",
    b"SQLite format 3\0": "an SQLite database; export the table as CSV",
}
DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    rb"BZh\d1AY&SY": bz2.decompress,
    b"\xfd7zXZ\0": lzma.decompress,
    b"\\(\xb5/\xfd": lambda data: pa.input_stream(pa.py_buffer(data), compression="zstd").read(),
}


@dataclass
class ReadOptions:
    encoding: str = DEFAULT_ENCODING
    key: str | None = None
    transpose: bool = False
    text: TextOptions = field(default_factory=TextOptions)


@dataclass
class Table:
    values: pd.DataFrame
    spelling: Spelling | None = None  # Of a text table.
    encoding: str = "utf-8"  # That writes it as it was.


def _from_array(array: Any, transpose: bool) -> Table:
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.names and array.ndim == 1:
        columns = {}
        for name in array.dtype.names:
            part = array[name].reshape(len(array), -1)
            for i in range(part.shape[1]):
                columns[name if part.shape[1] == 1 else f"{name}{i}"] = part[:, i]
        return Table(pd.DataFrame(columns))
    if array.ndim not in (1, 2):
        raise InputError(f"the array has shape {array.shape}; points are n x d")
    if array.dtype.kind not in "iufbOSUM" or not array.itemsize:
        raise InputError(f"the array holds values of type {array.dtype}; points are real numbers")
    if not array.size:
        raise InputError(f"the array has shape {array.shape}, so there are no points")
    return Table(pd.DataFrame(array.T if transpose else array))


def _from_frame(frame: pd.DataFrame) -> Table:
    return Table(frame.reset_index(drop=not any(frame.index.names)))


def _choose(key: str | None, choices: list[str], exists: Callable[[str], bool]) -> str:
    if (key is None and len(choices) != 1) or (key is not None and not exists(key)):
        raise InputError(f"pass --key with one of: {', '.join(choices[:20]) or 'nothing, as it is empty'}")
    return key or choices[0]


def _mention_snapshot(header: h5py.AttributeManager) -> None:
    """What `run` would take from a Gadget header."""
    if np.any(box := header.get("BoxSize", 0)):
        print(f"the snapshot has a box; run with input.periodic={np.asarray(box).tolist()}")
    if np.any(np.greater(header.get("NumFilesPerSnapshot", 1), 1)):
        print("the snapshot has several files; import each, and name them all in input.file")


def _read_hdf5(path: Path, options: ReadOptions) -> Table:
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        frames = [name for name in names if "pandas_type" in file[name].attrs and "/meta/" not in name]
        arrays = [name for name in names if isinstance(file[name], h5py.Dataset) and not file[name].is_scale]
        key = _choose(options.key, frames or (["points"] if "points" in file else arrays), file.__contains__)
        if isinstance(file[key], h5py.Dataset):
            if key.endswith("/Coordinates") and "Header" in file:
                _mention_snapshot(file["Header"].attrs)
            return _from_array(read_array(file[key]), options.transpose)
    return Table(pd.DataFrame(pd.read_hdf(path, key)).reset_index(drop=True))


def _read_npz(data: bytes, options: ReadOptions) -> Table:
    """One array, or all of them as columns if each has one dimension."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        names = list(arrays)
        if options.key is None and len(names) > 1 and "points" not in names:
            columns = {name: arrays[name] for name in names}
            if len({column.shape for column in columns.values()}) == 1 and columns[names[0]].ndim == 1:
                kind = [(name, column.dtype) for name, column in columns.items()]
                return _from_array(np.rec.fromarrays(list(columns.values()), dtype=kind), False)
        key = _choose(options.key, ["points"] if "points" in names else names, names.__contains__)
        return _from_array(arrays[key], options.transpose)


def _read_zip(data: bytes, options: ReadOptions) -> Table:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [
            name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
        ]
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise InputError("this is a spreadsheet or another office document; save the table as CSV")
        if names and all(name.endswith(".npy") for name in names):
            return _read_npz(data, options)
        member = archive.getinfo(_choose(options.key, names, names.__contains__))
        check_memory(member.filename, member.file_size)
        return _read_unpacked(archive.read(member), options)


def _read_arff(text: str) -> Table:
    from scipy.io import arff  # Loading it takes longer than importing a small table.

    data, meta = arff.loadarff(io.StringIO(text))
    table = pd.DataFrame(data)
    for name, kind in zip(meta.names(), meta.types(), strict=True):
        if kind == "nominal":
            table[name] = pd.Categorical([None if value == b"?" else value.decode() for value in data[name]])
    return Table(table)


def _not_text(data: bytes, encoding: str) -> InputError:
    marked = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    if not marked and re.search(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]|\0\0", data[:4096]):
        return InputError(f"this is a binary file of an unknown format; save the table as {FORMATS}")
    if 0 < 8 * data.count(b"\0") < len(data) and not marked and not data.startswith(b"\0"):
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        return InputError(f"line {line} has a NUL character; remove it, or if this is UTF-16, see --encoding")
    likely = "utf-16" if marked else "utf-16-le or utf-16-be" if b"\0" in data else "cp1252"
    return InputError(f"this is not {encoding.removesuffix('-sig')} text; pass --encoding, such as {likely}")


def _read_unpacked(data: bytes, options: ReadOptions) -> Table:
    for signature, advice in OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"this is {advice}")
    if data.startswith(b"\x93NUMPY"):
        return _from_array(np.load(io.BytesIO(data), allow_pickle=False), options.transpose)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _from_frame(pd.read_parquet(io.BytesIO(data)))
    if data.startswith((b"ARROW1\0", b"FEA1\0")):
        return _from_frame(pd.read_feather(io.BytesIO(data)))
    try:
        text = io.TextIOWrapper(io.BytesIO(data), options.encoding).read()
    except UnicodeDecodeError as error:
        raise _not_text(data, options.encoding) from error
    if "\0" in text:
        raise _not_text(data, options.encoding)
    if re.search(r"^[ \t]*@attribute\s", text[:1_000_000], re.IGNORECASE | re.MULTILINE):
        return _read_arff(text)
    unmarked = options.encoding == DEFAULT_ENCODING and not data.startswith(b"\xef\xbb\xbf")
    return Table(*read_text_table(text, options.text), "utf-8" if unmarked else options.encoding)


def is_root_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"root\0"


def read_table(path: Path, options: ReadOptions) -> Table:
    try:
        if h5py.is_hdf5(path):
            return _read_hdf5(path, options)
        check_memory("the file", path.stat().st_size)
        data = path.read_bytes()
        if data.startswith(b"PK\x03\x04"):
            return _read_zip(data, options)
        unpack = next((one for signature, one in DECOMPRESSORS.items() if re.match(signature, data)), bytes)
        return _read_unpacked(unpack(data), options)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries raise errors of many unrelated classes for a damaged file.
        raise InputError(f"cannot be read: {str(error)[:300] or type(error).__name__}") from error
