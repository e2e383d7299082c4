"""The machines laid out so that one pass over a token gives all of one state's margins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from medsift.arrays import Floats, Ints, Keys, Longs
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
from medsift.taggers.svm.intrinsics import add_rows, aligned_zeros, padded
from medsift.taggers.svm.machines import Duel, Machines
from medsift.taggers.svm.vectors import Vectors, bounds, subset

_BYTES_PER_SUPPORT_VECTOR = 2500  # For the cells. More is quicker, up to a point.
_MOST_BYTES = 1 << 28  # For one state's cells.


class Linear(NamedTuple):
    biases: Floats  # A row for each state.
    rows: Ints  # For each state and feature, its row of `weights`. Row 0 is zeros.
    weights: Floats


class Polynomial(NamedTuple):
    """An `Expansion` for each state, over the support vectors of its duels, joined end to end."""

    biases: Floats
    degree: int
    commons: Longs
    ranks: Ints
    edges: Longs  # For each state, where its part begins in each of the next five arrays.
    posting_starts: Longs
    postings: Ints
    bits: Keys
    entry_starts: Longs  # A member has an entry for each duel that it supports.
    cells: Floats
    columns: Ints
    coefficients: Floats


class Tables(NamedTuple):
    """One of the two is None, so that Numba compiles only what the model needs."""

    linear: Linear | None
    polynomial: Polynomial | None

    def workspace(self, features: int) -> Workspace:
        if self.polynomial is None:
            return workspace(features, 0, 0)
        members = int(np.diff(self.polynomial.edges[:, 3]).max())
        return workspace(features, members, int(self.polynomial.commons.max()))


def tables_of(machines: Machines, states: Sequence[int]) -> Tables:
    """Tables for these states, numbered by their place in the list."""
    duels = [machines.duels_of(state) for state in states]
    biases = np.zeros((len(states), padded(machines.states)), np.float32)
    biases[:, : machines.states] = [[duel.bias for duel in own] for own in duels]
    if machines.degree == 1:
        return Tables(_linear(machines, duels, biases), None)
    return Tables(None, _polynomial(machines, duels, biases))


def _entries(duels: Sequence[Duel]) -> tuple[Ints, Ints, Floats]:
    columns = np.arange(len(duels), dtype=np.int32).repeat([len(duel.items) for duel in duels])
    return np.concatenate([duel.items for duel in duels]), columns, np.concatenate([duel.weights for duel in duels])


def _linear(machines: Machines, duels: Sequence[Sequence[Duel]], biases: Floats) -> Linear:
    rows, count, width = np.zeros((len(duels), machines.features), np.int32), 1, biases.shape[1]
    entries = [_entries(own) for own in duels]
    for numbers, (features, _, _) in zip(rows, entries, strict=True):
        used = np.zeros(len(numbers), np.bool_)
        used[features] = True
        distinct = np.flatnonzero(used)
        numbers[distinct] = np.arange(count, count + len(distinct))
        count += len(distinct)
    table = aligned_zeros(count * width)
    for numbers, (features, columns, weights) in zip(rows, entries, strict=True):
        table.reshape(count, width)[numbers[features], columns] = weights
    return Linear(biases, rows, table)


def _polynomial(machines: Machines, duels: Sequence[Sequence[Duel]], biases: Floats) -> Polynomial:
    width, scratch = biases.shape[1], np.full(machines.features, -1, np.int32)
    ranks = np.full((len(duels), machines.features), -1, np.int32)
    parts, supports, all_columns, all_coefficients, entered = [], [], [], [], 0
    for own, own_ranks in zip(duels, ranks, strict=True):
        vectors, columns, coefficients = _entries(own)
        order = np.argsort(vectors, kind="stable")
        members, firsts = np.unique(vectors[order], return_index=True)
        # A state's own support vectors tell how often tagging will ask for it.
        room = min(_BYTES_PER_SUPPORT_VECTOR * len(np.unique(vectors[coefficients > 0])), _MOST_BYTES)
        chosen = subset(machines.support, members, scratch)
        expansion = expansion_of(chosen, machines.degree, room // (4 * width))
        own_ranks[chosen.features] = expansion.ranks
        parts.append((expansion, np.append(firsts, len(vectors)) + entered))
        supports.append(members)
        all_columns.append(columns[order])
        all_coefficients.append(coefficients[order])
        entered += len(vectors)
    pieces = [(part.posting_starts, part.postings, part.bits, entry_starts) for part, entry_starts in parts]
    commons = [part.common for part, _ in parts]
    sizes = [[*map(len, piece), cell_count(common) * width] for piece, common in zip(pieces, commons, strict=True)]
    edges = np.stack([bounds(column) for column in zip(*sizes, strict=True)], axis=1)
    posting_starts, postings, bits, entry_starts = map(np.concatenate, zip(*pieces, strict=True))
    table = Polynomial(
        biases, machines.degree, np.array(commons, np.int64), ranks, edges, posting_starts, postings, bits, entry_starts,
        aligned_zeros(edges[-1, -1]), np.concatenate(all_columns), np.concatenate(all_coefficients),
    )  # fmt: skip
    work = Tables(None, table).workspace(int(np.diff(machines.support.starts).max(initial=0)))
    for state, members in enumerate(supports):
        _fill_cells(table, state, machines.support, members, work)
    return table


@helper
def _part(table: Polynomial, state: int) -> tuple[Expansion, Longs, Floats]:
    at = table.edges[state]
    expansion = Expansion(
        table.degree, table.commons[state], table.ranks[state],
        table.posting_starts[at[0] :], table.postings[at[1] :], table.bits[at[2] :],
    )  # fmt: skip
    return expansion, table.entry_starts[at[3] :], table.cells[at[4] :]


@kernel
def _fill_cells(table: Polynomial, state: int, support: Vectors, members: Ints, work: Workspace) -> None:
    expansion, entry_starts, cells = _part(table, state)
    width = table.biases.shape[1]
    for member, vector in enumerate(members):
        features = support.features[support.starts[vector] : support.starts[vector + 1]]
        singles, count = find_cells(expansion, features, work)
        for entry in range(entry_starts[member], entry_starts[member + 1]):
            column, coefficient = cells[table.columns[entry] :], table.coefficients[entry]
            for place in range(count):
                column[np.uint64(work.cells[place] * width)] += coefficient * np.float32(
                    SINGLE if place < singles else PAIR
                )


@helper
def find_margins(
    linear: Linear | None, polynomial: Polynomial | None, state: int, features: Ints, work: Workspace, margins: Floats
) -> None:
    """The state's margin over each state, for a vector."""
    if linear is not None:
        rows = linear.rows[state]
        for column in range(len(margins)):
            margins[column] = linear.biases[state, column]
        for place in range(len(features)):
            work.ranks[place] = rows[np.uint32(features[place])]
        add_rows(linear.weights, work.ranks[: len(features)], margins)
    if polynomial is not None:
        expansion, entry_starts, cells = _part(polynomial, state)
        for column in range(len(margins)):
            margins[column] = polynomial.biases[state, column]
        add_rows(cells, work.cells[: find_cells(expansion, features, work)[1]], margins)
        for near in range(find_neighbours(expansion, features, work)):
            member, gain = np.uint64(work.neighbours[near]), np.float32(work.gains[near])
            for entry in range(np.uint64(entry_starts[member]), np.uint64(entry_starts[member + np.uint64(1)])):
                margins[np.uint32(polynomial.columns[entry])] += gain * polynomial.coefficients[entry]


@kernel
def _find_all_margins(
    linear: Linear | None,
    polynomial: Polynomial | None,
    vectors: Vectors,
    which: Ints,
    work: Workspace,
    margins: Floats,
) -> None:
    for place, vector in enumerate(which):
        features = vectors.features[vectors.starts[vector] : vectors.starts[vector + 1]]
        find_margins(linear, polynomial, np.int64(0), features, work, margins[place])


def margins_of(machines: Machines, state: int, vectors: Vectors, which: Ints) -> Floats:
    """The state's margin over each state, for each of these vectors."""
    tables = tables_of(machines, [state])
    margins = np.empty((len(which), padded(machines.states)), np.float32)
    most = int((vectors.starts[which + 1] - vectors.starts[which]).max(initial=0))
    _find_all_margins(*tables, vectors, which, tables.workspace(most), margins)
    return margins[:, : machines.states]
