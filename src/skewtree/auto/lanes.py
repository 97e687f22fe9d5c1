"""Adding short lines of floats with one vector instruction for every four, inside kernels."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import inlined

LANES = 4
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Floats:
    """Float64 that start on a cache line, since adding to a vector across two is much slower."""
    size = math.prod(shape)
    room = np.zeros(size + _CACHE_LINE // 8)
    start = -room.ctypes.data % _CACHE_LINE // 8
    return room[start : start + size].reshape(shape)


def _adder(element: Any, size: int) -> Any:
    def typed(_: Any, target: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer = ir.VectorType(element, LANES).as_pointer()
            first, second = (builder.inttoptr(address, pointer) for address in args)
            total = builder.fadd(builder.load(first, align=size), builder.load(second, align=size))
            builder.store(total, first, align=size)
            return context.get_dummy_value()

        return types.void(types.int64, types.int64), generate

    return intrinsic(typed)


_add_doubles, _add_singles = _adder(ir.DoubleType(), 8), _adder(ir.FloatType(), 4)


@inlined
def add_line(target: int, source: int, size: int) -> None:
    """Add the `size` bytes of float64 at one address to those at another."""
    _add_doubles(target, source)
    for offset in range(8 * LANES, size, 8 * LANES):
        _add_doubles(target + offset, source + offset)


@inlined
def add_single_line(target: int, source: int, size: int) -> None:
    """The same for float32."""
    _add_singles(target, source)
    for offset in range(4 * LANES, size, 4 * LANES):
        _add_singles(target + offset, source + offset)


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _highest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(63), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate


#: The position of an integer's highest set bit, or -1.
highest_bit = intrinsic(_highest_bit)
#: The position of an integer's lowest set bit, or 64.
lowest_bit = intrinsic(_lowest_bit)
