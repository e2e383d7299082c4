"""The SVM of Doan et al. 2012, and their search over its kernel degree and C."""

from collections.abc import Mapping

from medsift.report.plots import Estimate, line_plot
from medsift.report.study import Cell, Plot, Section, Setting, Table
from medsift.scoring import ALL
from medsift.studies.experiment import Experiment, Outcome, System
from medsift.studies.sections import INTERVALS

PAPER_C = 1.0
PAPER_DEGREES = (1, 2, 3, 4, 5)
PAPER_COSTS = tuple(step / 2 for step in range(1, 11))


def svm_system(experiment: Experiment, features: str, degree: int, c: float | None) -> System:
    """It tags from left to right, as the paper's does. The paper's C was not chosen for a linear kernel."""
    cost = float(c) if c is not None else None if degree == 1 else PAPER_C
    options = {"features": features, "degree": degree, "c": cost, "direction": "forward", "seed": experiment.seed}
    return System.of("svm", experiment.types, **options)


def search_section(grid: Mapping[tuple[int, float], Outcome]) -> tuple[Section, str]:
    """The section, and what it found."""
    rows: list[list[Cell]] = []
    series: dict[str, dict[str, Estimate]] = {}
    for (degree, c), outcome in grid.items():
        rows.append([degree, Setting(c), *outcome.figures[ALL][:2], *outcome.f1[ALL], *outcome.costs()[:2]])
        series.setdefault(f"degree {degree}", {})[f"{c:g}"] = outcome.f1[ALL]
    best = max(grid, key=lambda point: grid[point].f1[ALL].value)
    columns = ["Degree", "C", "Precision", "Recall", "F1", "Low", "High", "Training, s", "Tagging, s"]
    remark = "The best is in bold. It was chosen on these folds, so the other tables do not use it."
    blocks: list[Table | Plot] = [
        Plot("F1 by degree and C", line_plot({"": series}, "C"), INTERVALS),
        Table("search", "The grid", columns, rows, remark, {(list(grid).index(best), 4)}),
    ]
    finding = f"The best SVM of the search has degree {best[0]} and C {best[1]:g}: F1 {grid[best].f1[ALL].value:.2f}."
    return Section("Kernel degree and C", "", blocks), finding
