"""What every test of independence has in common."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._data.kinds import CONSTANT, EMPTY, Options
from .._data.queries import Queries
from .._data.source import as_columns, declared_types, open_source
from .._data.table import Table
from .._typing import Floats

Test = TypeVar("Test", bound="CITest")

LOG_P, STATISTIC, DOF, HAS_POWER, EFFECT_SIZE, N_ROWS = range(6)  # the columns of a batch's results
ROWS_PER_DOF = 5.0


class CIResult(NamedTuple):
    """The outcome of one test of independence.

    Attributes
    ----------
    log_p : float
        Natural logarithm of the p-value, which stays finite where the p-value underflows.
    statistic : float
        The test's statistic; larger means more dependent.
    dof : float
        Degrees of freedom, where the test has them.
    has_power : bool
        False if there was too little data to tell. Such a result removes no candidate.
    effect_size : float
        Conditional mutual information in bits, as the test estimates it.
    n_rows : float
        The number of rows used, or their total weight.

    Examples
    --------
    >>> from mbselect.ci import CIResult
    >>> round(CIResult(log_p=-3.0).p_value, 3)
    0.05
    """

    log_p: float
    statistic: float = 0.0
    dof: float = math.nan
    has_power: bool = True
    effect_size: float = math.nan
    n_rows: float = math.nan

    @property
    def p_value(self) -> float:
        """The p-value."""
        return math.exp(self.log_p)


class CITest(BaseEstimator):
    """Base class for tests of whether two columns are independent given others.

    A subclass implements `compute`, and may implement `prepare` and `compute_many`. It keeps its
    parameters as a scikit-learn estimator does. A search takes a test to be symmetric in x and y.

    Attributes
    ----------
    table_ : Table
        The encoded data, after `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.stats import chi2
    >>> from sklearn.metrics import mutual_info_score
    >>> from mbselect.ci import CIResult, CITest
    >>> class BinaryTest(CITest):
    ...     def compute(self, x, y, given):
    ...         x, y = self.table_.codes(x), self.table_.codes(y)
    ...         statistic = 2 * len(x) * mutual_info_score(x, y)
    ...         return CIResult(chi2.logsf(statistic, 1), statistic, has_power=not given)
    >>> BinaryTest().fit(np.tile([[0, 0], [1, 1]], (20, 1))).test(0, 1).p_value < 0.001
    True
    """

    _uses_values = True
    _is_batched = False  # whether several tests at once cost little more than one

    def fit(
        self: Test, data: Any, *, categorical_features: Any = "auto", sample_weight: Any = None
    ) -> Test:
        """Encode a table, so that its columns can be tested.

        Parameters
        ----------
        data : array, data frame or sparse matrix of shape (n_rows, n_columns)
            The table.
        categorical_features : "auto", list of columns or boolean mask, default="auto"
            Which columns of numbers are categories.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        source = open_source(data, None, sample_weight)
        declared = declared_types(source, categorical_features, None, "auto")
        return self._bind(source.encode(self._options(declared, None), 1))

    def test(self, x: Hashable, y: Hashable, given: Iterable[Hashable] | Hashable = ()) -> CIResult:
        """Test whether `x` and `y` are independent given other columns.

        Parameters
        ----------
        x, y : label
            Columns, by label in a frame and by position in an array.
        given : label or iterable of labels, default=()
            The conditioning set.

        Returns
        -------
        CIResult
        """
        check_is_fitted(self, "table_")
        schema = self.table_._schema
        columns = [x, y, *as_columns(given)]
        first, second, *others = (schema.position(label) for label in columns)
        if first == second or first in others or second in others:
            raise ValueError("x, y and the conditioning set must not share a column.")
        for column in (first, second, *others):
            if (problem := schema.set_aside.get(column)) not in (None, CONSTANT, EMPTY):
                raise ValueError(
                    f"Column {schema.labels[column]!r} cannot be tested: {problem}. Group its "
                    "values, or leave it out of categorical_features if it holds measurements."
                )
        return self.compute(first, second, tuple(dict.fromkeys(others)))

    def prepare(self, table: Table) -> None:
        """Do any work that all tests on `table` share. It is called once for each table."""

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        """Run one test on ``table_``, with the columns given by position."""
        raise NotImplementedError(f"{type(self).__name__} must implement compute(x, y, given).")

    def compute_many(self, queries: Queries) -> Floats:
        """Run a batch of tests; return an array with the fields of a `CIResult` in each row."""
        return np.array([self.compute(x, y, given) for x, y, given in queries], np.float64)

    def _options(self, categorical: dict[int, bool], target: int | None) -> Options:
        n_bins = getattr(self, "n_bins", None)
        return Options(categorical, target, n_bins, self._uses_values)

    def _can_condition_on(self, given: list[int]) -> bool:
        return True

    def _bind(self: Test, table: Table) -> Test:
        self.table_ = table
        self.prepare(table)
        return self


class BatchedTest(CITest):
    """A test whose one form is the batch."""

    _is_batched = True

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        return as_result(self.compute_many(Queries.of(x, y, given))[0])


def as_result(row: Floats) -> CIResult:
    """Turn one row of a batch's results into a `CIResult`."""
    log_p, statistic, dof, has_power, effect_size, n_rows = row.tolist()
    return CIResult(log_p, statistic, dof, bool(has_power), effect_size, n_rows)


def as_batch(log_p: Floats, statistic: Floats, dof: Floats, has_power: Any, n_rows: Any) -> Floats:
    """Gather results whose statistic is on the scale of a log-likelihood ratio."""
    results = np.empty((len(log_p), len(CIResult._fields)))
    results[:, LOG_P], results[:, STATISTIC], results[:, DOF] = log_p, statistic, dof
    results[:, HAS_POWER], results[:, N_ROWS] = has_power, n_rows
    results[:, EFFECT_SIZE] = statistic / (2 * math.log(2) * n_rows)
    return results
