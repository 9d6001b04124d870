"""A test on the residuals of any scikit-learn regressor."""

import math
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_regressor

from .._checks import check_count
from .._data.tables.table import StoredTable
from .._regression.design import Design
from .._stats.significance import has_power, log_chi2_tail
from .._typing import Floats
from ._base import CIResult, CITest


class EstimatorTest(CITest):
    """Predict x and y from the conditioning set out of fold, and test their residuals' covariance.

    This is the generalised covariance measure. It holds whenever the regressor predicts well, so
    it suits conditioning sets with strong interactions, and costs many fits for each test. Each
    residual is also tested against the size of the other, which shows a U-shape.

    Parameters
    ----------
    estimator : regressor
        Cloned for each fit. Categories are predicted as indicators. Seed it for repeatable results.
    n_folds : int, default=3
        The number of folds.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from mbselect.ci import EstimatorTest
    >>> z, e, f = np.random.default_rng(0).normal(size=(3, 300))
    >>> test = EstimatorTest(KNeighborsRegressor(15)).fit(np.column_stack([z + e, z + f, z]))
    >>> test.test(0, 1).p_value < 0.001, test.test(0, 1, given=[2]).p_value < 0.001
    (True, False)
    """

    _derived = ("_basis", "_rows", "_design")

    def __init__(self, estimator: Any, *, n_folds: int = 3) -> None:
        self.estimator = estimator
        self.n_folds = n_folds

    def prepare(self, table: StoredTable) -> None:
        check_count("n_folds", self.n_folds, 2)
        if not (hasattr(self.estimator, "__sklearn_tags__") and is_regressor(self.estimator)):
            raise TypeError(
                f"EstimatorTest needs a scikit-learn regressor, not {self.estimator!r}. "
                "It predicts categories too, as indicators."
            )
        if table.weights is not None:
            raise ValueError(
                "EstimatorTest cannot use sample_weight. Leave it out, or use ci_test='auto'."
            )
        table.codes(0)  # refuses a table that has only sums to give
        design = Design(table)
        self._basis, self._rows = design.basis, design.coder.code(table)

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        features = [self._leading_terms(column) for column in given]
        sides = self._leading_terms(x), self._leading_terms(y)
        # Sorting by content makes the folds independent of the order of rows and of columns.
        features.sort(key=_content)
        order = np.lexsort(np.hstack([*sorted(sides, key=_content), *features]).T)
        features = [terms[order] for terms in features]
        u, v = (self._residuals(terms[order], features) for terms in sides)
        pairs = [(u, v)]
        for own, other, column in ((u, v, x), (v, u, y)):
            if self.table_.is_continuous(column):  # its spread may follow the set too
                pairs.append((self._residuals(_size(own), features), other))
        statistic, dof = np.array([_covariance_statistic(a, b) for a, b in pairs]).T
        log_p = log_chi2_tail(statistic, dof)
        best, n_rows = int(log_p.argmin()), len(u)
        return CIResult(
            min(log_p[best] + math.log(len(pairs)), 0.0),
            statistic[best],
            dof[best],
            bool(has_power(n_rows, dof[0], sum(terms.shape[1] for terms in features))),
            statistic[best] / (2 * math.log(2) * n_rows),
            n_rows,
        )

    def _leading_terms(self, column: int) -> Floats:
        basis = self._basis  # a discrete column brings all its levels, ordered or not
        lengths = basis.n_leading if self.table_.is_continuous(column) else basis.n_terms
        return basis.evaluate(self._rows, basis.starts[column] + np.arange(lengths[column])).T

    def _residuals(self, targets: Floats, features: list[Floats]) -> Floats:
        residuals: Floats = targets - targets.mean(axis=0)
        if sum(own.shape[1] for own in features) and len(targets) >= 2 * self.n_folds:
            inputs = np.hstack(features)
            folds = np.random.default_rng(0).permutation(len(targets)) % self.n_folds
            for fold in range(self.n_folds):
                train, test = folds != fold, folds == fold
                for k, target in enumerate(targets.T):
                    model = clone(self.estimator).fit(inputs[train], target[train])
                    residuals[test, k] = target[test] - model.predict(inputs[test])
        return residuals


def _content(terms: Floats) -> bytes:
    return np.sort(terms, axis=None).tobytes()


def _size(residuals: Floats) -> Floats:
    ranks: Floats = rankdata(np.abs(residuals[:, :1]), axis=0)
    return ranks / len(ranks)


def _covariance_statistic(u: Floats, v: Floats) -> tuple[float, int]:
    """Return the chi-square for the covariance of two blocks, allowing for unequal spread."""
    u, v = _whiten(u), _whiten(v)
    if not (dof := u.shape[1] * v.shape[1]):
        return 0.0, 0
    overlap = ((u.T @ v) ** 2).sum()
    inflation = len(u) * (u**2).sum(axis=1) @ (v**2).sum(axis=1) / (dof + 2 * overlap)
    return len(u) * overlap / max(inflation, 1.0), dof


def _whiten(block: Floats) -> Floats:
    directions, lengths, _ = np.linalg.svd(block - block.mean(axis=0), full_matrices=False)
    whitened: Floats = directions[:, lengths > 1e-6 * math.sqrt(len(block))]
    return whitened
