"""The values of columns' terms on some rows, centred and orthonormal within each column."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..._data.tables.table import StoredTable
from ..._runtime.workers import CACHED_CELLS, allowed_threads, slices, thread_map
from ..._typing import Floats, Ints
from .design import MOST_DENSE_TERMS, Design

# A term adds nothing if no more than this share of its square is left. Rounding error is far
# smaller, so a column is told from its near-copy. A curve that is nearly redundant can be spared.
_LEADING_TOLERANCE = 1e-9
_CURVE_TOLERANCE = 1e-5
ROUNDING = 1e-8  # of a variance; a term or a response of which less is left has nothing left
_RIDGE = 1e-12  # lets a factorisation pass through terms that are exactly redundant

# A long table is read in few passes, so making its terms again is quicker than keeping many.
_KEPT_BYTES, _KEPT_SHARE_IF_LONG = 2**29, 0.25
_CHUNK_CELLS = 3 * 2**20  # of terms that a thread makes at a time, where they cannot all be kept
_SHORT_ROWS = 2**16  # in a longer table, a few rows of all columns are read faster than one column
_FEWEST_ALIKE = 8  # columns in a batch, each of which reads a whole conditioning set twice


class Basis(NamedTuple):
    """How one column's terms become orthonormal, in their order. A redundant one becomes 0."""

    means: Floats
    triangle: Floats


def orthonormalisers(products: Floats, squares: Floats) -> Floats:
    """Return lower triangles that make each stack of terms orthonormal, with 0 for redundant ones.

    `squares` are those that rounding error in `products` is proportional to.
    """
    size = products.shape[-1]
    ridge = _RIDGE * size * squares + 1e-100
    padded = products + ridge[..., None] * np.eye(size)
    factors = np.sqrt(padded) if size == 1 else np.linalg.cholesky(padded)
    pivots, own = (matrix.diagonal(axis1=-2, axis2=-1) for matrix in (factors, products))
    is_live = pivots**2 > np.maximum(_CURVE_TOLERANCE * own, 1e3 * ridge)
    triangles: Floats = (1 / factors if size == 1 else np.linalg.inv(factors)) * is_live[..., None]
    return triangles


def inverse_root(matrix: Floats) -> Floats:
    """Return the inverse of a Cholesky factor."""
    if len(matrix) <= 1:
        return np.maximum(matrix, 1e-300) ** -0.5
    factor, info = lapack.dpotrf(matrix, lower=True)
    if info:  # rounding has taken an exact dependence below zero
        values, vectors = np.linalg.eigh(matrix)
        values = np.maximum(np.abs(values), ROUNDING * np.abs(values).max())
        factor = np.linalg.cholesky((vectors * values) @ vectors.T)
    inverse: Floats = lapack.dtrtri(factor, lower=True)[0]
    return inverse


def whitener(products: Floats, scale: float) -> tuple[Floats, int]:
    """Return a triangle that makes a conditioning set's terms orthonormal, and their rank.

    `scale` is the size of a term's square. No term is left out, however little it adds: what
    parts close readings of one quantity is often the very thing that x and y share. Apply the
    triangle and its transpose in turn, since their product would lose half of the digits.
    """
    ridge = _RIDGE * len(products) * scale + 1e-100
    triangle = inverse_root(products + ridge * np.eye(len(products)))
    return triangle, round(len(products) - ridge * (triangle**2).sum())


class Terms:
    """The terms of one table's columns, kept while there is room for them.

    A wide column's stay sparse indicators. A chunk or a sample shares the whole table's `bases`.
    """

    def __init__(
        self, design: Design, table: StoredTable, bases: dict[int, Basis] | None = None
    ) -> None:
        self.design, self.table, self.bases = design, table, {} if bases is None else bases
        self._kept: dict[int, Any] = {}
        self._is_long = table.n_stored > _SHORT_ROWS
        self._room = self._most_bytes = _KEPT_BYTES * (_KEPT_SHARE_IF_LONG if self._is_long else 1)

    def of(self, column: int, n_terms: int) -> Any:
        """Return a prepared column's first terms, one to a row. They must not be written to."""
        terms = self._kept.get(column)
        if terms is None or terms.shape[0] < n_terms:
            length = max(n_terms, self.design.n_tested[column])
            terms = self.design.terms(self.table, column, length)
            if isinstance(terms, np.ndarray):
                means, triangle = self.bases[column]
                terms -= means[:length, None]
                terms = triangle[:length, :length] @ terms
            self._keep(column, terms)
        return terms if terms.shape[0] == n_terms else terms[:n_terms]

    def stack(self, columns: Ints, lengths: Ints) -> Floats:
        """Return several columns' terms, one after the other, in a new dense array."""
        blocks = map(self.of, columns.tolist(), lengths.tolist())
        dense = [block if isinstance(block, np.ndarray) else block.toarray() for block in blocks]
        return np.concatenate(dense) if dense else np.empty((0, self.table.n_stored))

    def narrow(self, column: int, n_terms: int) -> Floats:
        """Return a column's first terms as a dense array; of a wide one, its commonest levels."""
        terms: Floats = self.of(column, n_terms)
        if isinstance(terms, np.ndarray):
            return terms
        shares = self.design.shares[column][:MOST_DENSE_TERMS, None]
        indicators = terms[:MOST_DENSE_TERMS].toarray()
        return np.asarray((indicators - shares) / np.sqrt(shares * (1 - shares)))

    def alike(self, columns: Ints) -> Iterator[Ints]:
        """Yield places of `columns` that have the same kinds of terms, few enough for the cache."""
        design = self.design
        shapes = 2048 * design.n_tested[columns] + design.n_leading[columns]
        shapes = 2 * shapes + design.is_smooth[columns]
        step = max(CACHED_CELLS // self.table.n_stored // 2, _FEWEST_ALIKE)
        for shape in set(shapes.tolist()):
            places = np.flatnonzero(shapes == shape)
            yield from (places[piece] for piece in slices(len(places), step))

    def keep_together(self, columns: Ints, lengths: Ints) -> Floats | None:
        """Stack columns for good, in place of the terms that are kept of each; if all are kept."""
        kept = [self._kept.get(column) for column in columns.tolist()]
        if not all(isinstance(terms, np.ndarray) for terms in kept):
            return None
        stacked = self.stack(columns, lengths)
        for column, terms in zip(
            columns.tolist(), np.split(stacked, lengths.cumsum()[:-1]), strict=True
        ):
            if len(self._kept[column]) == len(terms):
                self._kept[column] = terms
        return stacked

    def tolerances(self, columns: Ints, lengths: Ints) -> Floats:
        """Return the share of each term that must be left for it to count; 1 if it is redundant."""
        places = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
        leads = places < self.design.n_leading[columns].repeat(lengths)
        pivots = [
            self.bases[column].triangle.diagonal()[:length]
            if column in self.bases
            else np.ones(length)
            for column, length in zip(columns.tolist(), lengths.tolist(), strict=True)
        ]
        wanted = np.where(leads, _LEADING_TOLERANCE, _CURVE_TOLERANCE)
        return np.where(np.concatenate(pivots) > 0, wanted, 1.0)

    def total(self, work: Callable[["Terms"], Floats], n_terms: int) -> Floats:
        """Add up what `work` makes of the rows, in chunks unless so many terms fit in memory."""
        if self.holds(n_terms):
            return work(self)
        on_chunk = partial(_on_chunk, work, self.design, self.bases)
        return self.table.sum_over_chunks(on_chunk, max(64, _CHUNK_CELLS // n_terms))

    def holds(self, n_terms: int) -> bool:
        """Tell whether so many terms can be had on all the rows at once."""
        return self.table.in_memory and 8 * self.table.n_stored * n_terms <= 0.75 * self._most_bytes

    def prepare(self, columns: Ints, n_terms: Ints) -> None:
        """Work out the bases of narrow columns, as far as `n_terms` says for each of the table's.

        A longer basis begins with the shorter one, so what was computed from that still holds.
        """
        narrow = columns[n_terms[columns] <= MOST_DENSE_TERMS].tolist()
        lacking = [
            at for at in narrow if at not in self.bases or len(self.bases[at].means) < n_terms[at]
        ]
        if not len(new := np.array(lacking, np.int64)):
            return
        if self.holds(n_terms[new].sum() if self._is_long else n_terms[new].max()):
            batches, room = [], self._room
            for batch in _batches(self.table, new, n_terms):
                size = 8 * self.table.n_stored * n_terms[batch].sum()
                batches.append((batch, is_kept := size <= room))
                room -= size * is_kept
            for kept in thread_map(partial(self._standardise, n_terms), batches, allowed_threads()):
                for column, terms in kept:
                    self._keep(column, terms)
            return
        flat = self.total(partial(_flat_moments, new, n_terms), n_terms[new].sum())
        for batch in _by_length(n_terms, new):
            length = n_terms[batch[0]]
            moments, flat = np.split(flat, [len(batch) * length * (length + 1)])
            self._adopt(batch, moments.reshape(len(batch), length, length + 1))

    def _standardise(self, n_terms: Ints, job: tuple[Ints, bool]) -> list[tuple[int, Floats]]:
        """Work out a batch's bases, and return its columns' terms if they are to be kept."""
        batch, is_kept = job
        raw = _raw(self, batch, n_terms)
        means, triangles = self._adopt(batch, _moments(raw, self.table.weights))
        if not is_kept:
            return []
        raw -= means[:, :, None]
        return list(zip(batch.tolist(), triangles @ raw, strict=True))

    def _adopt(self, columns: Ints, moments: Floats) -> tuple[Floats, Floats]:
        products, means = (
            moments[:, :, :-1] / self.table.n_rows,
            moments[:, :, -1] / self.table.n_rows,
        )
        covariances = products - means[:, :, None] * means[:, None, :]
        triangles = orthonormalisers(covariances, products.diagonal(axis1=1, axis2=2))
        self.bases.update(zip(columns.tolist(), map(Basis, means, triangles), strict=True))
        return means, triangles

    def _keep(self, column: int, terms: Any) -> None:
        if (size := 8 * terms.size) <= self._room:
            self._kept[column], self._room = terms, self._room - size


def _on_chunk(
    work: Callable[[Terms], Floats], design: Design, bases: dict[int, Basis], chunk: StoredTable
) -> Floats:
    return work(Terms(design, chunk, bases))


def _by_length(n_terms: Ints, columns: Ints) -> list[Ints]:
    return [columns[n_terms[columns] == length] for length in np.unique(n_terms[columns])]


def _batches(table: StoredTable, columns: Ints, n_terms: Ints) -> Iterator[Ints]:
    """Yield a few columns of one length at a time."""
    for alike in _by_length(n_terms, columns):
        step = CACHED_CELLS // (n_terms[alike[0]] * table.n_stored)
        yield from (alike[piece] for piece in slices(len(alike), step))


def _raw(terms: Terms, batch: Ints, n_terms: Ints) -> Floats:
    """Return a batch's terms as the design gives them."""
    raw = np.empty((len(batch), n_terms[batch[0]], terms.table.n_stored))
    for column, out in zip(batch.tolist(), raw, strict=True):
        terms.design.fill(terms.table, column, out)
    return raw


def _moments(raw: Floats, weights: Floats | None) -> Floats:
    """Return each column's products with itself, and its sums beside them."""
    weighted = raw if weights is None else raw * weights
    sums = weighted.sum(axis=2, keepdims=True)
    return np.concatenate([weighted @ raw.swapaxes(1, 2), sums], axis=2)


def _flat_moments(columns: Ints, n_terms: Ints, terms: Terms) -> Floats:
    raws = (_raw(terms, batch, n_terms) for batch in _batches(terms.table, columns, n_terms))
    return np.concatenate([_moments(raw, terms.table.weights).ravel() for raw in raws])
