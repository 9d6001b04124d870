"""Place many values among a few sorted knots: to interpolate between those, or to bin by them."""

import numpy as np

from .._typing import Array, Floats, Ints
from .compiler import kernel, lean_helper, pointer, row_of

_STRIP = 512  # values, whose places stay in the nearest cache


def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """Do what `numpy.interp` does, for contiguous arrays and at least two knots."""
    out = np.empty(len(values))
    _interpolate(values, knots, heights, out, np.empty(_STRIP, np.int64))
    return out


def bin_columns(values: Array, starts: Array) -> Array:
    """Give each value the last bin that does not start above it, and NaN one past them all.

    Both arrays have a row for each column, and are contiguous.
    """
    codes = np.empty(values.shape, np.uint8)
    _bin_columns(values, starts, codes, np.empty(_STRIP, np.int32))
    return codes


@kernel
def _interpolate(values: Floats, knots: Floats, heights: Floats, out: Floats, places: Ints) -> None:
    own, grid, levels, n_values = pointer(values), pointer(knots), pointer(heights), len(values)
    for start in range(0, n_values, _STRIP):
        stop = start + _STRIP if start + _STRIP < n_values else n_values
        _locate(own, start, stop, grid, len(knots) - 1, pointer(places))
        for at in range(start, stop):
            knot = pointer(places)[at - start]
            gap, past = grid[knot + 1] - grid[knot], own[at] - grid[knot]
            share = 1.0 if past >= gap else 0.0 if past <= 0 else past / gap
            pointer(out)[at] = levels[knot] + share * (levels[knot + 1] - levels[knot])


@kernel
def _bin_columns(values: Array, starts: Array, codes: Array, counts: Array) -> None:
    """Count the starts that each value reaches. Among so few, that is quicker than a search."""
    n_rows, n_bins, reached = values.shape[1], starts.shape[1], pointer(counts)
    for column in range(len(values)):
        own, out = row_of(values, column), row_of(codes, column)
        for first in range(0, n_rows, _STRIP):
            length = _STRIP if first + _STRIP < n_rows else n_rows - first
            for at in range(length):
                reached[at] = 0 if own[first + at] == own[first + at] else n_bins
            for later in range(1, n_bins):
                start = row_of(starts, column)[later]
                for at in range(length):
                    reached[at] += own[first + at] >= start
            for at in range(length):
                out[first + at] = reached[at]


@lean_helper
def _locate(values: Floats, start: int, stop: int, knots: Floats, n_knots: int, out: Ints) -> None:
    """Find the last knot that is not above each of some values, or else the first.

    The binary searches take each step together, which leaves no branch on the data.
    """
    for at in range(stop - start):
        out[at] = 0
    while n_knots > 1:
        half = n_knots >> 1
        for at in range(stop - start):
            out[at] += half * (knots[out[at] + half] <= values[start + at])
        n_knots -= half
