"""Runs the built commands in the current folder. CTest names the build and the launcher."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MINICLUST_BUILD", SOURCE / "build"))
MINICLUST = BUILD / "bin/miniclust"
PROBE = BUILD / "tests/miniclust_probe"  # Its one method, echo, writes back the points that it was given.
MPIEXEC = shlex.split(os.environ.get("MINICLUST_MPIEXEC", "mpiexec -n"))
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "KOKKOS_DISABLE_WARNINGS": "1"}
sys.path.insert(0, str(BUILD / "python"))


def command(*arguments: object, ranks: int = 1, program: Path = MINICLUST) -> list[str]:
    return [*([*MPIEXEC, str(ranks)] if ranks > 1 else []), str(program), *map(str, arguments)]


def run(
    *arguments: object, status: int = 0, ranks: int = 1, program: Path = MINICLUST, **options: Any
) -> str:
    """Checks the exit status, and returns the log, or the messages if the status is not 0."""
    options.setdefault("env", ENVIRONMENT)
    line = command(*arguments, ranks=ranks, program=program)
    done = subprocess.run(
        line, capture_output=True, text=True, errors="replace", timeout=600, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout + done.stderr


def echo(*arguments: object, **options: Any) -> str:
    return run("run", *arguments, program=PROBE, **options)


def refusal(*arguments: object, **options: Any) -> str:
    """The one message of a run that exits with 2 and leaves the folder as it was."""
    before = set(Path().iterdir())
    errors = run(*arguments, status=2, **options)
    assert set(Path().iterdir()) == before
    assert "HDF5-DIAG" not in errors
    (message,) = [line for line in errors.splitlines() if line.startswith("miniclust: error")]
    return message


def write(path: str | Path, **datasets: Any) -> None:
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values


def read(dataset: str, path: str | Path = "result.h5") -> Any:
    with h5py.File(path) as file:
        return file[dataset][()]


def report(path: str = "report.json") -> Any:
    return json.loads(Path(path).read_text())


def reference_data(folder: str) -> Path:
    if "MINICLUST_REFERENCE_DATA" not in os.environ:
        pytest.skip("MINICLUST_REFERENCE_DATA is not set")
    return Path(os.environ["MINICLUST_REFERENCE_DATA"]) / folder


def blobs(count: int = 300) -> tuple[Any, Any]:
    """Three far-apart blobs in 3-D, with small whole coordinates that every number type holds."""
    random = np.random.default_rng(5)
    labels = np.concatenate([np.arange(3), random.integers(0, 3, count - 3)])
    centres = np.array([[25, 25, 90], [60, 95, 30], [100, 40, 55]])
    return np.rint(centres[labels] + 3 * random.standard_normal((count, 3))), labels
