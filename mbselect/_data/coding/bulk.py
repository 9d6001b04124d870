"""Code a whole block of small whole numbers at once, at memory speed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from ... import _kernels
from ..._runtime.workers import allowed_threads, slices, thread_map
from ..._typing import Array, Bools, Ints, Words

Result = TypeVar("Result")

_MOST_CELLS_PER_CALL = 2**26  # so that Ctrl-C is heard


class Ranges(NamedTuple):
    """What one pass learns about each column of a block."""

    low: Array
    high: Array
    missing: Bools
    fractions: Bools


class Plan(NamedTuple):
    """How to code each column: ``value - low`` below its span, and the span itself for NaN."""

    low: Array
    spans: Array  # 0 for a column that is not coded in bulk
    missing: Bools


def find_ranges(values: Array, n_rows: int) -> Ranges:
    """Scan a block's first rows. A column of nothing but NaN has `low` above `high`."""
    least, most = (-np.inf, np.inf) if values.dtype.kind == "f" else _limits(values.dtype)
    width = values.shape[1]

    def scan(rows: slice) -> Ranges:
        # Several short rows are read as one long row, which fills the vector registers.
        fold = 1 if _by_columns(values) else max(1, 512 // width)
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

    parts = _over_rows(scan, n_rows, width)
    low, high, missing, fractions = (
        np.concatenate(field).reshape(-1, width) for field in zip(*parts, strict=True)
    )
    return Ranges(low.min(axis=0), high.max(axis=0), missing.max(axis=0), fractions.max(axis=0))


def pack(values: Array, plan: Plan, first: Ints, depth: Ints, planes: Words) -> bool:
    """Write the codes to the planes, and tell whether the plan covered every value."""

    def write(rows: slice) -> bool:
        strays = np.zeros(values.shape[1], bool)
        if _by_columns(values):
            columns = _read_only(values.T)
            _kernels.pack_by_columns(
                columns, rows.start, rows.stop, *plan, first, depth, planes, strays
            )
        else:
            for start, part in _contiguous(values, rows):
                _kernels.pack_by_rows(part, *plan, first, depth, start // 64, planes, strays)
        return not strays[plan.spans > 0].any()

    return all(_over_rows(write, len(values), values.shape[1]))


def _over_rows(work: Callable[[slice], Result], n_rows: int, width: int) -> list[Result]:
    threads = allowed_threads() if n_rows * width > 2**20 else 1
    height = min(-(-n_rows // threads), _MOST_CELLS_PER_CALL // width)
    return thread_map(work, slices(n_rows, height + 64 - height % 64))


def _by_columns(values: Array) -> bool:
    return values.flags.f_contiguous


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
