"""The filter that the blanket selectors are compared with."""

from typing import Any

import numpy as np

from .._checks import check_count, check_jobs
from .._data.kinds import Options
from .._data.source import check_target, declared_types, positions_of
from .._discovery.jmi import jmi
from .._workers import count_threads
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

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns are selected.
    ranking_ : ndarray of int
        Each column's place in the order of selection, from 1. Columns that were not selected
        share the next place.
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
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_bins = n_bins
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.always_include = always_include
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
        check_jobs(self.n_jobs)
        source = self._open(X, y, sample_weight)
        target = source.n_features
        forced = positions_of(self.always_include, source.labels[:target], "always_include")
        declared = declared_types(source, self.categorical_features, target, self.target_type)
        table = source.encode(Options(declared, target, self.n_bins), count_threads(self.n_jobs))
        check_target(source, table, target, self.target_type)

        chosen = jmi(table, target, self.n_features_to_select, forced)
        set_aside = [column for column in sorted(table._schema.set_aside) if column not in forced]
        chosen += set_aside[: max(0, self.n_features_to_select - len(chosen))]
        self._remember_columns(X, target)
        self.ranking_ = np.full(target, len(chosen) + 1)
        self.ranking_[chosen] = np.arange(1, len(chosen) + 1)
        self.support_ = self.ranking_ <= len(chosen)
        self.is_categorical_ = ~table._schema.continuous[:target]
        return self
