"""Choose how many columns to keep by the score of a model."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._checks import as_python, check_between, check_count, check_jobs, check_verbose
from .._data.reading.frames import take_rows
from .._data.reading.labels import positions_of
from .._data.reading.source import MemorySource
from .._data.reading.targets import is_survival
from .._decide.paths import SetPath, first_columns, lowest_good_enough, sizes_to_try
from .._decide.prices import Prices
from .._engine.budgets import by_budget
from .._engine.feature_groups import read_feature_groups
from .._evaluation.given_model import GivenModel, GivenScorer
from .._evaluation.resampling import Split, indexable, open_for_splitting, read_splits, row_weights
from .._evaluation.routing import (
    Params,
    is_routing,
    metadata_for,
    on_rows,
    present,
    router_of,
    splits_by_group,
    weights_for,
)
from .._evaluation.survival_model import SurvivalModel
from .._explain.effects import with_effects
from .._explain.explanation import Explanation
from .._runtime.progress import holding_warnings, tracked
from .._runtime.workers import n_workers
from .._typing import Bools, Floats, Ints
from ..exceptions import EmptyBlanketWarning
from .base import TableSelector, column_labels
from .blanket import (
    BlanketSelector,
    MarkovBlanketSelector,
    explanation_of,
    fit_to_choose,
    reopen,
    result_of,
    selection_of,
)

WEIGHTS = "sample_weight"


class MarkovBlanketSelectorCV(MetaEstimatorMixin, TableSelector):
    """Keep the fewest top-ranked columns with which a model scores about as well as it can.

    The columns are ranked inside each fold, and a series of sizes is scored there, from one column
    to all. The chosen size is then taken from the ranking on all the rows.

    Parameters
    ----------
    estimator : estimator, optional
        It gets the columns as ``transform`` returns them. By default, histogram gradient
        boosting or, for a survival target, a ridge Cox model. Both take the raw table.
    selector : blanket selector, optional
        Ranks the columns; by default `MarkovBlanketSelector`. Its ``always_include``,
        ``min_features_to_select`` and ``max_features`` bound the size.
    scoring : str or callable, optional
        As in scikit-learn. By default the estimator's ``score`` or, with no estimator, skill:
        R² for a continuous target, the Brier skill score for classes, and Harrell's concordance
        for survival.
    cv : int, splitter or iterable of splits, default=5
        A number asks for folds that are stratified by class, and that split no group. A split
        is its training rows and its test rows, as positions or as masks.
    tolerance : float or "auto", default="auto"
        How far below the best mean score the chosen size may be. "auto" is 0.5% of that score
        and, with `costs`, two standard errors of the difference from it, up to 5% in all.
    costs : mapping from column or feature group to number, optional
        Keep the cheapest set that is within the tolerance, in place of the smallest. It need not
        follow the ranking. Every column needs a cost of 0 or more, and a group is paid for once.
    n_jobs : int, optional
        How many folds to run at once, through joblib. It does not change the result.
    verbose : int, default=0
        Show a progress bar, if tqdm is installed.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns are selected.
    n_features_ : int
        How many.
    ranking_ : ndarray of int
        Each column's place, from 1, as in ``selector_``.
    selector_ : blanket selector
        The selector, fitted on all the rows.
    cv_results_ : dict of ndarrays
        For each size in ``n_features``: ``mean_test_score``, ``std_test_score``, and
        ``split0_test_score`` and so on. The last size is that of all columns. With `costs`,
        the entries are for budgets, which are in ``cost``.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from mbselect import MarkovBlanketSelectorCV
    >>> X = np.random.default_rng(0).normal(size=(500, 7))
    >>> y = 2 * X[:, 1] + X[:, 4] + X[:, 6]
    >>> selector = MarkovBlanketSelectorCV(LinearRegression(), tolerance=0.01).fit(X[:, :6], y)
    >>> selector.get_support(indices=True).tolist()
    [1, 4]
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        estimator: Any = None,
        *,
        selector: Any = None,
        scoring: Any = None,
        cv: Any = 5,
        tolerance: float | str = "auto",
        costs: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.selector = selector
        self.scoring = scoring
        self.cv = cv
        self.tolerance = tolerance
        self.costs = costs
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **params: Any
    ) -> "MarkovBlanketSelectorCV":
        """Rank the columns, and score each size.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The raw table, in memory.
        y : array, series or data frame
            Any target that the selector and the estimator take.
        sample_weight : array of shape (n_rows,), optional
            Used in the ranking, the estimator's ``fit`` and the score; with metadata routing, in
            those that request it, and in the default selector and model.
        groups : array of shape (n_rows,), optional
            Used in the folds and the ranking; with metadata routing, in the ranking only if the
            selector requests them.
        **params
            With metadata routing, passed to the selector, the splitter, the estimator and the
            scorer, as each requests.

        Returns
        -------
        self
        """
        self._check_parameters()
        self._require_target(y)
        selector = self._selector()
        source = open_for_splitting(
            X, y, selector.target_type, sample_weight, groups, type(self).__name__
        )
        X, y, n_rows = indexable(X), indexable(y), source.raw.n_rows
        weights = None if sample_weight is None else row_weights(sample_weight, n_rows)
        shares, prices = self._share(weights, groups, params), self._prices(source)
        model, scorer = self._model(X, y, selector.target_type, shares)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=EmptyBlanketWarning)  # the scores decide
            fitted = clone(selector).fit(X, y, **shares["selector"])
        folds = self._folds(X, y, source, fitted, shares["splitter"])
        paths = _Paths(selector, X, y, shares["selector"], _sizes(fitted), _bounds(fitted), prices)
        path = paths.of(fitted, X, y, shares["selector"])
        in_folds = self._each_fold("Rankings", [delayed(paths.within)(rows) for rows, _ in folds])

        def score(steps: list[int]) -> Floats:
            sets = ([own.at(path.budgets[at]) for at in steps] for own in in_folds)
            jobs = map(delayed(partial(_score_sets, model, scorer, n_rows)), sets, folds)
            return np.array(self._each_fold("Sizes", list(jobs)))

        counts = np.array([own.sum() for own in path.sets]) if prices else paths.sizes
        is_allowed = counts <= max(paths.bounds[1], counts.min())
        chosen, scores = lowest_good_enough(path, is_allowed, score, self.tolerance)

        self._remember_columns(X, source.n_features)
        self.selector_, self.ranking_, self.support_ = fitted, fitted.ranking_, path.sets[chosen]
        self.n_features_, by_fold = int(self.support_.sum()), np.array(list(scores.values())).T
        self.cv_results_ = {"n_features": counts[list(scores)]}
        if prices:
            self.cv_results_["cost"] = np.array([prices.of(path.sets[at]) for at in scores])
        self.cv_results_ |= {"mean_test_score": by_fold.mean(0), "std_test_score": by_fold.std(0)}
        self.cv_results_ |= {f"split{number}_test_score": row for number, row in enumerate(by_fold)}
        self._result = replace(result_of(fitted), cost=prices.of(self.support_) if prices else None)
        if (self.support_ != fitted.support_).any():
            sources = reopen(fitted, X, y, shares["selector"])[1]
            self._result = with_effects(
                self._result, sources, self.support_, fitted.is_categorical_
            )
        return self

    def explain(self, input_features: Any = None) -> Explanation:
        """Say why each column was kept or dropped, by the selector's tests and the chosen size.

        Parameters
        ----------
        input_features : array-like of str, optional
            The columns' names, as ``get_feature_names_out`` takes them. After a transformer that
            returns an array, pass that transformer's ``get_feature_names_out()``.

        Returns
        -------
        Explanation
            One row for each input column. One that is kept past the blanket has the role "padding".

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.linear_model import Ridge
        >>> from mbselect import MarkovBlanketSelectorCV
        >>> x, noise, e = np.random.default_rng(0).normal(size=(3, 300))
        >>> selector = MarkovBlanketSelectorCV(Ridge()).fit(np.column_stack([x, noise]), x + e)
        >>> selector.explain()[0]["role"]
        'direct'
        """
        check_is_fitted(self, "support_")
        return explanation_of(self, input_features)

    def get_metadata_routing(self) -> Any:
        """Return how ``fit`` routes metadata: to the selector, splitter, estimator and scorer.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        own, router = super().get_metadata_routing(), router_of(self, **self._parts())
        # As around RFECV, it is enough that a part requests the weights.
        if own.fit.requests.get(WEIGHTS) is None and router.consumes("fit", [WEIGHTS]):
            own.fit.add_request(param=WEIGHTS, alias=True)
        return router.add_self_request(own)

    def _prices(self, source: MemorySource) -> Prices | None:
        if self.costs is None:
            return None
        groups = read_feature_groups(self._selector().feature_groups, source.features)
        return Prices(self.costs, source.features, groups)

    def _each_fold(self, description: str, jobs: list[Any]) -> list[Any]:
        counted = tracked(jobs, description, "folds", len(jobs), self.verbose)
        return list(Parallel(n_workers(as_python(self.n_jobs)))(counted))

    def _parts(self) -> dict[str, tuple[Any, str]]:
        scorer = self.estimator if self.scoring is None else get_scorer(self.scoring)
        selector = self._selector().get_metadata_routing()
        if self.selector is None:
            selector.fit.add_request(param=WEIGHTS, alias=True)
        return {
            "selector": (selector, "fit"),
            "splitter": (self.cv, "split"),
            "estimator": (self.estimator, "fit"),
            "scorer": (scorer, "score"),
        }

    def _share(self, weights: Floats | None, groups: Any, params: Params) -> dict[str, Params]:
        """Return the metadata for each of those parts."""
        weighted = present(sample_weight=weights)
        if is_routing():
            routed = process_routing(self, "fit", **params, **weighted, **present(groups=groups))
            shares = {name: routed[name][method] for name, (_, method) in self._parts().items()}
        elif params:
            raise ValueError(
                f"fit takes {sorted(params)} only with metadata routing. Call "
                "sklearn.set_config(enable_metadata_routing=True), and have a part request them."
            )
        else:
            shares = {
                "selector": metadata_for(self._selector(), weights, groups),
                "splitter": {"groups": groups},
                "scorer": weighted,
            }
            if self.estimator is not None:
                own = present(groups=groups if splits_by_group(self.estimator) else None)
                shares["estimator"] = weights_for(self.estimator, weights) | own
        return shares | {"estimator": weighted} if self.estimator is None else shares

    def _selector(self) -> Any:
        return MarkovBlanketSelector() if self.selector is None else self.selector

    def _check_parameters(self) -> None:
        if not isinstance(self.selector, BlanketSelector | None):
            raise TypeError(
                "selector must be a blanket selector, such as STMBSelector(), since it has to "
                f"rank every column; not {self.selector!r}."
            )
        if self.estimator is not None and not hasattr(self.estimator, "fit"):
            raise TypeError(
                f"estimator must be a model with fit(), or None, not {self.estimator!r}."
            )
        if not (isinstance(self.tolerance, str) and self.tolerance == "auto"):
            check_between("tolerance", self.tolerance, 0, math.inf, closed=True)
        if isinstance(self.scoring, list | tuple | set | dict):
            raise TypeError("scoring must be one metric, by which the size is chosen.")
        check_jobs(self.n_jobs)
        check_verbose(self.verbose)

    def _model(
        self, X: Any, y: Any, target_type: str, shares: dict[str, Params]
    ) -> tuple[Any, GivenScorer | None]:
        """Return the model to score, and the scorer, unless a default model has its own."""
        scorer = GivenScorer(get_scorer(self.scoring), shares["scorer"])
        if self.estimator is not None:
            check_scoring(self.estimator, self.scoring)
            return GivenModel(self.estimator, X, y, shares["estimator"]), scorer
        weights, named = shares["estimator"].get(WEIGHTS), self.scoring is not None
        if not is_survival(y, target_type):
            from .._evaluation.default_model import DefaultModel  # the trees are slow to import

            model = DefaultModel(X, y, target_type, weights, sees_sums=self.costs is not None)
            return model, scorer if named else None
        if isinstance(self.scoring, str):
            raise ValueError(
                f"scoring={self.scoring!r} cannot score a survival target. Leave it out for "
                "Harrell's concordance, or pass a function of (estimator, X, y)."
            )
        return SurvivalModel(X, y, weights), scorer if named else None

    def _folds(
        self, X: Any, y: Any, source: MemorySource, fitted: Any, params: Params
    ) -> list[Split]:
        if self.cv is not None and not isinstance(as_python(self.cv), int):
            with warnings.catch_warnings():  # the ranking uses the groups, even if the folds do not
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                is_listed = isinstance(self.cv, Iterable) and not hasattr(self.cv, "split")
                splits = self.cv if is_listed else check_cv(self.cv).split(X, y, **params)
                folds = read_splits(splits, source.raw.n_rows)
            check_count("The number of splits in cv", len(folds), 1)
            return folds
        check_count("cv", n_folds := 5 if self.cv is None else as_python(self.cv), 2)
        target = source.survival.event if source.survival else source.raw.numbers(source.n_features)
        classes = np.unique(target, return_inverse=True)[1]
        stratifies = fitted.target_type_ in ("binary", "multiclass", "survival")
        stratifies &= self.estimator is None or is_classifier(self.estimator)
        stratifies &= bool(np.bincount(classes).max() >= n_folds)
        if source.groups is None:
            return list(check_cv(n_folds, classes, classifier=stratifies).split(classes, classes))
        splitter = StratifiedGroupKFold if stratifies else GroupKFold
        return list(splitter(n_folds).split(classes, classes, source.groups))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if hasattr(self.estimator, "__sklearn_tags__"):
            own = get_tags(self.estimator)
            tags.input_tags = own.input_tags
            tags.target_tags.multi_output = own.target_tags.multi_output
        return tags


def chosen_cost(selector: MarkovBlanketSelectorCV) -> float | None:
    """Return what the kept columns cost, if the selector was fitted with costs."""
    cost: float | None = result_of(selector).cost
    return cost


@dataclass(frozen=True)
class _Paths:
    """Makes the sets to choose among, from all the rows or from those of a fold."""

    selector: Any
    X: Any
    y: Any
    params: Params
    sizes: Ints
    bounds: tuple[int, int]
    prices: Prices | None

    def within(self, rows: Ints) -> SetPath:
        X, y = take_rows(self.X, rows), take_rows(self.y, rows)
        params = on_rows(self.params, rows, self.X.shape[0])
        with holding_warnings():  # the fit on all the rows has given them
            return self.of(fit_to_choose(clone(self.selector), X, y, **params), X, y, params)

    def of(self, fitted: Any, X: Any, y: Any, params: Params) -> SetPath:
        if self.prices is None:
            sets = [first_columns(fitted.ranking_, size) for size in self.sizes]
            return SetPath(self.sizes.astype(np.float64), sets)
        _n_candidates(fitted)  # which refuses a fold that has nothing but leaks
        columns = np.arange(fitted.n_features_in_)
        forced, barred = (np.isin(columns, own) for own in (_forced(fitted), _leaks(fitted)))
        opened = selection_of(fitted), *reopen(fitted, X, y, params)
        return by_budget(*opened, self.prices, forced, barred, self.sizes, self.bounds)


def _forced(fitted: Any) -> list[int]:
    return positions_of(fitted.always_include, column_labels(fitted), "always_include")


def _leaks(fitted: Any) -> list[int]:
    """Return the columns that were set aside as leaks, which rank last."""
    leaks: list[int] = result_of(fitted).dropped_leaks
    return leaks


def _n_candidates(fitted: Any) -> int:
    if not (count := int(fitted.n_features_in_) - len(_leaks(fitted))):
        raise ValueError("Every column was set aside as a leak. Pass others, or leaks='warn'.")
    return count


def _bounds(fitted: Any) -> tuple[int, int]:
    """Return the least and the greatest size that the selector's parameters allow."""
    most = min(fitted.max_features or fitted.n_features_in_, _n_candidates(fitted))
    return min(max(1, fitted.min_features_to_select, len(_forced(fitted))), most), most


def _sizes(fitted: Any) -> Ints:
    marked = len(fitted.blanket_.members), int(fitted.support_.sum())
    return sizes_to_try(_n_candidates(fitted), *_bounds(fitted), marked)


def _score_sets(
    model: Any, scorer: GivenScorer | None, n_rows: int, sets: list[Bools], fold: Split
) -> list[float]:
    scorer = scorer and scorer.on(fold[1], n_rows)
    return [model.score(kept, *fold, scorer) for kept in sets]
