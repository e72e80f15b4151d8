"""An estimator's parameters, by the core's one definition of the deck's keys."""

import functools
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._library import core

OWN_PARAMETERS = {
    "precision": (
        "auto, single or double",
        "Of the points and the kernels; auto is single where that keeps the detail.",
    ),
    "verbose": ("bool", "Print the method's choices, its progress and each stage's time to standard error."),
    "initial_centers": ("array of shape (clusters, d)", "Where the centres start. Unset: k-means++."),
}


def name_of(key: str) -> str:
    """pic.width is `width`. The parts of a longer key, such as sparse_grid.refine.steps, go in a dict."""
    name = key.split(".")[min(1, key.count("."))]
    return "lambda_" if name == "lambda" else name


@functools.cache
def keys_of(method: str) -> dict[str, str]:
    return {name_of(one["key"]): ".".join(one["key"].split(".")[:2]) for one in core.describe(method)}


def _flatten(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for part, inner in value.items():
            yield from _flatten(f"{key}.{part}", inner)
    elif isinstance(value, np.ndarray | np.generic):
        yield key, value.tolist()
    elif value is not None:
        yield key, list(value) if isinstance(value, tuple) else value


def deck_values(estimator: Any, method: str) -> dict[str, Any]:
    """Those that are set, as plain values under their deck keys."""
    return dict(
        pair
        for name, key in keys_of(method).items()
        for pair in _flatten(key, getattr(estimator, name, None))
    )


def check_precision(precision: Any) -> str:
    if not isinstance(precision, str) or precision.lower() not in ("auto", "single", "double"):
        raise ValueError(f"precision is {precision!r}; use auto, single or double")
    return precision.lower()


def document(estimator: type, method: str) -> str:
    """The class's docstring, with a section on its parameters before that on its attributes."""
    entries = {name: [takes, text] for name, (takes, text) in OWN_PARAMETERS.items()}
    for one in core.describe(method):
        name, parts = name_of(one["key"]), one["key"].split(".")[2:]
        if not parts:
            entries[name] = [one["takes"], one["help"]]
            continue
        default = f" Default: {one['default']}." if one["default"] else ""
        entries.setdefault(name, ["dict"]).append(f'{{"{parts[0]}": {one["takes"]}}}: {one["help"]}{default}')
    lines = ["Parameters", "----------"]
    for name, parameter in inspect.signature(estimator).parameters.items():
        takes, *texts = entries[name]
        lines.append(f"{name} : {takes}, default={parameter.default!r}")
        lines += [textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ") for text in texts]
    summary, heading, attributes = inspect.cleandoc(estimator.__doc__ or "").partition("Attributes\n---")
    return summary + "\n".join(lines) + "\n\n" + heading + attributes
