"""Dependencies point one way, and the library stays free of files, decks and printing."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from harness import SOURCE

# A folder of core may include those in the rows above it. A folder that is not listed is a method.
LAYERS = [
    {"portable"},
    {"parallel"},
    {"numerics"},
    {"neighbors", "kmeans", "datasets", "metrics"},
    {"graph"},
    {"hierarchy"},
]
USED_METHODS = {
    "calorimeter": {"fuzzy"},
    "pic": {"density"},
    "arrays": {"density", "dbscan", "sparse_grid", "fuzzy", "pic"},
}
PLUMBING = re.compile(r"(fmt|CLI|nlohmann|yaml-cpp|nanobind)/|hdf5\.h$")


def sources(*folders: str) -> Iterator[Path]:
    for folder in folders:
        yield from (path.relative_to(SOURCE) for path in (SOURCE / folder).rglob("*.[ch]pp"))


def includes(path: Path) -> list[str]:
    return re.findall(r'^#include [<"](.+)[>"]', (SOURCE / path).read_text(), re.MULTILINE)


def all_includes(path: Path) -> set[str]:
    found = includes(path)
    for name in found:
        if (SOURCE / name).is_file():
            found += [deeper for deeper in includes(Path(name)) if deeper not in found]
    return set(found)


def folders_above(folder: str) -> set[str]:
    rows = takewhile(lambda row: folder not in row, LAYERS)
    return USED_METHODS.get(folder, set()).union(*rows)


def test_core_includes_only_lower_layers() -> None:
    wrong = []
    for path in sources("core"):
        allowed = {path.parts[1]} | folders_above(path.parts[1])
        for name in includes(path):
            if (SOURCE / name).is_file() and not any(name.startswith(f"core/{layer}/") for layer in allowed):
                wrong.append(f"{path} includes {name}")
    assert not wrong


def test_core_has_no_files_decks_or_printing() -> None:
    banned = {"iostream", "fstream", "cstdio", "filesystem"}
    assert not [
        (path, name)
        for path in sources("core")
        for name in includes(path)
        if name in banned or PLUMBING.match(name)
    ]


def test_nothing_depends_on_the_tests_and_the_executable_not_on_perf() -> None:
    assert not [path for path in sources("perf") if any(name.startswith("tests/") for name in includes(path))]
    assert not [
        path
        for path in sources("miniapp", "python")
        if any(name.startswith(("tests/", "perf/")) for name in includes(path))
    ]


def test_device_compilers_never_read_the_plumbing_libraries() -> None:
    wrong = []
    for path in sources("miniapp", "perf", "python"):
        names = all_includes(path)
        if any(name.startswith("Kokkos") for name in names) and any(map(PLUMBING.match, names)):
            wrong.append(path)
    assert not wrong


def test_kernels_in_shared_headers_have_internal_linkage() -> None:
    # core/portable/select.hpp says why. Only a linked CUDA build would show the fault.
    wrong = []
    included = {path: includes(path) for path in sources("core", "miniapp")}
    for path in included:
        users = [source for source, names in included.items() if str(path) in names]
        if path.suffix == ".cpp" or (len(users) == 1 and users[0].suffix == ".cpp"):
            continue
        for definition in re.split(r"^}", (SOURCE / path).read_text(), flags=re.MULTILINE):
            if "KOKKOS_LAMBDA(" in definition and not re.search(r"^static ", definition, re.MULTILINE):
                wrong.append(path)
    assert not wrong
