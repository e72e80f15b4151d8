"""Splits a text table into records with Python's csv reader, and keeps each one's line."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .command import InputError
from .text_numbers import ERROR_CELL

SPACE = " "  # As a separator, any run of blanks.
NOTHING = ' \t,;|"\x1a\N{NO-BREAK SPACE}'
STARTS_WITH_ERROR = re.compile(rf"({ERROR_CELL})(\s*([,;|\t]|$)|\s+[-+.#0-9])")


@dataclass
class TextOptions:
    """What the user said about the table. None is worked out from the text."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int = 0
    comment: str = "#%"


def _reader(lines: Iterator[str], separator: str, quotes: bool) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    if separator == SPACE:
        lines = (
            line.replace("\t", SPACE).replace("\N{NO-BREAK SPACE}", SPACE).strip() + "\n" for line in lines
        )
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar='"' if quotes else None)


def split(line: str, separator: str, quotes: bool = True) -> list[str]:
    return [cell.strip() for cell in next(_reader(iter([line]), separator, quotes))]


@dataclass
class Records:
    """Yields each record's first line, from 1, and its cells. The other fields fill up meanwhile."""

    lines: list[str]
    separator: str
    options: TextOptions
    quotes: bool = True
    comments: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)
    spans: list[range] = field(default_factory=list)  # The lines of each record that has several.

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        first = last = 0
        marks = tuple(self.options.comment)

        def feed() -> Iterator[str]:
            nonlocal first, last
            for last, line in enumerate(self.lines[self.options.skip :], self.options.skip + 1):
                if not first:
                    if not line.strip(NOTHING):
                        self.empty.append(last)
                        continue
                    if line.lstrip().startswith(marks) and not STARTS_WITH_ERROR.match(line.lstrip()):
                        self.comments.append(last)
                        continue
                    first = last
                yield line + "\n"
            if first:
                raise InputError(f"line {first} opens a quotation that is never closed")

        for cells in _reader(feed(), self.separator, self.quotes):
            if last > first:
                self.spans.append(range(first, last + 1))
            yield first, cells
            first = 0
