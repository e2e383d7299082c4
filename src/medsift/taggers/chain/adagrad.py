"""The fast trainer: AdaGrad, a sentence at a time, with feature dropout and a step that falls to zero."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from medsift.arrays import Bools, Floats, Ints
from medsift.jit import as_int, kernel
from medsift.taggers.chain.gradient import (
    Active, Examples, add_move_gradient, list_rows, scratch_for, sentence_loss,
)  # fmt: skip
from medsift.taggers.chain.lanes import (
    LANES,
    divide,
    load,
    multiply,
    multiply_add,
    root,
    spread,
    store,
    total,
    add,
    subtract,
)
from medsift.taggers.chain.lattice import Chain, Lattice, new_chain, refresh_odds


class Schedule(NamedTuple):
    epochs: int
    rate: float = 0.1
    move_rate: float = 0.1
    dropout: float = 0.3
    eps: float = 0.1
    negligible: float = 0.01
    easy: float = 0.05
    revisit: float = 0.3
    per_row: bool = True


@kernel
def _epoch(
    examples: Examples, order: Ints, keep: Bools, schedule: Schedule, begin: float, end: float, costs: Floats,
    sharing: Floats, weights: Floats, squares: Floats, all_squares: Floats, chain: Chain, move_squares: Floats,
    move_gradient: Floats, active: Active, lattice: Lattice, losses: Floats,
) -> None:  # fmt: skip
    gradients, steps, width = lattice.scores, lattice.backward, weights.shape[1]
    draw = 0
    for visit in range(len(order)):
        first, stop = as_int(examples.sentences[order[visit]]), as_int(examples.sentences[order[visit] + 1])
        draw = list_rows(examples, first, stop, keep, draw, active)
        loss = sentence_loss(
            weights, 1 / (1 - schedule.dropout), costs, chain, examples.states, first, stop, active, lattice
        )
        losses[order[visit]] = loss
        if loss < schedule.negligible:
            continue
        pace = begin + (end - begin) * visit / len(order)
        rate = np.float32(-schedule.rate * pace)
        for token in range(stop - first):
            if gradients[token, examples.states[first + token]] > -schedule.negligible:
                continue
            sums = spread(0)
            for lane in range(0, width, LANES):
                step = spread(0)
                for state in range(len(sharing)):
                    step = multiply_add(gradients[token, state], load(sharing, state, lane), step)
                store(steps, token, lane, step)
                sums = multiply_add(step, load(gradients, token, lane), sums)
            square = total(sums)
            for entry in range(active.starts[token], active.starts[token + 1]):
                row = np.uint64(active.rows[np.uint64(entry)])
                if schedule.per_row:
                    squares[row] += square
                    size = rate / np.sqrt(squares[row])
                    for lane in range(0, width, LANES):
                        store(
                            weights, row, lane, multiply_add(load(steps, token, lane), size, load(weights, row, lane))
                        )
                else:
                    for lane in range(0, width, LANES):
                        step = load(steps, token, lane)
                        sq = multiply_add(step, step, load(all_squares, row, lane))
                        store(all_squares, row, lane, sq)
                        store(weights, row, lane, multiply_add(divide(step, root(sq)), rate, load(weights, row, lane)))
        if schedule.move_rate > 0:
            add_move_gradient(chain, lattice, examples.states, first, stop, move_gradient)
            for source in range(len(chain.reverse_odds)):
                for lane in range(0, width, LANES):
                    gradient = load(move_gradient, source, lane)
                    sums = multiply_add(gradient, gradient, load(move_squares, source, lane))
                    step = multiply(divide(gradient, root(sums)), schedule.move_rate * pace)
                    store(chain.moves, source, lane, subtract(load(chain.moves, source, lane), step))
                    store(move_squares, source, lane, sums)
                    store(move_gradient, source, lane, 0)
            refresh_odds(chain)


def train(
    examples: Examples, weights: Floats, squares: Floats, moves: Floats, costs: Floats, sharing: Floats,
    schedule: Schedule, seed: int, progress: Callable[[int, int], None],
) -> None:  # fmt: skip
    random = np.random.default_rng(seed)
    chain, move_squares, move_gradient = new_chain(moves), np.ones_like(moves), np.zeros_like(moves)
    active, lattice = scratch_for(examples, weights.shape[1])
    losses = np.full(len(examples.sentences) - 1, np.inf, np.float32)
    all_squares = np.full_like(weights[: 0 if schedule.per_row else None], schedule.eps)
    for epoch in range(schedule.epochs):
        due = np.flatnonzero((losses > schedule.easy) | (random.random(len(losses)) < schedule.revisit))
        keep = random.random(1 << 16, np.float32) >= schedule.dropout
        begin, end = 1 - epoch / schedule.epochs, 1 - (epoch + 1) / schedule.epochs
        _epoch(
            examples, random.permutation(due).astype(np.int32), keep, schedule, begin, end, costs, sharing, weights,
            squares, all_squares, chain, move_squares, move_gradient, active, lattice, losses,
        )  # fmt: skip
        progress(epoch + 1, schedule.epochs)
