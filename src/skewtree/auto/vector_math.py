"""Float32 arithmetic for kernels, in forms that let a loop become vector instructions.

A call of the C library's `exp` or `log`, or a sum in strict order, keeps a loop to one number at a
time. These are right to about a millionth, which is all that a teacher needs.
"""

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_FLOAT, _BITS = ir.FloatType(), ir.IntType(32)
_MANTISSA, _BIAS = 23, 127
#: The bits of the square root of a half.
_ROOT_HALF = 0x3F3504F3


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """From the constant term up."""
    value = _FLOAT(coefficients[-1])
    for each in coefficients[-2::-1]:
        value = builder.fadd(builder.fmul(value, x), _FLOAT(each))
    return value


def _exp(_: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", args[0], _FLOAT(-60)), args[0], _FLOAT(-60))
        # x is a whole number of log 2, which becomes the exponent, and a small rest.
        twos = builder.fptosi(_polynomial(builder, x, [-0.5, 1 / math.log(2)]), _BITS)
        rest = builder.fsub(x, builder.fmul(builder.sitofp(twos, _FLOAT), _FLOAT(math.log(2))))
        power = builder.shl(builder.add(twos, _BITS(_BIAS)), _BITS(_MANTISSA))
        series = _polynomial(builder, rest, [1 / math.factorial(n) for n in range(7)])
        return builder.fmul(series, builder.bitcast(power, _FLOAT))

    return types.float32(types.float32), generate


def _log(_: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # x is a power of 2 times a number near 1, whose logarithm is twice an inverse tanh.
        bits = builder.bitcast(args[0], _BITS)
        twos = builder.ashr(builder.sub(bits, _BITS(_ROOT_HALF)), _BITS(_MANTISSA))
        near = builder.bitcast(builder.sub(bits, builder.shl(twos, _BITS(_MANTISSA))), _FLOAT)
        ratio = builder.fdiv(builder.fsub(near, _FLOAT(1)), builder.fadd(near, _FLOAT(1)))
        series = _polynomial(builder, builder.fmul(ratio, ratio), [2, 2 / 3, 2 / 5, 2 / 7])
        whole = builder.fmul(builder.sitofp(twos, _FLOAT), _FLOAT(math.log(2)))
        return builder.fadd(whole, builder.fmul(ratio, series))

    return types.float32(types.float32), generate


def _plus(_: Any, total: Any, term: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=["reassoc"])

    return total(total, total), generate


#: The exponential of a number that is at most 0. Below -60 it is that of -60.
quick_exp = intrinsic(_exp)
#: The logarithm of a positive number.
quick_log = intrinsic(_log)
#: `total = plus(total, term)` adds up in the type of `total`, in the order that is quickest here.
plus = intrinsic(_plus)
