"""Choose how many columns to keep by the score of a model."""

import math
import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._checks import as_python, check_between, check_count, check_jobs, check_verbose
from .._explanation import Explanation
from .._given_model import GivenModel, GivenScorer
from .._io.labels import positions_of
from .._io.reading import take_rows
from .._io.source import MemorySource
from .._io.targets import is_survival
from .._progress import progress
from .._resampling import Split, indexable, open_for_splitting, read_splits, row_weights
from .._routing import Metadata, Part, is_routing, router_of
from .._selection import first_columns
from .._survival_model import SurvivalModel
from .._typing import Floats, Ints
from .._workers import run_jobs
from ..exceptions import EmptyBlanketWarning
from .base import TableSelector, column_labels
from .blanket import BlanketSelector, explain_as
from .searches import MarkovBlanketSelector
from .shares import WEIGHTS, Shares, share

# The ratio of each size to the one before. Scores change slowly with size, and at this ratio the
# whole ladder costs under three fits on all columns.
_RUNG = 1.6

# Of the best score. The usual standard error would give away several points on a small table. On
# the benchmark's tuning tables, skill is flat from 0 to twice this, and then falls.
_AUTO_TOLERANCE = 0.005


class MarkovBlanketSelectorCV(MetaEstimatorMixin, TableSelector):
    """Keep the fewest top-ranked columns with which a model scores about as well as it can.

    The columns are ranked inside each fold, and a ladder of sizes is scored there, from one column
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
        How far below the best mean score the chosen size may be. "auto" is 0.5% of that score.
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
        ``split0_test_score`` and so on. The last size is that of all columns.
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
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.selector = selector
        self.scoring = scoring
        self.cv = cv
        self.tolerance = tolerance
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
            Used in the ranking, the estimator's ``fit`` and the score; with metadata routing, not
            in one that declines it.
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
        shares = self._share(weights, groups, params)
        model, scorer = self._model(X, y, selector.target_type, shares)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=EmptyBlanketWarning)  # the scores decide
            fitted = clone(selector).fit(X, y, **shares.selector.params)
        (least, most), folds = _bounds(fitted), self._folds(X, y, source, fitted, shares.splitter)
        sizes = _ladder(fitted, least, most)

        jobs = (
            delayed(_score_fold)(selector, model, scorer, X, y, shares.selector, sizes, fold)
            for fold in folds
        )
        scores = []
        with progress("Sizes", "folds", len(folds), self.verbose) as report:
            for row in run_jobs(partial(Parallel, as_python(self.n_jobs)), jobs):
                scores.append(row)
                report(1)
        size = sizes[_smallest_within(np.mean(scores, axis=0)[sizes <= most], self.tolerance)]

        self._remember_columns(X, source.n_features)
        self.selector_, self.ranking_ = fitted, fitted.ranking_
        self.support_ = first_columns(self.ranking_, size)
        self.n_features_ = int(self.support_.sum())
        self.cv_results_ = {
            "n_features": sizes,
            "mean_test_score": np.mean(scores, axis=0),
            "std_test_score": np.std(scores, axis=0),
        } | {f"split{number}_test_score": row for number, row in enumerate(scores)}
        return self

    def explain(self) -> Explanation:
        """Say why each column was kept or dropped, by the selector's tests and the chosen size.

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
        return explain_as(self.selector_, self.support_)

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

    def _parts(self) -> dict[str, Part]:
        scorer = self.estimator if self.scoring is None else get_scorer(self.scoring)
        return {
            "selector": Part(self._selector(), "fit"),
            "splitter": Part(self.cv, "split"),
            "estimator": Part(self.estimator, "fit"),
            "scorer": Part(scorer, "score"),
        }

    def _share(self, weights: Floats | None, groups: Any, params: dict[str, Any]) -> Shares:
        declines = False
        if is_routing():
            self.get_metadata_routing().validate_metadata(method="fit", params=params)
            declines = super().get_metadata_routing().fit.requests.get(WEIGHTS) is False
        elif params:
            raise ValueError(
                f"fit takes {sorted(params)} only with metadata routing. Call "
                "sklearn.set_config(enable_metadata_routing=True), and have a part request them."
            )
        return share(self, self._parts(), params | {WEIGHTS: weights, "groups": groups}, declines)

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
        self, X: Any, y: Any, target_type: str, shares: Shares
    ) -> tuple[Any, GivenScorer | None]:
        """Return the model to score, and the scorer, unless a default model has its own."""
        scorer = GivenScorer(get_scorer(self.scoring), shares.scorer)
        if self.estimator is not None:
            check_scoring(self.estimator, self.scoring)
            return GivenModel(self.estimator, X, y, shares.estimator), scorer
        weights, named = shares.estimator.params.get(WEIGHTS), self.scoring is not None
        if not is_survival(y, target_type):
            from .._default_model import DefaultModel  # the trees are slow to import

            return DefaultModel(X, y, target_type, weights), scorer if named else None
        if isinstance(self.scoring, str):
            raise ValueError(
                f"scoring={self.scoring!r} cannot score a survival target. Leave it out for "
                "Harrell's concordance, or pass a function of (estimator, X, y)."
            )
        return SurvivalModel(X, y, weights), scorer if named else None

    def _folds(
        self, X: Any, y: Any, source: MemorySource, fitted: Any, metadata: Metadata
    ) -> list[Split]:
        if self.cv is not None and not isinstance(as_python(self.cv), int):
            with warnings.catch_warnings():  # the ranking uses the groups, even if the folds do not
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                is_listed = isinstance(self.cv, Iterable) and not hasattr(self.cv, "split")
                splits = self.cv if is_listed else check_cv(self.cv).split(X, y, **metadata.params)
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
            tags.input_tags, tags.target_tags.multi_output = (
                own.input_tags,
                own.target_tags.multi_output,
            )
        return tags


def _bounds(fitted: Any) -> tuple[int, int]:
    """Return the least and the greatest size that the selector's parameters allow."""
    most = min(fitted.max_features or fitted.n_features_in_, fitted.n_features_in_)
    forced = positions_of(fitted.always_include, column_labels(fitted), "always_include")
    return min(max(1, fitted.min_features_to_select, len(forced)), most), most


def _ladder(fitted: Any, least: int, most: int) -> Ints:
    """Return sizes in a geometric series, with the blanket's, the selection's and that of all."""
    n_features = fitted.n_features_in_
    marked = {len(fitted.blanket_.members), int(fitted.support_.sum()), least, most, n_features}
    rungs = np.rint(n_features / _RUNG ** np.arange(math.log(n_features, _RUNG))).astype(int)
    # A rung next to a marked size would tell nothing new.
    sizes = marked | {k for k in rungs.tolist() if all(abs(k - m) > 0.15 * k for m in marked)}
    return np.array(sorted(k for k in sizes if least <= k <= most or k == n_features))


def _score_fold(
    selector: Any,
    model: Any,
    scorer: GivenScorer | None,
    X: Any,
    y: Any,
    metadata: Metadata,
    sizes: Ints,
    fold: Split,
) -> Floats:
    (train, test), n_rows = fold, X.shape[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the fit on all the rows has given them
        rows = take_rows(X, train), take_rows(y, train)
        ranking = clone(selector).fit(*rows, **metadata.on(train, n_rows).params).ranking_
    scorer = scorer and scorer.on(test, n_rows)
    return np.array([model.score(first_columns(ranking, k), train, test, scorer) for k in sizes])


def _smallest_within(scores: Floats, tolerance: float | str) -> int:
    """Return the place of the first score that is near enough the best."""
    if np.isnan(scores).all():
        raise ValueError(
            "The score is NaN on some fold at every size. Use fewer folds, or another scoring."
        )
    best = np.nanmax(scores)
    allowed = _AUTO_TOLERANCE * abs(best) if isinstance(tolerance, str) else tolerance
    return int(np.argmax(scores >= best - allowed))
