"""The model that scores columns for a survival target: a ridge Cox model, by its concordance."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from .._data.reading.frames import take_rows
from .._data.reading.source import read_weights
from .._data.reading.targets import Survival, read_survival
from .._model.families import Cox
from .._stats.concordance import concordance
from .._typing import Bools, Floats, Ints
from .resampling import commonest, read_cells, row_weights

_PENALTY = 4.0  # as if a term's log hazard ratio were known to be within about 1 of zero
_BEND = 0.25  # a square's scale: most effects are nearly straight, so it is held back more
_MOST_LEVELS = 50  # of one column of text; rarer levels share the baseline


class SurvivalModel:
    """A table as numbers, with its events and times. A score is Harrell's concordance."""

    def __init__(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        _, self._cells, self._is_text = read_cells(X)
        self._y, self._survival, n_rows = y, read_survival(y), len(self._cells)
        # On the scale of rows, against which the penalty is set.
        self._weights = row_weights(read_weights(sample_weight, n_rows), n_rows)

    def score(self, kept: Bools, train: Ints, test: Ints, scorer: Any = None) -> float:
        """Fit on some columns of the training rows, and score the test rows."""
        train = train[self._weights[train] > 0]
        terms = np.column_stack([self._terms(at, train) for at in np.flatnonzero(kept).tolist()])
        terms -= np.average(terms[train], 0, self._weights[train])
        model = _RidgeCox().fit(terms[train], self._survival.take(train), self._weights[train])
        if scorer is not None:
            return float(scorer(model, terms[test], take_rows(self._y, test)))
        return concordance(
            model.predict(terms[test]), *self._survival.take(test), self._weights[test]
        )

    def _terms(self, column: int, train: Ints) -> Floats:
        """Return a flag for a missing cell, and indicators or else a parabola in normal scores."""
        values = self._cells[:, column]
        is_missing = np.isnan(values)
        seen = train[~is_missing[train]]
        terms = [is_missing] if len(seen) < len(train) else []
        if self._is_text[column]:
            terms += [values == level for level in commonest(values[seen], _MOST_LEVELS)]
        elif len(seen):
            levels, codes = np.unique(values[seen], return_inverse=True)
            shares = np.bincount(codes, self._weights[seen]) / self._weights[seen].sum()
            scores = ndtri(np.clip(shares.cumsum() - shares / 2, 1e-6, 1 - 1e-6))
            scores = np.where(is_missing, 0, np.interp(values, levels, scores))
            terms += [scores, _BEND * scores**2]
        return np.array(terms, np.float64).T


class _RidgeCox(BaseEstimator):
    """Predicts the log of the relative hazard: more is an earlier event, as in scikit-survival."""

    def fit(self, X: Floats, y: Survival, weights: Floats) -> "_RidgeCox":
        family = Cox(y, weights, None)

        def loss(slopes: Floats) -> tuple[float, Floats]:
            point = family.at((X @ slopes)[None])
            gradient = _PENALTY * slopes - point.residuals.ravel() @ X
            return _PENALTY * float(slopes @ slopes) / 2 - point.log_likelihood, gradient

        self.coef_ = minimize(loss, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B").x
        return self

    def predict(self, X: Floats) -> Floats:
        risks: Floats = np.einsum("ij,j->i", X, self.coef_)  # BLAS may round equal rows apart
        return risks
