"""Reads a text table, and accounts for each of its lines."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .command import InputError
from .text_layout import Layout, Rows, find_layout, find_separator, is_count_line, sample
from .text_numbers import convert, find_decimal, is_number, is_text
from .text_records import Records, TextOptions, split


@dataclass
class Spelling:
    """How the table was written, for writing it again."""

    cells: Any  # An Arrow array of texts, row by row.
    separator: str
    decimal: str
    has_names: bool
    empty_rows: list[int]  # Their lines.


def _read_all(records: Records) -> tuple[Any, Any]:
    """Each record's line, and an Arrow array of their lists of cells."""
    kind = pa.large_list(pa.large_string())
    lines, pieces = [np.empty(0, np.int64)], []
    stream = iter(records)
    while piece := list(islice(stream, 500)):
        numbers, rows = zip(*piece, strict=True)
        lines.append(np.array(numbers))
        pieces.append(pa.array(rows, kind))
    return np.concatenate(lines), pa.chunked_array(pieces, kind).combine_chunks()


def _mention(lines: Sequence[int], why: str) -> None:
    if lines:
        more = f" and {len(lines) - 20} more" if len(lines) > 20 else ""
        listed = ", ".join(map(str, lines[:20]))
        print(
            f"line {listed} is left out {why}"
            if len(lines) == 1
            else f"lines {listed}{more} are left out {why}"
        )


def _refuse_swallowed_rows(records: Records, layout: Layout) -> None:
    """A stray quotation mark joins whole rows into one cell."""
    for span in records.spans:
        rows = (
            split(records.lines[line - 1].replace('"', ""), records.separator, quotes=False) for line in span
        )
        alike = (
            row for row in rows if len(row) == layout.width and any(is_number(row[i]) for i in layout.numeric)
        )
        whole = (row for row in alike if not any(is_text(row[i]) for i in layout.numeric))
        if len(list(islice(whole, 2))) == 2:
            raise InputError(
                f"line {span[0]} opens a quotation that ends on line {span[-1]} and takes in whole rows; "
                "remove or double the quotation marks"
            )


def _find_names(records: Records, rows: Rows, layout: Layout) -> list[str] | None:
    if layout.header is not None:
        header = [name.replace("\n", " ").replace("\N{NO-BREAK SPACE}", " ") for name in rows[layout.header]]
        if len(header) >= layout.width:
            return header[: layout.width]
        last_is_empty = all(row[-1] == "" for line, row in rows.items() if line >= layout.first_row)
        return [*header, ""] if last_is_empty else ["", *header]
    if (
        records.options.header is None and layout.first_row - 1 in records.comments
    ):  # As numpy.savetxt writes.
        comment = split(records.lines[layout.first_row - 2].lstrip("#% "), records.separator)
        if len(comment) == layout.width and not any(map(is_number, comment)):
            return comment
    return None


def read_text_table(text: str, options: TextOptions) -> tuple[pd.DataFrame, Spelling]:
    """The table has each row's line as its index."""
    texts = text.removesuffix("\n").split("\n")
    for line, _ in islice(Records(texts, "\x1f", options, quotes=False), 1):
        if stated := re.fullmatch(r"sep=([^\"])", texts[line - 1]):
            options = dataclasses.replace(options, separator=options.separator or stated[1], skip=line)
    separator = options.separator or find_separator(texts, options)
    records = Records(texts, separator, options)
    lines, cells = _read_all(records)
    rows = sample(Records(texts, separator, options))
    comments = "as comments; to read such lines as rows, pass --comment ''"
    if len(records.comments) >= len(rows):
        _mention(records.comments, comments)
    if not rows:
        raise InputError("there are no rows")
    if options.header is None and is_count_line(rows, len(lines) - 1):
        _mention([lines[0]], "as the count of the rows; if it is one of them, pass --no-header")
        del rows[lines[0]]
    layout = find_layout(rows, options.header)
    _refuse_swallowed_rows(records, layout)

    titles = [line for line in rows if line < layout.first_row and line != layout.header]
    pairs = all(re.fullmatch(r"-?\d+,\d+", texts[line - 1]) for line in rows if line >= layout.first_row)
    if pairs and titles and layout.header is None and options.separator is None:
        raise InputError(
            "this may be two columns or one with a decimal comma; pass --separator , or --separator ';'"
        )
    start = int(np.searchsorted(lines, layout.first_row))
    lines, cells = lines[start:], cells[start:]
    if not len(lines):
        raise InputError("there are no rows")
    widths = pc.list_value_length(cells).to_numpy()
    for place in np.flatnonzero(widths != layout.width)[:1]:
        raise InputError(
            f"line {lines[place]} has {widths[place]} fields, but most have {layout.width}: "
            f"{texts[lines[place] - 1][:60]!r}; mend it, start it with #, or pass --separator or --skip"
        )

    top = layout.header or layout.first_row - 1
    # In a single column, a blank line between rows is an empty cell.
    empty = [
        n
        for n in records.empty
        if n > top and (texts[n - 1].strip() or (layout.width == 1 and n < lines[-1]))
    ]
    for line in titles:
        _mention([line], f"as a title: {texts[line - 1][:60]}")
    _mention(empty, "as empty; /lines has the line of each point")
    if len(records.comments) < len(rows):
        _mention(records.comments, comments)

    cells = cells.flatten()
    trimmed = pc.utf8_trim_whitespace(cells)
    decimal = options.decimal or find_decimal(trimmed, lines, layout.numeric, separator)
    table = convert(trimmed, layout.width, decimal)
    names = _find_names(records, rows, layout)
    table.columns = names or [str(i) for i in range(layout.width)]
    table.index = pd.Index(lines, name="line")
    return table, Spelling(cells, separator, decimal, names is not None, empty)
