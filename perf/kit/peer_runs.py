"""One timed run of another package, in a process of its own: peer_runs.py PEER POINTS.h5 SETTINGS_JSON.

Each peer imports its package and warms it up, and returns the work to time. The work returns labels,
or None where there are none to score.
"""

import json
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np

Work = Callable[[], Any]
THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def ckdtree(points: Any, k: int, leafsize: int) -> Work:
    from scipy.spatial import cKDTree

    def work() -> None:
        tree = cKDTree(points, leafsize=leafsize, balanced_tree=False)
        tree.query(points[tree.indices], k + 1, workers=THREADS)  # In tree order, for the cache.

    return work


def pykdtree(points: Any, k: int, leafsize: int) -> Work:
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree

    queries = points[cKDTree(points, balanced_tree=False).indices]  # It does not show its own tree's order.

    def work() -> None:
        KDTree(points, leafsize=leafsize).query(queries, k + 1)

    return work


def faiss_flat(points: Any, k: int) -> Work:
    import faiss

    def work() -> None:
        faiss.knn(points, points, k + 1)

    return work


def sklearn_hdbscan(points: Any, **settings: Any) -> Work:
    from sklearn.cluster import HDBSCAN

    return lambda: HDBSCAN(n_jobs=THREADS, copy=False, **settings).fit_predict(points)


def sklearn_dbscan(points: Any, **settings: Any) -> Work:
    from sklearn.cluster import DBSCAN

    return lambda: DBSCAN(n_jobs=THREADS, **settings).fit_predict(points)


def fast_hdbscan(points: Any, **settings: Any) -> Work:
    from fast_hdbscan import HDBSCAN

    HDBSCAN(min_cluster_size=20, min_samples=5).fit(points[:2000])  # Compiles its kernels.
    return lambda: HDBSCAN(**settings).fit_predict(points)


def sklearn_spectral(points: Any, clusters: int, **settings: Any) -> Work:
    from sklearn.cluster import SpectralClustering

    model = SpectralClustering(
        clusters, affinity="nearest_neighbors", n_jobs=THREADS, random_state=0, **settings
    )
    return lambda: model.fit_predict(points)


def scikit_fuzzy(points: Any, clusters: int, iterations: int) -> Work:
    from skfuzzy import cmeans

    columns = np.ascontiguousarray(points.T)
    # It stops one step short of maxiter.
    return lambda: cmeans(columns, clusters, 1.8, error=0, maxiter=iterations + 1, seed=0)[1].argmax(axis=0)


def on_gpu(points: Any, work: Callable[[Any, Any], Any]) -> Work:
    """`work` gets torch and the points on the GPU. It runs once to warm up."""
    import torch

    x = torch.from_numpy(points).cuda()

    def timed() -> Any:
        labels = work(torch, x)
        torch.cuda.synchronize()
        return labels

    timed()
    return timed


def torch_neighbors(points: Any, k: int) -> Work:
    def work(torch: Any, x: Any) -> None:
        norms = (x * x).sum(1)
        for queries in x.split(max(1, 2**30 // len(x))):
            torch.addmm(norms, queries, x.T, alpha=-2).topk(k + 1, largest=False)

    return on_gpu(points, work)


def torch_fcm(points: Any, clusters: int, iterations: int, compiled: bool) -> Work:
    import torch

    def step(x: Any, centers: Any) -> Any:
        closeness = (((x[:, None] - centers) ** 2).sum(2) + 1e-20) ** (-1 / 0.8)
        weights = (closeness / closeness.sum(1, keepdim=True)) ** 1.8
        return weights.T @ x / weights.sum(0)[:, None]

    advance = torch.compile(step) if compiled else step

    def work(torch: Any, x: Any) -> Any:
        centers = x[:clusters].clone()
        for _ in range(iterations):
            centers = advance(x, centers)
        return torch.cdist(x, centers).argmin(1)

    return on_gpu(points, work)


def torch_dense_pic(points: Any, iterations: int) -> Work:
    def work(torch: Any, x: Any) -> None:
        features = torch.cat([torch.ones_like(x[:, :1]), torch.nn.functional.normalize(x)], 1) / 2**0.5
        affinity = (features @ features.T).fill_diagonal_(0)
        v = degree = affinity.sum(1)
        for _ in range(iterations):
            v = affinity @ (v / v.sum()) / degree

    return on_gpu(points, work)


PEERS: dict[str, Callable[..., Work]] = {
    peer.__name__: peer
    for peer in (
        ckdtree,
        pykdtree,
        faiss_flat,
        sklearn_dbscan,
        sklearn_hdbscan,
        fast_hdbscan,
        sklearn_spectral,
        scikit_fuzzy,
        torch_neighbors,
        torch_fcm,
        torch_dense_pic,
    )
}


def main() -> None:
    from sklearn.metrics import adjusted_rand_score

    name, path, text = sys.argv[1:]
    settings = json.loads(text)
    cap, on_cpu_clock = settings.pop("cap"), settings.pop("clock") == "cpu"
    clock, timer = (
        (time.process_time, signal.ITIMER_PROF) if on_cpu_clock else (time.perf_counter, signal.ITIMER_REAL)
    )
    with h5py.File(path) as file:
        points, truth = file["points"][()], file["labels"][()]
    work = PEERS[name](points, **settings)
    signal.setitimer(timer, cap)  # With no handler, the alarm ends the process even inside a library.
    start = clock()
    labels = work()
    seconds = clock() - start
    signal.setitimer(timer, 0)
    memory = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if name.startswith("torch"):
        memory = sys.modules["torch"].cuda.max_memory_allocated()
        labels = None if labels is None else labels.cpu().numpy()
    ari = None if labels is None else adjusted_rand_score(truth, labels)
    print(json.dumps({"seconds": seconds, "bytes": memory, "ari": ari}))


if __name__ == "__main__":
    main()
