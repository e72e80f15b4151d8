"""Tables for the terminal, and the files that a command leaves."""

import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from kit.programs import Build

Table = tuple[str, Sequence[str], list[list[object]]]  # Its title, header and rows.


def spread(seconds: Sequence[float]) -> float:
    """The range, as a share of the median."""
    return (max(seconds) - min(seconds)) / statistics.median(seconds)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) and not isinstance(value, bool) else str(value)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Prints a Markdown table, and returns it."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
    text = "\n".join([f"## {title}", "", *lines, "", ""])
    print(text, end="", flush=True)
    return text


def save(folder: Path, name: str, build: Build, results: dict[str, Any], tables: Iterable[str]) -> None:
    """Writes NAME.json and NAME.md."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps({"machine": build.machine, **results}, indent=1) + "\n")
    (folder / f"{name}.md").write_text(f"# {build.describe()}\n\n" + "".join(tables))
    print(f"{build.describe()}\nwrote {folder / name}.*")


def save_tables(folder: Path, name: str, build: Build, tables: Iterable[Table]) -> None:
    """Prints each table as it comes, and then saves them all."""
    results, texts = {}, []
    for title, header, rows in tables:
        results[title] = {"header": header, "rows": rows}
        texts.append(table(title, header, rows))
    save(folder, name, build, results, texts)
