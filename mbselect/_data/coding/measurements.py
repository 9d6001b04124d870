"""Type and code a block's plain measurements a tile at a time, without tallying their values.

A *plain* measurement has fractions, no infinity and no heavy tie, so nothing is left to decide
about its type. Every other column is left to `choose_coding`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._runtime.workers import allowed_threads, thread_map
from ..._typing import Array, Bools
from ..reading.raw import Block
from ..tables.scale import SENTINEL_SHARE, Scale
from ..tables.schema import MOST_PLAIN_LEVELS, Coding
from .kinds import Options, Tally, bin_starts, choose_coding

# Evenly spaced points, to which a long column is rounded to find its quantiles and its moments.
# That is quicker than a sort from so many rows on, and follows no order of the rows.
_N_POINTS, _LONG = 2**14, 2**15
_GLANCED_ROWS = 64


class Measurement(NamedTuple):
    """A column's coding, and its rows' codes."""

    coding: Coding
    codes: Array


def code_measurements(block: Block, is_wanted: Bools, options: Options) -> dict[int, Measurement]:
    """Return the plain measurements among some columns of a block, by position."""
    n_rows = len(block.values)
    if block.values.dtype.kind != "f" or n_rows <= MOST_PLAIN_LEVELS:
        return {}
    if n_rows >= _LONG and not options.reads_order:  # a test that counts needs exact quantiles
        return {}
    find = _by_histogram if n_rows >= _LONG else _by_sorting

    def code(tile: slice) -> dict[int, Measurement]:
        columns, positions = block.transposed(tile), block.positions[tile].tolist()
        places = np.flatnonzero(is_wanted[tile]).tolist()
        return {
            positions[at]: Measurement(coding, coding.encode(columns[at]))
            for at, coding in find(columns, places, options.bins_for(n_rows))
        }

    tiles = [tile for tile in block.tiles() if is_wanted[tile].any()]
    found = thread_map(code, tiles, allowed_threads())
    return {position: own for tile in found for position, own in tile.items()}


def _has_fractions(column: Array) -> bool:
    return any((part > np.floor(part)).any() for part in (column[:_GLANCED_ROWS], column))


def _by_sorting(columns: Array, places: list[int], n_bins: int) -> Iterator[tuple[int, Coding]]:
    """Fit together the columns whose values all differ, since those have the same ranks."""
    places = [at for at in places if _has_fractions(columns[at])]
    ordered = np.sort(columns[places])
    is_plain = (ordered[:, 1:] > ordered[:, :-1]).all(axis=1)
    is_plain &= np.isfinite(ordered[:, [0, -1]]).all(axis=1)
    ordered, counts = ordered[is_plain], np.ones(columns.shape[1])
    starts = bin_starts(ordered.T, counts, n_bins).T
    scales = Scale.of_each(ordered, counts)
    for at, own, scale in zip(np.compress(is_plain, places), starts, scales, strict=True):
        yield at, Coding(own, scale=scale)


def _by_histogram(columns: Array, places: list[int], n_bins: int) -> Iterator[tuple[int, Coding]]:
    for at in places:
        if tally := rounded_tally(columns[at]):
            yield at, choose_coding(tally, False, n_bins)


def rounded_tally(column: Array) -> Tally | None:
    """Count a long measurement by the nearest points, unless one would hide a tie or a shape."""
    if len(column) < _LONG or not _has_fractions(column):
        return None
    column = column.astype(np.float64, copy=False)
    low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
    step = (high - low) / (_N_POINTS - 1)
    if not np.spacing(max(-low, high)) < step < np.inf:
        return None
    points = column - (low - step / 2)
    points /= step
    np.fmin(points, _N_POINTS, out=points)  # so a missing value is counted past the last
    totals = np.bincount(points.astype(np.intp), minlength=_N_POINTS + 1)
    counts, n_missing = totals[:-1].astype(np.float64), float(totals[-1])
    if counts.max() >= SENTINEL_SHARE * counts.sum():
        return None
    return Tally(np.linspace(low, high, _N_POINTS)[counts > 0], counts[counts > 0], n_missing)
