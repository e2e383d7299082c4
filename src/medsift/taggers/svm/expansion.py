"""The polynomial kernel against many support vectors at once, exactly, without visiting most of them.

With m features shared, the kernel less its constant is (1 + m)^d - 1, which for degree 2 is 3 for each shared feature
and 2 for each shared pair. So the common features and their pairs get cells that sum over all the support vectors, and
only the few vectors that share a rare feature are visited, for what the cells miss. This is the splitting of Goldberg
and Elhadad's splitSVM. Above degree 2, every feature counts as rare.
"""

from typing import NamedTuple

import numpy as np

from medsift.arrays import Doubles, Ints, Keys, Longs
from medsift.jit import as_int, helper, kernel
from medsift.taggers.svm.intrinsics import count_bits
from medsift.taggers.svm.vectors import Subset, Vectors, bounds

SINGLE, PAIR = 3, 2
_LEAST_COMMON = 12  # A feature of fewer vectors is cheaper to follow than to give cells.


class Expansion(NamedTuple):
    degree: int
    common: int
    ranks: Ints  # Each feature's rank, the common ones first; -1 if no member has it.
    posting_starts: Longs  # For each rare feature, where its members are listed in `postings`.
    postings: Ints
    bits: Keys  # Each member's common features, as a row of bits.


class Workspace(NamedTuple):
    """Where `expand` leaves its answer, and what it works in."""

    cells: Ints  # The singles come first, then the pairs.
    neighbours: Ints
    gains: Doubles  # The kernel with each neighbour, beyond what the cells give.
    shared: Ints
    ranks: Ints
    bits: Keys


def workspace(features: int, members: int, common: int) -> Workspace:
    """Room for a vector of up to this many features."""
    cells = np.empty(cell_count(min(features, common)), np.int32)
    neighbours, shared = np.zeros((2, members + 1), np.int32)
    bits = np.empty(-(-common // 64), np.uint64)
    return Workspace(cells, neighbours, np.empty(members), shared, np.empty(features, np.int32), bits)


def cell_count(common: int) -> int:
    return common * (common + 1) // 2


def expansion_of(members: Subset, degree: int, cells: int) -> Expansion:
    """An expansion with about `cells` cells at most, in the subset's own feature numbers."""
    worthwhile = int(np.count_nonzero(members.counts >= _LEAST_COMMON)) if degree == 2 else 0
    common = min(worthwhile, int((2 * cells) ** 0.5))
    by_count = np.argsort(-members.counts, kind="stable")
    ranks = np.empty(len(by_count), np.int32)
    ranks[by_count] = np.arange(len(ranks))
    starts = bounds(members.counts[by_count[common:]])
    bits = np.zeros((len(members.vectors.starts) - 1) * -(-common // 64), np.uint64)
    expansion = Expansion(degree, common, ranks, starts, np.empty(starts[-1], np.int32), bits)
    _enter(expansion, members.vectors, starts.copy())
    return expansion


@kernel
def _enter(expansion: Expansion, members: Vectors, ends: Longs) -> None:
    words = (expansion.common + 63) // 64
    for member in range(len(members.starts) - 1):
        for feature in members.features[members.starts[member] : members.starts[member + 1]]:
            rank = expansion.ranks[feature]
            if rank < expansion.common:
                expansion.bits[member * words + rank // 64] |= np.uint64(1) << np.uint64(rank % 64)
            else:
                expansion.postings[ends[rank - expansion.common]] = member
                ends[rank - expansion.common] += 1


@helper
def find_cells(expansion: Expansion, features: Ints, work: Workspace) -> tuple[int, int]:
    """List the cells of a vector. Returns how many are singles, and how many there are in all."""
    bits, ranks = work.bits[: (expansion.common + 63) // 64], work.ranks
    for word in range(len(bits)):
        bits[word] = 0
    for feature in features:
        rank = expansion.ranks[feature]
        if 0 <= rank < expansion.common:
            bits[rank >> 6] |= np.uint64(1) << np.uint64(rank & 63)
    singles = 0
    for word in range(len(bits)):
        left = bits[word]
        while left:
            rest = left & (left - np.uint64(1))
            ranks[singles] = 64 * word + count_bits((left ^ rest) - np.uint64(1))
            left, singles = rest, singles + 1
    count = singles
    for later in range(singles):
        row = as_int(ranks[later]) * (ranks[later] + 1) // 2
        work.cells[later] = row + ranks[later]
        pairs = work.cells[count:]
        for earlier in range(later):
            pairs[earlier] = row + ranks[earlier]
        count += later
    return singles, count


@helper
def find_neighbours(expansion: Expansion, features: Ints, work: Workspace) -> int:
    """After `find_cells`, list the members that share a rare feature with the vector, and return how many."""
    count = np.uint64(0)
    for feature in features:
        rare = expansion.ranks[feature] - expansion.common
        if rare >= 0:
            for posting in expansion.postings[expansion.posting_starts[rare] : expansion.posting_starts[rare + 1]]:
                member = np.uint32(posting)  # Unsigned, so that Numba need not wrap a negative index.
                work.neighbours[count] = member
                count += np.uint64(work.shared[member] == 0)
                work.shared[member] += 1
    words = (expansion.common + 63) // 64
    for place in range(count):
        neighbour = work.neighbours[place]
        bits, common = expansion.bits[neighbour * words :], 0
        for word in range(words):
            common += count_bits(bits[word] & work.bits[word])
        covered, whole = 1.0 + common, 1.0 + common + work.shared[neighbour]
        if expansion.degree == 2:
            work.gains[place] = whole * whole - covered * covered
        else:
            work.gains[place] = whole**expansion.degree - 1
        work.shared[neighbour] = 0
    return as_int(count)
