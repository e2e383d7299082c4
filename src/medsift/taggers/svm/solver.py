"""One two-class machine, by coordinate ascent on its dual: hinge loss and an unpenalised bias, as in libsvm.

A free bias makes the coefficients sum to zero. That is met by the method of multipliers, so one coefficient can move
at a time. Copies of a vector share a coefficient, so copies with opposite labels cancel in one step.
"""

from typing import NamedTuple

import numpy as np

from medsift.arrays import Doubles, Floats, Ints
from medsift.jit import helper, kernel
from medsift.taggers.svm.expansion import (
    PAIR,
    SINGLE,
    Expansion,
    Workspace,
    cell_count,
    expansion_of,
    find_cells,
    find_neighbours,
    workspace,
)
from medsift.taggers.svm.vectors import Subset, Vectors

_MOST_EPOCHS = 2000
_CELLS_PER_VECTOR = 48
_PENALTY = 0.25  # On the sum of the coefficients, as a share of a vector's kernel with itself.


class Problem(NamedTuple):
    """A value for each vector."""

    lows: Doubles  # The least coefficient: -C times the copies in the negative class.
    highs: Doubles  # The greatest: C times the copies in the positive class.
    priors: Doubles  # What an earlier model adds to the margin.
    coefficients: Doubles  # Where to start, and then the answer.


def solve(
    members: Subset, problem: Problem, degree: int, bias: float | None, tolerance: float, seed: int
) -> tuple[float, Floats]:
    """Fill in the coefficients, and return the bias and the weights: for degree 1, those of the subset's features.

    `bias` is where the bias starts, or None for no bias. No margin ends further than `tolerance` from where it belongs.
    """
    sizes = np.diff(members.vectors.starts)
    norms = (1.0 + sizes) ** degree - 1
    expansion, work, cells = None, None, len(members.features)
    if degree > 1:
        expansion = expansion_of(members, degree, _CELLS_PER_VECTOR * len(sizes))
        work, cells = workspace(int(sizes.max()), len(sizes), expansion.common), cell_count(expansion.common)
    weights = np.zeros(cells, np.float32)
    penalty = 0.0 if bias is None else _PENALTY * (1 + float(norms.mean()))
    order = np.arange(len(sizes), dtype=np.int32)
    found = _ascend(
        members.vectors, expansion, work, problem, norms, weights, order, bias or 0.0, penalty, tolerance, seed
    )
    return found, weights


@helper
def _cells_of(features: Ints, expansion: Expansion | None, work: Workspace) -> tuple[Ints, int]:
    if expansion is None:
        return features, 0
    singles, count = find_cells(expansion, features, work)
    return work.cells[:count], singles


@helper
def _total(weights: Floats, cells: Ints) -> float:
    # Four sums, since each addition would otherwise wait for the last.
    first = second = third = fourth = np.float32(0)
    for group in range(len(cells) // 4):
        first += weights[np.uint32(cells[4 * group])]
        second += weights[np.uint32(cells[4 * group + 1])]
        third += weights[np.uint32(cells[4 * group + 2])]
        fourth += weights[np.uint32(cells[4 * group + 3])]
    for cell in cells[len(cells) // 4 * 4 :]:
        first += weights[cell]
    return float(first + second + third + fourth)


@helper
def _raise(weights: Floats, cells: Ints, singles: int, step: float) -> None:
    """Without singles there are no pairs either, unless the kernel is linear."""
    for cell in cells[:singles]:
        weights[np.uint32(cell)] += np.float32(SINGLE * step)
    amount = np.float32(PAIR * step if singles else step)
    for cell in cells[singles:]:
        weights[np.uint32(cell)] += amount


@kernel
def _ascend(
    vectors: Vectors, expansion: Expansion | None, work: Workspace, problem: Problem, norms: Doubles, weights: Floats,
    order: Ints, bias: float, penalty: float, tolerance: float, seed: int,
) -> float:  # fmt: skip
    coefficients, balance = problem.coefficients, 0.0
    for vector in range(len(order)):
        if coefficients[vector] != 0:
            features = vectors.features[vectors.starts[vector] : vectors.starts[vector + 1]]
            cells, singles = _cells_of(features, expansion, work)
            _raise(weights, cells, singles, coefficients[vector])
            balance += coefficients[vector]

    active, last_worst, random = len(order), np.inf, np.uint64(seed)
    for _ in range(_MOST_EPOCHS):
        for place in range(active):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = place + np.int64((random >> np.uint64(32)) * np.uint64(active - place) >> np.uint64(32))
            order[place], order[other] = order[other], order[place]
        was_whole, worst, kept = active == len(order), 0.0, 0
        for place in range(active):
            vector = order[place]
            features = vectors.features[vectors.starts[vector] : vectors.starts[vector + 1]]
            cells, singles = _cells_of(features, expansion, work)
            margin = problem.priors[vector] + bias + penalty * balance + _total(weights, cells)
            if expansion is not None:
                for near in range(find_neighbours(expansion, features, work)):
                    margin += work.gains[near] * coefficients[np.uint32(work.neighbours[near])]

            # The dual rises with slope 1 up to low + high, where every copy is at its bound, and then falls.
            old, low, high = coefficients[vector], problem.lows[vector], problem.highs[vector]
            curvature = max(norms[vector] + penalty, 1.0)
            wanted = min(old + (1 - margin) / curvature, max(old - (1 + margin) / curvature, low + high))
            new = min(max(wanted, low), high)
            if new != old:
                _raise(weights, cells, singles, new - old)
                coefficients[vector], balance = new, balance + new - old
                worst = max(worst, abs(new - old) * curvature)
            # One that is pressed hard against its bound sits out until the rest have settled.
            if new != old or abs(wanted - new) * curvature <= last_worst:
                order[place], order[kept] = order[kept], vector
                kept += 1
        bias += penalty * balance
        active, last_worst = kept, max(worst, abs(penalty * balance))
        if last_worst <= tolerance:
            if was_whole:
                break
            active, last_worst = len(order), tolerance
    return bias
