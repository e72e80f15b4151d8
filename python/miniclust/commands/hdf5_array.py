"""Reads an HDF5 dataset with the values and the refusals of `miniclust run`."""

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .command import InputError, check_memory

MOST_NESTED_SOURCES = 8


def _check_sources(dataset: h5py.Dataset, depth: int) -> None:
    if depth == MOST_NESTED_SOURCES:
        raise InputError(f"{dataset.name} is a virtual dataset whose sources form a loop")
    holder = Path(dataset.file.filename)
    covered = 0
    for source in dataset.virtual_sources():
        if (
            "%b" in source.file_name + source.dset_name
        ):  # A numbered series sets the size by those that exist.
            return
        named = holder.name if source.file_name == "." else source.file_name
        places = (holder.parent / named, Path(named), holder.with_name(Path(named).name))
        path = next(filter(Path.is_file, places), None)
        if path is None:
            raise InputError(f"{dataset.name} is a virtual dataset whose source {named} does not exist")
        with h5py.File(path, "r") as file:
            if not isinstance(held := file.get(source.dset_name), h5py.Dataset):
                raise InputError(
                    f"{dataset.name} is a virtual dataset, but {named} has no {source.dset_name}"
                )
            _check_written(held, depth + 1)
            unlimited = source.vspace.get_select_type() == h5py.h5s.SEL_HYPERSLABS and (
                source.vspace.is_regular_hyperslab()
                and h5py.h5s.UNLIMITED in sum(source.vspace.get_regular_hyperslab(), ())
            )
            covered += held.size if unlimited else min(held.size, source.vspace.get_select_npoints())
    if covered < dataset.size:
        raise InputError(f"{dataset.name} is a virtual dataset whose sources do not fill it")


def _check_written(dataset: h5py.Dataset, depth: int = 0) -> None:
    """HDF5 itself returns zeros for what was never written."""
    if not dataset.size:
        return
    if dataset.is_virtual:
        _check_sources(dataset, depth)
    elif dataset.id.get_storage_size() == 0:
        raise InputError(f"{dataset.name} has no data stored: it was created but never written")
    elif dataset.chunks:
        expected = math.prod(
            -(-size // chunk) for size, chunk in zip(dataset.shape, dataset.chunks, strict=True)
        )
        if (absent := expected - dataset.id.get_num_chunks()) > 0:
            raise InputError(
                f"{dataset.name} is only partly written: {absent} of its {expected} chunks have no data"
            )


def _is_netcdf(dataset: h5py.Dataset) -> bool:
    marks = ("_Netcdf4Coordinates", "_Netcdf4Dimid")
    return "_NCProperties" in dataset.file.attrs or any(name in dataset.attrs for name in marks)


def _unpack(stored: Any, dataset: h5py.Dataset) -> Any:
    """Applies the netCDF conventions. Missing values and their bounds are given as they are stored."""
    if stored.dtype.kind not in "iuf":
        return stored
    flag = np.ravel(dataset.attrs.get("_Unsigned", ""))[0]
    unsigned = (
        stored.dtype.kind == "i"
        and (flag.decode() if isinstance(flag, bytes) else str(flag)).lower() == "true"
    )
    values = stored.astype(f"u{stored.itemsize}") if unsigned else stored

    def as_stored(numbers: Any) -> Any:
        numbers = np.ravel(numbers)
        if numbers.dtype.kind not in "iuf":
            return np.empty(0)
        return (
            numbers.astype(values.dtype)
            if values.dtype.kind == "f" or (unsigned and numbers.dtype.kind == "i")
            else numbers
        )

    def attribute(name: str) -> Any:
        return as_stored(dataset.attrs.get(name, []))

    markers = [*attribute("_FillValue"), *attribute("missing_value")]
    # Without that attribute netCDF has a default, except for bytes, all of whose values may be data.
    has_default = _is_netcdf(dataset) and stored.itemsize > 1 and not unsigned and not dataset.dtype.names
    if "_FillValue" not in dataset.attrs and has_default and dataset.fillvalue != 0:
        markers.append(dataset.fillvalue)
    missing = np.zeros(values.shape, bool)
    for marker in markers:
        missing |= values == marker
    bounds = attribute("valid_range")
    for low in bounds[:1] if len(bounds) == 2 else attribute("valid_min")[:1]:
        missing |= values < low
    for high in bounds[1:] if len(bounds) == 2 else attribute("valid_max")[:1]:
        missing |= values > high
    scale = float(np.ravel(dataset.attrs.get("scale_factor", 1))[0])
    offset = float(np.ravel(dataset.attrs.get("add_offset", 0))[0])
    if (scale, offset) != (1, 0):
        values = values.astype(float) * scale + offset
    return np.where(missing, np.nan, values) if missing.any() else values


def read_array(dataset: h5py.Dataset) -> Any:
    _check_written(dataset)
    check_memory(dataset.name, (dataset.size or 0) * dataset.dtype.itemsize)
    stored = np.asarray(dataset)
    if not stored.dtype.names or stored.ndim != 1:
        return _unpack(stored, dataset)
    fields = {name: _unpack(stored[name], dataset) for name in stored.dtype.names}
    kind = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    return np.rec.fromarrays(list(fields.values()), dtype=kind)
