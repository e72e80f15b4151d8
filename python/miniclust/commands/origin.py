"""What miniclust-import records about a table, so that miniclust-export can read the same rows again."""

import dataclasses
import hashlib
import json
import os
from pathlib import Path

import h5py

from .command import InputError
from .readers import ReadOptions, Table, read_table
from .text_records import TextOptions


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def describe_origin(table: Path, options: ReadOptions, imported: Path) -> str:
    """The path is relative, so that the two files can be moved together."""
    path = os.path.relpath(table.resolve(), imported.resolve().parent)
    return json.dumps({"path": path, "sha256": _digest(table), "options": dataclasses.asdict(options)})


def read_origin(imported: h5py.File, moved_to: Path | None) -> tuple[Path, Table]:
    if "origin" not in imported.attrs:
        raise InputError(
            f"{imported.filename} does not record a table; import the table, and run on that file"
        )
    origin = json.loads(imported.attrs["origin"])
    path = moved_to or Path(imported.filename).resolve().parent / origin["path"]
    if not path.is_file():
        raise InputError(f"the table {path} does not exist; if it has moved, pass --table")
    if _digest(path) != origin["sha256"]:
        raise InputError(
            f"{path} is not the table that was imported, or has changed since; import and run again"
        )
    options = origin["options"] | {"text": TextOptions(**origin["options"]["text"])}
    return path, read_table(path, ReadOptions(**options))
