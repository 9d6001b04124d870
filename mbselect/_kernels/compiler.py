"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the result on disk where that is possible."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Let kernels call `function`. It needs no entry from Python, which shortens compilation."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def _popcount(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(word), generate


def _add_where(_: Any, cells: Any, start: Any, word: Any, step: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, start, word, step = arguments
        lanes = ir.VectorType(ir.IntType(32), 64)
        data = context.make_array(signature.args[0])(context, builder, cells).data
        place = builder.bitcast(builder.gep(data, [start]), lanes.as_pointer())
        zeros = ir.Constant(lanes, None)
        steps = builder.shuffle_vector(
            builder.insert_element(zeros, step, ir.IntType(32)(0)), zeros, zeros
        )
        chosen = builder.select(
            builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), steps, zeros
        )
        builder.store(builder.add(builder.load(place, align=4), chosen), place, align=4)
        return context.get_dummy_value()

    return numba.void(cells, numba.int64, numba.uint64, numba.uint32), generate


# Add `step` to each of 64 cells from `start` whose bit is set in `word`: a few masked vector adds.
add_where: Callable[[Any, int, Any, Any], None] = intrinsic(_add_where)
popcount: Callable[[Any], int] = intrinsic(_popcount)

# A bare 0 or 1 has a type of its own, for which numba would compile a called kernel once more.
integer = cast(Callable[[int], int], np.int64)
