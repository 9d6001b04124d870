"""Ask whether a selection would hold on other rows."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._checks import as_python, check_between, check_count, check_jobs, check_verbose
from .._data.reading.frames import take_rows
from .._data.reading.source import MemorySource
from .._evaluation.resampling import indexable, open_for_splitting
from .._evaluation.routing import is_routing, metadata_for, on_rows, present, router_of
from .._explain.explanation import Explanation
from .._explain.spelling import listed
from .._runtime.progress import tracked
from .._runtime.workers import n_workers
from .._typing import Floats, Ints
from ..exceptions import EmptyBlanketWarning
from .base import TableSelector, column_labels
from .blanket import BlanketSelector, fit_to_choose

Choice = dict[int, list[int]]  # the columns that one half chose, each with its equivalents

_FEWEST_ROWS = 4
_ROWS_IN_A_STRATUM = 10  # smaller strata would leave few different subsamples to draw


class StabilitySelector(MetaEstimatorMixin, TableSelector):
    """Keep the columns that a selector chooses on most random halves of the rows.

    The rows are cut in two again and again, stratified by class or by the target's quantiles, and
    both halves are used, so that every row counts equally. A group of rows is never split. A half
    that chooses one of a column's equivalents counts for that column.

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
        The share of the halves on which each column was chosen. Among equivalent columns, the one
        that was chosen most often has the share of them all.
    expected_false_ : float
        A bound on the expected number of selected columns that `selector` chooses no more often
        than it does the average column (Shah and Samworth 2013, Theorem 1).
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

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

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

    def fit(self, X: Any, y: Any, *, groups: Any = None, **params: Any) -> "StabilitySelector":
        """Fit a clone of the selector on each half, and count its choices.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Any table in memory that the selector takes.
        y : array or series of shape (n_rows,)
            Any target that the selector takes.
        groups : array of shape (n_rows,), optional
            A label for each row. The halves are of whole groups, and a selector that takes groups
            gets them.
        **params
            Passed to the selector's ``fit``, such as ``sample_weight``, cut to each half. With
            metadata routing, the selector gets what it requests.

        Returns
        -------
        self
        """
        self._check_parameters()
        self._require_target(y)
        target_type = getattr(self.selector, "target_type", "auto")
        source = open_for_splitting(X, y, target_type, None, groups, type(self).__name__)
        params = self._routed(groups, params)
        random, n_rows = check_random_state(self.random_state), source.raw.n_rows
        X, y = indexable(X), indexable(y)
        jobs = (
            delayed(_choose)(
                self._new_selector(random), X, y, rows, on_rows(params, rows, n_rows), number == 0
            )
            for number, rows in enumerate(_halves(source, self.n_resamples, random))
        )
        counted = tracked(jobs, "Stability", "fits", self.n_resamples, self.verbose)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=EmptyBlanketWarning)  # it is counted
            choices = Parallel(n_workers(as_python(self.n_jobs)))(counted)
        self._remember_columns(X, source.n_features)
        counts, self._counted_for = _count_together(choices, source.n_features)
        self._target = source.labels[-1]
        self.frequencies_ = counts / self.n_resamples
        self.expected_false_ = _expected_false(self.frequencies_, self.threshold, self.n_resamples)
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

    def explain(self, input_features: Any = None) -> Explanation:
        """Say how often each column was chosen, and for which other an equivalent was counted.

        Parameters
        ----------
        input_features : array-like of str, optional
            The columns' names, as ``get_feature_names_out`` takes them. After a transformer that
            returns an array, pass that transformer's ``get_feature_names_out()``.

        Returns
        -------
        Explanation
            One row for each input column, ranked by frequency. It has no roles and no tests.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import StabilitySelector, STMBSelector
        >>> x, e = np.random.default_rng(0).normal(size=(2, 1000))
        >>> stable = StabilitySelector(STMBSelector(), n_resamples=4).fit(x[:, None], x + e)
        >>> stable.explain()[0]["reason"]
        'chosen on 100% of the halves'
        """
        check_is_fitted(self, "support_")
        labels, counted_for = column_labels(self, input_features), self._counted_for
        ranks, rows = 1 + np.argsort(np.argsort(-self.frequencies_, kind="stable")), []
        for column, (label, share) in enumerate(zip(labels, self.frequencies_, strict=True)):
            reason = f"chosen on {share:.0%} of the halves" if share else "chosen on no half"
            if others := [labels[at] for at, owner in counted_for.items() if owner == column]:
                reason += f", counting those that chose the equivalent {listed(others)}"
            if column in counted_for:
                owner = listed([labels[counted_for[column]]])
                reason = (
                    f"is equivalent to {owner}, and counted with it"
                    + f"; otherwise {reason}" * bool(share)
                )
            is_kept, rank = bool(self.support_[column]), int(ranks[column])
            rows.append({"feature": label, "selected": is_kept, "reason": reason, "rank": rank})
        return Explanation(self._target, rows, plan=f"stability of {type(self.selector).__name__}")

    def get_metadata_routing(self) -> Any:
        """Return how ``fit`` routes metadata: it takes groups, and passes on what is requested.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        return router_of(self, selector=(self.selector, "fit")).add_self_request(self)

    def _routed(self, groups: Any, params: dict[str, Any]) -> dict[str, Any]:
        if not is_routing():
            weights = params.pop("sample_weight", None)  # a Pipeline within needs another name
            return params | metadata_for(self.selector, weights, groups)
        return dict(process_routing(self, "fit", **params, **present(groups=groups)).selector.fit)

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
            tags.target_tags.multi_output = get_tags(self.selector).target_tags.multi_output
        return tags


def _strata(target: Floats, is_text: bool) -> Ints:
    """Group the rows by class; values too rare to be classes are grouped with their neighbours."""
    if len(target) < _FEWEST_ROWS:
        raise ValueError(
            f"There are too few rows, or groups, to halve: {len(target)} sample(s). "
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


def _halves(
    source: MemorySource, n_resamples: int, random: np.random.RandomState
) -> Iterator[Ints]:
    """Shuffle within the strata and take every other group, which halves each to within one."""
    target = source.raw.numbers(source.n_features)
    groups = np.arange(len(target)) if source.groups is None else source.groups
    firsts = np.unique(groups, return_index=True)[1]  # a group's first row speaks for it
    strata = _strata(target[firsts], source.n_features in source.raw.categories)
    for number in range(n_resamples):
        if number % 2 == 0:
            places = np.lexsort((random.permutation(len(strata)), strata)).argsort()
        yield np.flatnonzero(places[groups] % 2 == number % 2)


def _choose(
    selector: Any, X: Any, y: Any, rows: Ints, params: dict[str, Any], warns: bool
) -> Choice:
    # Every job gets the whole table, so that joblib can send it to each worker only once.
    fit = selector.fit if warns else partial(fit_to_choose, selector)
    fit(take_rows(X, rows), take_rows(y, rows), **params)
    chosen: list[int] = np.flatnonzero(selector.get_support()).tolist()
    if not isinstance(selector, BlanketSelector):
        return {column: [] for column in chosen}
    labels = column_labels(selector)
    positions = {label: at for at, label in enumerate(labels)}
    return {at: [positions[other] for other in selector.equivalents_[labels[at]]] for at in chosen}


def _count_together(choices: list[Choice], n_features: int) -> tuple[Ints, dict[int, int]]:
    """Count the choices, crediting each to the most chosen column that it is equivalent to.

    Also return, for each column that was so counted, the one that it was counted for.
    """
    own = np.bincount([column for choice in choices for column in choice], minlength=n_features)
    places = np.argsort(np.argsort(-own, kind="stable"))
    counts, counted_for = np.zeros(n_features, np.int64), {}
    for choice in choices:
        credited = set()
        for column, equivalents in choice.items():
            # Where two choices stand for the same column, each needs a count of its own.
            free = (at for at in equivalents if at not in credited)
            credited.add(owner := min([column, *free], key=places.__getitem__))
            if owner != column:
                counted_for[column] = owner
        counts[list(credited)] += 1
    return counts, counted_for


def _expected_false(frequencies: Floats, threshold: float, n_resamples: int) -> float:
    """Return Shah and Samworth's bound or, if lower, the one that Markov's inequality gives."""
    n_chosen, n_features = float(frequencies.sum()), len(frequencies)
    bounds = [n_chosen / threshold if threshold else n_features, n_features]
    n_paired = n_resamples - n_resamples % 2  # an odd half may count against the threshold
    if (paired := (threshold * n_resamples - n_resamples % 2) / n_paired) > 0.5:
        bounds.append(n_chosen**2 / ((2 * paired - 1) * n_features))
    return float(min(bounds))


def _stability_index(frequencies: Floats, n_resamples: int) -> float:
    """Compare the variance of the choices with that of choosing as many columns at random."""
    variance = np.mean(frequencies * (1 - frequencies)) * n_resamples / (n_resamples - 1)
    by_chance = frequencies.mean() * (1 - frequencies.mean())
    return float(1 - variance / by_chance) if by_chance else float("nan")
