"""Fit and score the caller's own estimator, and call the caller's own scorer."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._data.reading.frames import take_columns, take_rows
from .._typing import Bools, Ints
from .routing import Params, is_routing, on_rows


@dataclass(frozen=True)
class GivenModel:
    """An estimator, with the table that it is scored on and the metadata for its ``fit``."""

    estimator: Any
    X: Any
    y: Any
    params: Params

    def score(self, kept: Bools, train: Ints, test: Ints, scorer: Any) -> float:
        """Fit on some columns of the training rows, and score the test rows."""
        X, y, model = take_columns(self.X, np.flatnonzero(kept)), self.y, clone(self.estimator)
        model.fit(
            take_rows(X, train), take_rows(y, train), **on_rows(self.params, train, X.shape[0])
        )
        return float(scorer(model, take_rows(X, test), take_rows(y, test)))


@dataclass(frozen=True)
class GivenScorer:
    """A scorer with its metadata. None stands for the estimator's own ``score``."""

    scorer: Any
    params: Params

    def on(self, rows: Ints, n_rows: int) -> "GivenScorer":
        """Return the scorer for some rows."""
        return GivenScorer(self.scorer, on_rows(self.params, rows, n_rows))

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        scorer = _own_score if self.scorer is None else self.scorer
        try:
            return float(scorer(model, X, y, **self.params))
        except TypeError as error:
            # No public signature tells which metric stands behind a scorer.
            is_refusal = "unexpected keyword argument 'sample_weight'" in str(error)
            if is_routing() or not is_refusal:
                raise
        warnings.warn(
            "The score takes no sample_weight, so all test rows count alike in it. To weight them, "
            "pass a scoring that takes weights.",
            stacklevel=2,
        )
        return float(scorer(model, X, y))


def _own_score(model: Any, X: Any, y: Any, **params: Any) -> Any:
    """Return the model's ``score``. That of a search takes weights only by routing."""
    search = model
    while isinstance(search, Pipeline):
        search = search[-1]
    if not params or is_routing() or not hasattr(search, "best_estimator_"):
        return model.score(X, y, **params)
    if isinstance(model, Pipeline):
        return _own_score(model[-1], model[:-1].transform(X) if len(model) > 1 else X, y, **params)
    scorer = search.scorer_[search.refit] if isinstance(search.scorer_, dict) else search.scorer_
    score = scorer(search.best_estimator_, X, y, **params)
    return score[search.refit] if isinstance(score, dict) else score
