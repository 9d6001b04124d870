"""The model that scores columns where the caller names none: boosted trees on the raw table."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from .._data.reading.raw import RawTable
from .._data.reading.source import MemorySource
from .._data.reading.targets import columns_of
from .._typing import Array, Bools, Floats, Ints
from .classes import class_labels, score_in_labels
from .resampling import commonest, read_cells, read_outcome, row_weights

_MOST_CATEGORIES = 250  # the trees take 255; rarer levels are read as missing
# Trees that run on overfit few rows, which would favour few columns. But stopping needs rows too.
_FEWEST_ROWS_TO_STOP, _STOPPING_SHARE = 100, 0.2
_PENALTIES = np.geomspace(0.01, 1e4, 7)
_MOST_REPEATS = 10  # for the average row
_SHRINKAGE = 1.0  # without any, a leaf of a rare class divides by next to no curvature
_TOLERANCE = 1e-7  # the trees' default, but as a share of a number's variance
_LEAVES = 15  # half of the default, which costs half and predicts as well from a few columns
# A column with fewer values than the least size of a leaf can make none. It is blanked, since the
# trees fail if the rows that they bin hold no value of it. They bin a sample, hence the share.
_FEWEST_VALUES, _LEAST_SHARE = 20, 1e-4


class DefaultModel:
    """A table as numbers, with its targets. A score is skill: 1 less the share of error left.

    The error is the squared one: for classes, that of their probabilities (Brier's score).

    Trees make less of a sum's parts than of a column that holds it. Where that would be paid for,
    `sees_sums` also gives them a linear prediction from the numbers.
    """

    def __init__(
        self, X: Any, y: Any, target_type: str, sample_weight: Any = None, sees_sums: bool = False
    ) -> None:
        self._sees_sums = sees_sums
        raw, self._cells, self._is_text = read_cells(X)
        self._outcomes = [_outcome(raw, own, target_type) for own in columns_of(y).values() or [y]]
        self._weights = row_weights(sample_weight, raw.n_rows)

    def score(self, kept: Bools, train: Ints, test: Ints, scorer: Any = None) -> float:
        """Fit on some columns of the training rows, and score the test rows, over all targets."""
        weights, scores = self._weights, []
        train, fitting = train[weights[train] > 0], None
        if (weights % 1).any() or weights.mean() > _MOST_REPEATS:
            fitting = weights[train] / weights[train].mean()  # the trees' thresholds are in rows
        else:  # a leaf's least size is in rows, so whole weights are spelt out
            train = train.repeat(weights[train].astype(np.int64))
        inputs = self._inputs(kept, train, fitting)
        for y, labels in self._outcomes:
            cells, is_text = inputs
            if self._sees_sums and np.count_nonzero(~is_text) > 1:
                targets = y[:, None] if labels is None else np.eye(len(labels))[y][:, 1:]
                sums = _linear(cells[:, ~is_text], targets, train, fitting)
                cells, is_text = np.hstack([cells, sums]), np.append(is_text, [False] * len(sums.T))
            model = _boosting(y[train], labels is None, is_text)
            model.fit(cells[train], y[train], fitting)
            if scorer is None:
                scores.append(_skill(model, cells, y, weights, test))
            elif labels is None:
                scores.append(scorer(model, cells[test], y[test]))
            else:
                scores.append(score_in_labels(scorer, model, cells[test], y[test], labels))
        return float(np.mean(scores))

    def _inputs(self, kept: Bools, train: Ints, weights: Floats | None) -> tuple[Floats, Bools]:
        cells, is_text = self._cells[:, kept], self._is_text[kept]
        for column in np.flatnonzero(is_text):
            common = commonest(cells[train, column], _MOST_CATEGORIES)
            cells[~np.isin(cells[:, column], common), column] = np.nan
        is_seen = ~np.isnan(cells[train])
        is_rare = np.average(is_seen, 0, weights) < _LEAST_SHARE
        cells[:, is_rare | (is_seen.sum(axis=0) < _FEWEST_VALUES)] = 0
        return cells, is_text


def _outcome(raw: RawTable, y: Any, target_type: str) -> tuple[Array, Array | None]:
    """Return a target's numbers and, for classes, their labels in the order that metrics assume."""
    values, is_continuous = read_outcome(MemorySource(raw, y), target_type)
    if is_continuous:
        return values, None
    labels, places = np.unique(class_labels(y, values), return_inverse=True)
    return places[values], labels


def _linear(cells: Floats, targets: Array, train: Ints, weights: Floats | None) -> Floats:
    cells = cells / np.maximum(np.nanmax(np.abs(cells), axis=0), 1e-300)  # or squares overflow
    scores = np.nan_to_num(StandardScaler().fit(cells[train]).transform(cells))
    model = RidgeCV(_PENALTIES).fit(scores[train], targets[train], weights)
    predictions: Floats = model.predict(scores).reshape(len(cells), -1)
    return predictions


def _boosting(y: Array, is_continuous: bool, is_text: Bools) -> Any:
    kind = HistGradientBoostingRegressor if is_continuous else HistGradientBoostingClassifier
    rarest = len(y) if is_continuous else np.unique(y, return_counts=True)[1].min()
    return kind(
        max_leaf_nodes=_LEAVES,
        min_samples_leaf=_FEWEST_VALUES,
        l2_regularization=_SHRINKAGE,
        tol=_TOLERANCE * (y.var() if is_continuous else 1),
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
