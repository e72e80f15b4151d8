"""Makes a calorimeter event file from a table with a row for each hit, or with a list of hits in each row."""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from .columns import numbers
from .command import InputError

Contents = tuple[dict[str, Any], dict[str, dict[str, Any]]]  # Datasets, and the attributes of each object.

LENGTH_UNITS = {"um": 1e-4, "mm": 0.1, "cm": 1.0, "m": 100.0}
ENERGY_UNITS = ("eV", "keV", "MeV", "GeV")
GEOMETRY = (
    "front_face_z_cm",
    "layer_z_cm",
    "pad_size_cm",
    "fine_layers",
    "mip_mev",
    "vertex_cm",
    "threshold_mev",
)
MOST_LAYERS = 1024
# A field's column has one of these names, in any letter case and punctuation, perhaps followed by a unit.
FIELDS = {
    "run": r"run(id|number|no|nr)?",
    "event": r"(event|evt)(id|number|no|nr)?",
    "x": r"(hits?)?(pos(ition)?)?x",
    "y": r"(hits?)?(pos(ition)?)?y",
    "z": r"(hits?)?(pos(ition)?)?z",
    "layer": r"(hits?)?layer(id|number|no|nr)?",
    "energy": r"(hits?)?(energy|e|edep)",
}
UNIT_SUFFIX = re.compile(rf"(.+?)[\s_/(\[]+({'|'.join([*LENGTH_UNITS, *ENERGY_UNITS])})[)\]]?", re.IGNORECASE)


@dataclass
class Source:
    """Columns that are read on demand: a pandas Series of numbers, or an awkward array of lists."""

    names: list[str]
    read: Callable[[str], Any]
    noun: str = "column"


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "calorimeter hits", "A table with the columns event, x, y, energy and layer or z is taken as hits."
    )
    group.add_argument("--hits", metavar="FIELD=COLUMN,...", help=f"other names for: {', '.join(FIELDS)}")
    group.add_argument("--collection", metavar="NAME", help="the EDM4hep collection, if there are several")
    group.add_argument(
        "--geometry", type=Path, metavar="EVENTS.h5", help="copy the geometry of this event file"
    )
    group.add_argument("--length-unit", choices=list(LENGTH_UNITS), help="default: cm, or mm for EDM4hep")
    group.add_argument("--energy-unit", choices=ENERGY_UNITS, help="default: MeV, or GeV for EDM4hep")
    group.add_argument(
        "--first-layer", type=int, metavar="N", help="its number (default: 0 if one is 0, or 1)"
    )


def from_table(table: pd.DataFrame) -> Source:
    names = [str(name).strip() for name in table.columns]

    def read(name: str) -> Any:
        if names.count(name) > 1:
            raise InputError(f"several columns are called {name!r}")
        column = table.iloc[:, names.index(name)]
        if len(column) and isinstance(column.iloc[0], np.ndarray | list):
            import awkward  # Loading it takes longer than importing a small table.

            return awkward.from_iter(column)
        return column

    return Source(names, read)


def open_tree(path: Path, key: str | None) -> Source:
    import uproot  # Loading it takes longer than importing a small table.

    def through_uproot(work: Callable[[], Any]) -> Any:
        try:
            return work()
        except Exception as error:  # A damaged file raises errors of many unrelated classes.
            raise InputError(f"cannot be read: {str(error).strip().splitlines()[0]}") from error

    file = through_uproot(lambda: uproot.open({str(path): None}))
    classes = through_uproot(lambda: file.classnames(cycle=False))
    trees = [name for name, kind in classes.items() if re.search("TTree|TNtuple|RNTuple", kind)]
    key = key or ("events" if "events" in trees else trees[0] if len(trees) == 1 else None)
    if key not in trees:
        raise InputError(f"pass --key with one of its trees: {', '.join(trees) or 'it has none'}")
    tree = through_uproot(lambda: file[key])
    branches = {name.rpartition("/")[2]: name for name in through_uproot(tree.keys)}

    def read(name: str) -> Any:
        values = through_uproot(lambda: tree[branches[name]].array())
        return (
            pd.Series(values.to_list() if values.fields else values.to_numpy())
            if values.ndim == 1
            else values
        )

    return Source(list(branches), read, "branch")


def _split_unit(name: str) -> tuple[str, str | None]:
    match = UNIT_SUFFIX.fullmatch(name)
    units = {unit.casefold(): unit for unit in [*LENGTH_UNITS, *ENERGY_UNITS]}
    return (match[1], units[match[2].casefold()]) if match else (name, None)


def _named_like(source: Source, field: str) -> list[str]:
    plain = {name: re.sub(r"[\W_]", "", _split_unit(name)[0]).casefold() for name in source.names}
    return [name for name in source.names if re.fullmatch(FIELDS[field], plain[name])]


def holds_hits(source: Source, arguments: argparse.Namespace) -> bool:
    options = ("hits", "collection", "geometry", "length_unit", "energy_unit", "first_layer")
    asked = any(getattr(arguments, option) is not None for option in options)
    if arguments.columns or arguments.truth:
        if asked:
            raise InputError("--columns and --truth are for points; name the columns of hits with --hits")
        return False
    found = {field for field in FIELDS if _named_like(source, field)}
    if asked or not found >= {"x", "y", "energy"} or not found & {"layer", "z"}:
        return asked
    return "event" in found or not isinstance(source.read(_named_like(source, "x")[0]), pd.Series)


def _find_collection(source: Source, wanted: str | None) -> str | None:
    collections = [name.removesuffix(".position.x") for name in source.names if name.endswith(".position.x")]
    # A branch nNAME holds the lengths of the lists in NAME.
    collections = [name for name in collections if not (name[:1] == "n" and name[1:] in collections)]
    collections = [name for name in collections if f"{name}.energy" in source.names] or collections
    if wanted in collections or (wanted is None and len(collections) <= 1):
        return wanted or next(iter(collections), None)
    raise InputError(f"pass --collection with one of: {', '.join(collections) or 'nothing, as it has none'}")


def _choose_columns(source: Source, arguments: argparse.Namespace) -> tuple[dict[str, str], bool]:
    """The column of each field that there is, and whether they are an EDM4hep collection."""
    chosen = {}
    for item in arguments.hits.split(",") if arguments.hits else []:
        field, _, name = (part.strip() for part in item.partition("="))
        if field not in FIELDS or not name:
            raise InputError(f"--hits has {item!r}; write FIELD=COLUMN, with one of: {', '.join(FIELDS)}")
        chosen[field] = name
    collection = _find_collection(
        source, arguments.collection or chosen.get("x", "").rpartition(".position")[0] or None
    )
    if collection:
        chosen = (
            {axis: f"{collection}.position.{axis}" for axis in "xyz"}
            | {"energy": f"{collection}.energy"}
            | chosen
        )
    for field in [field for field in FIELDS if field not in chosen]:
        names = _named_like(source, field)
        if len(names) > 1:
            raise InputError(f"{' and '.join(names)} could each be the {field}; pass --hits {field}=NAME")
        if names:
            chosen[field] = names[0]
    if "layer" in chosen:
        chosen.pop("z", None)
    for field in dict.fromkeys(["x", "y", "energy", "z" if "z" in chosen else "layer", *chosen]):
        if chosen.get(field) not in source.names:
            raise InputError(
                f"there is no {source.noun} {chosen.get(field, field)!r}; "
                f"pass --hits {field}=NAME with one of: {', '.join(source.names[:40])}"
            )
    return chosen, collection is not None


def _flatten(columns: dict[str, Any], names: dict[str, str], noun: str) -> tuple[dict[str, pd.Series], Any]:
    """Columns with a list for each event, as one value for each hit, and the events' offsets."""
    import awkward

    hits = {}
    for field, values in columns.items():
        if isinstance(values, pd.Series) or values.ndim != 2 or values.fields:
            held = (
                "one value"
                if isinstance(values, pd.Series)
                else f"nested lists or records ({values.type.content})"
            )
            raise InputError(
                f"{noun} {names[field]!r} has {held} in each entry; "
                "an entry must be one event, with one flat list of numbers for its hits"
            )
        counts, wanted = (awkward.num(column).to_numpy() for column in (values, columns["x"]))
        if len(differing := np.flatnonzero(counts != wanted)):
            entry = differing[0]
            raise InputError(
                f"entry {entry} has {counts[entry]} values in {names[field]!r}, "
                f"but {wanted[entry]} in {names['x']!r}"
            )
        flat = np.ma.filled(awkward.flatten(values).to_numpy().astype(float), np.nan)
        hits[field] = pd.Series(flat, pd.Index(np.repeat(np.arange(len(counts)), counts), name="entry"))
    return hits, np.r_[0, np.cumsum(counts)]


def _refuse_first(column: pd.Series, wrong: Any, complaint: str) -> None:
    if np.any(wrong):
        place = int(np.argmax(wrong))
        value = "no value" if pd.isna(column.iloc[place]) else column.iloc[place]
        raise InputError(f"{column.index.name or 'row'} {column.index[place]} has {value} {complaint}")


def _finite(column: pd.Series, name: str) -> Any:
    values = numbers(column, name, "mend it, or see --decimal")
    _refuse_first(column, ~np.isfinite(values), f"in {name!r}, where a finite number is needed")
    return values


def _group_rows(keys: dict[str, Any]) -> tuple[Any, Any]:
    """The order that groups the rows by event, as the events first appear, and its offsets."""
    event = pd.DataFrame(keys).groupby(list(keys), sort=False).ngroup().to_numpy()
    return np.argsort(event, kind="stable"), np.r_[0, np.cumsum(np.bincount(event))]


def _numbered_layers(column: pd.Series, name: str, first: int | None) -> Any:
    values = _finite(column, name).astype(float)
    if first is None and np.any(values == 0):
        print(f"{name!r} counts from 0, so 1 is added to it")
        first = 0
    layers = values - (1 if first is None else first) + 1
    wrong = (layers % 1 != 0) | (layers < 1) | (layers > MOST_LAYERS)
    _refuse_first(column, wrong, f"in {name!r}, which is not the number of a layer; see --first-layer")
    return layers


def _layers_by_depth(column: pd.Series, name: str, unit: str, geometry: dict[str, Any]) -> Any:
    """The nearest layer of the geometry. If that has no layers, it gets one for each distinct z."""
    z = _finite(column, name).astype(float) * LENGTH_UNITS[unit]
    if "layer_z_cm" not in geometry:
        geometry["layer_z_cm"] = np.unique(z.round(3))
        if not 0 < len(geometry["layer_z_cm"]) <= MOST_LAYERS:
            raise InputError(f"{name!r} does not fall into layers; pass --geometry, or --hits layer=NAME")
        print(f"each of the {len(geometry['layer_z_cm'])} values of {name!r} is a layer; see --geometry")
    planes = np.atleast_1d(geometry["layer_z_cm"])
    order = np.argsort(planes)
    layers = order[np.searchsorted((planes[order][1:] + planes[order][:-1]) / 2, z)]
    wrong = np.abs(z - planes[layers]) > np.diff(planes[order]).min(initial=4) / 4
    _refuse_first(
        column,
        wrong,
        f"{unit} in {name!r}, which is in none of the layers from {planes.min():g} to {planes.max():g} cm; "
        "see --length-unit",
    )
    return layers + 1


def _read_geometry(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    if not h5py.is_hdf5(path):
        raise InputError(f"--geometry is {path}, which is not an HDF5 file of calorimeter events")
    with h5py.File(path, "r") as file:
        return {name: file.attrs[name] for name in GEOMETRY if name in file.attrs}


def _choose_units(names: dict[str, str], edm4hep: bool, arguments: argparse.Namespace) -> dict[str, str]:
    units: dict[str, str] = {}
    for field in [field for field in ("x", "y", "z", "energy") if field in names]:
        given, allowed, default = (
            (arguments.energy_unit, list(ENERGY_UNITS), "GeV" if edm4hep else "MeV")
            if field == "energy"
            else (arguments.length_unit, list(LENGTH_UNITS), "mm" if edm4hep else "cm")
        )
        units[field] = given or _split_unit(names[field])[1] or default
        if units[field] not in allowed:
            raise InputError(f"{names[field]!r} is the {field}, which cannot be in {units[field]}")
    if units["x"] != units["y"]:
        raise InputError(f"x is in {units['x']} but y in {units['y']}; pass --length-unit if they are alike")
    return units


def convert(source: Source, arguments: argparse.Namespace) -> Contents:
    names, edm4hep = _choose_columns(source, arguments)
    units = _choose_units(names, edm4hep, arguments)
    geometry = _read_geometry(arguments.geometry)
    hits = {field: source.read(name) for field, name in names.items()}
    labels: dict[str, Any] = {field: hits.pop(field) for field in ("run", "event") if field in hits}
    datasets = {}
    if all(isinstance(column, pd.Series) for column in hits.values()):
        if "event" not in labels:
            raise InputError(f"no {source.noun} gives each hit's event; pass --hits event=NAME")
        keys = {field: _finite(column, names[field]) for field, column in labels.items()}
        order, offsets = _group_rows(keys)
        datasets["hits/row"] = order
        datasets |= {f"events/{field}": values[order[offsets[:-1]]] for field, values in keys.items()}
    else:
        hits, offsets = _flatten(hits, names, source.noun)
        order = slice(None)
        datasets |= {
            f"events/{field}": _finite(column, names[field])
            for field, column in labels.items()
            if isinstance(column, pd.Series)
        }
    if offsets[-1] == 0:
        raise InputError("there are no hits")
    if "layer" in hits:
        layers = _numbered_layers(hits["layer"], names["layer"], arguments.first_layer)
    else:
        layers = _layers_by_depth(hits["z"], names["z"], units["z"], geometry)
    measured = ("x", "y", "energy")
    datasets |= {
        f"hits/{field}": _finite(hits[field], names[field])[order].astype(np.float32) for field in measured
    }
    datasets |= {"hits/layer": layers[order].astype(np.int32), "events/offsets": offsets}
    print(f"{len(offsets) - 1} events with {offsets[-1]} hits, from {', '.join(names.values())}")
    print(f"positions are in {units['x']} and energies in {units['energy']}; run with method=calorimeter")
    if arguments.geometry is None:
        print("the file has no geometry: pass --geometry, or give calorimeter.geometry in the deck")
    attributes = {f"hits/{field}": {"units": units[field]} for field in measured}
    return datasets, {"/": {"kind": "events"} | geometry, **attributes}
