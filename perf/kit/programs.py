"""Runs a build of miniclust and reads what it reports."""

import argparse
import importlib.util
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
# miniclust-perf sets these for the build folder that it is in.
BUILD = Path(os.environ.get("MINICLUST_BUILD", SOURCE / "build"))
LAUNCHER = os.environ.get("MINICLUST_MPIEXEC", "mpiexec -n")
PARTS = "miniclust-bench miniclust-empty miniclust-rules miniclust_tool"
Report = dict[str, Any]


class RunError(SystemExit):
    """A program has failed. Unless this is caught, it ends the command with the program's messages."""

    def __init__(self, line: list[str], status: int, messages: str) -> None:
        super().__init__(f"{shlex.join(line)} exited with {status}:\n{messages}")
        self.status = status
        self.reason = f"exited with {status}: {(messages.strip().splitlines() or ['no message'])[-1]}"


def install_advice(module: str) -> str:
    return (
        f"{module} is missing; first run: {sys.executable} -m pip install -r {SOURCE}/perf/requirements.txt"
    )


def require_module(module: str) -> None:
    """Says so at once if a package is missing that is imported only later."""
    if importlib.util.find_spec(module) is None:
        sys.exit(install_advice(module))


def available_cores() -> int:
    return len(os.sched_getaffinity(0))


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, os.uname().machine)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def stage(report: Report, name: str) -> Report:
    (found,) = [entry for entry in report["stages"] if entry["name"] == name]
    return dict(found)


@dataclass
class Build:
    """`location` is a build or install folder, or the miniclust executable."""

    location: Path
    threads: int = 1
    launcher: str = LAUNCHER
    environment: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.program = (
            self.location / "bin/miniclust" if self.location.is_dir() else self.location
        ).absolute()
        if not self.program.is_file():
            sys.exit(f"{self.program} does not exist; name a build folder or the miniclust executable")
        self._scratch = tempfile.TemporaryDirectory(prefix="miniclust-perf-")
        self.scratch = Path(self._scratch.name)
        self.result = self.scratch / "result.h5"

    def part(self, target: str) -> Path:
        """A program or library of perf/, which the quickstart does not build."""
        folder = self.program.parents[1]
        path = (
            folder / f"lib/lib{target}.so" if target == "miniclust_tool" else self.program.with_name(target)
        )
        if not path.is_file():
            sys.exit(f"{target} is not built; first run: cmake --build {folder} --target {PARTS}")
        return path

    def call(self, command: Iterable[object], ranks: int = 1, cap: float | None = None) -> str:
        line = [*(shlex.split(self.launcher) + [str(ranks)] if ranks > 1 else []), *map(str, command)]
        settings = {
            "OMP_PROC_BIND": "false",
            **os.environ,
            "OMP_NUM_THREADS": str(self.threads),
            **self.environment,
        }
        done = subprocess.run(line, env=settings, capture_output=True, text=True, check=False, timeout=cap)
        if done.returncode != 0:
            raise RunError(line, done.returncode, done.stderr)
        return done.stdout

    def run(self, *settings: object, ranks: int = 1, cap: float | None = None) -> Report:
        """The report of `miniclust run`, with the whole process's `cpu_seconds` and `wall_seconds` added.
        The result stays in self.result until the next run. It raises TimeoutExpired after `cap` seconds."""
        report = self.scratch / "report.json"
        before, start = children_cpu_seconds(), time.perf_counter()
        self.call(
            [self.program, "run", *settings, f"output.file={self.result}", f"output.report={report}"],
            ranks,
            cap,
        )
        times = {"cpu_seconds": children_cpu_seconds() - before, "wall_seconds": time.perf_counter() - start}
        return dict(json.loads(report.read_text()), **times)

    def generate(self, data: str) -> Path:
        path = self.scratch / "points.h5"
        self.call([self.program, "generate", data, f"output.file={path}"])
        return path

    def bench(self, *arguments: object) -> list[Report]:
        lines = self.call([self.part("miniclust-bench"), *arguments]).splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    @cached_property
    def machine(self) -> Report:
        report = self.run("method=pic", "input.generate.points=100", "pic.clusters=4")
        facts = {key: report[key] for key in ("version", "commit", "backend", "device", "threads")}
        provenance = "compiler", "flags", "kokkos_version", "mpi_version", "host", "date", "binding"
        facts |= {key: report[key] for key in provenance if key in report}
        return facts | {"processor": processor_name()}

    @property
    def on_gpu(self) -> bool:
        return bool(self.machine["device"])

    def describe(self) -> str:
        facts = self.machine
        where = facts["device"] or f"{facts['processor']}, {facts['threads']} threads"
        return f"miniclust {facts['version']} ({facts['commit']}), {facts['backend']} on {where}"


def add_clock_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clock",
        choices=["wall", "cpu"],
        default="wall",
        help="cpu suits a busy machine; for miniclust it includes start-up and files",
    )


def add_out_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("perf-results"), help="the folder for the files that it writes"
    )


def add_build_options(parser: argparse.ArgumentParser, threads: int | None = None) -> None:
    parser.add_argument("--build", type=Path, default=BUILD, help="a build folder, or the executable")
    parser.add_argument(
        "--threads", type=int, default=threads or available_cores(), help="threads of each rank"
    )
    add_out_option(parser)
