"""Two machine operations that Numba has no words for."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from medsift.arrays import Floats, Ints
from medsift.jit import helper

LANES = 16


def _count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _sum_lanes(typing: Any, table: Any, width: Any, rows: Any, sums: Any) -> Any:
    """Add the first LANES values of these rows to `sums`, with the total held in a register meanwhile."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, numbers, totals = (
            context.make_array(signature.args[place])(context, builder, arguments[place]) for place in (0, 2, 3)
        )
        lanes = ir.VectorType(ir.FloatType(), LANES)
        target = builder.bitcast(totals.data, lanes.as_pointer())
        total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        with cgutils.for_range(builder, numbers.nitems) as loop:
            row = builder.sext(builder.load(builder.gep(numbers.data, [loop.index])), ir.IntType(64))
            source = builder.bitcast(builder.gep(values.data, [builder.mul(row, arguments[1])]), lanes.as_pointer())
            builder.store(builder.fadd(builder.load(total), builder.load(source, align=4)), total)
        builder.store(builder.load(total), target, align=4)

    return types.void(table, types.int64, rows, sums), generate


count_bits = cast(Callable[[Any], int], intrinsic(_count_bits))
_add_lanes = cast(Callable[[Floats, int, Ints, Floats], None], intrinsic(_sum_lanes))


@helper
def add_rows(table: Floats, rows: Ints, sums: Floats) -> None:
    """Add rows of a flat table to `sums`, whose length is the table's width and a multiple of LANES."""
    for column in range(0, len(sums), LANES):
        _add_lanes(table[column:], len(sums), rows, sums[column:])


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def aligned_zeros(size: int) -> Floats:
    """A flat table whose rows do not straddle cache lines."""
    room = np.zeros(size + LANES, np.float32)
    return room[-(room.ctypes.data // room.itemsize) % LANES :][:size]
