"""A table as read, before any column's type is settled."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._runtime.workers import CACHED_CELLS, slices
from ..._typing import Array, Floats, Ints

MISSING_CATEGORY = -1
ALL_ROWS = slice(None)
_CACHE_LINE = 8  # columns; a narrower tile would waste most of what is fetched for each row
_MOST_TILE_CELLS = 2**23  # 64 MB
_STRIP_CELLS = 2**13  # that are transposed at a time, within the nearest caches


@dataclass(frozen=True)
class Block:
    """Columns of one dtype, often a view of the caller's data, and so never written to.

    Numbers mark a missing value with NaN. Text and categories are integer codes, and use -1.
    """

    positions: Ints
    values: Array
    coded: bool = False

    def tiles(self) -> list[slice]:
        """Cut the columns into pieces that are quick to work on."""
        n_rows = len(self.values)
        width = min(max(CACHED_CELLS // n_rows, _CACHE_LINE), _MOST_TILE_CELLS // n_rows)
        return slices(len(self.positions), width)

    def transposed(self, tile: slice, dtype: Any = None) -> Array:
        """Return a tile with a contiguous row for each column, as a view if it lies that way."""
        values = self.values[:, tile]
        if values.flags.f_contiguous:
            return np.asarray(values.T, dtype)
        columns = np.empty(values.T.shape, dtype or values.dtype)
        for rows in slices(len(values), _STRIP_CELLS // len(columns)):
            columns[:, rows] = values[rows].T
        return columns


@dataclass
class RawTable:
    """Labelled blocks of columns, after a sparse matrix that holds the first columns, if any."""

    labels: list[Hashable]
    n_rows: int
    blocks: list[Block] = field(default_factory=list)
    categories: dict[int, Any] = field(default_factory=dict)  # what a coded column's codes mean
    unusable: dict[int, str] = field(default_factory=dict)
    sparse: Any = None
    dates: set[int] = field(default_factory=set)  # columns of microseconds since 1970

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"dates": set()} | state)  # which format 3 lacks

    @cached_property
    def _places(self) -> Ints:
        places = np.full((len(self.labels), 2), -1)
        for number, block in enumerate(self.blocks):
            places[block.positions, 0] = number
            places[block.positions, 1] = np.arange(len(block.positions))
        return places

    def column(self, position: int) -> Array:
        """Return one column's numbers or codes."""
        number, index = self._places[position]
        if number < 0:
            return np.asarray(self.sparse[:, [position]].toarray()).ravel()
        values: Array = self.blocks[number].values[:, index]
        return values

    def numbers(self, position: int, rows: Ints | slice = ALL_ROWS) -> Floats:
        """Return one column as floats, with NaN for a missing value."""
        values = self.column(position)[rows].astype(np.float64)
        if position in self.categories:
            values[values == MISSING_CATEGORY] = np.nan
        return values

    def exact(self, position: int) -> Array:
        """Do the same, but leave integers as they are, to keep every digit."""
        if position in self.categories:
            return self.numbers(position)
        return np.ascontiguousarray(self.column(position))

    def beside(self, other: "RawTable") -> "RawTable":
        """Append the columns of a dense table."""
        shift = len(self.labels)
        moved = [
            Block(block.positions + shift, block.values, block.coded) for block in other.blocks
        ]
        return RawTable(
            self.labels + other.labels,
            self.n_rows,
            self.blocks + moved,
            self.categories | {shift + at: meaning for at, meaning in other.categories.items()},
            self.unusable | {shift + at: why for at, why in other.unusable.items()},
            self.sparse,
            self.dates | {shift + at for at in other.dates},
        )

    def part(self, positions: Sequence[int], rows: Ints) -> "RawTable":
        """Copy some rows of some columns."""
        part = RawTable([self.labels[at] for at in positions], len(rows))
        for place, at in enumerate(positions):
            cells = self.column(at)[rows, None]
            part.blocks.append(Block(np.array([place]), cells, at in self.categories))
            if at in self.categories:
                part.categories[place] = self.categories[at]
            if at in self.unusable:
                part.unusable[place] = self.unusable[at]
            if at in self.dates:
                part.dates.add(place)
        return part

    def without(self, reasons: Mapping[int, str]) -> "RawTable":
        """Blank some columns, so that nothing can follow from them, and say why they are unused."""
        is_kept, blocks, sparse = np.ones(len(self.labels), bool), [], self.sparse
        is_kept[list(reasons)] = False
        for block in self.blocks:
            cuts = np.flatnonzero(~is_kept[block.positions]).tolist()
            for start, end in zip([-1, *cuts], [*cuts, len(block.positions)], strict=True):
                if len(positions := block.positions[start + 1 : end]):
                    blocks.append(Block(positions, block.values[:, start + 1 : end], block.coded))
            blank = np.zeros((self.n_rows, 1))
            blocks += [Block(block.positions[[at]], blank) for at in cuts]
        if sparse is not None:
            sparse = sparse.copy()
            sparse.data[~is_kept[: sparse.shape[1]].repeat(np.diff(sparse.indptr))] = 0
            sparse.eliminate_zeros()
        categories = {at: meaning for at, meaning in self.categories.items() if is_kept[at]}
        unusable = {**self.unusable, **reasons}
        return replace(self, blocks=blocks, categories=categories, unusable=unusable, sparse=sparse)

    def take(self, rows: Ints | slice) -> "RawTable":
        """Keep only some rows."""
        blocks = [Block(block.positions, block.values[rows], block.coded) for block in self.blocks]
        sparse = None if self.sparse is None else self.sparse[rows]
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return replace(self, n_rows=n_rows, blocks=blocks, sparse=sparse)
