"""The mean products of terms, which are all that a regression needs. Each comes from BLAS, once."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..._data.tables.queries import NO_COLUMN, Queries
from ..._data.tables.table import offsets_of
from ..._runtime.workers import allowed_threads, slices, thread_map
from ..._typing import Floats, Ints
from .bases import Terms
from .design import MOST_DENSE_TERMS

_MOST_HELD = 4000  # terms whose products with each other are held: 128 MB
_FEW_TERMS = 1024  # so many narrow ones are multiplied in one go, which saves many small passes
_TILE_TERMS = 2048  # of the columns that a batch over many takes at a time
_TILE_BYTES = 2**27  # for the tiles' products
_STRIP_ROWS = 2**14  # that are copied and multiplied at a time, by one thread
_CHEAP_WORK = 1e10  # multiplications, which take a fraction of a second


class Products(NamedTuple):
    """What the regression kernel needs for some queries of a batch."""

    places: Ints | slice  # of those queries
    matrix: Floats
    tolerances: Floats
    starts: Ints  # each column's first term
    is_square: bool  # or else x's terms have rows but no columns


class Gram:
    """Holds the products among a working set of columns, and theirs with tiles of the others.

    So memory is bounded however many columns there are: a pass over all needs only their products
    with the *anchors*, which are y and the conditioning set.
    """

    def __init__(self, terms: Terms) -> None:
        self._terms, self._design, table = terms, terms.design, terms.table
        self._release()
        n_terms, is_usable = self._design.n_terms, np.zeros(len(table.labels), bool)
        is_usable[table.schema.usable()] = True
        self._tile_of = np.where(
            is_usable, np.cumsum(self._design.n_tested * is_usable) // _TILE_TERMS, -1
        )
        self._tiles: dict[int, tuple[Ints, Floats, Floats | None]] = {}
        self._panels: dict[tuple[int, int, int], Floats] = {}
        self._room = _TILE_BYTES
        if not table.in_memory and n_terms.sum() > _MOST_HELD:
            raise ValueError(
                f"A regression test on Dask input takes at most {_MOST_HELD} terms, and these "
                f"columns make {n_terms.sum()}. Pass fewer columns, or use ci_test='pooled'."
            )
        narrow = n_terms <= MOST_DENSE_TERMS
        are_few = n_terms[narrow].sum() <= _FEW_TERMS and n_terms.sum() <= _MOST_HELD
        # On many rows tiles save work, but only while their terms need not be made again.
        tiles_pay = table.n_stored * n_terms[narrow].sum() ** 2 > _CHEAP_WORK and terms.holds(
            self._design.n_tested[narrow].sum()
        )
        self._holds_all = (are_few and not tiles_pay) or not table.in_memory

    def products(self, queries: Queries, set_lengths: Ints) -> Iterator[Products]:
        """Yield the products that a batch needs, in as few pieces as memory allows."""
        design = self._design
        if not self._holds_all:
            # The curves past the tested ones are most of the work, and only sets have them.
            wanted = design.n_tested.copy()
            in_full = queries.given[set_lengths > design.n_tested[queries.given]]
            wanted[in_full] = design.n_terms[in_full]
            yield from self._pieces(queries, np.arange(len(queries)), wanted)
            return
        if not len(self._held):
            self._hold(np.arange(len(self._starts)), design.n_terms)
        yield Products(slice(None), self._matrix, self._tolerances, self._starts, True)

    def _pieces(self, queries: Queries, places: Ints, n_terms: Ints) -> Iterator[Products]:
        anchors = queries.columns()
        n_absent = n_terms[anchors[self._starts[anchors] < 0]].sum()
        is_cheap = self._terms.table.n_stored * n_absent**2 <= _CHEAP_WORK / 10
        if len(queries) > 1 and not (is_cheap and n_absent <= _FEW_TERMS // 2):
            set_aside = queries.x[self._tile_of[queries.x] < 0]
            anchors = np.setdiff1d(
                np.concatenate([queries.y, queries.given.ravel(), set_aside]), [NO_COLUMN]
            )
        if n_terms[anchors].sum() > _MOST_HELD and len(queries) > 1:
            for half in np.array_split(np.arange(len(queries)), 2):
                yield from self._pieces(queries[half], places[half], n_terms)
            return
        self._hold(anchors, n_terms)
        tiles = np.where(self._starts[queries.x] < 0, self._tile_of[queries.x], -1)
        if (tiles < 0).any():
            yield Products(places[tiles < 0], self._matrix, self._tolerances, self._starts, True)
        for tile in np.unique(tiles[tiles >= 0]).tolist():
            batch = queries[tiles == tile]
            needed = np.setdiff1d(np.append(batch.y, batch.given), [NO_COLUMN])
            yield self._beside(needed, tile, places[tiles == tile])

    def _release(self) -> None:
        self._matrix, self._tolerances = np.empty((0, 0)), np.empty(0)
        self._held, self._held_lengths = np.empty((2, 0), np.int64)
        self._starts = np.full(len(self._design.n_terms), -1)
        self._lengths = np.zeros_like(self._starts)

    def _hold(self, columns: Ints, n_terms: Ints) -> None:
        """Bring columns' first terms into the working set. One that had too few comes in anew."""
        if not len(new := columns[self._lengths[columns] < n_terms[columns]]):
            return
        if len(self._tolerances) + n_terms[new].sum() > _MOST_HELD:
            self._release()
            new = columns
        self._terms.prepare(new, n_terms)
        old, size = len(self._tolerances), len(self._tolerances) + n_terms[new].sum()
        held = np.append(self._held, new) if old else new
        self._held_lengths = np.append(self._held_lengths, n_terms[new])
        block = self._multiply(new, n_terms[new], held, self._held_lengths)
        if not old:
            self._matrix = block
        else:
            if size > len(self._matrix):
                grown = np.empty((max(size, min(2 * size, _MOST_HELD)),) * 2)
                grown[:old, :old] = self._matrix[:old, :old]
                self._matrix = grown
            self._matrix[old:size, :size], self._matrix[:old, old:size] = block, block[:, :old].T
        self._tolerances = np.append(self._tolerances, self._terms.tolerances(new, n_terms[new]))
        self._held, self._starts[new] = held, old + offsets_of(n_terms[new])[:-1]
        self._lengths[new] = n_terms[new]

    def _beside(self, anchors: Ints, tile: int, places: Ints) -> Products:
        """Return the products of the anchors with each other, above those with one tile."""
        design, (columns, tolerances, _) = self._design, self._tile(tile)
        held = np.concatenate([self._starts[at] + np.arange(self._lengths[at]) for at in anchors])
        matrix = np.empty((len(held) + len(tolerances), len(held)))
        matrix[: len(held)] = self._matrix[np.ix_(held, held)]
        np.concatenate(self._panels_of(anchors, tile), axis=1, out=matrix[len(held) :])
        starts = np.full(len(self._starts), -1)
        starts[columns] = len(held) + offsets_of(design.n_tested[columns])[:-1]
        starts[anchors] = offsets_of(self._lengths[anchors])[:-1]
        return Products(
            places, matrix, np.append(self._tolerances[held], tolerances), starts, False
        )

    def _tile(self, tile: int) -> tuple[Ints, Floats, Floats | None]:
        """Return a tile's columns, its tolerances, and its terms if they can be kept together."""
        if tile not in self._tiles:
            columns = np.flatnonzero(self._tile_of == tile)
            lengths = self._design.n_tested[columns]
            self._terms.prepare(columns, self._design.n_tested)
            stacked = self._terms.keep_together(columns, lengths)
            self._tiles[tile] = columns, self._terms.tolerances(columns, lengths), stacked
        return self._tiles[tile]

    def _panels_of(self, anchors: Ints, tile: int) -> list[Floats]:
        """Return a tile's products with each anchor, and keep them while there is room."""
        keys = [(tile, at, int(self._lengths[at])) for at in anchors.tolist()]
        panels = {key: self._panels.get(key) for key in keys}
        if lacking := [key for key in keys if panels[key] is None]:
            (columns, _, stacked), (_, new, lengths) = self._tile(tile), np.array(lacking).T
            block = self._multiply(new, lengths, columns, self._design.n_tested[columns], stacked)
            parts = np.split(block.T, np.cumsum(lengths)[:-1], axis=1)
            computed = dict(zip(lacking, parts, strict=True))
            panels |= computed
            if block.nbytes <= self._room:
                self._panels |= computed
                self._room -= block.nbytes
        return [panel for panel in panels.values() if panel is not None]

    def _multiply(
        self, left: Ints, n_left: Ints, right: Ints, lengths: Ints, stacked: Floats | None = None
    ) -> Floats:
        """Return the mean products of some columns' first terms with those of others."""
        terms = self._terms
        work = partial(_products, left, n_left, right, lengths, stacked)
        n_dense = 1 + max(n[n <= MOST_DENSE_TERMS].sum() for n in (n_left, lengths))
        products = work(terms) if stacked is not None else terms.total(work, n_dense)
        products /= terms.table.n_rows
        wide_left, wide_right = self._wide(left, n_left), self._wide(right, lengths)
        for rows, shares in wide_left:
            for across, others in wide_right:  # any other term has mean 0 already
                products[rows, across] -= np.outer(shares, others)
        for view, wide in ((products, wide_left), (products.T, wide_right)):
            for rows, shares in wide:
                _whiten_indicators(view[rows], shares)
        return products

    def _wide(self, columns: Ints, lengths: Ints) -> list[tuple[slice, Floats]]:
        ends = offsets_of(lengths)
        return [
            (slice(ends[at], ends[at + 1]), self._design.shares[columns[at]])
            for at in np.flatnonzero(lengths > MOST_DENSE_TERMS)
        ]


def _whiten_indicators(products: Floats, shares: Floats) -> None:
    """Restate, in place, the products of centred indicators as those of orthonormal terms.

    Once scaled, their covariance is the identity less a matrix of rank one, so no factor is needed.
    """
    roots, covered = np.sqrt(shares), shares.sum()
    products /= roots[:, None]
    products += np.outer(roots * ((1 - covered) ** -0.5 - 1) / covered, roots @ products)


def _products(
    left: Ints, n_left: Ints, right: Ints, n_right: Ints, stacked: Floats | None, terms: Terms
) -> Floats:
    weights = terms.table.weights
    if max(n_left.max(), n_right.max()) <= MOST_DENSE_TERMS:
        lefts = list(map(terms.of, left.tolist(), n_left.tolist()))
        if stacked is not None:
            return _dense_products(lefts, [stacked], weights)
        rights = lefts if left is right else list(map(terms.of, right.tolist(), n_right.tolist()))
        return _dense_products(lefts, rights, weights)
    firsts = _blocks(terms, left, n_left)
    seconds: list[tuple[Any, Any]] = [(slice(None), stacked)]
    if stacked is None:
        seconds = firsts if left is right else _blocks(terms, right, n_right)
    out = np.empty((n_left.sum(), n_right.sum()))
    for across, second in seconds:
        transposed = second.T.copy()  # by rows, as sparse products want it
        for rows, first in firsts:
            block = (first if weights is None else first * weights) @ transposed
            places = np.ix_(rows, np.arange(out.shape[1])[across])
            out[places] = block if isinstance(block, np.ndarray) else block.toarray()
    return out


def _dense_products(lefts: list[Floats], rights: list[Floats], weights: Floats | None) -> Floats:
    """Add up the products of strips of rows, in an order that the threads do not change."""

    def strip(blocks: list[Floats], rows: slice) -> Floats:
        parts = [block[:, rows] for block in blocks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def multiply(rows: slice) -> Floats:
        first = strip(lefts, rows)
        second = first if rights is lefts else strip(rights, rows)
        return np.asarray((first if weights is None else first * weights[rows]) @ second.T)

    strips = slices(lefts[0].shape[1], _STRIP_ROWS) or [slice(0)]  # a partition may be empty
    return reduce(np.add, thread_map(multiply, strips, allowed_threads()))


def _blocks(terms: Terms, columns: Ints, lengths: Ints) -> list[tuple[Any, Any]]:
    """Return the narrow columns' terms as one matrix, then each wide one's, with their places."""
    is_wide, ends = lengths > MOST_DENSE_TERMS, offsets_of(lengths)
    narrow = np.flatnonzero(~is_wide.repeat(lengths))
    return [(narrow, terms.stack(columns[~is_wide], lengths[~is_wide]))] + [
        (np.arange(ends[at], ends[at + 1]), terms.of(columns[at], lengths[at]))
        for at in np.flatnonzero(is_wide)
    ]
