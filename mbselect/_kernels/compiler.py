"""How every kernel is compiled.

Compilation is a user's first wait, so kernels take their buffers from Python, and spell out what
numba would otherwise compile as a function of its own: allocation, slice assignment, array
expressions, ``min``, ``max`` and ``int``.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic, register_jitable

from .records import LANES

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,  # nothing calls a kernel through a C pointer
}
_NOTICE = "mbselect: compiling its kernels, once for this installation; this takes several seconds."


def _digest_sources() -> str:
    """Return a digest of every module of this package, which is all that kernels are built from."""
    digest = hashlib.sha256()
    for file in sorted(resources.files(__package__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".py") and file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()[:8]


class _Announcer(event.Listener):
    """Explain the wait, once, when a slow kernel compiles. Loading from the cache is no event."""

    def __init__(self) -> None:
        self.slow_kernels: set[object] = set()
        self._has_spoken = False

    def on_start(self, compilation: event.Event) -> None:
        if not self._has_spoken and compilation.data["dispatcher"] in self.slow_kernels:
            self._has_spoken = True
            with suppress(
                AttributeError, OSError, ValueError
            ):  # no standard error, or a closed one
                sys.stderr.write(_NOTICE + "\n")

    def on_end(self, compilation: event.Event) -> None:
        pass


_DIGEST = _digest_sources()
_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the result on disk where that is possible."""
    # numba watches only the function's own file, but names its cache after the qualified name.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no writable folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def slow_kernel(function: Function) -> Function:
    """Make a `kernel` that takes seconds to compile, and says so on standard error."""
    compiled = kernel(function)
    _ANNOUNCER.slow_kernels.add(compiled)
    return compiled


def helper(function: Function) -> Function:
    """Let kernels call `function`. It needs no entry from Python, which shortens compilation."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def lean_helper(function: Function) -> Function:
    """Make a `helper` that costs nothing to call: it is inlined."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def _broadcast(builder: Any, value: Any, lanes: Any) -> Any:
    first = builder.insert_element(ir.Constant(lanes, None), value, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None)
    return builder.shuffle_vector(first, first, zeros)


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
        steps = _broadcast(builder, step, lanes)
        chosen = builder.select(
            builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), steps, zeros
        )
        builder.store(builder.add(builder.load(place, align=4), chosen), place, align=4)
        return context.get_dummy_value()

    return numba.void(cells, numba.int64, numba.uint64, numba.uint32), generate


def _add_lanes(_: Any, sums: Any, start: Any, values: Any, first: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.DoubleType(), LANES)
        place, source = (
            builder.bitcast(builder.gep(data, [at]), lanes.as_pointer())
            for data, at in (arguments[:2], arguments[2:4])
        )
        added = builder.fmul(
            builder.load(source, align=8), _broadcast(builder, arguments[4], lanes)
        )
        builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)
        return context.get_dummy_value()

    doubles = numba.types.CPointer(numba.float64)
    return numba.void(doubles, numba.int64, doubles, numba.int64, numba.float64), generate


def _gather_bits(_: Any, codes: Any, start: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        codes, start, mask = arguments
        lanes = ir.VectorType(ir.IntType(8), 64)
        data = context.make_array(signature.args[0])(context, builder, codes).data
        loaded = builder.load(
            builder.bitcast(builder.gep(data, [start]), lanes.as_pointer()), align=1
        )
        masked = builder.and_(loaded, _broadcast(builder, mask, lanes))
        is_set = builder.icmp_unsigned("!=", masked, ir.Constant(lanes, None))
        return builder.bitcast(is_set, ir.IntType(64))

    return numba.uint64(codes, numba.int64, numba.uint8), generate


def _distance(_: Any, value: Any, low: Any) -> Any:
    is_whole = isinstance(value, numba.types.Integer)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(*arguments) if is_whole else builder.fsub(*arguments)

    result = numba.types.Integer.from_bitwidth(value.bitwidth, signed=False) if is_whole else value
    return (result(value, low), generate) if value == low else None


def _pointer(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (numba.types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


def _offset(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.gep(data, [arguments[1]])

    signature = numba.types.CPointer(array.dtype)(array, numba.intp)
    return (signature, generate) if array.layout == "C" else None


def _row_of(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrix = context.make_array(array)(context, builder, arguments[0])
        start = builder.mul(arguments[1], builder.extract_value(matrix.shape, 1))
        return builder.gep(matrix.data, [start])

    signature = numba.types.CPointer(array.dtype)(array, numba.intp)
    return (signature, generate) if (array.layout, array.ndim) == ("C", 2) else None


# Add `step` to each of 64 cells from `start` whose bit is set in `word`: a few masked vector adds.
add_where: Callable[[Any, int, Any, Any], None] = intrinsic(_add_where)
# Add `LANES` values from `first`, times a factor, to as many sums from `start`; both by `pointer`.
add_lanes: Callable[[Any, int, Any, int, float], None] = intrinsic(_add_lanes)
# Return a word with a bit for each of 64 bytes from `start`, set where the byte meets `mask`.
gather_bits: Callable[[Any, int, Any], Any] = intrinsic(_gather_bits)
# Return ``value - low`` at the width of both, unsigned if whole. numba's own would take 64 bits.
distance: Callable[[Any, Any], Any] = intrinsic(_distance)
# Return the entries of a contiguous array, flat, with no length and no negative indices. This is
# much less to compile than an array. The array must be an argument of the kernel, to outlive it.
pointer: Callable[[Any], Any] = intrinsic(_pointer)
# Return a `pointer` to the entries from a place on.
offset: Callable[[Any, int], Any] = intrinsic(_offset)
# Return a `pointer` to one row of a contiguous matrix.
row_of: Callable[[Any, int], Any] = intrinsic(_row_of)
popcount: Callable[[Any], int] = intrinsic(_popcount)

# A bare 0 or 1 has a type of its own, for which numba would compile a called kernel once more.
integer = cast(Callable[[int], int], np.int64)
