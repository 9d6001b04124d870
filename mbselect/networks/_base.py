"""What all the learners share: reading a table, weighing features and scoring rows."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import check_between
from .._data.reading.frames import frame_labels
from .._typing import Floats
from ..exceptions import DataWarning
from ._conjunctions import FREE, Conjunctions, as_assignments
from ._rows import Reader, Rows
from ._weights import learn_weights, pseudo_log_likelihoods

Learner = TypeVar("Learner", bound="NetworkLearner")


class NetworkLearner(DensityMixin, BaseEstimator, ABC):
    """A log-linear model, whose features a subclass finds."""

    l1_penalty: float
    prior_std: float

    _most_columns = 64
    _most_distinct_rows = 100_000

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise if one of the subclass's own parameters is not allowed."""

    @abstractmethod
    def _find_features(self, rows: Rows) -> Conjunctions:
        """Learn the structure, and set any attributes that describe it."""

    def fit(self: Learner, X: Any, y: Any = None, sample_weight: Any = None) -> Learner:
        """Find the features, and learn their weights.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_columns)
            Discrete columns, a target among them if there is one. A missing value is a level.
        y : ignored
            Accepted so that the learner can end a pipeline.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        check_between("l1_penalty", self.l1_penalty, 0, np.finfo(float).max, closed=True)
        if self.prior_std != np.inf:
            check_between("prior_std", self.prior_std, 0, np.inf)
        self._check_parameters()
        reader = Reader(X, sample_weight)
        self._check_limit(len(reader.labels), self._most_columns, "columns")
        rows = reader.rows()
        self._check_limit(len(rows.codes), self._most_distinct_rows, "distinct rows")

        features = self._find_features(rows)
        self.weights_ = learn_weights(
            features, rows.codes, rows.counts, rows.levels, self.l1_penalty, self.prior_std
        )
        self._conjunctions = features
        self.features_ = as_assignments(features, rows.labels, rows.categories)
        self.categories_ = dict(zip(rows.labels, rows.categories, strict=True))
        self.n_features_in_ = len(rows.labels)
        self._fitted_on_frame = frame_labels(X) is not None
        if all(isinstance(label, str) for label in rows.labels):
            self.feature_names_in_ = np.array(rows.labels, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def score_samples(self, X: Any) -> Floats:
        """Return each row's pseudo-log-likelihood: the sum of log P(cell | the other cells).

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            A table with the columns seen in ``fit``. A cell with a value not seen there is left
            out of the sum and satisfies no feature, with a warning.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        rows, scores = self._score_distinct(X, None)
        return scores[rows.origins]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the rows' mean pseudo-log-likelihood, in nats; higher is better.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            As for `score_samples`.
        y : ignored
            Accepted so that the learner can end a pipeline.
        sample_weight : array of shape (n_rows,), optional
            The weights of the mean.

        Returns
        -------
        float
        """
        rows, scores = self._score_distinct(X, sample_weight)
        return float(np.average(scores, weights=rows.counts))

    def _score_distinct(self, X: Any, sample_weight: Any) -> tuple[Rows, Floats]:
        check_is_fitted(self, "weights_")
        reader, labels = Reader(X, sample_weight), list(self.categories_)
        if self._fitted_on_frame and frame_labels(X) not in (None, labels):
            raise ValueError(
                "The feature names should match those that were passed during fit. "
                f"Pass the columns {labels}, in that order."
            )
        if len(reader.labels) != len(labels):
            raise ValueError(
                f"X has {len(reader.labels)} features, but {type(self).__name__} is expecting "
                f"{len(labels)} features as input."
            )
        rows = reader.rows(list(self.categories_.values()))
        if unseen := [labels[at] for at in np.flatnonzero((rows.codes == FREE).any(axis=0))]:
            warnings.warn(
                f"Columns {unseen} have values that fit did not see. Those cells are left out of "
                "the score; group rare values to have them scored.",
                DataWarning,
                stacklevel=3,
            )
        scores = pseudo_log_likelihoods(self._conjunctions, self.weights_, rows.codes, rows.levels)
        return rows, scores

    def _check_limit(self, size: int, limit: int, what: str) -> None:
        if size > limit:
            raise ValueError(
                f"The table has {size:,} {what}, and {type(self).__name__} takes at most "
                f"{limit:,}. Keep fewer columns, such as a target and the blanket that "
                "find_blanket gives it."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.sparse = inputs.string = True
        return tags
