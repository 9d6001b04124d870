"""Code a whole block of small whole numbers at once, in two passes at memory speed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from .. import _kernels
from .._typing import Array, Bools, Ints, Words
from .._workers import slices, thread_map

Result = TypeVar("Result")

_MOST_CELLS_PER_CALL = 2**26  # so that Ctrl-C is heard


class Ranges(NamedTuple):
    """What one pass learns about each column of a block."""

    low: Array
    high: Array
    holes: Bools
    fractions: Bools


def find_ranges(values: Array, threads: int) -> Ranges:
    """Scan a block. A column of nothing but NaN has `low` above `high`."""
    least, most = (-np.inf, np.inf) if values.dtype.kind == "f" else _limits(values.dtype)
    width = values.shape[1]

    def scan(rows: slice) -> Ranges:
        # Several short rows are read as one long row, which fills the vector registers.
        fold = max(1, 512 // width) if _by_rows(values) else 1
        size = fold * width
        found = Ranges(
            np.full(size, most, values.dtype),
            np.full(size, least, values.dtype),
            np.zeros(size, bool),
            np.zeros(size, bool),
        )
        if _by_columns(values):
            _kernels.ranges_by_columns(_read_only(values.T), rows.start, rows.stop, *found)
            return found
        for _, part in _contiguous(values, rows):
            whole = len(part) - len(part) % fold
            _kernels.ranges_by_rows(part[:whole].reshape(-1, size), *found)
            _kernels.ranges_by_rows(part[whole:], *found)
        return found

    parts = _over_rows(scan, values, threads)
    low, high, holes, fractions = (
        np.concatenate(field).reshape(-1, width) for field in zip(*parts, strict=True)
    )
    return Ranges(low.min(axis=0), high.max(axis=0), holes.max(axis=0), fractions.max(axis=0))


def pack(
    values: Array,
    low: Array,
    hole_code: Ints,
    first: Ints,
    depth: Ints,
    planes: Words,
    threads: int,
) -> None:
    """Write ``value - low`` to the planes, for the columns whose `depth` is not 0."""
    holes = hole_code.astype(np.uint8)

    def write(rows: slice) -> None:
        if _by_columns(values):
            columns = _read_only(values.T)
            _kernels.pack_by_columns(
                columns, rows.start, rows.stop, low, holes, first, depth, planes
            )
            return
        for start, part in _contiguous(values, rows):
            _kernels.pack_by_rows(part, low, holes, first, depth, start // 64, planes)

    _over_rows(write, values, threads)


def _over_rows(work: Callable[[slice], Result], values: Array, threads: int) -> list[Result]:
    threads = threads if values.size > 2**20 else 1
    height = min(-(-len(values) // threads), _MOST_CELLS_PER_CALL // values.shape[1])
    return thread_map(work, slices(len(values), height + 64 - height % 64), threads)


def _by_columns(values: Array) -> bool:
    return values.flags.f_contiguous


def _by_rows(values: Array) -> bool:
    return not values.flags.f_contiguous


def _contiguous(values: Array, rows: slice) -> Iterator[tuple[int, Array]]:
    """Yield the rows as they lie, or as small copies where the block is a strided view."""
    step = len(values) if values.flags.c_contiguous else 64 * max(1, 2**11 // values.shape[1])
    for start in range(rows.start, rows.stop, step):
        yield start, _read_only(np.ascontiguousarray(values[start : min(start + step, rows.stop)]))


def _read_only(values: Array) -> Array:
    """Give one type to writable and read-only input, so that each kernel compiles once."""
    view = values.view()
    view.flags.writeable = False
    return view


def _limits(dtype: np.dtype[np.integer]) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max
