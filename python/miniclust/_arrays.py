"""Brings a user's arrays into the forms that the library takes, with no copy where they have one already."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

GPU_KINDS = (2, 10, 13)  # DLPack's numbers for CUDA, ROCm and CUDA's managed memory.
TYPES = ("float64", "float32", "int64")


def gpu_of(array: Any) -> int:
    """The number of the GPU that holds it, or -1."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__") or hasattr(array, "to_numpy"):
        return -1
    kind, number = array.__dlpack_device__()
    return int(number) if kind in GPU_KINDS else -1


def _on_gpu(array: Any) -> Any:
    kind = str(array.dtype).removeprefix("torch.")
    if kind.startswith("complex"):
        raise ValueError("Complex data not supported")
    if kind in TYPES:
        return array
    return array.double() if hasattr(array, "double") else array.astype("float64")


def _on_host(array: Any, **checks: Any) -> Any:
    if np.ma.is_masked(array):
        raise ValueError("the array has masked values; leave their rows out, or fill them")
    if isinstance(array, np.ndarray) and array.dtype.kind in "mM":
        raise ValueError(f"the array holds {array.dtype}; convert it to numbers in the unit that you mean")
    array = check_array(array, dtype="numeric", ensure_all_finite=False, **checks)
    kind = array.dtype.newbyteorder("=")
    # The strides of a record's field may not be whole values, and then it is not aligned.
    return np.require(array, kind if kind in TYPES else np.float64, "A")


def _convert(array: Any, **checks: Any) -> Any:
    if hasattr(array, "detach"):  # PyTorch exports no tensor that records gradients.
        array = array.detach()
    return _on_gpu(array) if gpu_of(array) >= 0 else _on_host(array, **checks)


def as_points(X: Any, least_rows: int = 1) -> Any:
    points = _convert(X, ensure_min_samples=least_rows, input_name="X")
    if points.ndim != 2:
        raise ValueError(f"X has shape {tuple(points.shape)}; points are n x d")
    return points


def as_weights(sample_weight: Any, points: Any) -> Any:
    if sample_weight is None:
        return None
    rows = points.shape[0]
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = _convert(sample_weight, ensure_2d=False, ensure_min_samples=0, input_name="sample_weight")
    if tuple(weights.shape) != (rows,):
        raise ValueError(f"sample_weight has shape {tuple(weights.shape)}, but X has {rows} rows")
    if gpu_of(weights) not in (-1, gpu_of(points)):
        raise ValueError("sample_weight is on a GPU that does not hold X")
    return weights
