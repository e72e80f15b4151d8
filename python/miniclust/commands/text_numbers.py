"""Which cells of a text table are numbers, and their values."""

import contextlib
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .command import InputError

MINUS = "\N{MINUS SIGN}"
GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
ERROR_CELL = r"#[¡¿]?[A-Z][A-Z/0_]+[!?]|#N/?[ADV]|Err:5[0-9][0-9]"  # Of spreadsheets, in several languages.
MISSING = rf"|\?|--?|{MINUS}|\.|NA|N/A|n/a|na|NaN|-?nan|NAN|NULL|null|None|{ERROR_CELL}"


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"[1-9][0-9]{{0,2}}([{thousands}{GROUPING}][0-9]{{3}})+|[0-9]+"
    fraction = rf"({whole})[{decimal}][0-9]*|[{decimal}][0-9]+"
    sign = f"[+{MINUS}-]"
    return rf"{sign}?(({fraction}|{whole})([eE]{sign}?[0-9]+)?|({fraction})[dD]{sign}[0-9]+|(?i:inf(inity)?))"


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_MISSING = re.compile(MISSING)


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def _matching(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^({pattern})$").to_numpy(zero_copy_only=False)


def _as_python_writes(numbers: Any, decimal: str) -> Any:
    if decimal == "." and _matching(numbers, "-?[0-9.][0-9.eE+-]*").all():
        return numbers
    numbers = pc.replace_substring_regex(numbers, rf"^\+|[{',' if decimal == '.' else '.'}{GROUPING}]", "")
    for old, new in ((decimal, "."), (MINUS, "-"), ("d", "e"), ("D", "e")):
        numbers = pc.replace_substring(numbers, old, new)
    return numbers


def rough_value(cell: str) -> float:
    """For judging a few cells before the decimal mark is known."""
    plain = re.sub(f"[{GROUPING}]", "", cell).replace(MINUS, "-").replace(",", ".")
    with contextlib.suppress(ValueError):
        return float(plain)
    return np.nan


def find_decimal(cells: Any, lines: Any, columns: list[int], separator: str) -> str:
    """`cells` is row-major, with a row for each of `lines`. Only the `columns` of numbers count."""
    width = len(cells) // len(lines)
    counted = np.tile(np.isin(np.arange(width), columns), len(lines))
    fits = {mark: _matching(cells, pattern) & counted for mark, pattern in NUMBER.items()}

    def first(chosen: Any) -> str | None:
        place = int(chosen.argmax())
        return f"line {lines[place // width]} has {cells[place].as_py()[:40]}" if chosen[place] else None

    point, comma = first(fits["."] & ~fits[","]), first(fits[","] & ~fits["."])
    if point and comma:
        raise InputError(f"{point} but {comma}; use one decimal mark throughout")
    if point or comma:
        return "." if point else ","
    if doubt := first(fits["."] & _matching(cells, ".*[,.].*" if separator == ";" else ".*,.*")):
        raise InputError(f"{doubt}, which may be a decimal or thousands; pass --decimal . or --decimal ,")
    return "."


def _whole_numbers(cells: Any, decimal: str, floats: Any) -> Any:
    """With all their digits, if 64 bits hold them."""
    for kind in (pa.int64(), pa.uint64()):
        with contextlib.suppress(pa.ArrowInvalid):
            return pc.cast(_as_python_writes(cells, decimal), kind).to_numpy()
    return floats


def convert(cells: Any, width: int, decimal: str) -> pd.DataFrame:
    """Row-major `cells` as columns of whole numbers, floats or truth values, or else of floats and texts."""
    numeric = _matching(cells, NUMBER[decimal])
    floats = np.full(len(cells), np.nan)
    floats[numeric] = pc.cast(_as_python_writes(cells.filter(numeric), decimal), pa.float64()).to_numpy()
    text = ~numeric
    text[~numeric] = ~_matching(cells.filter(~numeric), MISSING)
    whole = _matching(cells, "[+-]?[0-9]+")
    columns = {}
    for i in range(width):
        column, places = floats[i::width], np.arange(i, len(cells), width)
        if whole[i::width].all():
            small = np.abs(column).max() < 2**53
            column = column.astype(np.int64) if small else _whole_numbers(cells.take(places), decimal, column)
        elif text[i::width].any():
            words = cells.take(places)
            if _matching(words, "(?i:true|false)").all():
                column = _matching(words, "(?i:true)")
            else:
                column = np.where(text[i::width], words.to_numpy(zero_copy_only=False), column.astype(object))
        columns[i] = pd.Series(column).infer_objects()
    return pd.DataFrame(columns)
