"""Loads a Kokkos Tools library into a run of each method, and reads the names and the nesting that it saw."""

import re
from pathlib import Path

import pytest
from kit.programs import BUILD, Build
from kit.workloads import WORKLOADS

RUNS = {name: workload.arguments(0.1) for name, workload in WORKLOADS.items()} | {
    "pic_sample": ["method=pic", "input.generate.points=3000", "pic.subsample=0.1"],
}


@pytest.mark.parametrize("run", RUNS)
def test_every_kernel_and_region_is_named_and_nested(run: str, tmp_path: Path) -> None:
    listing = tmp_path / "kernels.tsv"
    tool = {
        "KOKKOS_TOOLS_LIBS": str(BUILD / "lib/libminiclust_tool.so"),
        "MINICLUST_TOOL_KERNELS": str(listing),
    }
    Build(BUILD, environment=tool).run(*RUNS[run])
    rows = [line.split("\t") for line in listing.read_text().splitlines()]
    assert [name for kind, _, _, name in rows if kind == "fault"] == []
    # Kokkos and Kokkos Kernels name the kernels inside their own calls.
    ours = [(kind, name) for kind, _, _, name in rows if not name.startswith("Kokkos")]
    assert sum(kind == "kernel" for kind, _ in ours) >= 3
    patterns = {"kernel": r"miniclust::\w+::\w+", "region": r"miniclust(::\w+)+"}
    assert [name for kind, name in ours if not re.fullmatch(patterns[kind], name)] == []
