"""Reruns the experiments of the three papers from the decks in inputs/paper, at a size that fits this
machine, and prints our figures beside theirs."""

import argparse
import statistics
from pathlib import Path

from kit.output import Table, save_tables
from kit.programs import SOURCE, Build, add_build_options
from kit.workloads import CLUSTERS_OF_SHAPE

DECKS = SOURCE / "inputs/paper"

# Points, ARI (Table 4) and time (section 6).
SPARSE_GRID = {
    "1M-10C": (10**6, 1.0, "under 20 s, P100"),
    "1M-100C": (10**6, 0.85, "248 s, P100"),
    "10M-10C": (10**7, 1.0, None),
    "10M-100C": (10**7, 0.90, "1,162 s, P100"),
    "10M-3C": (10**7, None, "100 s, 32 P100s"),
    "100M-3C": (10**8, None, "1,198 s, 128 P100s"),
}
# Table 2: seconds on a K40m.
PIC_SECONDS = {
    "moons": {15000: 3.99, 30000: 18.0, 45000: 45.07},
    "circles": {15000: 4.03, 30000: 18.03, 45000: 45.9},
}
SAMPLE_SHARES = [step / base for base in (10_000, 1000) for step in range(1, 10)]


def sparse_grid(build: Build, options: argparse.Namespace) -> list[Table]:
    most = options.points or (10**7 if build.on_gpu else 100_000)
    rows: list[list[object]] = []
    for name, (points, ari, time) in SPARSE_GRID.items():
        ours = build.run(DECKS / f"sparse_grid_{name}.yaml", f"input.generate.points={min(points, most)}")
        rows.append([name, ours["points"], ours["clusters"], ours["ari"], ari, ours["compute_seconds"], time])
    return [
        (
            "Sparse grid clustering",
            ["set", "points here", "clusters", "ARI", "paper's ARI", "seconds", "paper's time"],
            rows,
        )
    ]


def shape_settings(shape: str) -> list[str]:
    return [f"input.generate.shape={shape}", f"pic.clusters={CLUSTERS_OF_SHAPE[shape]}"]


def pic(build: Build, options: argparse.Namespace) -> list[Table]:
    speed: list[list[object]] = []
    for shape, sizes in PIC_SECONDS.items():
        for points, seconds in sizes.items():
            settings = [*shape_settings(shape), f"input.generate.points={points}"]
            paper, default = (
                build.run(DECKS / deck, *settings) for deck in ("pic_speed.yaml", "pic_shapes.yaml")
            )
            speed.append(
                [
                    shape,
                    points,
                    seconds,
                    paper["compute_seconds"],
                    paper["peak_bytes"] / 1e6,
                    paper["ari"],
                    default["compute_seconds"],
                    default["ari"],
                ]
            )

    shapes = ["cassini", "gaussians", "shapes", "smiley"]
    quality: list[list[object]] = []
    for share in SAMPLE_SHARES:
        quality.append([f"{share:.2%}"])
        for shape in shapes:
            settings = [*shape_settings(shape), f"pic.subsample={share}"]
            runs = [
                build.run(DECKS / "pic_subsample.yaml", *settings, f"seed={seed}")
                for seed in range(options.seeds)
            ]
            scores = [[run[index] for run in runs] for index in ("ari", "jaccard")]
            quality[-1].append(
                " / ".join(f"{statistics.mean(s):.2f} ({statistics.pstdev(s):.2f})" for s in scores)
            )
    return [
        (
            "Power iteration, experiment I",
            ["set", "points", "paper's s", "its set-up here, s", "MB", "ARI", "default, s", "ARI"],
            speed,
        ),
        (
            "Power iteration, experiment II: ARI / Jaccard (deviation). The paper: no significant change",
            ["sample", *shapes],
            quality,
        ),
    ]


def calorimeter(build: Build, options: argparse.Namespace) -> list[Table]:
    def score(deck: str, events: str, *settings: str) -> dict:
        return dict(
            build.run(
                DECKS / f"calorimeter_{deck}.yaml", f"input.file={options.showers / events}", *settings
            )["score"]
        )

    counts: list[list[object]] = []
    for name, deck, events, paper in (
        (
            "eight photons, FCM as printed",
            "eight_photons_literal_fcm",
            "eight_photons.h5",
            "2 clusters in its example",
        ),
        (
            "eight photons, dFCM as printed",
            "eight_photons_literal_dfcm",
            "eight_photons.h5",
            "80% within one",
        ),
        ("eight photons", "eight_photons", "eight_photons.h5", None),
        ("two close pi0", "two_pi0", "two_pi0.h5", "4 clusters in its example"),
    ):
        found = score(deck, events)
        counts.append(
            [name, found["events"], f"{found['exact_count']:.0%}", f"{found['within_one']:.0%}", paper]
        )
    by_energy = score("pi0_mass", "pi0.h5", f"calorimeter.calibration={options.showers / 'photons.h5'}")[
        "by_energy"
    ]
    masses = [[row["energy"], row["events"], row.get("mass_mean"), row.get("mass_rms")] for row in by_energy]
    return [
        ("Calorimeter: photon counts", ["experiment", "events", "exact", "within one", "paper"], counts),
        (
            "Calorimeter: the pi0 mass, 135 MeV. The paper shows it in Figure 7 only",
            ["GeV", "events", "mean MeV", "rms MeV"],
            masses,
        ),
    ]


PAPERS = {"sparse_grid": sparse_grid, "pic": pic, "calorimeter": calorimeter}


def add_options(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)
    parser.add_argument(
        "--only", nargs="+", choices=list(PAPERS), default=list(PAPERS), help="papers to rerun"
    )
    parser.add_argument(
        "--points", type=int, help="the most in a sparse grid set; else 10^7 on a GPU and 10^5 on a CPU"
    )
    parser.add_argument("--seeds", type=int, default=10, help="runs for each sample size")
    parser.add_argument(
        "--showers", type=Path, default=SOURCE / "inputs/calorimeter", help="the folder of simulated events"
    )


def run(options: argparse.Namespace) -> None:
    build = Build(options.build, options.threads)
    tables = (table for name in options.only for table in PAPERS[name](build, options))
    save_tables(options.out, "papers", build, tables)
