"""Other libraries' selectors, made to take a raw table and to answer in its columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier

from mbselect._comparison import encode
from mbselect._data.reading.frames import read_table
from mbselect._typing import Array, Bools, Floats

_FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
# scikit-learn 1.8 replaced the parameter that asks for an L1 penalty.
_IS_RECENT = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)
_L1 = {"l1_ratio": 1.0} if _IS_RECENT else {"penalty": "l1"}


class OnNumbers(BaseEstimator):
    """Score the columns as the models will see them. A text column gets its best level's score.

    It keeps the best `n_features_to_select` columns, or by default all that score above zero.
    """

    def __init__(
        self, scorer: Callable[[Floats, Array], Array], n_features_to_select: int | None = None
    ) -> None:
        self.scorer = scorer
        self.n_features_to_select = n_features_to_select

    def fit(self, X: Any, y: Array) -> "OnNumbers":
        numbers, owners = encode(read_table(X), np.arange(len(y)), X.shape[1])
        self.scores_ = np.zeros(X.shape[1])
        varies = np.ptp(numbers, axis=0) > 0
        np.maximum.at(self.scores_, owners[varies], self.scorer(numbers[:, varies], y))
        return self

    def get_support(self) -> Bools:
        if self.n_features_to_select is None:
            return self.scores_ > 0
        return np.argsort(-self.scores_, kind="stable").argsort() < self.n_features_to_select


def l1(X: Floats, y: Array) -> Array:
    """Keep what L1 logistic regression uses for any class, at its cross-validated penalty."""
    model = OneVsRestClassifier(LogisticRegression(solver="liblinear", random_state=0, **_L1))
    search = GridSearchCV(model, {"estimator__C": np.logspace(-2, 1, 7)}, cv=_FOLDS).fit(X, y)
    return np.vstack([each.coef_ for each in search.best_estimator_.estimators_]).any(axis=0)


def boruta(X: Floats, y: Array) -> Array:
    """Keep what Boruta confirms in 50 rounds of a random forest of depth 5."""
    from boruta import BorutaPy

    forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
    return BorutaPy(forest, n_estimators="auto", max_iter=50, random_state=0).fit(X, y).support_
