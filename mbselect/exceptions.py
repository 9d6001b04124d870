"""The classes of mbselect's warnings, so that a program can catch or silence each kind."""

from sklearn.exceptions import ConvergenceWarning

__all__ = [
    "BudgetWarning",
    "CacheWarning",
    "DataWarning",
    "DependentRowsWarning",
    "EmptyBlanketWarning",
    "LeakageWarning",
]


class BudgetWarning(ConvergenceWarning):
    """A search stopped at ``max_tests``, and kept the columns that it had not ruled out.

    Examples
    --------
    Accept the result of a search that is cut short on purpose:

    >>> import warnings
    >>> from sklearn.datasets import load_wine
    >>> from mbselect import STMBSelector
    >>> from mbselect.exceptions import BudgetWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", BudgetWarning)
    ...     selector = STMBSelector(max_tests=20).fit(*load_wine(return_X_y=True))
    """


class CacheWarning(UserWarning):
    """A `FitCache` cannot serve a fit, which gives the same result but shares no work.

    Examples
    --------
    Make sure that a cache is used:

    >>> import warnings
    >>> from sklearn.datasets import load_iris
    >>> from mbselect import FitCache, STMBSelector
    >>> from mbselect.exceptions import CacheWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", CacheWarning)
    ...     selector = STMBSelector(cache=FitCache()).fit(*load_iris(return_X_y=True))
    >>> len(selector.cache)
    1
    """


class DataWarning(UserWarning):
    """A column was set aside or read in a doubtful way, or has values that ``fit`` did not see.

    That includes a target: a count that is read as classes, a flag and times that are read as
    separate targets, or survival times with so many ties that it is unclear who was at risk.

    Examples
    --------
    Accept that a column of numbers with a word among them is read as categories:

    >>> import warnings
    >>> from mbselect.ci import GTest
    >>> from mbselect.exceptions import DataWarning
    >>> rows = [[str(number % 30 / 4), number % 2] for number in range(300)] + [["unknown", 0]]
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", DataWarning)
    ...     table = GTest().fit(rows).table_
    >>> table.is_continuous(0)
    False
    """


class DependentRowsWarning(UserWarning):
    """The rows are plainly not independent, or they come in too few groups to be tested.

    Examples
    --------
    Accept whole class weights that do stand for repeated rows:

    >>> import warnings
    >>> from sklearn.datasets import load_iris
    >>> from mbselect import STMBSelector
    >>> from mbselect.exceptions import DependentRowsWarning
    >>> X, y = load_iris(return_X_y=True)
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", DependentRowsWarning)
    ...     selector = STMBSelector().fit(X, y, sample_weight=1 + y)
    """


class EmptyBlanketWarning(UserWarning):
    """The blanket is empty, or so small that it was padded to ``min_features_to_select``.

    Examples
    --------
    Accept that a target may depend on no column:

    >>> import warnings
    >>> from mbselect import STMBSelector
    >>> from mbselect.exceptions import EmptyBlanketWarning
    >>> X, y = [[0], [0], [1], [1]] * 25, [0, 1, 0, 1] * 25
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", EmptyBlanketWarning)
    ...     selector = STMBSelector().fit(X, y)
    >>> selector.blanket_.members
    ()
    """


class LeakageWarning(UserWarning):
    """A selected column determines the target by itself, so it may be a copy of the answer.

    Examples
    --------
    Accept such a column, if it will be known when predicting:

    >>> import warnings
    >>> from mbselect import STMBSelector
    >>> from mbselect.exceptions import LeakageWarning
    >>> X, y = [["paid"], ["overdue"]] * 50, [0, 1] * 50
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", LeakageWarning)
    ...     selector = STMBSelector().fit(X, y)
    >>> selector.blanket_.members
    (0,)
    """
