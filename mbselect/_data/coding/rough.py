"""A rough regression on a binned table, which scores every column in a few passes."""

from itertools import product

import numpy as np
from scipy.special import chdtri

from ..._stats.tails import log_chi2_tail
from ..._typing import Array, Floats, Ints
from .binned import N_CURVES, Binned

UNRESOLVED = 0.02  # of a curve's variance: what the bins add to the difference of two
_FINALISTS = 32  # columns that may join the regression after each pass
_LEVEL = 0.1  # for all curves together; lenient, since a needless one costs little
_ROWS_PER_TERM, _MOST_TERMS = 4, 128  # a target that needs more is too dense for a screen
_NOTHING_LEFT = 1e-4  # of a response's variance, in single precision


class RoughRegression:
    """Forward selection of single curves, which keeps every curve's products with what is left.

    Attributes
    ----------
    columns : list of int
        Those whose curves were added, in that order.
    held : ndarray of shape (n_columns, n_curves)
        The share of each curve that those account for.
    """

    def __init__(self, table: Binned, responses: Array, target: int) -> None:
        self._table, self._target, self._left = table, target, responses
        self._basis = np.empty((0, table.n_rows), np.float32)
        self._shared = table.products(responses)
        self.held = np.zeros((table.n_columns, N_CURVES), np.float32)
        self.columns: list[int] = []

    def residuals(self) -> Array:
        """Return what is left of the responses, made orthonormal."""
        residuals: Array = self._standardiser() @ self._left
        return residuals

    def log_p(self) -> Floats:
        """Test what each column adds."""
        squares = (self._shared @ self._standardiser().T) ** 2 * self._n_left
        log_p = log_p_of(squares / np.maximum(1 - self.held, UNRESOLVED)[:, :, None])
        log_p[self._target] = 0
        return log_p

    def grow(self) -> bool:
        """Add the curves that stand out among all, until none does; tell whether there was room."""
        most = min(self._table.n_rows // _ROWS_PER_TERM, _MOST_TERMS)
        while len(new := self._best_among(least(self.log_p(), _FINALISTS))):
            if len(self._basis) + len(new) > most:
                return False
            products, taken = self._table.products(new), new @ self._left.T
            self._basis, self._left = np.vstack([self._basis, new]), self._left - taken.T @ new
            self._shared = self._shared - products @ taken
            self.held += (products**2).sum(axis=2)
        return True

    @property
    def _n_left(self) -> int:
        return self._table.n_rows - len(self._basis)

    def _best_among(self, finalists: Ints) -> Array:
        """Choose greedily among the finalists' curves; return those, orthonormal to the basis."""
        finalists = finalists[finalists != self._target]
        curves = self._table.curves(finalists).reshape(-1, self._table.n_rows)
        curves -= curves @ self._basis.T @ self._basis
        size, n_responses = len(curves), len(self._left)
        # Beside their products go the weights that make each curve from the first ones.
        left = np.hstack([curves @ curves.T, curves @ self.residuals().T, np.eye(size)])
        bar = chdtri(n_responses, _LEVEL / (N_CURVES * self._table.n_columns)) / self._n_left
        unexplained, weights = 1.0, np.empty((0, size))
        while unexplained > _NOTHING_LEFT:
            pivots = left.diagonal()
            gains = (left[:, size:-size] ** 2).sum(axis=1) / np.maximum(pivots, UNRESOLVED)
            if gains[best := gains.argmax()] <= bar * unexplained or pivots[best] < _NOTHING_LEFT:
                break
            row = left[best] / np.sqrt(pivots[best])
            left, weights = left - np.outer(row[:size], row), np.vstack([weights, row[-size:]])
            unexplained -= row[size:-size] @ row[size:-size] / n_responses
            self.columns.append(int(finalists[best // N_CURVES]))
        return weights.astype(np.float32) @ curves

    def _standardiser(self) -> Array:
        scatter = self._left @ self._left.T + _NOTHING_LEFT * np.eye(len(self._left))
        return np.linalg.inv(np.linalg.cholesky(scatter)).astype(np.float32)


def log_p_of(squares: Array) -> Floats:
    """Test each column by its line or all its curves, with the first response or with all."""
    log_p = np.zeros(len(squares))
    for n_curves, size in product((1, N_CURVES), {1, squares.shape[2]}):
        statistics = squares[:, :n_curves, :size].sum(axis=(1, 2), dtype=np.float64)
        dof = np.full(len(squares), max(n_curves - 1, 1) * size)  # few columns have the flag
        log_p = np.minimum(log_p, log_chi2_tail(statistics, dof))
    return log_p


def least(scores: Array, count: int) -> Ints:
    """Return the places of the least scores, in order. Of exact copies, the first comes first."""
    places = np.arange(len(scores))
    if count < len(scores):
        places = places[scores <= np.partition(scores, count)[count]]
    return places[np.argsort(scores[places], kind="stable")[:count]]


def unit_rows(rows: Array) -> Array:
    """Centre rows, and scale them to a sum of squares of 1."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    unit: Array = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)
    return unit
