"""Scores as plain text."""

from collections.abc import Mapping, Sequence

from medsift.scoring.scores import Figures, Scores

Interval = tuple[float, float]
FIGURE_HEADINGS = ("precision", "recall", "F1", "gold", "predicted", "correct")


def text_table(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Rows in columns. The first `left` columns are flush left, the rest flush right; floats get two decimals."""
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(widths[n]) if n < left else cell.rjust(widths[n]) for n, cell in enumerate(row)).rstrip()
        for row in cells
    )


def score_table(scores: Scores, intervals: Sequence[Mapping[str, Interval]] | None = None) -> str:
    """A row for each type, then micro and macro. `intervals`, from `bootstrap`, adds the interval of each F1."""
    named: list[tuple[str, Figures]] = [*scores.types.items(), ("micro", scores.micro), ("macro", scores.macro)]
    rows: list[list[object]] = [["type", *FIGURE_HEADINGS], *([name, *figures] for name, figures in named)]
    rows[-1][4:] = [""] * 3
    if intervals is not None:
        ranges = ["{:.2f} to {:.2f}".format(*interval["f1"]) for interval in intervals]
        rows = [[*row, cell] for row, cell in zip(rows, ["F1 95% interval", *ranges], strict=True)]
    return text_table(rows)
