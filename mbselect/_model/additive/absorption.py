"""Regress on categories of many levels at a cost that follows the rows, and not the levels' cube.

The normal equations of their indicators are sparse, so conjugate gradients solve them quickly.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._data.tables.queries import Queries
from ..._data.tables.table import offsets_of
from ..._typing import Floats, Ints
from .bases import Terms
from .gram import Products

_SOLVED = 1e-13  # of a term's square; far below the share that counts as something left
_KEPT_BYTES = 2**26


class Absorber:
    """Projects narrow columns' terms on the indicators of wide columns."""

    def __init__(self, terms: Terms) -> None:
        self._terms, table = terms, terms.table
        weights = np.ones(table.n_stored) if table.weights is None else table.weights
        self._roots = np.sqrt(weights / table.n_rows)
        self._kept: dict[int, sparse.csr_array] = {}
        self._solved: dict[tuple[int, ...], Floats] = {}  # by wide columns, narrow one and length
        self._overlaps: dict[tuple[int, int], tuple[sparse.csr_array, int]] = {}

    def beside(
        self,
        wide: Sequence[int],
        products: Products,
        queries: Queries,
        x_lengths: Ints,
        set_lengths: Ints,
        y_lengths: Ints,
    ) -> tuple[Products, int]:
        """Add stand-in terms to the products that some questions need; say how many they are.

        They take the place of the first wide column, and explain exactly what all those do.
        """
        lengths = np.zeros(len(products.starts), np.int64)
        np.maximum.at(lengths, queries.given, set_lengths)
        np.maximum.at(lengths, queries.y, y_lengths)
        anchors = np.flatnonzero(lengths)
        np.maximum.at(lengths, queries.x, x_lengths.sum(axis=1))
        columns = np.append(anchors, np.setdiff1d(np.flatnonzero(lengths), anchors))
        terms = np.concatenate([products.starts[at] + np.arange(lengths[at]) for at in columns])
        size, width = len(terms), lengths[anchors].sum()

        coordinates = self._coordinates(wide, columns, lengths[columns])
        narrow = products.matrix[np.ix_(terms, terms[:width])]
        matrix = np.block([[np.eye(size), coordinates[:, :width]], [coordinates.T, narrow]])
        starts = np.zeros_like(products.starts)
        starts[columns] = size + offsets_of(lengths[columns])[:-1]
        tolerances = np.append(np.zeros(size), products.tolerances[terms])
        return Products(products.places, matrix, tolerances, starts, False), size

    def rank(self, wide: Sequence[int]) -> int:
        """Count the indicators that are independent of each other and of the constant.

        Two columns share one dimension for each set of levels that rows connect. Each column is
        counted beside the wider one with which it shares most, so for three this is an upper bound.
        """
        sizes = {column: self._indicators(column).shape[0] for column in wide}
        shared = dict.fromkeys(sizes, 1)
        for wider, column in combinations(sorted(sizes, key=sizes.__getitem__, reverse=True), 2):
            shared[column] = max(shared[column], self._overlap(wider, column)[1])
        return int(sum(sizes.values()) - sum(shared.values()))

    def _coordinates(self, wide: Sequence[int], columns: Ints, lengths: Ints) -> Floats:
        """Return the terms' mean products with an orthonormal basis of their projections."""
        keys = [
            (*sorted(wide), *own) for own in zip(columns.tolist(), lengths.tolist(), strict=True)
        ]
        if sum(own.nbytes for own in self._solved.values()) > _KEPT_BYTES:
            self._solved.clear()
        if new := [key for key in keys if key not in self._solved]:
            indicators = sparse.vstack([self._indicators(at) for at in sorted(wide)], format="csr")
            sums = np.hstack(
                [indicators @ (self._terms.of(*key[-2:]) * self._roots).T for key in new]
            )
            solved = _solve(self._normal_matrix(sorted(wide)), sums)
            ends = np.cumsum([key[-1] for key in new])
            self._solved.update(zip(new, np.split(solved, ends[:-1], axis=2), strict=True))
        sums, slopes, left = np.concatenate([self._solved[key] for key in keys], axis=2)
        shared = sums.T @ slopes + slopes.T @ left  # whose error is of the second order
        values, vectors = np.linalg.eigh(shared)
        coordinates: Floats = (vectors * np.sqrt(values.clip(0))).T
        return coordinates

    def _indicators(self, column: int) -> sparse.csr_array:
        """Return a row of length 1 for each level, the baseline included."""
        if column not in self._kept:
            levels = self._terms.design.term_of_rows(self._terms.table, column) + 1
            cells = self._roots / np.sqrt(np.bincount(levels, self._roots**2))[levels]
            self._kept[column] = sparse.csr_array((cells, (levels, np.arange(len(levels)))))
        return self._kept[column]

    def _overlap(self, first: int, second: int) -> tuple[sparse.csr_array, int]:
        """Return the products of two columns' indicators, and how many sets of levels they join."""
        if (first, second) not in self._overlaps:
            products = self._indicators(first) @ self._indicators(second).T
            links = sparse.bmat([[None, products], [products.T, None]])
            self._overlaps[first, second] = products, connected_components(links)[0]
        return self._overlaps[first, second]

    def _normal_matrix(self, wide: Sequence[int]) -> sparse.csr_array:
        blocks = [[self._overlap(a, b)[0] for b in wide] for a in wide]
        return sparse.csr_array(sparse.bmat(blocks))


def _solve(matrix: sparse.csr_array, sums: Floats) -> Floats:
    """Return the right-hand sides, their slopes, and what those leave of them."""
    slopes, left, direction = np.zeros_like(sums), sums.copy(), sums.copy()
    squares = np.einsum("ij,ij->j", left, left)
    for _ in range(len(sums)):
        if not (is_open := squares > _SOLVED).any():
            break
        image = matrix @ direction
        steps = is_open * squares / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-300)
        slopes += steps * direction
        left -= steps * image
        before, squares = squares, np.einsum("ij,ij->j", left, left)
        direction *= is_open * squares / np.maximum(before, _SOLVED)
        direction += left
    return np.array([sums, slopes, left])
