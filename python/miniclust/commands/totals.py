"""Refuses a text table's rows of totals and means, which would otherwise become points."""

from typing import Any

import numpy as np
import pandas as pd

from .command import InputError

SUMMARY = (
    r"(?i)((grand |sub-? ?)?tota(l|ls|le|al)|sum(me|ma|a)?|(ins)?gesamt|all|mean|average|avg|mittelwert)\W*"
)
MOST_SUMMARIES = 1000


def _last_digits(points: Any) -> Any:
    """The unit to which each column is rounded, or 0."""
    head = np.nan_to_num(points[:1000])
    units = np.zeros(points.shape[1])
    for decimals in range(6, -1, -1):
        units[(head.round(decimals) == head).all(axis=0)] = 10.0**-decimals
    return units


def _agrees(row: Any, expected: Any, rounding: Any, share: float) -> Any:
    """Within the `rounding`, but at least a thousandth and at most ten times `share` of the value."""
    size = np.abs(expected)
    return (size > 0) & (np.abs(row - expected) <= np.clip(rounding, share * size * 1e-3, share * size * 10))


def _find_total(points: Any, named: Any) -> tuple[int, str] | None:
    units = _last_digits(points)
    rest = np.delete(points, named, axis=0)
    overall = np.nansum(rest, axis=0)
    for previous, place in zip([-1, *named], named, strict=False):
        above = points[previous + 1 : place]
        for total, count in ((np.nansum(above, axis=0), len(above)), (overall, len(rest))):
            for word, expected in (("total", total), ("mean", total / max(count, 1))):
                # A class may be called "average", but then it is not the only row of its name.
                possible = count > 1 and (word == "total" or len(named) <= 2)
                matches = _agrees(points[place], expected, np.maximum(units, 0.005 * np.abs(expected)), 0.01)
                if possible and 2 * matches.sum() > np.isfinite(points[place]).sum():
                    return int(place), word
    if len(points) >= 4 and points.size > 8:
        total = np.nansum(points[:-1], axis=0)
        rounding = np.where(units < 1, units * len(points) / 2, 0)
        if np.any(total) and np.all(_agrees(points[-1], total, rounding, 5e-4) | (points[-1] == total)):
            return len(points) - 1, "total"
    return None


def refuse_totals(points: Any, table: pd.DataFrame) -> None:
    named = np.zeros(len(table), bool)
    for _, column in table.select_dtypes(exclude=["number", "bool"]).items():
        named |= column.astype("string").str.fullmatch(SUMMARY).fillna(False).to_numpy(bool)
    with np.errstate(all="ignore"):
        found = _find_total(points.astype(float, copy=False), np.flatnonzero(named)[-MOST_SUMMARIES:])
    if found:
        raise InputError(
            f"line {table.index[found[0]]} is the {found[1]} of other rows; start it with #, or if it is a "
            "point like them, pass --keep-totals"
        )
