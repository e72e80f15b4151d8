"""The installed headers are few, complete, free of kernels, and those that the manual names."""

import os
import re
from pathlib import Path

FOLDER = Path(os.environ["MINICLUST_HEADERS"])
HEADERS = {str(path.relative_to(FOLDER)): path.read_text() for path in FOLDER.rglob("*") if path.is_file()}


def includes(header: str) -> list[str]:
    return re.findall(r'^#include [<"](.+)[>"]', HEADERS[header], re.MULTILINE)


def all_includes(header: str) -> set[str]:
    return set(includes(header)).union(*(all_includes(name) for name in includes(header) if name in HEADERS))


def test_there_are_at_most_25() -> None:
    assert 0 < len(HEADERS) <= 25


def test_they_include_only_each_other() -> None:
    included = {name for header in HEADERS for name in includes(header) if name.startswith("core/")}
    assert included <= set(HEADERS)


def test_they_hold_no_kernels() -> None:
    kernel = re.compile(r"parallel_(for|reduce|scan)|KOKKOS_(CLASS_)?LAMBDA")
    assert not [header for header, text in HEADERS.items() if kernel.search(text)]


def test_those_of_the_manual_are_installed() -> None:
    page = (Path(__file__).parents[2] / "docs/library.md").read_text()
    named = set(re.findall(r"core/[\w/]+\.hpp", page))
    assert len(named) > 8
    assert named <= set(HEADERS)


def test_arrays_and_parameters_need_neither_kokkos_nor_mpi() -> None:
    for header in ["core/arrays/cluster.hpp", *(name for name in HEADERS if name.endswith("/params.hpp"))]:
        assert not [name for name in all_includes(header) if name.startswith(("Kokkos", "mpi"))], header
