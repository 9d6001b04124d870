"""Count pairs of columns of a table in memory, before it is packed."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ..._typing import Array, Floats, Words
from ..reading.raw import RawTable
from .association import count_pairs
from .disguises import Pair
from .kinds import Tally

# Rows are alike by chance, not copies, unless the other columns tell this share of them apart.
TOLD_APART = 0.9


def count_coded(
    column_of: Callable[[int], Array], pairs: list[Pair], weights: Floats | None
) -> Iterator[Floats]:
    """Yield each pair's table, coding a partner only once."""
    partners: dict[int, Array] = {}
    for (position, coding), partner in pairs:
        if partner.position not in partners:
            partners[partner.position] = partner.coding.encode(column_of(partner.position))
        shape = coding.n_levels, partner.coding.n_levels
        yield count_pairs(
            coding.encode(column_of(position)), partners[partner.position], shape, weights
        )


def scramble(numbers: Array) -> Words:
    """Hash each number, alike whatever its dtype."""
    bits = (numbers.astype(np.float64) + 0.0).view(np.uint64)  # the sum makes one zero of two
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(32))


def salts(positions: Array) -> Words:
    """Return a factor for each column's hashes. Small ones would give many rows the same sum."""
    return scramble(positions + 0.5) | np.uint64(1)


class RowsInMemory:
    """The `Rows` of a raw table. Copies are recognised by the `varied` columns."""

    def __init__(self, raw: RawTable, weights: Floats | None, varied: list[int]) -> None:
        self._raw, self._varied = raw, varied
        # Fractional weights say how much a row matters, not how often it was seen.
        self._repeats = None if weights is None or (weights % 1).any() else weights

    def tally(self, position: int) -> Tally:
        return Tally.of(self._raw.exact(position), self._repeats)

    def count(self, pairs: list[Pair]) -> Iterator[Floats]:
        return count_coded(self._raw.exact, pairs, self._repeats)

    def count_originals(self, pair: Pair) -> Floats | None:
        suspect, partner = pair[0].position, pair[1].position
        rows = self._hashes if partner in self._varied else self._hashes + self._hash(partner)
        firsts = np.unique(rows, return_index=True)[1]
        if len(firsts) == len(rows) and self._repeats is None:
            return None
        if len(np.unique(rows - self._hash(suspect))) < TOLD_APART * len(firsts):
            return None
        return next(count_coded(lambda at: self._raw.exact(at)[firsts], [pair], None))

    @cached_property
    def _hashes(self) -> Words:
        return sum(map(self._hash, self._varied), np.zeros(self._raw.n_rows, np.uint64))

    def _hash(self, position: int) -> Words:
        column = self._raw.exact(position)
        if column.dtype.kind in "iu":  # long codes differ in digits that a float drops
            column = column - column.min()
        return scramble(column) * salts(np.array([position]))
