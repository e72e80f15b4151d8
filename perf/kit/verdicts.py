"""What counts as a changed result, as more work and as a slowdown."""

import math
from collections.abc import Sequence

from kit.checks import Check, verdict
from kit.programs import Report

RESULT_FIELDS = ("points", "dimensions", "clusters", "noise_points", "pairs", "converged", "ari")
RISK = 0.002  # Of each bound being wrong, at one look.


def results_of(report: Report) -> Report:
    """The outcome in a report, with a calorimeter's mean mass and miss."""
    scores = report["score"] if isinstance(report.get("score"), dict) else {}
    return {field: report[field] for field in RESULT_FIELDS if field in report} | {
        field: scores[field] for field in ("exact_count", "mass_mean", "position_error") if field in scores
    }


def compare_results(before: Report, after: Report, of_scores: float, of_counts: float = 0) -> list[Check]:
    """Compares the fields that `before` has, within relative tolerances."""
    checks = []
    for field, old in before.items():
        new = after.get(field)
        tolerance = of_scores if isinstance(old, float) else of_counts
        same = old == new or (
            old is not None and new is not None and math.isclose(old, new, rel_tol=tolerance)
        )
        checks.append(verdict(field, same, f"changed from {old} to {new}" if old != new else ""))
    return checks


def counted_work(report: Report) -> dict[str, float]:
    """The sum over the stages shows work that has moved to a new one."""
    stages = report["stages"]
    work = {f"{s['name']} {unit}": s[unit] for s in stages for unit in ("flops", "bytes")}
    work["all flops"] = sum(s["flops"] for s in stages)
    return {name: count for name, count in work.items() if count > 0}


def compare_work(before: dict[str, float], after: dict[str, float], allowed: float) -> list[Check]:
    ratios = {name: after.get(name, 0) / count for name, count in before.items()}
    return [
        verdict(name, ratio <= 1 + allowed, f"changed by {ratio - 1:+.1%}") for name, ratio in ratios.items()
    ]


def median_bounds(ratios: Sequence[float]) -> tuple[float, float]:
    """Bounds on the true median from the sign test, which assumes nothing about the noise."""
    count = len(ratios)
    outside, chance = 0, 0.5**count
    while chance <= RISK:
        outside += 1
        chance += math.comb(count, outside) * 0.5**count
    if outside == 0:
        return 0, math.inf
    ordered = sorted(ratios)
    return ordered[outside - 1], ordered[-outside]


def judge_time(ratios: Sequence[float], margin: float) -> str:
    """'slower' if surely by over half the margin and likely by all of it, 'same' if surely within it."""
    low, high = median_bounds(ratios)
    if high < 1 + margin:
        return "same"
    if low > 1 + margin / 2 and sorted(ratios)[len(ratios) // 2] > 1 + margin:
        return "slower"
    return "undecided"
