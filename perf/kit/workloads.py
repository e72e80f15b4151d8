"""One run for each method and kernel family, at any size, on generated data."""

from dataclasses import dataclass


def gaussians(
    points: int,
    dimensions: int = 10,
    clusters: int = 10,
    sigma: float = 0.05,
    separation: float = 7,
    noise: float = 0,
) -> str:
    return (
        f"input.generate={{points: {points}, dimensions: {dimensions}, clusters: {clusters}, "
        f"sigma: {sigma}, separation: {separation}, noise: {noise}}}"
    )


def figure(shape: str, points: int) -> str:
    return f"input.generate={{shape: {shape}, points: {points}}}"


CLUSTERS_OF_SHAPE = {"moons": 2, "circles": 3, "gaussians": 4, "cassini": 3, "shapes": 4, "smiley": 4}


@dataclass(frozen=True)
class Workload:
    points: int  # At scale 1, which takes one core up to a second.
    gpu_scale: float  # That fills a GPU.
    least_ari: float
    settings: str
    dimensions: int = 10  # Ten gaussians as in the sparse grid paper, or in the plane four fixed ones.
    noise: float = 0
    spreads_over_ranks: bool = True

    def arguments(self, scale: float) -> list[str]:
        points = round(self.points * scale)
        data = (
            figure("gaussians", points)
            if self.dimensions == 2
            else gaussians(points, self.dimensions, noise=self.noise)
        )
        return [data, *self.settings.split()]


_GRID = "method=sparse_grid sparse_grid.lambda=1e-5 sparse_grid.cg_tolerance=1e-2 sparse_grid.neighbors=6"
WORKLOADS = {
    "density": Workload(100_000, 100, 0.9, "method=density", dimensions=3, noise=0.02),
    "dbscan": Workload(200_000, 50, 0.9, "method=dbscan dbscan.radius=0.02 dbscan.min_points=10", dimensions=3, noise=0.02),
    "sparse_grid": Workload(50_000, 40, 0.9, f"{_GRID} sparse_grid.level=6", noise=0.02),
    "streaming": Workload(
        10_000,
        20,
        0.5,
        f"{_GRID} sparse_grid.level=4 sparse_grid.kernels=streaming sparse_grid.bins=8",
        noise=0.02,
    ),
    "fcm": Workload(
        200_000,
        50,
        0.99,
        "method=fcm fcm.clusters=10 fcm.tolerance=0 fcm.max_iterations=30 output.memberships=false",
    ),
    "dfcm": Workload(2_000, 1, 0.9, "method=dfcm", dimensions=2, spreads_over_ranks=False),
    "pic": Workload(45_000, 22, 0.99, "method=pic pic.clusters=4", dimensions=2),
    "pic_rbf": Workload(
        6_000, 7.5, 0.99, "method=pic pic.clusters=4 pic.affinity=rbf pic.width=0.3", dimensions=2
    ),
    "pic_cosine": Workload(
        500_000,
        40,
        0.2,
        "method=pic pic.clusters=10 pic.affinity=cosine pic.iteration=classic pic.max_iterations=3",
    ),
}
