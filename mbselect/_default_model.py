"""The model that scores columns where the caller names none: boosted trees on the raw table."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ._io.reading import read_table
from ._io.source import MemorySource
from ._io.targets import columns_of, is_survival
from ._resampling import commonest, read_outcome, row_weights
from ._typing import Array, Bools, Floats, Ints

_MOST_CATEGORIES = 250  # the trees take 255; rarer levels are read as missing
# Trees that run on overfit few rows, which would favour few columns. But stopping needs rows too.
_FEWEST_ROWS_TO_STOP, _STOPPING_SHARE = 100, 0.2
_MOST_REPEATS = 10  # for the average row
_LEAVES = 15  # half of the default, which costs half and predicts as well from a few columns


class DefaultModel:
    """A table as numbers, with its targets. A score is skill: 1 less the share of error left.

    The error is the squared one: for classes, that of their probabilities (Brier's score).
    """

    def __init__(self, X: Any, y: Any, target_type: str, sample_weight: Any = None) -> None:
        raw, columns = read_table(X), columns_of(y)
        if raw.sparse is not None or is_survival(y, target_type):
            problem = "large sparse matrix" if raw.sparse is not None else "survival target"
            raise ValueError(f"The default model takes no {problem}. Pass an estimator that does.")
        self._cells = np.column_stack([raw.numbers(at) for at in range(len(raw.labels))])
        self._cells[np.isinf(self._cells)] = np.nan
        self._is_text = np.isin(np.arange(len(raw.labels)), list(raw.categories))
        self._outcomes = [
            read_outcome(MemorySource(raw, own), target_type) for own in columns.values() or [y]
        ]
        self._weights = row_weights(sample_weight, raw.n_rows)

    def score(self, kept: Bools, train: Ints, test: Ints, scorer: Any = None) -> float:
        """Fit on some columns of the training rows, and score the test rows, over all targets."""
        cells, is_text = self._inputs(kept, train)
        weights, scores = self._weights, []
        train, fitting = train[weights[train] > 0], None
        if (weights % 1).any() or weights.mean() > _MOST_REPEATS:
            fitting = weights[train]
        else:  # a leaf's least size is in rows, so whole weights are spelt out
            train = train.repeat(weights[train].astype(np.int64))
        for y, is_continuous in self._outcomes:
            model = _boosting(y[train], is_continuous, is_text)
            model.fit(cells[train], y[train], fitting)
            if scorer is None:
                scores.append(_skill(model, cells, y, weights, test))
            else:
                metadata = {} if np.ptp(weights) == 0 else {"sample_weight": weights[test]}
                scores.append(scorer(model, cells[test], y[test], **metadata))
        return float(np.mean(scores))

    def _inputs(self, kept: Bools, train: Ints) -> tuple[Floats, Bools]:
        cells, is_text = self._cells[:, kept], self._is_text[kept]
        for column in np.flatnonzero(is_text):
            common = commonest(cells[train, column], _MOST_CATEGORIES)
            cells[~np.isin(cells[:, column], common), column] = np.nan
        cells[:, np.isnan(cells[train]).all(axis=0)] = 0  # the trees cannot bin an empty column
        return cells, is_text


def _boosting(y: Array, is_continuous: bool, is_text: Bools) -> Any:
    kind = HistGradientBoostingRegressor if is_continuous else HistGradientBoostingClassifier
    rarest = len(y) if is_continuous else np.unique(y, return_counts=True)[1].min()
    return kind(
        max_leaf_nodes=_LEAVES,
        categorical_features=is_text,
        early_stopping=bool(len(y) >= _FEWEST_ROWS_TO_STOP and rarest * _STOPPING_SHARE >= 1),
        validation_fraction=_STOPPING_SHARE,
        random_state=0,
    )


def _skill(model: Any, cells: Floats, y: Array, weights: Floats, test: Ints) -> float:
    """Return 1 less the squared error on the test rows, as a share of the target's variance."""
    if is_classifier(model):
        truth = np.eye(y.max() + 1)[y]
        # The training rows may lack a class. With only one, the trees still return two columns.
        predicted, seen = np.zeros_like(truth[test]), model.classes_
        predicted[:, seen] = model.predict_proba(cells[test])[:, : len(seen)]
    else:
        truth, predicted = y[:, None], model.predict(cells[test])[:, None]
    left = np.average((truth[test] - predicted) ** 2, 0, weights[test]).sum()
    total = np.average((truth - np.average(truth, 0, weights)) ** 2, 0, weights).sum()
    return float(1 - left / total)
