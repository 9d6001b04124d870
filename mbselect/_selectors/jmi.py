"""The filter that the blanket selectors are compared with."""

from typing import Any

import numpy as np

from .._checks import check_choice, check_count, check_jobs
from .._data.coding import encode
from .._data.coding.identifiers import warn_of_set_aside
from .._data.coding.kinds import Options, check_target, declared_types
from .._data.reading.labels import positions_of
from .._data.reading.source import open_targets
from .._data.reading.targets import columns_of, is_survival
from .._data.tables.schema import MOST_PLAIN_LEVELS
from .._runtime.workers import using_threads
from .._search.jmi import jmi, jmi_scores
from .._stats.information import Information
from .base import TableSelector


class JMISelector(TableSelector):
    """Select a fixed number of columns by joint mutual information (Yang and Moody 1999).

    Parameters
    ----------
    n_features_to_select : int, default=10
        How many columns to keep; all of them, if there are no more.
    n_bins : int, optional
        Quantile bins for a continuous column. By default 3 to 5, growing with the rows.
    categorical_features, target_type, n_jobs
        As in `MarkovBlanketSelector`.
    always_include : list of columns, optional
        Columns that count as chosen first.
    correct_bias : bool, default=True
        Take off the information that chance gives a column of more than about ten levels. False is
        the textbook criterion, which favours many levels.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns are selected.
    ranking_ : ndarray of int
        Each column's place in the order of selection, from 1. Columns that were not selected
        share the next place.
    scores_ : ndarray of float
        What each selected column adds to a single one before it, averaged over those, in bits
        and net of chance. For the first it is what it tells alone, and for the unselected 0.
    is_categorical_ : ndarray of bool
        Which columns were read as categories.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mbselect import JMISelector
    >>> JMISelector(2).fit(*load_iris(return_X_y=True)).ranking_.tolist()
    [3, 3, 1, 2]
    """

    def __init__(
        self,
        n_features_to_select: int = 10,
        *,
        n_bins: int | None = None,
        categorical_features: Any = "auto",
        target_type: str = "auto",
        always_include: Any = None,
        correct_bias: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_bins = n_bins
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.always_include = always_include
        self.correct_bias = correct_bias
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "JMISelector":
        """Rank the columns of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
            The raw table. A missing value is a value of its own.
        y : array or series of shape (n_rows,)
            Classes or a continuous target.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        check_count("n_features_to_select", self.n_features_to_select, 1)
        check_choice("correct_bias", self.correct_bias, (False, True))
        check_jobs(self.n_jobs)
        self._require_target(y)
        if is_survival(y, self.target_type) or len(columns_of(y)) > 1:
            raise ValueError(
                "JMISelector takes a target of one column. For survival times or several targets, "
                "use MarkovBlanketSelector, with max_features if the number matters."
            )
        (source,) = open_targets(X, y, self.target_type, sample_weight)
        target = source.target
        assert target is not None
        forced = positions_of(self.always_include, source.features, "always_include")
        declared = declared_types(source, self.categorical_features, target, self.target_type)
        free_levels = max(MOST_PLAIN_LEVELS, self.n_bins or 0) + 1 if self.correct_bias else np.inf
        with using_threads(self.n_jobs):
            table = encode(source, Options(declared, target, self.n_bins))
            check_target(table, target, self.target_type)
            warn_of_set_aside(source, table, target)
            information = Information(table, target, free_levels)
            chosen = jmi(information, int(self.n_features_to_select), forced)
            scores = np.zeros(source.n_features)
            scores[chosen] = jmi_scores(information, chosen)

        set_aside = [column for column in sorted(table.schema.set_aside) if column not in forced]
        chosen += set_aside[: max(0, self.n_features_to_select - len(chosen))]
        self._remember_columns(X, source.n_features)
        self.ranking_ = np.full(source.n_features, len(chosen) + 1)
        self.ranking_[chosen] = np.arange(1, len(chosen) + 1)
        self.support_, self.scores_ = self.ranking_ <= len(chosen), scores
        self.is_categorical_ = ~np.delete(table.schema.continuous, target)
        return self
