"""A penalised Gaussian score of a column given its parents, by additive regression.

A family scores -n / 2 times the log of the share of the child's variance that is left, less a cost
for each parent's coefficients, as in the BIC. All families come from one correlation matrix.
"""

import math
from collections.abc import Sequence
from copy import copy

import numpy as np

from .._data.tables.table import offsets_of
from .._kernels.records import CONTINUOUS
from .._regression.basis import MANY_LEVELS
from .._regression.design import Design
from .._regression.model import Model
from .._regression.penalty import dof_penalty
from .._stats.ties import rounded
from .._typing import Bools, Floats, Ints
from . import Blocks, Score, distinct_in_order

# The share of a child's variance that a parent is expected to explain: by its line, which is a
# correlation of about 0.3, and by its curves.
_LINE_SIZE, _CURVE_SIZE = 0.1, 0.05
# Two columns are copies if neither has more of its own than ten rows' worth, nor than a hundredth.
# No effect could then show which is the parent, and they would split each edge.
_COPY_ROWS, _COPY_SHARE = 10, 0.01
_SHAPES = 5  # of a fitted value: as many as span the curves that a column is tested by
_CHANCE_EXCESS = 1.0  # of kurtosis, which a few hundred normal rows seldom pass
_USUAL_GAIN = 8.0  # that an edge needs, in log likelihood, among some hundred columns


class RegressionScore(Score):
    """Penalised likelihoods, on the design's sample of the rows.

    A parent's leading terms are one block. Its curves are another, if they go with any node. Among
    straight lines, graphs that imply the same independences score alike.
    """

    name = "regression"
    is_additive = True
    # A line costs less than a table does, so among fewer columns chance would often draw an edge.
    fewest_nodes = 40

    def __init__(self, design: Design) -> None:
        self._basis, self._sample = basis, sample = design.basis, design.sample
        self.n_rows = float(sample.weights.sum())
        self._is_supported = (basis.n_leading <= MANY_LEVELS) & basis.is_common(self.n_rows)
        self._lines: Floats | None = None
        self._replaced = np.empty(0, np.int64), np.empty((0, len(sample)))
        sums = np.append(0, basis.kurtoses.cumsum())
        kurtoses = sums[basis.starts[:-1] + basis.n_leading] - sums[basis.starts[:-1]]
        self._excess = (kurtoses / np.maximum(basis.n_leading, 1) - 3 - _CHANCE_EXCESS).clip(0)

    def beside(self, target: int, model: Model) -> "RegressionScore":
        """Return the score in which a target's curves hold nothing that its model predicts.

        The square of a sum goes with the products of its parts. A column that is such a product
        would pass for the target's child, since no additive family explains it.
        """
        basis, twin = self._basis, copy(self)
        if basis.kinds[target] == CONTINUOUS and basis.n_tested[target] > basis.n_leading[target]:
            terms = basis.starts[target] + np.arange(
                basis.n_leading[target], basis.n_tested[target]
            )
            fitted = model.predictor(self._sample)[0]
            ranks = np.sort(fitted).searchsorted(fitted) / len(fitted)
            shapes = np.vstack([fitted, np.cos(np.pi * np.outer(np.arange(1, _SHAPES), ranks))])
            shapes, curves = self._standardise(shapes), self._values(terms)
            curves -= _projection(curves, shapes)
            twin._replaced = terms, curves / np.linalg.norm(curves, axis=1, keepdims=True)
        return twin

    def supports(self, nodes: Sequence[int] | Ints) -> Bools:
        return self._is_supported[np.asarray(nodes, np.int64)]

    def relatedness(self, nodes: Ints, others: Ints) -> Floats:
        basis, sample, n_leading = self._basis, self._sample, self._basis.n_leading[nodes]
        lines = basis.evaluate(sample, basis.terms(nodes, n_leading)) * sample.weights
        squares = basis.multiply(sample, others, lines) ** 2 / self.n_rows
        # A column speaks by its leading terms, or by its curves.
        edges = np.array([0 * basis.n_terms, basis.n_leading, basis.n_tested, basis.n_terms])
        lengths = np.diff(edges[:, others], axis=0).T.ravel()
        gains = _sum_runs(_sum_runs(squares, lengths).T, n_leading)
        gains -= dof_penalty(np.outer(n_leading, lengths))
        return rounded(np.maximum(gains[:, ::3], gains[:, 1::3]))

    def may_miss_product(self, child: int, parents: list[int], log_level: float) -> bool:
        if not parents or not self.supports([child, *parents]).all():
            return True
        if self._lines is None:
            lines = self._basis.terms(
                np.arange(len(self._excess)), self._basis.n_leading * self._is_supported
            )
            self._lines = self._values(lines)
        owners = np.arange(len(self._excess)).repeat(self._basis.n_leading * self._is_supported)
        own, given = self._lines[owners == child], self._lines[np.isin(owners, parents)]
        residuals = own - _projection(own, given)
        products = (residuals[:, None] * given).reshape(-1, len(self._sample))
        products /= np.linalg.norm(products, axis=1, keepdims=True) + 1e-300
        squares = self.n_rows * (products @ self._lines.T)[:, owners != child] ** 2
        return bool(squares.max() > -2 * (log_level - math.log(len(products))))

    def blocks(self, nodes: Ints) -> Blocks:
        basis, n_leading = self._basis, self._basis.n_leading[nodes]
        n_curves = basis.n_tested[nodes] - n_leading
        lines = self._values(basis.terms(nodes, n_leading))
        curves = self._values(basis.terms(nodes, n_curves) + n_leading.repeat(n_curves))
        among, across = lines @ lines.T, curves @ lines.T
        by_lines, by_curves = (
            _sum_runs(_sum_runs(own**2, lengths).T, n_leading)
            for own, lengths in ((among, n_leading), (across, n_curves))
        )
        unexplained = 1 - (by_lines + by_curves) / n_leading[:, None]
        unexplained = np.maximum(unexplained, unexplained.T)
        are_copies = unexplained < min(_COPY_ROWS / self.n_rows, _COPY_SHARE)
        information = self.n_rows * np.where(are_copies, 1, np.abs(1 - unexplained))
        places, original_of = distinct_in_order(nodes, information)

        gains = self.n_rows * by_curves - dof_penalty(np.outer(n_leading, n_curves))
        is_curved = (gains[places] > 2 * _USUAL_GAIN).any(axis=0)
        is_kept = is_curved.repeat(n_curves)
        curves, across, n_curves = curves[is_kept], across[is_kept], n_curves * is_curved
        products = np.block([[among, across.T], [across, curves @ curves.T]])
        lengths = np.column_stack([n_leading, n_curves])
        firsts = offsets_of(lengths.T.ravel())[:-1].reshape(2, -1).T[places].ravel()
        lengths = lengths[places]
        bounds = offsets_of(lengths.ravel())
        terms = np.arange(bounds[-1]) + (firsts - bounds[:-1]).repeat(lengths.ravel())

        # The order of a discrete column's values means little if it needs curves.
        nodes = nodes[places]
        is_whole = basis.kinds[nodes] != CONTINUOUS
        lengths[is_whole] = np.outer(lengths[is_whole].sum(axis=1), [1, 0])
        owners, is_curve = lengths.nonzero()
        widths = lengths[owners, is_curve]
        costs = self._costs(np.outer(lengths[:, 0], widths), is_curve)
        costs += self._surcharge(nodes, nodes[owners])
        return Blocks(
            nodes, original_of, owners.copy(), products[np.ix_(terms, terms)], offsets_of(widths),
            costs.astype(np.float32),
        )  # fmt: skip

    def _values(self, terms: Ints) -> Floats:
        """Return terms on the sample, so scaled that their products are correlations."""
        values = self._standardise(self._basis.evaluate(self._sample, terms))
        own, replacements = self._replaced
        is_own = np.isin(terms, own)
        values[is_own] = replacements[own.searchsorted(terms[is_own])]
        return values

    def _standardise(self, values: Floats) -> Floats:
        weights = self._sample.weights
        values -= (values @ weights / self.n_rows)[:, None]
        if self._sample.is_weighted:
            values *= np.sqrt(weights)
        values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + 1e-300
        return values

    def _costs(self, dof: Ints, is_curve: Ints) -> Floats:
        """Return what coefficients cost: half the log of the factor by which rows narrow them.

        None costs less than under Akaike's criterion, however many share one effect.
        """
        sizes = self.n_rows * np.where(is_curve, _CURVE_SIZE, _LINE_SIZE) / dof
        costs: Floats = dof / 2 * np.log(math.e**2 + sizes)
        return costs

    def _surcharge(self, children: Ints, parents: Ints) -> Floats:
        """Return how much more an edge must gain where both of its ends have heavy tails.

        Between two columns that are seldom set, a few rows that have both would draw an edge.
        Bernstein's inequality gives the gain that such rows reach as rarely as normal ones do.
        """
        excess = np.outer(self._excess[children], self._excess[parents])
        z = math.sqrt(2 * _USUAL_GAIN) + _USUAL_GAIN / 3 * np.sqrt(excess / self.n_rows)
        surcharges: Floats = z * z / 2 - _USUAL_GAIN
        return surcharges


def _projection(values: Floats, on: Floats) -> Floats:
    fitted: Floats = np.linalg.solve(on @ on.T + 1e-9 * np.eye(len(on)), on @ values.T).T @ on
    return fitted


def _sum_runs(values: Floats, lengths: Ints) -> Floats:
    """Sum each run of rows, which may be empty."""
    sums = np.zeros((len(lengths), values.shape[1]))
    sums[lengths > 0] = np.add.reduceat(values, offsets_of(lengths)[:-1][lengths > 0])
    return sums
