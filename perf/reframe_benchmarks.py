"""A ReFrame test that runs every `miniclust benchmark` and logs its figure of merit. docs/benchmarks.md
has its variables."""

from typing import Any

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import parameter, run_after, run_before, sanity_function, variable

PROBLEMS = [
    "density",
    "density_cells",
    "density_embeddings",
    "dbscan",
    "dbscan_towns",
    "sparse_grid",
    "fcm",
    "dfcm",
    "pic",
    "calorimeter",
]


@rfm.simple_test
class MiniclustBenchmark(rfm.RunOnlyRegressionTest):
    problem = parameter(PROBLEMS)
    size = variable(str, value="ci")
    scale = variable(float, value=1.0)

    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    executable = "miniclust"
    sourcesdir = None
    keep_files = ["report.json"]
    tags = {"miniclust", "benchmark"}

    @run_after("init")
    def choose_problem(self) -> None:
        sizes = [f"benchmark.size={self.size}", f"benchmark.scale={self.scale}"]
        self.executable_opts = ["benchmark", self.problem, *sizes, "output.report=report.json"]

    @run_before("run")
    def give_threads_their_cores(self) -> None:
        if self.num_cpus_per_task:
            self.env_vars["OMP_NUM_THREADS"] = str(self.num_cpus_per_task)

    @sanity_function
    def is_verified_on_all_ranks(self) -> Any:
        ranks = sn.extractsingle(r"ranks: (\d+),", self.stdout, 1, int)
        return sn.all([sn.assert_found(r"^verified: yes$", self.stdout), sn.assert_eq(ranks, self.num_tasks)])

    @run_before("performance")
    def read_figure_of_merit(self) -> None:
        figure = sn.extractsingle(r"^figure of merit: (\S+) ", self.stdout, 1, float)
        unit = "events/s" if self.problem == "calorimeter" else "points/s"
        self.perf_variables = {"figure_of_merit": sn.make_performance_function(figure, unit)}
