"""Finds a text table's separator, header and first row from its first records, and stops where they are
ambiguous."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from .command import InputError
from .text_numbers import is_missing, is_number, is_text, rough_value
from .text_records import SPACE, Records, TextOptions

Rows = dict[int, list[str]]  # By line.
SAMPLE_RECORDS = 2000
SAMPLE_CELLS = 100_000
YEARS = np.arange(1800, 2201)


@dataclass
class Layout:
    width: int
    numeric: list[int]  # The columns of numbers.
    header: int | None  # Its line.
    first_row: int


def sample(records: Records) -> Rows:
    rows: Rows = {}
    cells = 0
    for line, row in islice(records, SAMPLE_RECORDS):
        rows[line] = [cell.strip() for cell in row]
        cells += len(row)
        if cells > SAMPLE_CELLS and len(rows) > 50:
            break
    return rows


def _usual_width(rows: Rows) -> int:
    """Rows with numbers count first, so that a long title does not outvote a short table."""
    with_numbers = [row for row in rows.values() if any(map(is_number, row))]
    return Counter(map(len, reversed(with_numbers or rows.values()))).most_common(1)[0][0]


def find_separator(lines: list[str], options: TextOptions) -> str:
    def share_of_numbers(separator: str) -> float:
        try:
            rows = sample(Records(lines, separator, options))
        except InputError:
            rows = sample(Records(lines, separator, options, quotes=False))
        if not rows or (separator in "\t;|" and 2 * sum(len(row) > 1 for row in rows.values()) < len(rows)):
            return 0
        width = _usual_width(rows)
        full = [row for row in rows.values() if len(row) == width > 1]
        return sum(sum(map(is_number, row)) for row in full) / width / len(rows)

    return next((mark for mark in "\t;|" if share_of_numbers(mark)), None) or max(
        (",", SPACE), key=share_of_numbers
    )


def _spacing(values: Any) -> Any:
    """For each row: 2 if it runs up or down in even steps or in years, 1 if in other steps, and else 0."""
    steps = np.diff(values, axis=1)
    runs = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    even = np.isclose(steps, steps[:, :1], rtol=1e-3, atol=0).all(axis=1) & (values.shape[1] > 2)
    years = np.isin(values, YEARS).all(axis=1)
    return runs * (1 + (even | years))


def _numbers_as_names(rows: list[list[str]], columns: list[int]) -> bool | None:
    """Whether the first row names the columns by years, wavelengths or the like. None if it only may."""
    if len(columns) < 2 or len(rows) < 3:
        return False
    values = np.array([[rough_value(row[i]) for i in columns] for row in rows])
    first, others = values[0], values[1:]
    spacing = _spacing(values)
    if not spacing[0] or not np.isfinite(others).any():
        return False
    low, high = np.nanmin(others), np.nanmax(others)
    apart = first.min() > high + (high - low) or first.max() < low - (high - low)
    if apart and spacing[0] == 2:
        return True
    # A few coarse values may run evenly by chance.
    telling = len(columns) > (4 if spacing[0] == 2 else 9) or (
        spacing[0] == 2 and np.isin(first, YEARS).all()
    )
    unlike = np.mean(spacing[1:] >= spacing[0]) < 0.2 and not (others == first).any(axis=0).all()
    return None if (apart and len(columns) > 2) or (telling and unlike) else False


def _first_row_is_header(line: int, rows: list[list[str]], columns: list[int]) -> bool:
    """For a first row with numbers in it."""
    first = [rows[0][i] for i in columns]
    if len(first) > 1 and first[0] == "" and first[1:] == [str(i) for i in range(len(first) - 1)]:
        return True
    with np.errstate(all="ignore"):
        names = _numbers_as_names(rows, columns)
        counts_up = len(first) > 1 and all(map(str.isdecimal, first))
        counts_up = counts_up and bool(np.all(np.diff([float(cell) for cell in first]) == 1))
    if names:
        print(f"line {line} is taken as the names of the columns; if it is a row, pass --no-header")
        return True
    fractions = any(re.search(r"[.,]", row[i]) for row in rows[1:] for i in columns)
    if names is None or any(map(is_text, first)) or (counts_up and fractions):
        raise InputError(
            f"line {line} may be names or data ({', '.join(first[:5])[:80]}); pass --header or --no-header"
        )
    return False


def _find_header(rows: Rows, first_row: int, width: int) -> int | None:
    """The fullest line above the data that has about one field for each column; R leaves the first out."""
    filled = {
        line: len(set(row) - {""})
        for line, row in rows.items()
        if line < first_row and width - 1 <= len(row) <= width + (row[-1] == "")
    }
    best = max(filled, key=lambda line: (filled[line], -line if width > 1 else line), default=None)
    return best if best is not None and filled[best] >= min(2, width - (rows[best][0] == "")) else None


def is_count_line(rows: Rows, following: int) -> bool:
    """Whether the first record gives the count of the `following` ones, and perhaps their dimension."""
    first, *others = rows.values()
    if not others or not all(cell.isdecimal() and len(cell) < 16 for cell in first):
        return False
    width = len(others[-1])
    dimensions = {width, sum(map(is_number, others[-1]))}
    counts = [int(cell) for cell in first]
    if counts != [following] and not any(counts in ([following, d], [d, following]) for d in dimensions):
        return False
    # In a short table of whole numbers it may well be a point.
    fractions = any(not cell.lstrip("-").isdecimal() for row in others for cell in row)
    return len(first) != width or fractions or (width == 2 and following >= 20)


def find_layout(rows: Rows, has_header: bool | None) -> Layout:
    width = _usual_width(rows)
    full = [row for row in rows.values() if len(row) == width and any(map(is_number, row))]
    numeric = [i for i in range(width) if sum(is_number(row[i]) - is_text(row[i]) for row in full) > 0]
    if not numeric:
        raise InputError("no column holds numbers; if the separator was mistaken, pass --separator")

    def is_data(cells: list[str]) -> bool:
        return any(map(is_number, cells)) or (all(map(is_missing, cells)) and any(cells))

    first = next(
        line for line, row in rows.items() if len(row) == width and is_data([row[i] for i in numeric])
    )
    header = _find_header(rows, first, width)
    if has_header is False:
        first, header = header or first, None
    elif header is None and (has_header or _first_row_is_header(first, full, numeric)):
        header, first = first, first + 1
    if header is not None:
        # Below the header only a line of units may be left out; anything else is a row.
        below = [line for line in rows if header < line < first]
        if below and (
            len(below) > 1 or not any(map(is_text, rows[below[0]][min(numeric) : max(numeric) + 1]))
        ):
            first = below[0]
        elif not below and set(rows.get(first, [])) - {""} == {"-"}:  # The units of pure numbers.
            first += 1
    above = [line for line in rows if line < first and line != header]
    return Layout(
        width, numeric, header, min([first] + [line for line in above if all(map(is_number, rows[line]))])
    )
