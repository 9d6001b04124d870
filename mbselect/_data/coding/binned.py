"""A whole table as one byte a cell, whose curves are multiplied by anything through histograms."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ... import _kernels
from ..._runtime.workers import allowed_threads, thread_map
from ..._typing import Array, Bools, Floats, Ints
from ..reading.raw import Block, RawTable
from ..tables.scale import mid_ranks
from ..tables.schema import MOST_PLAIN_LEVELS

N_CURVES = 5  # a line, a bend, a step, a wave, and a flag for missing values
_N_BINS = 32  # even in normal scores, so that a line loses under 1% of its variance
_STARTS = ndtr(np.linspace(-2.6, 2.6, _N_BINS - 1))  # of the bins after the first, as ranks
LANES = 8  # rows of values that one pass over the codes adds up
_NEW_SHARE = 0.01  # of a curve that those before it must leave; less would be mostly rounding


class _Tile(NamedTuple):
    positions: Ints
    codes: Array  # a row for each column
    curves: Array  # (columns, curves, codes); with one column if all are alike, as without ties
    is_measured: Bools


class Binned:
    """Each column's curves are centred and orthogonal, with a sum of squares of 1 or else of 0.

    Attributes
    ----------
    is_measured : ndarray of bool
        Which columns have fractions and so many values that they can only be measurements.
    """

    def __init__(self, raw: RawTable) -> None:
        self.n_rows, self.n_columns = raw.n_rows, len(raw.labels)
        pieces = [(block, tile) for block in raw.blocks for tile in block.tiles()]
        self._tiles = thread_map(lambda piece: _bin(*piece), pieces, allowed_threads())
        self.is_measured, self._places = (
            np.zeros(self.n_columns, bool),
            np.full((self.n_columns, 2), -1),
        )
        for number, tile in enumerate(self._tiles):
            self.is_measured[tile.positions] = tile.is_measured
            self._places[tile.positions, 0] = number
            self._places[tile.positions, 1] = np.arange(len(tile.positions))

    def curves(self, columns: Ints, n_curves: int = N_CURVES) -> Array:
        """Return some columns' first curves, with the shape (columns, curves, rows)."""
        out = np.zeros((len(columns), n_curves, self.n_rows), np.float32)
        for own, (number, place) in zip(out, self._places[columns].tolist(), strict=True):
            if number >= 0:  # or else reading gave up on the column
                _, codes, curves, _ = self._tiles[number]
                curves[place % len(curves), :n_curves].take(codes[place], 1, own, "clip")
        return out

    def products(self, rows: Array) -> Array:
        """Multiply every curve by some rows of values; the shape is (columns, curves, those)."""
        lanes = np.zeros((-(-len(rows) // LANES), LANES, self.n_rows), np.float32)
        lanes.reshape(-1, self.n_rows)[: len(rows)] = rows
        lanes = np.ascontiguousarray(lanes.swapaxes(1, 2))
        out = np.zeros((self.n_columns, N_CURVES, len(lanes), LANES), np.float32)

        def multiply(tile: _Tile) -> None:
            for at, values in enumerate(lanes):
                sums = np.zeros((len(tile.codes), _N_BINS + 1, LANES), np.float32)
                _kernels.add_to_histograms(tile.codes, values, sums)
                out[tile.positions, :, at] = tile.curves @ sums

        thread_map(multiply, self._tiles, allowed_threads())
        return out.reshape(self.n_columns, N_CURVES, len(lanes) * LANES)[:, :, : len(rows)]

    def lines(self, number: int) -> tuple[Ints, Array]:
        """Return the columns of one of the `n_tiles`, and their lines."""
        positions, codes, curves, _ = self._tiles[number]
        if len(curves) == 1:
            return positions, curves[0, 0].take(codes, mode="clip")
        return positions, np.take_along_axis(curves[:, 0], codes, axis=1)

    @property
    def n_tiles(self) -> int:
        """Into how many pieces the columns are cut."""
        return len(self._tiles)


def _bin(block: Block, some: slice) -> _Tile:
    # Single precision sorts several times as fast. A column that it cannot resolve has ties or
    # no fractions, and so is not taken for a measurement.
    with np.errstate(over="ignore"):
        values = block.transposed(some, np.float32)
    ordered, n_present = np.sort(values), np.full((len(values), 1), values.shape[1])
    if np.isnan(ordered[:, -1]).any():
        n_present -= np.isnan(ordered).sum(axis=1, keepdims=True)
    starts = np.take_along_axis(ordered, (n_present * np.append(0, _STARTS)).astype(np.int64), 1)
    is_measured = _is_measured(starts)
    is_measured[~is_measured] = _is_measured(ordered[~is_measured])  # most rows may be 0
    # Every other bin starts just past its value, so that a heavy tie has a bin of its own.
    starts[:, 2::2] = np.nextafter(starts[:, 2::2], np.inf)
    codes = _kernels.bin_columns(values, np.sort(starts))

    counts = np.zeros((len(codes), _N_BINS + 1, LANES), np.float32)
    _kernels.add_to_histograms(codes, np.ones((values.shape[1], LANES), np.float32), counts)
    counts = counts[: 1 if (counts[:, :, 0] == counts[0, :, 0]).all() else None, :, 0]
    return _Tile(block.positions[some], codes, _curves(counts.astype(np.float64)), is_measured)


def _is_measured(ordered: Array) -> Bools:
    n_distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    has_fractions = (ordered > np.floor(ordered)).any(axis=1)
    is_measured: Bools = has_fractions & (n_distinct > MOST_PLAIN_LEVELS)
    return is_measured


def _curves(counts: Floats) -> Array:
    """Return orthonormal curves over the codes, the last of which is for missing values."""
    ranks = mid_ranks(counts[:, :-1])
    scores = ndtri(ranks.clip(1e-9, 1 - 1e-9))
    curves = np.zeros((len(counts), N_CURVES, counts.shape[1]))
    shapes = scores, scores**2, np.cos(np.pi * ranks), np.cos(2 * np.pi * ranks)
    curves[:, :-1, :-1], curves[:, -1, -1] = np.stack(shapes, axis=1), 1
    orthonormalise(curves, counts)
    return np.asarray(curves / counts[0].sum() ** 0.5, np.float32)


def orthonormalise(tables: Floats, counts: Array, least_share: float = _NEW_SHARE) -> Array:
    """Centre each table's rows, and make them orthonormal in place; tell which add something."""
    shares = (counts / counts.sum(axis=1, keepdims=True))[:, :, None]
    tables -= tables @ shares
    least = np.maximum(least_share * (tables**2 @ shares)[..., 0], 1e-12)
    is_live = np.zeros(tables.shape[:2], bool)
    for at in range(tables.shape[1]):
        row, earlier = tables[:, at, :, None], tables[:, :at]
        row -= earlier.swapaxes(1, 2) @ (earlier @ (row * shares))
        left = (row * row * shares).sum(axis=(1, 2))
        is_live[:, at] = left > least[:, at]
        row *= (is_live[:, at] / np.sqrt(np.maximum(left, 1e-300)))[:, None, None]
    return is_live
