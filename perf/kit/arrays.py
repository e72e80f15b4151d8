"""Compares the arrays of two results: value by value, or by sketches that are small enough to record."""

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from kit.checks import Check, verdict

Arrays = dict[str, Any]
Sketch = dict[str, Any]
PROJECTIONS = 8


def read_arrays(path: Path) -> Arrays:
    """Every dataset of numbers in the file."""
    arrays = {}

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiub":
            arrays[f"/{name}"] = np.asarray(item[()])

    with h5py.File(path) as file:
        file.visititems(keep)
    return arrays


def _is_real(values: Any) -> bool:
    return bool(values.dtype.kind == "f")


def compare_values(name: str, before: Any, after: Any, tolerance: float) -> Check:
    """Whole numbers must be equal. A real one may move by `tolerance` times the sum of its own size and the
    array's median size, so that neither a value near zero nor one huge value decides."""
    if before.shape != after.shape:
        return Check(name, "failed", f"its shape changed from {before.shape} to {after.shape}")
    if _is_real(before):
        sizes = np.abs(before[np.isfinite(before) & (before != 0)])
        usual = float(np.median(sizes)) if sizes.size else 0
        wrong = ~np.isclose(after, before, rtol=tolerance, atol=tolerance * usual, equal_nan=True)
    else:
        wrong = before != after
    if not wrong.any():
        return Check(name, "passed")
    place = tuple(np.argwhere(wrong)[0].tolist())
    change = f"the first at {list(place)} from {before[place]!s} to {after[place]!s}"
    return Check(name, "failed", f"{np.count_nonzero(wrong)} of {wrong.size} values changed, {change}")


def _scramble(numbers: Any) -> Any:
    """Bits that look random, and are the same under every release of NumPy."""
    for _ in range(3):
        numbers = (numbers + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        numbers ^= numbers >> np.uint64(32)
    return numbers


def sketch(values: Any) -> Sketch:
    """The array's shape and length, and sums of its values with random signs. The mean squared difference of
    two arrays' sums estimates the squared distance between the arrays.

    A whole number names something, so it counts as 1 and draws its own signs. So do NaN and infinity."""
    flat = values.ravel()
    places = _scramble(np.arange(flat.size, dtype=np.uint64))
    if _is_real(values):
        finite = np.isfinite(flat)
        terms = np.where(finite, flat, 1).astype(float)
        names = np.where(finite, 0, np.nan_to_num(flat, nan=1, posinf=2, neginf=3))
    else:
        terms, names = np.ones(flat.size), flat
    bits = _scramble(places ^ names.astype(np.int64).view(np.uint64))
    sums = [
        np.where(bits >> np.uint64(bit) & np.uint64(1), terms, -terms).sum() for bit in range(PROJECTIONS)
    ]
    return {
        "shape": list(values.shape),
        "whole": not _is_real(values),
        "length": float(f"{math.sqrt(np.square(terms).sum()):.7g}"),
        "sums": [float(f"{total:.7g}") for total in sums],
    }


def compare_sketches(name: str, before: Sketch, after: Sketch, tolerance: float) -> Check:
    """`tolerance` bounds the distance over the length, or for whole numbers the share that changed."""
    if before["shape"] != after["shape"]:
        return Check(name, "failed", f"its shape changed from {before['shape']} to {after['shape']}")
    distance = math.dist(before["sums"], after["sums"]) / math.sqrt(PROJECTIONS)
    # The lengths differ by no more than the distance, and show a small array's change if the signs hide it.
    distance = max(distance, abs(before["length"] - after["length"]))
    change = distance / (before["length"] or after["length"] or 1)
    if before["whole"]:
        change = change**2 / 2
    kind = "of its values" if before["whole"] else "of its length"
    return verdict(
        name, change <= tolerance, f"changed by about {change:.2g} {kind}; {tolerance:g} is allowed"
    )
