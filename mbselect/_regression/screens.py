"""Score statistics of many blocks at once, against a model's gradient.

They ignore most of what a block shares with the model, and so only choose the working set. Single
columns are screened on all the rows, through histograms. Interactions are screened on the design's
sample, by matrix products in single precision, within a budget of work.

Past that budget, `by_signs` reduces terms to their signs, and compares all their pairs by
population counts, as BOOST does (Wan and others 2010). `in_strata` grows one oblivious tree on the
gradient, and tests every column within its leaves. Arrays have the shape (terms, rows).
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np

from .. import _kernels
from .._data.tables.table import Sums, offsets_of
from .._kernels.records import CONTINUOUS, N_TIERS
from .._runtime.workers import CACHED_CELLS, slices
from .._typing import Array, Floats, Ints
from .basis import BOTH_LINES, N_BASIS_SIZES, Block, sum_by_level
from .coding import LEVELS, N_BLOCKS, Part
from .design import FEWEST_SAMPLED_ROWS, Design
from .model import Model
from .penalty import CURVE_COST, LINE_COST, dof_penalty

_WORK = 3e8  # multiplications, which take a few milliseconds
_ALL_PAIRS = 16  # times as much for the plain products of all pairs, which are the likeliest
# Words of signs that are compared, which takes as long as those products. So many words show what
# signs can, and among so many terms all fours are compared.
_SIGN_WORK, _MOST_WORDS, _MOST_IN_FOURS = 2e8, 16, 64
_MOST_IN_A_TREE = 128  # columns; a level costs as much as all their pairs
_MOST_CELLS = 2**24  # of the terms that the kept columns are multiplied by
_MOST_ALIKE = 1 - 1e-6  # the share of a line that others explain, beyond which it is a copy
_HEAVY = 6.0  # a kurtosis that no number has in its line, but a rare level does
# The correlation from which two lines' difference is screened, and rows enough to show so much.
_LINES_ALIKE, _ROWS_TO_COMPARE = 0.8, 128
_WORD = 64  # rows
_RESCORED = 256  # pairs, on all rows; among so many, the signs of a few rows rank a real one
_ROWS_PER_LEAF = 64  # with fewer, a leaf shows no effect
_CLEAR = 5.0  # standard deviations, by which a split must pass chance among some hundred columns


class ColumnScreen:
    """Each tier and factor of each of some columns.

    Attributes
    ----------
    statistics, dof : ndarray of shape (n_columns, N_BLOCKS)
        By the table's positions, for the last model that was screened.
    """

    def __init__(self, design: Design, columns: Ints) -> None:
        self._design, basis = design, design.basis
        self.columns = columns = columns[basis.n_terms[columns] > 0]
        self._starts = offsets_of(basis.n_terms[columns])[:-1]
        self._edges = self._starts[:, None] + basis.edges[columns]
        self._correlations: dict[int, Floats] = {}  # of a kept column's line with every line

    def run(self, model: Model, kept: Sequence[int]) -> None:
        """Screen against a model that has the `kept` columns."""
        design, n_responses = self._design, model.family.n_responses
        new = [column for column in kept if column not in self._correlations]
        products, squares, *by_level = design.sum(
            partial(_scores, model, self.columns, design.basis.starts[new])
        )
        lines = products[self._starts, n_responses:].T / design.n_rows
        self._correlations.update(zip(new, lines, strict=True))
        scores = products[:, :n_responses]
        by_term = np.einsum("ij,ij->i", scores, scores) * n_responses / (squares + 1e-300)
        if kept:  # the lines of close readings of one quantity add far more than they seem to
            along = self.correlations(kept)
            among = along[:, self.columns.searchsorted(kept)] + 1e-9 * np.eye(len(kept))
            explained = np.einsum("ij,ij->j", along, np.linalg.inv(among) @ along)
            by_term[self._starts] /= 1 - explained.clip(0, _MOST_ALIKE)
        self.statistics, self.dof = np.zeros((2, len(design.basis.n_terms), N_BLOCKS))
        self.statistics[self.columns, :N_TIERS] = np.diff(
            np.append(0, by_term.cumsum())[self._edges]
        )
        self.dof[self.columns, :N_TIERS] = np.diff(self._edges) * n_responses
        if by_level:
            smooth = np.zeros(len(self.dof))
            smooth[self.columns] = np.add.reduceat(np.square(scores).sum(axis=1), self._starts)
            # A row's own square says nothing of its level, and a rare class would make it large.
            alike = np.square(by_level[0][1:]).sum(axis=0) - by_level[0][0]
            self._screen_factors(alike, smooth, squares / n_responses, n_responses)
        self.trends = np.zeros(len(self.dof))
        self.trends[self.columns] = scores[self._starts, 0] ** 2 * n_responses / (squares + 1e-300)

    def _screen_factors(
        self, alike: Floats, smooth: Floats, squares: float, n_responses: int
    ) -> None:
        """Enter each factor's analysis of variance. Levels get what the smooth terms leave."""
        basis, sizes = self._design.basis, self._design.basis.level_sizes
        columns, levels = np.array([own[:2] for own in basis.derived]).T
        by_level = alike * (sizes > 0) * self._design.n_rows / np.maximum(sizes, 1)
        totals, n_levels = np.add.reduceat([by_level, sizes > 0], basis.level_starts[:-1], axis=1)
        is_labels = np.array([own.name == LEVELS for own in basis.derived])
        statistics = (totals - is_labels * smooth[columns]) / (squares + 1e-300)
        dof = n_responses * (n_levels - 1 - is_labels * basis.n_terms[columns])
        is_screened = np.isin(columns, self.columns) & (dof > 0)
        at = columns[is_screened], levels[is_screened]
        self.statistics[at] = (statistics + n_responses * n_levels).clip(0)[is_screened]
        self.dof[at] = dof[is_screened]

    def correlations(self, kept: Sequence[int]) -> Floats:
        """Return those of some columns' lines, which were kept in a screen, with all `columns`."""
        return np.array([self._correlations[x] for x in kept]).reshape(len(kept), len(self.columns))

    def shared_variance(self, kept: int, others: Ints) -> Floats:
        """Return the squared correlations of one column's line with some others."""
        if kept not in self._correlations:
            line = self._design.basis.starts[[kept]]
            self._correlations[kept] = self._design.products(self.columns, line)[self._starts, 0]
        return self._correlations[kept][self.columns.searchsorted(others)] ** 2


def _scores(model: Model, columns: Ints, lines: Ints, part: Part) -> Sums:
    gradient = model.gradient(part)
    vectors = np.vstack([gradient, model.basis.evaluate(part, lines) * part.weights])
    squares = np.vdot(gradient / part.weights if part.repeats else gradient, gradient)
    sums = [model.basis.multiply(part, columns, vectors), squares]
    if factors := model.basis.derived:
        own = np.square(gradient).sum(axis=0) / (part.weights if part.repeats else 1)
        sums += [np.array([sum_by_level(factors, part, vector) for vector in (own, *gradient)])]
    return sums


class InteractionScreen:
    """Pairs and triples among some columns.

    Attributes
    ----------
    unsearched : list of str
        What the table was too wide for.
    """

    def __init__(self, design: Design, columns: Ints) -> None:
        self._basis, self._sample = design.basis, design.sample
        self._is_common = design.basis.is_common(len(design.sample))
        self._n_common = np.count_nonzero(self._is_common[columns])
        self._n_rows = min(len(design.sample), 3 * FEWEST_SAMPLED_ROWS // 2)
        self._last: tuple[bytes, Array] = b"", np.empty(0)
        self._first_gradient: Array | None = None
        self.unsearched: list[str] = []

    def aim(self, model: Model, likeliest: Ints) -> None:
        """Screen against this model from now on. On a vast table, only the `likeliest` count."""
        gradient = model.gradient(self._sample)
        self._gradient = (gradient / np.sqrt((gradient**2).mean() + 1e-300)).astype(np.float32)
        if self._first_gradient is None:
            self._first_gradient = self._gradient
        self._afford = _WORK / self._n_rows / len(gradient)
        likeliest = likeliest[self._is_common[likeliest]]
        n_lines = self._basis.widths[likeliest, 0].cumsum()
        self._partners = np.sort(likeliest[n_lines * self._n_rows <= _MOST_CELLS])
        self._likeliest, self._n_lines = likeliest, n_lines[: len(self._partners)].max(initial=0)

    def among(self, kept: Ints, least: float) -> Iterator[Block]:
        """Yield the likeliest interactions of kept columns, if they pass their price by `least`."""
        yield from self._pairs(kept, kept, N_BASIS_SIZES, self._afford / 8, 12, least)
        yield from self._triples(kept, kept, self._afford / 8, 6)

    def beside(self, kept: Ints) -> Iterator[Block]:
        """Do the same for one or two kept columns with any other."""
        if not len(self._partners):
            return
        least = 2 * np.log(len(kept) * len(self._partners)) - 2
        yield from self._pairs(kept, self._partners, 3, self._afford / 8, 6, least)
        yield from self._triples(kept, self._partners, self._afford / 8, 4)

    def anywhere(self) -> Iterator[Block]:
        """Do the same for all pairs and triples, as far as the budget goes."""
        firsts = partners = self._partners
        if len(partners) < 2:
            return
        share, self.unsearched = _ALL_PAIRS * self._afford / self._n_lines**2, []
        if share < 1 or len(partners) < self._n_common:
            firsts = np.sort(self._likeliest[: int(share * len(partners) / 4) + 1])
            self.unsearched.append(
                "pairs of columns were searched by their signs, and in full only where one was "
                f"kept or among the {len(firsts):,} likeliest"
            )
            yield from self._by_signs(partners, self._basis.widths[partners, 0], 1, _SIGN_WORK)
        least = 2 * np.log(len(firsts) * len(partners))
        yield from self._pairs(firsts, partners, 3, self._afford / 2, 8, least)
        yield from self._differences(firsts, partners)
        if self._n_lines**3 / 6 < self._afford / 2:
            yield from self._triples(partners, partners, np.inf, 6)
        else:
            self.unsearched.append("triples of columns were searched only where two were kept")
        n_terms = np.minimum(self._basis.n_terms[partners], 2)
        n_terms[self._basis.kinds[partners] == CONTINUOUS] = 1
        if len(partners) > 3 and n_terms.sum() <= _MOST_IN_FOURS:
            yield from self._by_signs(partners, n_terms, 2, _SIGN_WORK / 128)
        # A column that was derived from a pair takes most of that pair's effect out of a residual.
        if share > 4 and self._gradient is not self._first_gradient:
            last, self._gradient = self._gradient, self._first_gradient
            yield from self._pairs(firsts, partners, 1, 0, 4, 2 * least)
            self._gradient = last

    def in_strata(self) -> tuple[Ints, Floats, Floats]:
        """Return the column of each of the likeliest lines, and its statistic and dof in a tree."""
        columns = np.sort(self._likeliest[:_MOST_IN_A_TREE])
        owners = columns.repeat(self._basis.widths[columns, 0])
        if len(columns) < 2:
            return owners, np.zeros(len(owners)), np.zeros(len(owners))
        rows = slice(self._n_rows)
        return owners, *in_strata(self._terms(columns, 0)[:, rows], self._gradient[:, rows])

    def _by_signs(self, columns: Ints, n_terms: Ints, order: int, work: float) -> Iterator[Block]:
        """Yield the likeliest products of two terms, or with an `order` of 2, of four."""
        owners, terms = columns.repeat(n_terms), self._values(self._basis.terms(columns, n_terms))
        factors = np.arange(len(terms))[:, None]
        if order == 2:
            factors = np.argwhere(owners[:, None] < owners)
        n_words = int(np.clip(2 * work / len(factors) ** 2, 1, _MOST_WORDS))
        found, statistics = by_signs(terms, self._gradient, factors, n_words)
        statistics *= (np.diff(np.sort(owners[found])) > 0).all(axis=1)
        for at in largest(
            statistics, 4, 4 * np.log(len(factors)) + dof_penalty(len(self._gradient))
        ):
            yield from self._blocks(owners[found[at]], 1)

    def _terms(self, columns: Ints, size: int) -> Array:
        """Return some columns' terms on the sample. Those of all partners are kept."""
        terms = self._basis.terms(columns, self._basis.widths[columns, size])
        rows = self._values(terms)
        if columns is self._partners:
            self._last = terms.tobytes(), rows
        return rows

    def _values(self, terms: Ints) -> Array:
        if terms.tobytes() == self._last[0]:
            return self._last[1]
        rows = np.empty((len(terms), len(self._sample)), np.float32)
        return self._basis.evaluate(self._sample, terms, rows)

    def _squares(self, first: Array, second: Array, is_robust: bool) -> Array:
        """Return the score statistic of each product of two terms. Few terms get more rows."""
        n_products = len(first) * len(second) * len(self._gradient)
        rows = slice(max(self._n_rows, int(_WORK / 8 / n_products)))
        first, second, gradient = first[:, rows], second[:, rows], self._gradient[:, rows]
        squares = reduce(np.add, (np.square((first * own) @ second.T) for own in gradient))
        variances = np.float32(first.shape[1])
        if is_robust:
            seen = (first * first * (gradient * gradient).mean(axis=0)) @ (second * second).T
            variances = np.maximum(seen, variances)
        statistics: Array = squares / variances
        return statistics

    def _has_heavy_tails(self, columns: Ints) -> bool:
        """Tell whether a few rows could pass for the interaction of some of these columns."""
        lines = self._basis.terms(columns, self._basis.widths[columns, 0])
        return bool(self._basis.kurtoses[lines].max() > _HEAVY)

    def _pairs(
        self, firsts: Ints, seconds: Ints, n_sizes: int, afford: float, count: int, least: float
    ) -> Iterator[Block]:
        widths = [self._basis.widths[columns, :n_sizes] for columns in (firsts, seconds)]
        sizes = widths[0].sum(axis=0) * widths[1].sum(axis=0)
        largest_size = max(int((sizes <= afford).sum()) - 1, 0)
        is_robust = sizes[largest_size] < self._afford / 8 or self._has_heavy_tails(firsts)
        squares = self._squares(
            self._terms(firsts, largest_size), self._terms(seconds, largest_size), is_robust
        )
        gains = np.empty((largest_size + 1, len(firsts), len(seconds)), np.float32)
        for size, gain in enumerate(gains):
            a, b = (own[:, size] for own in widths)
            by_first = _sum_rows(squares, widths[0][:, largest_size], a)
            gain[:] = _sum_rows(by_first.T, widths[1][:, largest_size], b).T
            prices = dof_penalty(np.outer(np.arange(a.max() + 1), b) * len(self._gradient))
            gain -= prices.astype(np.float32)[a]
        best = gains.max(axis=0)
        is_first = np.zeros(len(self._basis.widths), bool)
        is_first[firsts] = True
        best[(firsts[:, None] >= seconds) & is_first[seconds]] = -np.inf  # each pair once
        for i, k in _largest(best, count, least):
            yield from self._blocks((firsts[i], seconds[k]), int(gains[:, i, k].argmax()))

    def _differences(self, firsts: Ints, seconds: Ints) -> Iterator[Block]:
        """Yield pairs of close readings, each of which tells only once the other is known."""
        lines = self._terms(seconds, 0)
        places = offsets_of(self._basis.widths[seconds, 0])[:-1]
        few = lines[places, :: max(lines.shape[1] // _ROWS_TO_COMPARE, 1)]
        few /= np.linalg.norm(few, axis=1, keepdims=True) + 1e-30
        own = seconds.searchsorted(firsts[np.isin(firsts, seconds)])
        alike = np.abs(few[own] @ few.T)
        alike[np.arange(len(own)), own] = 0
        is_close = alike.max(axis=1) > _LINES_ALIKE
        own, other = own[is_close], alike[is_close].argmax(axis=1)
        a, b = lines[places[own]], lines[places[other]]
        a -= b * np.sign(np.einsum("ij,ij->i", a, b))[:, None]
        sizes = np.einsum("ij,ij->i", a, a) + (1 - _MOST_ALIKE) * lines.shape[1]
        gains = np.square(a @ self._gradient.T).sum(axis=1) / sizes
        least = 2 * np.log(len(own) + 1) + dof_penalty(len(self._gradient)) + LINE_COST + CURVE_COST
        for at in largest(gains, 4, least):
            yield Block(tuple(sorted(seconds[[own[at], other[at]]].tolist())), BOTH_LINES)

    def _triples(self, paired: Ints, thirds: Ints, afford: float, count: int) -> Iterator[Block]:
        owners, third = (own.repeat(self._basis.widths[own, 0]) for own in (paired, thirds))
        later, earlier = np.nonzero(owners[:, None] > owners)
        is_all, n_pairs = thirds is paired, min(len(later), int(min(afford, 1e9) / len(third)))
        if not n_pairs or len(thirds) < 3:
            return
        lines = self._terms(paired, 0)
        others = self._terms(thirds, 0)
        is_robust = self._has_heavy_tails(paired)
        gains = np.zeros((n_pairs, len(third)), np.float32)
        for some in slices(n_pairs, CACHED_CELLS // len(self._sample)):
            # Among the same columns, a triple is taken once, in their order.
            after = third.searchsorted(owners[later[some.start]], "right") * is_all
            if after < len(third):
                pairs = lines[later[some]] * lines[earlier[some]]
                gains[some, after:] = self._squares(pairs, others[after:], is_robust)
        a, b = owners[later[:n_pairs], None], owners[earlier[:n_pairs], None]
        gains[(a >= third) if is_all else (a == third) | (b == third)] = 0
        least = 2 * np.log(np.count_nonzero(gains) + 1) + dof_penalty(len(self._gradient))
        for i, k in _largest(gains, count, least):
            yield from self._blocks((a[i, 0], b[i, 0], third[k]), int(gains[i, k] > 2 * least))

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        return (Block(tuple(sorted(map(int, columns))), level) for level in range(size + 1))


def _sum_rows(values: Array, lengths: Ints, counts: Ints) -> Array:
    """Sum the first so many of each run of rows."""
    if len(lengths) == len(values):
        return values
    places = np.arange(len(values)) - offsets_of(lengths)[:-1].repeat(lengths)
    return np.add.reduceat(values[places < counts.repeat(lengths)], offsets_of(counts)[:-1])


def largest(values: Array, count: int, least: float) -> Ints:
    """Return the flat places of the largest values above a bound, from the top."""
    places = np.flatnonzero(values > least)
    return places[np.argsort(-values.ravel()[places], kind="stable")[:count]]


def _largest(values: Array, count: int, least: float) -> Iterator[tuple[int, ...]]:
    return zip(*np.unravel_index(largest(values, count, least), values.shape), strict=True)


def by_signs(terms: Array, gradient: Array, factors: Ints, n_words: int) -> tuple[Ints, Floats]:
    """Return the likeliest products of two rows of `factors`, each of which names some terms.

    They come as such rows themselves, with their score statistics. The signs are those of so many
    words of rows, at both ends of the gradient's first response.
    """
    half = _WORD // 2 * min(n_words, terms.shape[1] // _WORD)
    if not half or len(factors) < 2:
        return np.empty((0, 2 * factors.shape[1]), np.int64), np.empty(0)
    order = gradient[0].argsort(kind="stable")
    rows = np.sort(np.append(order[:half], order[-half:]))
    is_high = np.isin(rows, order[-half:])
    signs = np.packbits(terms.take(rows, axis=1) > 0, axis=1).view(np.uint64)
    signs = np.ascontiguousarray(np.bitwise_xor.reduce(signs[factors], axis=1).T)
    counts, keys = np.zeros((2, len(factors)), np.int64)
    _kernels.best_partners(signs, np.packbits(is_high).view(np.uint64), counts, keys)
    # Each of the others has as good a partner by chance, or nearly.
    is_hinted = (keys >> 32) ** 2 > half * np.log(len(factors)) * 2
    firsts = np.argsort(-keys, kind="stable")[: min(_RESCORED, is_hinted.sum())]
    found = np.hstack([factors[firsts], factors[keys[firsts] % 2**32]])
    products = terms[found].prod(axis=1)
    variances = np.maximum(np.square(products) @ np.square(gradient).mean(axis=0), terms.shape[1])
    return found, np.square(products @ gradient.T).sum(axis=1) / variances


def in_strata(lines: Array, gradient: Array) -> tuple[Floats, Floats]:
    """Return each line's score statistic, summed over a tree's leaves, and its dof.

    Each level splits all leaves by the sign of one line: that whose products with all the others
    hold the most. So the tree looks one step ahead, and finds the switches of a multiplexer, which
    tell nothing themselves. A line that splits has the statistic that chose it.
    """
    leaves: list[tuple[Array, ...]] = [(lines, gradient)]
    splits: dict[int, tuple[float, float]] = {}
    while 2 * len(leaves) * _ROWS_PER_LEAF <= lines.shape[1]:
        squares = np.sum([_product_statistics(*leaf) for leaf in leaves], axis=0)
        np.fill_diagonal(squares, 0)
        dof = max(len(lines) - len(splits) - 1, 1) * len(leaves) * len(gradient)
        totals = squares.sum(axis=1)
        if totals[best := int(totals.argmax())] < dof + _CLEAR * np.sqrt(2 * dof):
            break
        splits[best] = totals[best], dof
        sides = ((own, residuals, own[best] > 0) for own, residuals in leaves)
        leaves = [
            _standardised(own[:, side], residuals[:, side])
            for own, residuals, is_high in sides
            for side in (is_high, ~is_high)
            if side.any()
        ]
    statistics, dofs = np.zeros((2, len(lines)))
    for own, residuals in leaves if splits else ():
        statistics += np.square(own @ residuals.T).sum(axis=1) / own.shape[1]
        dofs += own.any(axis=1) * len(residuals)
    if splits:  # what a line tells alone may be why it is here
        statistics -= np.square(lines @ gradient.T).sum(axis=1) / lines.shape[1]
        statistics, dofs = statistics.clip(0), (dofs - len(gradient)).clip(0)
    for line, (total, count) in splits.items():
        statistics[line], dofs[line] = total, count
    return statistics, dofs


def _product_statistics(lines: Array, gradient: Array) -> Array:
    """Return the score statistic of each product of two lines, against its sandwich variance."""
    squares = sum(np.square((lines * own) @ lines.T) for own in gradient)
    scaled = np.square(lines) * np.sqrt(np.square(gradient).mean(axis=0))
    statistics: Array = squares / np.maximum(scaled @ scaled.T, lines.shape[1])
    return statistics


def _standardised(*arrays: Array) -> tuple[Array, ...]:
    """Give each row a mean of 0 and a variance of 1, or make it 0 if it is constant."""
    centred = [own - own.mean(axis=1, keepdims=True) for own in arrays]
    variances = [np.square(own).mean(axis=1, keepdims=True) for own in centred]
    return tuple(
        own * ((variance > 1e-6) / np.sqrt(variance + 1e-12))
        for own, variance in zip(centred, variances, strict=True)
    )
