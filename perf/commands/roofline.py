"""Measures this machine's ceilings and every method's hot kernels against them. Writes JSON, the
sparse grid paper's Tables 1 and 5 for this machine, and a roofline picture."""

import argparse
import shlex
import statistics

from kit.output import save, spread, table
from kit.pictures import bandwidths, draw_roofline
from kit.programs import Build, Report, add_build_options, stage
from kit.workloads import WORKLOADS, Workload

# Table 1's operations and instruction-mix limit; Table 5's GFLOP/s on the P100 and on the Xeons.
PAPER = {
    "rhs": ("6 N m d", "67%", "4,584 (48%)", "1,177 (61%)"),
    "matvec": ("14 N^2 d", "64%", "4,090 (43%)", "919 (48%)"),
    "neighbors": ("3 m^2 d", "83%", "5,474 (58%)", "852 (44%)"),
    "prune": ("6 m N (k + 1) d", "67%", "5,360 (56%)", "1,265 (66%)"),
}
# The GPU instructions that a pair takes in each dimension; see core/sparse_grid/streaming.
OPERATIONS_PER_INSTRUCTION = {"rhs": 6 / 2, "matvec": 14 / 8, "neighbors": 3 / 2, "prune": 6 / 2}
# The streaming kernels are timed warm, and the sample's few events cannot fill a machine.
TIMED = [
    name for name, workload in WORKLOADS.items() if workload.data and name not in ("streaming", "fcm_auto")
]


def time_stages(build: Build, group: str, workload: Workload, scale: float, repeats: int) -> list[Report]:
    """The stages that count their work, over several runs after one to warm up."""
    arguments = workload.arguments(scale * (workload.gpu_scale if build.on_gpu else 1))
    reports = [build.run(*arguments) for _ in range(repeats + 1)][1:]
    for report in reports:
        workload.check(group, report)
    counted = [entry for entry in reports[0]["stages"] if entry["flops"] > 0 and entry["bytes"] > 0]
    return [
        {"group": group, "arguments": arguments}
        | {key: entry[key] for key in ("name", "flops", "bytes", "iterations")}
        | {"seconds": [stage(report, entry["name"])["seconds"] for report in reports]}
        for entry in counted
    ]


def nearest_roof(kernel: Report, ceilings: Report) -> str:
    """The share of the lowest roof above the kernel. One that outruns memory works in a cache."""
    arithmetic = kernel["flops"] / ceilings["fma_double" if kernel.get("double") else "fma_single"]
    for level, bandwidth in bandwidths(ceilings).items():  # noqa: B007
        traffic = kernel["bytes"] / bandwidth
        if traffic <= kernel["median"]:
            break
    return f"{max(arithmetic, traffic) / kernel['median']:.0%} of {'FMA' if arithmetic > traffic else level}"


def paper_tables(streaming: list[Report], peak: float) -> list[str]:
    sizes = "m = {points:,.0f}, N = {grid_points:,.0f}, d = {dimensions:.0f}, k = {neighbors:.0f}".format(
        **streaming[0]
    )
    first = [
        [
            k["name"],
            PAPER[k["name"]][0],
            k["flops"],
            k["flops"] / k["bytes"],
            PAPER[k["name"]][1],
            f"{OPERATIONS_PER_INSTRUCTION[k['name']] / 2:.0%}",
        ]
        for k in streaming
    ]
    fifth = [
        [
            k["name"],
            k["flops"] / k["median"] / 1e9,
            f"{k['flops'] / k['median'] / peak:.0%}",
            *PAPER[k["name"]][2:],
        ]
        for k in streaming
    ]
    return [
        table(
            f"Table 1: {sizes}",
            ["kernel", "operations", "count", "per byte of memory", "paper's limit", "our limit on a GPU"],
            first,
        ),
        table("Table 5: GFLOP/s", ["kernel", "here", "of peak", "paper, P100", "paper, 2 Xeons"], fifth),
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the workloads' points")
    parser.add_argument(
        "--streaming", nargs="*", default=[], metavar="KEY=VALUE", help="for miniclust-bench streaming"
    )
    parser.add_argument("--events", help="a file of your own calorimeter events, to time too")
    parser.add_argument(
        "--workloads", nargs="*", choices=WORKLOADS, default=TIMED, metavar="NAME", help="what to run"
    )


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)

    # A ceiling is the best that was seen.
    ceilings = {
        run["name"]: max(run["flops"], run["bytes"]) / min(run["seconds"]) for run in build.bench("ceilings")
    }
    streaming: list[Report] = [
        run | {"group": "streaming"}
        for run in build.bench("streaming", f"repeats={options.repeats}", *options.streaming)
    ]
    kernels = list(streaming)
    workloads = {name: WORKLOADS[name] for name in options.workloads}
    if options.events:
        workloads["events"] = Workload(shlex.join(["method=calorimeter", f"input.file={options.events}"]))
    for name, workload in workloads.items():
        kernels += time_stages(build, name, workload, options.scale, options.repeats)

    rows = []
    for kernel in kernels:
        seconds = kernel["median"] = statistics.median(kernel["seconds"])
        rates = [kernel["flops"] / seconds / 1e9, kernel["bytes"] / seconds / 1e9]
        rows.append(
            [
                kernel["group"],
                kernel["name"],
                seconds,
                f"{spread(kernel['seconds']):.0%}",
                *rates,
                nearest_roof(kernel, ceilings),
            ]
        )
    tables = [
        table(
            "Ceilings",
            ["single GFLOP/s", "double GFLOP/s", *(f"{level} GB/s" for level in bandwidths(ceilings))],
            [
                [
                    rate / 1e9
                    for rate in (
                        ceilings["fma_single"],
                        ceilings["fma_double"],
                        *bandwidths(ceilings).values(),
                    )
                ]
            ],
        ),
        table("Kernels", ["workload", "stage", "median s", "spread", "GFLOP/s", "GB/s", "roof"], rows),
        *paper_tables(streaming, ceilings["fma_double" if streaming[0]["double"] else "fma_single"]),
    ]
    save(options.out, "roofline", build, {"ceilings": ceilings, "kernels": kernels}, tables)
    draw_roofline(options.out / "roofline.png", build.describe(), ceilings, kernels)
