"""Finds a table's columns, and reads their numbers."""

from typing import Any

import numpy as np
import pandas as pd

from .command import InputError


def find_column(names: list[str], wanted: str) -> int:
    matches = [i for i, name in enumerate(names) if name == wanted]
    matches = matches or [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(matches) > 1:
        raise InputError(f"columns {matches} are all called {wanted!r}; give a number")
    if matches:
        return matches[0]
    if wanted.removeprefix("-").isdecimal() and -len(names) <= int(wanted) < len(names):
        return int(wanted) % len(names)
    raise InputError(
        f"there is no column {wanted!r}; give a number from 0, or one of: {', '.join(names[:40])}"
    )


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)


def numbers(
    column: pd.Series,
    name: str,
    advice: str = "mend it, leave the column out with --columns, or see --decimal",
) -> Any:
    if column.dtype.kind in "iufb":
        return column.to_numpy(dtype=float, na_value=np.nan) if column.isna().any() else np.asarray(column)
    for place, value in column.dropna().items():
        if not is_number(value):
            raise InputError(
                f"{column.index.name or 'row'} {place} has {str(value)[:40]!r} in column {name!r}, "
                f"which is not a number; {advice}"
            )
    return column.to_numpy(dtype=float, na_value=np.nan)
