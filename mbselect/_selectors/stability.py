"""Ask whether a selection would hold on other rows."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import assert_all_finite, check_random_state, get_tags
from sklearn.utils.parallel import Parallel, delayed

from .._checks import as_python, check_between, check_count, check_jobs, check_verbose
from .._io.reading import as_array, frame_labels, is_dask, is_pandas, take_rows
from .._io.source import MemorySource
from .._progress import progress
from .._typing import Bools, Floats, Ints
from .._workers import run_jobs
from ..exceptions import EmptyBlanketWarning
from .base import TableSelector
from .blanket import BlanketSelector

_FEWEST_ROWS = 4
_ROWS_IN_A_STRATUM = 10  # smaller strata would leave few different subsamples to draw


class StabilitySelector(MetaEstimatorMixin, TableSelector):
    """Keep the columns that a selector chooses on most random halves of the rows.

    The rows are cut in two again and again, stratified by class or by the target's quantiles, and
    both halves are used, so that every row counts equally.

    Parameters
    ----------
    selector : estimator with ``get_support``
        Any feature selector. It is cloned, and gets the same kind of table as ``fit`` does.
        A blanket selector runs without padding, so that only what it found is counted.
    n_resamples : int, default=50
        How many halves to draw.
    threshold : float, default=0.6
        Keep a column that is chosen on at least this share of the halves.
    random_state : int or RandomState, optional
        Seeds the halves, and any ``random_state`` that `selector` leaves at None.
    n_jobs : int, optional
        How many halves to fit at once, through joblib. It does not change the result.
    verbose : int, default=0
        Show a progress bar, if tqdm is installed.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns are selected.
    frequencies_ : ndarray of float
        The share of the halves on which each column was chosen.
    stability_ : float
        The index of Nogueira, Sechidis and Brown (2018): 1 if every half gave the same columns,
        and near 0 for a random choice. NaN if all columns, or none, were chosen every time.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect import StabilitySelector, STMBSelector
    >>> X = np.random.default_rng(0).normal(size=(1000, 5))
    >>> stable = StabilitySelector(STMBSelector(), n_resamples=10, random_state=0)
    >>> stable.fit(X[:, :4], X[:, 1] + X[:, 4]).get_support(indices=True).tolist()
    [1]
    >>> float(stable.frequencies_[1])
    1.0
    """

    def __init__(
        self,
        selector: Any,
        *,
        n_resamples: int = 50,
        threshold: float = 0.6,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.selector = selector
        self.n_resamples = n_resamples
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> "StabilitySelector":
        """Fit a clone of the selector on each half, and count its choices.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Any table in memory that the selector takes.
        y : array or series of shape (n_rows,)
            Classes or a continuous target.

        Returns
        -------
        self
        """
        self._check_parameters()
        if is_dask(X) or is_dask(y):
            raise TypeError(
                "StabilitySelector draws rows from a table in memory. Call compute() on the Dask "
                "collection, or on a sample of it; joblib's Dask backend can then spread the fits."
            )
        self._require_target(y)
        source = MemorySource(X, y)
        n_features, target = source.n_features, source.target
        assert target is not None
        strata = _strata(source.raw.numbers(target), target in source.raw.categories)
        random = check_random_state(self.random_state)
        X, y = _indexable(X), _indexable(y)
        jobs = (
            delayed(_choose)(self._new_selector(random), X, y, rows)
            for rows in _halves(strata, self.n_resamples, random)
        )
        counts = np.zeros(n_features)
        with (
            progress("Stability", "fits", self.n_resamples, self.verbose) as report,
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", category=EmptyBlanketWarning)  # it is counted
            for support in run_jobs(partial(Parallel, as_python(self.n_jobs)), jobs):
                counts += support
                report(1)

        self._remember_columns(X, n_features)
        self.frequencies_ = counts / self.n_resamples
        self.stability_ = _stability_index(self.frequencies_, self.n_resamples)
        self.support_ = self.frequencies_ >= self.threshold
        if not self.support_.any():
            warnings.warn(
                f"No column reached threshold={self.threshold}; the highest frequency is "
                f"{self.frequencies_.max():.2f}. Lower the threshold, or use more rows.",
                EmptyBlanketWarning,
                stacklevel=2,
            )
        return self

    def transform(self, X: Any) -> Any:
        """Reduce `X` to the selected columns, with their values and dtypes untouched."""
        reduced = super().transform(X)
        if not get_tags(self).input_tags.allow_nan and frame_labels(X) is None and not is_dask(X):
            assert_all_finite(_indexable(X), input_name="X")  # as the wrapped selector would
        return reduced

    def _check_parameters(self) -> None:
        if isinstance(self.selector, type) or not hasattr(self.selector, "get_support"):
            raise TypeError(
                "selector must be a feature selector with get_support(), such as STMBSelector(), "
                f"not {self.selector!r}."
            )
        check_count("n_resamples", self.n_resamples, 2)
        check_between("threshold", self.threshold, 0, 1, closed=True)
        check_jobs(self.n_jobs)
        check_verbose(self.verbose)

    def _new_selector(self, random: np.random.RandomState) -> Any:
        selector = clone(self.selector)
        if isinstance(selector, BlanketSelector):
            selector.set_params(min_features_to_select=0)
        seeds = {
            name: random.randint(2**31 - 1)
            for name, value in selector.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        return selector.set_params(**seeds)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.selector, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.selector).input_tags
        return tags


def _strata(target: Floats, is_text: bool) -> Ints:
    """Group the rows by class; values too rare to be classes are grouped with their neighbours."""
    if len(target) < _FEWEST_ROWS:
        raise ValueError(
            f"There are too few rows to halve: {len(target)} sample(s). "
            f"Pass at least {_FEWEST_ROWS}."
        )
    if np.isnan(target).any():
        raise ValueError("The target has missing values (NaN). Drop those rows, or fill them in.")
    _, classes, sizes = np.unique(target, return_inverse=True, return_counts=True)
    if is_text or len(sizes) <= max(2, len(target) // _ROWS_IN_A_STRATUM):
        # Numbered by first row, since the codes of text differ between kinds of frame.
        strata: Ints = np.unique(classes, return_index=True)[1][classes]
    else:
        strata = (np.cumsum(sizes) - sizes)[classes] // _ROWS_IN_A_STRATUM
    return strata


def _halves(strata: Ints, n_resamples: int, random: np.random.RandomState) -> Iterator[Ints]:
    """Shuffle within the strata and take every other row, which halves each to within a row."""
    for number in range(n_resamples):
        if number % 2 == 0:
            order = np.lexsort((random.permutation(len(strata)), strata))
        yield np.sort(order[number % 2 :: 2])


def _indexable(data: Any) -> Any:
    if sparse.issparse(data):
        return data.tocsr()
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    return data if is_pandas(data) or wrapped is not data else as_array(data)


def _choose(selector: Any, X: Any, y: Any, rows: Ints) -> Bools:
    # Every job gets the whole table, so that joblib can send it to each worker only once.
    return np.asarray(selector.fit(take_rows(X, rows), take_rows(y, rows)).get_support(), bool)


def _stability_index(frequencies: Floats, n_resamples: int) -> float:
    """Compare the variance of the choices with that of choosing as many columns at random."""
    variance = np.mean(frequencies * (1 - frequencies)) * n_resamples / (n_resamples - 1)
    by_chance = frequencies.mean() * (1 - frequencies.mean())
    return float(1 - variance / by_chance) if by_chance else float("nan")
