"""Fitting a blanket selector, whichever search it runs."""

from dataclasses import fields
from typing import Any, TypeVar

from sklearn.utils.validation import check_is_fitted

from .._explanation import Explanation, explain
from .._fit import select
from .._settings import Settings
from .base import TableSelector, column_labels

Selector = TypeVar("Selector", bound="BlanketSelector")


class BlanketSelector(TableSelector):
    """A selector that keeps the target's Markov blanket."""

    def _algorithm(self) -> str:
        raise NotImplementedError

    def fit(self: Selector, X: Any, y: Any, sample_weight: Any = None) -> Selector:
        """Find the blanket of `y` among the columns of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
            The raw table: numbers, text, categories and dates, with or without missing values.
        y : array or series of shape (n_rows,)
            Classes or a continuous target.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows. Other weights are scaled to Kish's effective
            number of rows.

        Returns
        -------
        self
        """
        names = [field.name for field in fields(Settings) if hasattr(self, field.name)]
        given = {name: getattr(self, name) for name in names if name != "algorithm"}
        settings = Settings(algorithm=self._algorithm(), **given)
        source = self._open(X, y, sample_weight)
        selection = select(settings, source)

        self._remember_columns(X, source.n_features)
        self.support_, self.equivalents_ = selection.support, selection.equivalents
        self.blanket_, self.n_tests_ = selection.blanket, selection.blanket.n_tests
        self.is_categorical_, self.target_type_ = selection.is_categorical, selection.target_type
        self._evidence = selection.evidence
        return self

    def explain(self) -> Explanation:
        """Say why each column was kept or dropped, from the record of the search.

        Returns
        -------
        Explanation
            One row for each input column. Its p-values are not valid after selection.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import STMBSelector
        >>> cause, e, f = np.random.default_rng(0).normal(size=(3, 500))
        >>> selector = STMBSelector().fit(np.column_stack([cause, cause + e]), cause + f)
        >>> selector.explain()[1]["reason"]
        'tells nothing more about y once column 0 is known'
        """
        check_is_fitted(self, "support_")
        return explain(self._evidence, column_labels(self), self.equivalents_)
