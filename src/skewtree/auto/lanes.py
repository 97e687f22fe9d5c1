"""Adding four floats in one instruction, which numba does not do for loops this short."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skewtree.runtime.arrays import Floats
from skewtree.runtime.compiling import inlined

LANES = 4


def padded(*columns: Floats) -> Floats:
    """The columns side by side, with zeros to a multiple of the lanes."""
    block = np.column_stack(columns)
    return np.pad(block, ((0, 0), (0, -block.shape[1] % LANES)))


def _add_four(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = ir.VectorType(ir.DoubleType(), LANES).as_pointer()
        first, second = (builder.inttoptr(address, pointer) for address in args)
        builder.store(
            builder.fadd(builder.load(first, align=8), builder.load(second, align=8)),
            first,
            align=8,
        )
        return context.get_dummy_value()

    return types.void(types.int64, types.int64), generate


add_four = intrinsic(_add_four)


@inlined
def add_line(target: int, source: int, size: int) -> None:
    """Add the `size` bytes of floats at one address to those at another."""
    add_four(target, source)
    for offset in range(8 * LANES, size, 8 * LANES):
        add_four(target + offset, source + offset)
