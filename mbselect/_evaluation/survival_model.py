"""The model that scores columns for a survival target: a ridge Cox model, by its concordance."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._data.coding import encode
from .._data.coding.kinds import Options
from .._data.reading.frames import take_rows
from .._data.reading.source import MemorySource, read_weights
from .._data.reading.targets import read_survival
from .._kernels.records import NOMINAL
from .._regression.basis import Block, as_factors
from .._regression.design import Design
from .._regression.families import Cox
from .._regression.model import Model
from .._stats.concordance import concordance
from .._typing import Bools, Floats, Ints
from .resampling import row_weights

_RIDGE = 4.0  # as if a term's log hazard ratio were known to be within about 1 of zero


class SurvivalModel:
    """A table with its events and times. A score is Harrell's concordance."""

    def __init__(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        self._y, self._source = y, MemorySource(X, read_survival(y))
        # On the scale of rows, against which the penalty is set.
        n_rows = self._source.raw.n_rows
        self._weights = row_weights(read_weights(sample_weight, n_rows), n_rows)

    def score(self, kept: Bools, train: Ints, test: Ints, scorer: Any = None) -> float:
        """Fit each kept column's value and one bend on the training rows, and score the others."""
        train = train[self._weights[train] > 0]
        source = self._source.part(np.flatnonzero(kept).tolist(), np.append(train, test))
        source.weights = self._weights[np.append(train, test)]
        table, rows = encode(source, Options()), np.arange(len(train) + len(test))
        design, family = Design(table.take(rows[: len(train)])), Cox()
        basis, family.ridge = design.basis, _RIDGE
        lengths = np.minimum(basis.n_leading + (basis.kinds != NOMINAL), basis.n_terms)[:-1]
        terms = basis.terms(np.arange(len(lengths)), lengths)
        factors = as_factors(terms[:, None])
        model = Model.fit(design, family, {Block((), 0): factors} if len(terms) else {})
        risks = model.terms(design.coder.code(table.take(rows[len(train) :]))).T
        predictor = _Risks(model.slopes[0])
        if scorer is not None:
            return float(scorer(predictor, risks, take_rows(self._y, test)))
        assert self._source.survival
        return concordance(
            predictor.predict(risks), *self._source.survival.take(test), self._weights[test]
        )


class _Risks(BaseEstimator):
    """Predicts the log of the relative hazard: more is an earlier event, as in scikit-survival."""

    def __init__(self, slopes: Floats) -> None:
        self.slopes = slopes

    def predict(self, X: Floats) -> Floats:
        risks: Floats = np.einsum("ij,j->i", X, self.slopes)  # BLAS may round equal rows apart
        return risks
