"""What every test of independence has in common."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._data.coding import encode
from .._data.coding.copies import with_copies_merged
from .._data.coding.kinds import CONSTANT, EMPTY, Options, declared_types
from .._data.reading.labels import as_columns, find_label
from .._data.reading.source import Source, open_source, open_targets
from .._data.tables.queries import Queries
from .._data.tables.table import StoredTable
from .._graphs import Score
from .._migrations import restore_test
from .._regression.subsets import Subsets
from .._typing import Floats

Test = TypeVar("Test", bound="CITest")

LOG_P, STATISTIC, DOF, HAS_POWER, EFFECT_SIZE, N_ROWS = range(6)  # the columns of a batch's results
_ONE_SIDED_Z = 1.645  # at 95%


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


@dataclass(frozen=True)
class Abilities:
    """What a test declares about itself. The engine asks these, and never for a test's type."""

    reads_data: bool = True  # an oracle does not
    is_batched: bool = False  # several tests at once cost little more than one
    is_reentrant: bool = False  # several threads may compute at once
    takes_weights: bool = False  # so distinct rows with their counts will do for the rows
    reads_only_counts: bool = False  # of contingency tables, and never single rows
    takes_missing: bool = False  # it can be prepared on a table that has missing values
    # It regresses on the values of numbers, beyond their bins. So it can show that an effect is
    # negligible, and allow for groups and for censoring.
    regresses: bool = False


@dataclass(frozen=True)
class Shortcuts:
    """What a bound test offers a search besides its results. Most tests offer nothing.

    Attributes
    ----------
    additive : callable or None
        Runs a batch as additive regressions on a Gram matrix, at a fraction of the test's cost.
    is_plain : bool
        False where groups, weights or censoring make such a regression find what is not there.
    omits_rows : bool
        Whether the test leaves out incomplete rows, which the score and the regressions keep.
    score : callable
        Returns a score of graphs that may speak for the test, if there is one.
    subsets : callable or None
        Returns the table's regressions, if those may speak for the test.
    can_condition_on : callable
        Tells whether testing every column given a set could have power, at a fair cost.
    """

    additive: Callable[[Queries], Floats] | None = None
    is_plain: bool = True
    omits_rows: bool = False
    score: Callable[[], Score | None] = lambda: None
    subsets: Callable[[], Subsets] | None = None
    can_condition_on: Callable[[list[int]], bool] = lambda given: True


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

    table_: StoredTable
    _abilities = Abilities()
    _derived: tuple[str, ...] = ()  # what `prepare` works out, which a pickle leaves out

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # These save time, and change no answer; but other code may not bear threads or weights.
        if "_abilities" not in vars(cls) and {"prepare", "compute", "compute_many"} & {*vars(cls)}:
            cls._abilities = replace(
                cls._abilities,
                is_reentrant=False,
                takes_weights=False,
                reads_only_counts=False,
            )

    def fit(
        self: Test,
        data: Any,
        *,
        y: Any = None,
        categorical_features: Any = "auto",
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Test:
        """Encode a table, so that its columns can be tested.

        Parameters
        ----------
        data : array, data frame or sparse matrix of shape (n_rows, n_columns)
            The table.
        y : array or series of shape (n_rows,), optional
            A target, which becomes the last column, under the name that a selector's
            ``explain().target`` gives it. The table is then read as the selector reads it, so the
            tests in that explanation can be repeated.
        categorical_features : "auto", list of columns or boolean mask, default="auto"
            Which columns of numbers are categories.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows.
        groups : array of shape (n_rows,), optional
            A label for each row; rows with the same one are not independent. Only `MixedTest`
            takes them, and then treats the `y` of a test as the response.

        Returns
        -------
        self
        """
        if y is None:
            source = open_source(data, None, sample_weight, groups)
        else:
            source, *others = open_targets(data, y, "auto", sample_weight, groups)
            if others:
                raise ValueError("A test takes one target at a time. Pass one column of y.")
        source = as_taken(self, source)
        declared = declared_types(source, categorical_features, source.target, "auto")
        return bind(self, encode(source, options_for(self, declared, source.target)))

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
        schema = self.table_.schema
        columns = [x, y, *as_columns(given)]
        first, second, *others = (find_label(schema.labels, label) for label in columns)
        if first == second or first in others or second in others:
            raise ValueError("x, y and the conditioning set must not share a column.")
        for column in (first, second, *others):
            if (problem := schema.set_aside.get(column)) not in (None, CONSTANT, EMPTY):
                raise ValueError(
                    f"Column {schema.labels[column]!r} cannot be tested: {problem}. Group its "
                    "values, or leave it out of categorical_features if it holds measurements."
                )
        return self.compute(first, second, tuple(dict.fromkeys(others)))

    def prepare(self, table: StoredTable) -> None:
        """Do any work that all tests on `table` share. It is called once for each table."""

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> CIResult:
        """Run one test on ``table_``, with the columns given by position."""
        raise NotImplementedError(f"{type(self).__name__} must implement compute(x, y, given).")

    def compute_many(self, queries: Queries) -> Floats:
        """Run a batch of tests; return an array with the fields of a `CIResult` in each row."""
        return np.array([self.compute(x, y, given) for x, y, given in queries], np.float64)

    def _shortcuts(self) -> Shortcuts:
        return Shortcuts()

    def _n_bins(self) -> int | None:
        return getattr(self, "n_bins", None)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in self._derived}

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore_test(self, state, self._derived)


# The engine's side of a test. These are functions, so that they add no name to the public class.


def abilities_of(test: CITest) -> Abilities:
    """Return what a test declares."""
    return test._abilities


def shortcuts_of(test: CITest) -> Shortcuts:
    """Return what a bound test offers."""
    return test._shortcuts()


def as_taken(test: CITest, source: Source) -> Source:
    """Merge copied rows for a test that allows for them; refuse what a test would misread."""
    abilities, name = abilities_of(test), type(test).__name__
    if abilities.regresses or not abilities.reads_data:
        return with_copies_merged(source) if abilities.regresses else source
    if source.groups is not None:
        raise ValueError(
            f"{name} takes the rows to be independent, and cannot allow for groups. Use "
            "ci_test='auto', or keep one row of each group."
        )
    if source.survival:
        raise ValueError(
            f"{name} cannot allow for censoring. Use ci_test='auto' for a survival target."
        )
    return source


def options_for(test: CITest, categorical: dict[int, bool], target: int | None) -> Options:
    """Return how a table is to be encoded for a test."""
    abilities = abilities_of(test)
    return Options(
        categorical,
        target,
        test._n_bins(),
        uses_values=abilities.reads_data,
        uses_absence=abilities.takes_missing,
        reads_order=abilities.regresses,
    )


def bind(test: Test, table: StoredTable) -> Test:
    """Fit a test to a table that is already encoded."""
    test.table_ = table
    test.prepare(table)
    return test


# Those of a test that works from contingency tables alone.
COUNTING = Abilities(
    is_batched=True,
    is_reentrant=True,
    takes_weights=True,
    reads_only_counts=True,
    takes_missing=True,
)


class BatchedTest(CITest):
    """A test whose one form is the batch."""

    _abilities = Abilities(is_batched=True)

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


def net_effects(results: Floats) -> Floats:
    """Return each effect in bits, less what chance alone would give; NaN if it is not reported."""
    by_chance = results[:, DOF] / (2 * math.log(2) * np.maximum(results[:, N_ROWS], 1))
    effects: Floats = results[:, EFFECT_SIZE] - np.fmax(by_chance, 0)  # a test may have no dof
    return effects


def upper_bounds(results: Floats) -> Floats:
    """Bound each effect in bits, as if it had one degree of freedom; 0 if it is determined."""
    # A test without power says nothing, which is as if its p-value were a half.
    has_power = results[:, HAS_POWER] > 0
    z = -ndtri(np.where(has_power, np.exp(np.maximum(results[:, LOG_P], -700)), 0.5) / 2)
    bounds = (z + _ONE_SIDED_Z) ** 2 / (2 * math.log(2) * np.maximum(results[:, N_ROWS], 1))
    return np.where(has_power & (results[:, DOF] == 0), 0.0, bounds)
