"""How the package behaves in its process: on import, beside threads, under Ctrl-C and on MPI ranks."""

import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cases import WITH_PACKAGE, gaussians
from harness import SOURCE, run
from miniclust import Density
from numpy.testing import assert_array_equal


def run_python(script: str, ranks: int = 1) -> str:
    paths = f"import sys; sys.path[:0] = {[str(SOURCE / 'tests/miniapp'), str(Path(__file__).parent)]}\n"
    return run(
        "-c", paths + textwrap.dedent(script), program=Path(sys.executable), ranks=ranks, env=WITH_PACKAGE
    )


def test_importing_changes_nothing_and_a_fit_starts_no_mpi() -> None:
    said = run_python("""
        import ctypes, os, numpy, sklearn.base, sklearn.utils.validation
        def state():
            kinds = ("Threads", "SigCgt", "SigIgn")
            lines = [line for line in open("/proc/self/status") if line.startswith(kinds)]
            return lines, dict(os.environ), os.listdir("/proc/self/fd")
        before = state()
        from miniclust import Density, _core
        assert state() == before, (state()[0], before[0])
        Density().fit(numpy.eye(30))
        started = ctypes.c_int()
        ctypes.CDLL(_core.__file__).MPI_Initialized(ctypes.byref(started))
        print(started.value, "mpi4py" in sys.modules)
    """)
    assert said == "0 False\n"


def test_ctrl_c_from_another_thread_stops_a_fit() -> None:
    """The other thread runs only if the fit has let go of the GIL, and the fit would not end by itself."""
    said = run_python("""
        import os, signal, threading, time, numpy
        from miniclust import FuzzyCMeans
        points = numpy.random.default_rng(0).random((200_000, 2))
        seeded = threading.Event()
        class Log:
            def write(self, text):
                if text.startswith("seed"):
                    seeded.set()
            def flush(self):
                pass
        def press():
            seeded.wait()
            os.kill(os.getpid(), signal.SIGINT)
        sys.setswitchinterval(1000)
        threading.Thread(target=press).start()
        sys.stderr = Log()
        fuzzy = FuzzyCMeans(clusters=200, tolerance=0, max_iterations=10**9, verbose=True)
        try:
            fuzzy.fit(points)
        except KeyboardInterrupt:
            print("stopped", hasattr(fuzzy, "labels_"), FuzzyCMeans(clusters=2).fit(points[:99]).n_clusters_)
    """)
    assert said == "stopped False 2\n"


def test_threads_take_turns() -> None:
    inputs = [gaussians(500, seed, sigma=2)[0] for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda points: Density().fit(points).strengths_, inputs))
    for points, strengths in zip(inputs, results, strict=True):
        assert_array_equal(strengths, Density().fit(points).strengths_)


def test_each_rank_passes_its_own_rows() -> None:
    pytest.importorskip("mpi4py")
    said = run_python(
        """
        import numpy as np, pytest
        from mpi4py import MPI
        from cases import ESTIMATORS, gaussians
        from miniclust import Density, PowerIteration, neighbor_graph
        from numpy.testing import assert_array_equal
        from sklearn.base import clone
        comm = MPI.COMM_WORLD
        mine = [slice(0, 90), slice(0, 0), slice(90, 300)][comm.rank]
        points = gaussians(300)[0] + [1e8, 0, 0]
        weights = 1 + np.arange(300) % 2
        for estimator in ESTIMATORS:
            whole = clone(estimator).fit(points, sample_weight=weights)
            labels = estimator.fit_predict(points[mine], sample_weight=weights[mine], comm=comm)
            assert_array_equal(labels, whole.labels_[mine])
            if hasattr(whole, "catalogue_"):
                assert_array_equal(estimator.catalogue_.center, whole.catalogue_.center)
        density = ESTIMATORS[0]
        expected = clone(density).fit_predict(points, sample_weight=weights)
        assert_array_equal(density.predict(points, comm=comm), expected)
        with pytest.raises(ValueError, match="fit was on 3 ranks"):
            density.predict(points)
        graph = neighbor_graph(points)
        expected = PowerIteration().fit_predict(graph)[mine]
        assert_array_equal(PowerIteration().fit_predict(graph[mine], comm=comm), expected)
        with pytest.raises(ValueError, match="rank 2"):
            Density().fit("text" if comm.rank == 2 else points, comm=comm)
        with pytest.raises(ValueError, match="row 300"):
            Density().fit(points * (np.nan if comm.rank == 1 else 1), comm=comm)
        print("passed")
        """,
        ranks=3,
    )
    assert said.count("passed") == 3
