"""Loads the compiled module, and makes a call of it."""

import contextlib
import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from ._arrays import gpu_of

# Most MPI libraries load UCX, which would take over SIGHUP and the fault signals as it is loaded.
_QUIET_UCX = {"UCX_DEBUG_SIGNO": "0", "UCX_ERROR_SIGNALS": ""}
_added = {name: value for name, value in _QUIET_UCX.items() if name not in os.environ}
os.environ.update(_added)
try:
    from . import _core as core
finally:
    for _name in _added:
        del os.environ[_name]


@contextlib.contextmanager
def shared_errors(comm: Any) -> Iterator[None]:
    """If one rank refuses its input, so do the others, which would otherwise wait for it."""
    message = None
    try:
        yield
    except Exception as error:
        if comm is None:
            raise
        message = f"rank {comm.rank}: {error}"
    if comm is not None and (first := next(filter(None, comm.allgather(message)), None)):
        raise ValueError(first)


def handle_of(comm: Any) -> int | None:
    if comm is None:
        return None
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise ValueError(f"comm is {comm!r}; pass an mpi4py communicator, such as MPI.COMM_WORLD")
    if not core.shares_mpi(MPI._sizeof(comm)):
        raise ValueError(
            "MPI is not running, or mpi4py uses another MPI library than miniclust was built with"
        )
    return comm.py2f()


def call(
    work: Callable[[core.Session], dict[str, Any]], points: Any, verbose: bool, comm: Any = None
) -> dict[str, Any]:
    """The result of `work`, with its `seconds`. The library's warnings become Python's."""
    logs = verbose and (comm is None or comm.rank == 0)
    session = core.Session(
        handle_of(comm),
        gpu_of(points),
        functools.partial(print, "miniclust:", file=sys.stderr, flush=True) if logs else None,
        threading.current_thread() is threading.main_thread(),
    )
    result = work(session)
    for text in session.warnings:
        warnings.warn(
            text, UserWarning if result.get("converged", True) else ConvergenceWarning, stacklevel=3
        )
    return result | {"seconds": session.seconds}
