"""The input of the run that wrote a result, which the result itself does not hold."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import yaml

from .command import InputError

RESULT_FORMAT_VERSION = 2
CHANGED = "the input has changed since the run; run again, or pass the old one as --input"


def deck_of(result: h5py.File) -> dict[str, Any]:
    if result.attrs.get("format_version", 0) > RESULT_FORMAT_VERSION:
        raise InputError(f"format_version is {result.attrs['format_version']}; use a newer miniclust")
    return dict(yaml.safe_load(result.attrs.get("deck", "{}")))


def sample_input(result: h5py.File, moved_to: str | None, wanted: int) -> tuple[Any, Any]:
    """About `wanted` rows and their points, which miniclust reads or generates as the stored deck says."""
    program = shutil.which("miniclust", path=Path(sys.argv[0]).resolve().parent) or shutil.which("miniclust")
    if program is None:
        raise InputError("the executable miniclust reads the run's input, but it is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        keys = {"output.file": f"{folder}/sample.h5", "output.sample_points": wanted}
        keys |= {"input.file": moved_to} if moved_to else {}
        line = [program, "sample", str(Path(result.filename).resolve())]
        done = subprocess.run(
            line + [f"{key}={value}" for key, value in keys.items()],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise InputError(
                f"cannot get the points; if they have moved, pass --input. {done.stderr.strip()}"
            )
        with h5py.File(keys["output.file"], "r") as sample:
            rows, count = sample.attrs["input_rows"], len(result["labels"])
            if rows != count:
                raise InputError(f"the input now has {rows} rows, but the result has {count}")
            then = result.attrs.get("input_checksum")
            if then is not None and then != sample.attrs.get("input_checksum"):
                raise InputError(CHANGED)
            return sample["rows"][()], sample["points"][()]


def _checksum_of_hits(hits: h5py.Group, units: Any) -> int:
    """As checksum_of_hits in miniapp/methods/calorimeter.cpp."""
    total, step = 0, 1 << 20
    for first in range(0, len(hits["x"]), step):
        x, y, energy = (
            (hits[name].astype("f4")[first : first + step].astype(float) * units[unit])
            .astype("f4")
            .view("u4")
            .astype("u8")
            for name, unit in (("x", "input_unit_cm"), ("y", "input_y_unit_cm"), ("energy", "input_unit_mev"))
        )
        layer = hits["layer"].astype("u8")[first : first + step]
        places = np.arange(first, first + len(x), dtype="u8")
        total += int(((2 * places + 1) * (x + 3 * y + (energy << 32) + layer)).sum())
    return total


def check_hits(result: h5py.File, events: h5py.File) -> None:
    """Refuses an event file other than the one that was reconstructed."""
    then = result.attrs.get("input_checksum")
    if len(events.get("events/offsets", [])) != len(result["photons/offsets"]) or (
        then is not None and (int(then) - _checksum_of_hits(events["hits"], result.attrs)) % 2**64
    ):
        raise InputError(CHANGED)
