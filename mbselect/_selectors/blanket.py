"""The blanket selectors. One base class fits them all; each names a search and its parameters.

``fit`` opens the data, calls `_engine.fit`, and copies the `Selection` into its attributes.
"""

from collections.abc import Hashable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.metadata_routing import WARN
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice
from .._data.reading.frames import frame_labels
from .._data.reading.source import Source, open_targets
from .._data.reading.targets import MULTI_OUTPUT, SURVIVAL
from .._engine.cache import FitCache
from .._engine.confirmation import confirm
from .._engine.fit import fit
from .._engine.plan import Settings
from .._engine.selection import Selection
from .._engine.stable import choose_stable
from .._explain.effects import with_effects
from .._explain.explanation import Explanation, explain
from .._explain.result import ROLES, Result
from .._explain.seen_rows import remember_rows
from .._runtime.progress import holding_warnings
from ..ci._base import CITest, abilities_of
from ..ci._names import make_test
from .base import TableSelector, column_labels

Selector = TypeVar("Selector", bound="BlanketSelector")


class BlanketSelector(TableSelector):
    """A selector that keeps the target's Markov blanket."""

    ci_test: Any

    def _algorithm(self) -> str:
        raise NotImplementedError

    def fit(
        self: Selector,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        environments: Any = None,
    ) -> Selector:
        """Find the blanket of `y` among the columns of `X`.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
            The raw table: numbers, text, categories and dates, with or without missing values.
        y : array, series or data frame of shape (n_rows,) or (n_rows, n_targets)
            Classes, a continuous target, several of either, or survival records: a boolean event
            and a time, or with delayed entry a boolean event, an entry and an exit.
        sample_weight : array of shape (n_rows,), optional
            Whole numbers count as repeated rows. Any others are sampling weights, of which only
            the ratios count. Among continuous columns, the default test takes repeats for copies,
            which are no new evidence; elsewhere, pass whole sampling weights divided by their sum.
        groups : array of shape (n_rows,), optional
            A label for each row, such as its patient. Rows with the same label are not taken
            for independent evidence.
        environments : array of shape (n_rows,), optional
            A label for each row's site, market or span of time, of which there are at least three.
            Columns that would not hold in a new one are left out, with the role "unstable".

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups, environments)

    def _fit(
        self: Selector,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        environments: Any = None,
        explains: bool = True,
    ) -> Selector:
        settings, sources = self._open(X, y, sample_weight, groups, explains)
        if environments is None:
            selection = fit(settings, sources)
        else:
            selection = choose_stable(settings, sources, environments)

        self._remember_columns(X, sources[0].n_features)
        self.support_, self.equivalents_ = selection.support, selection.equivalents
        self.ranking_, self.scores_ = selection.ranking, selection.scores
        self.blanket_, self.n_tests_ = selection.blanket, selection.blanket.n_tests
        self.is_categorical_, self.target_type_ = selection.is_categorical, selection.target_type
        if selection.probabilities is not None:
            self.probabilities_ = selection.probabilities
        elif hasattr(self, "probabilities_"):  # from a fit with another search
            del self.probabilities_
        self._result = selection.result
        if explains and abilities_of(make_test(settings.ci_test)).reads_data:
            self._result = with_effects(self._result, sources, self.support_, self.is_categorical_)
            self._result.seen_rows = remember_rows(sources[0])
        return self

    def explain(self, input_features: Any = None) -> Explanation:
        """Say why each column was kept or dropped, from the record of the search.

        Parameters
        ----------
        input_features : array-like of str, optional
            The columns' names, as ``get_feature_names_out`` takes them. After a transformer that
            returns an array, pass that transformer's ``get_feature_names_out()``.

        Returns
        -------
        Explanation
            One row for each input column. Its p-values are not valid after selection; those of
            `confirm` are.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import STMBSelector
        >>> cause, e, f = np.random.default_rng(0).normal(size=(3, 500))
        >>> selector = STMBSelector().fit(np.column_stack([cause, cause + e]), cause + f)
        >>> selector.explain()[1]["reason"]
        'tells nothing more about y once column 0 is known'
        """
        return explanation_of(self, input_features)

    def confirm(self, X_new: Any, y_new: Any, *, groups: Any = None) -> Explanation:
        """Test the selection on rows that ``fit`` never saw.

        Each member is tested given the rest of the blanket, and any other column given all the
        other selected ones. The selector is left as it is. It warns if it recognises the rows.

        Parameters
        ----------
        X_new, y_new : table and target
            With the columns seen in ``fit``, and rows that are independent of those.
        groups : array of shape (n_rows,), optional
            As in ``fit``. No group may have had rows there.

        Returns
        -------
        Explanation
            Its p-values are corrected for their number: the chance that any true null hypothesis
            has one below a level is at most that level. The reasons judge them at ``alpha``.
            The probabilities and effects are still those of ``fit``.

        Examples
        --------
        >>> import numpy as np
        >>> from mbselect import STMBSelector
        >>> cause, noise, e = np.random.default_rng(0).normal(size=(3, 1000))
        >>> X, y = np.column_stack([cause, noise]), cause + e
        >>> confirmation = STMBSelector().fit(X[:500], y[:500]).confirm(X[500:], y[500:])
        >>> [row["p_value"] < 0.01 for row in confirmation]
        [True, False]
        """
        check_is_fitted(self, "support_")
        settings, sources = self._open(X_new, y_new, None, groups)
        self._check_columns(frame_labels(X_new), sources[0].n_features)
        kind = SURVIVAL if sources[0].survival else MULTI_OUTPUT if len(sources) > 1 else None
        if kind != (self.target_type_ if self.target_type_ in (SURVIVAL, MULTI_OUTPUT) else None):
            raise ValueError(
                f"y_new is not of the kind that fit saw, which was {self.target_type_}. Pass the "
                "same target for the new rows."
            )
        return confirm(settings, sources, self.explain(), self._result.seen_rows)

    def get_metadata_routing(self) -> Any:
        """Return the metadata that ``fit`` requests: environments, and groups if the test can.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups", False) is None:
            test = self.ci_test
            takes = abilities_of(test).regresses if isinstance(test, CITest) else test == "auto"
            request.fit.add_request(param="groups", alias=takes or WARN)
        if request.fit.requests.get("environments", False) is None:
            request.fit.add_request(param="environments", alias=True)
        return request

    def _open(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, explains: bool = True
    ) -> tuple[Settings, list[Source]]:
        given = {
            at.name: getattr(self, at.name) for at in fields(Settings) if hasattr(self, at.name)
        }
        settings = Settings.among(given | {"algorithm": self._algorithm(), "explains": explains})
        self._require_target(y)
        return settings, open_targets(X, y, settings.target_type, sample_weight, groups)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def fit_to_choose(selector: Any, X: Any, y: Any, **params: Any) -> Any:
    """Fit a selector whose reasons no one will read. One with its own ``fit`` is left to it."""
    if type(selector).fit is BlanketSelector.fit:
        return selector._fit(X, y, explains=False, **params)
    return selector.fit(X, y, **params)


def ranker_of(selector: Any) -> Any:
    """Return the fitted selector within a cross-validated one, or else the selector itself."""
    return getattr(selector, "selector_", selector)


def result_of(selector: Any) -> Result:
    """Return what a blanket selector has stored, or the cross-validated one around it."""
    result: Result = getattr(selector, "_result", None) or selector.selector_._result
    return result


def explanation_of(
    selector: Any, input_features: Any = None, is_plain: bool = False
) -> Explanation:
    """Explain either of those."""
    support, ranker = selector.get_support(), ranker_of(selector)
    ranking, scores = (getattr(ranker, name, None) for name in ("ranking_", "scores_"))
    labels = column_labels(selector, input_features)
    return explain(result_of(selector), labels, support, ranking, scores, is_plain)


def selection_of(selector: BlanketSelector) -> Selection:
    """Return what a fitted selector has kept of its fit."""
    return Selection(
        blanket=selector.blanket_,
        support=selector.support_,
        ranking=selector.ranking_,
        scores=selector.scores_,
        probabilities=getattr(selector, "probabilities_", None),
        is_categorical=selector.is_categorical_,
        target_type=selector.target_type_,
        equivalents=selector.equivalents_,
        result=selector._result,
    )


def reopen(
    selector: BlanketSelector, X: Any, y: Any, params: Mapping[str, Any]
) -> tuple[Settings, list[Source]]:
    """Read again what a selector's ``fit`` was given, to choose columns without any words."""
    with holding_warnings():
        return selector._open(X, y, params.get("sample_weight"), params.get("groups"), False)


def cut_of(selector: BlanketSelector) -> float | None:
    """Return the probability from which a fitted selector keeps columns, if it goes by one."""
    result = result_of(selector)
    is_member = np.isin(result.role, [ROLES.index("direct"), ROLES.index("spouse")])
    if result.targets[0].fdr and is_member.any():
        return float(selector.probabilities_[is_member].min())
    return result.targets[0].cut


class MarkovBlanketSelector(BlanketSelector):
    """Select the target's Markov blanket, by default with the most accurate search we have.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        At each step of the search, the chance of keeping any column that does not belong. The
        default search holds that approximately, and with a smaller one never keeps more. "auto" is
        0.01, and with the default test also keeps, as "undecided", more columns until the rest
        are worth little to a model.
    fdr : float, optional
        Keep the likeliest columns, as many as hold the expected share of false ones to this. They
        are then ``blanket_``, and none is undecided. It needs the default alpha, search and test.
    ci_test : str or CITest, default="auto"
        The test of independence: "auto", "pooled", "g", "chi2", "cmi", "regression", "fisher-z",
        "permutation", or an object from `mbselect.ci`.
    max_conditioning_size : int or None, default=3
        The largest subset that a search conditions on. It does not bound the final shrink, nor
        the default's regression.
    categorical_features : "auto", list of columns or boolean mask, default="auto"
        Which columns of numbers are categories; with a list, the others are continuous. Text
        always is categorical.
    target_type : str, default="auto"
        What the target is: "binary", "multiclass", "continuous", "multi-output", or "survival"
        for the columns (event, time) or (event, entry, exit). One of the first three applies to
        each of several.
    always_include : list of columns, optional
        Columns that are kept, and conditioned on in every test. They are not in ``blanket_``.
    min_features_to_select : int, default=1
        ``support_`` is padded to this size with the next columns in ``ranking_``, with a warning.
    max_features : int, optional
        ``support_`` is cut to the first so many columns of ``ranking_``. ``blanket_`` is not.
    min_effect : float or "auto", default="auto"
        A column that adds fewer bits than this, net of chance, counts as adding nothing.
        "auto" is 0.
    feature_groups : mapping from name to columns, optional
        Columns that are tested, ranked, kept and explained as one, such as a factor's dummies.
    missing : {"level", "omit"}, default="level"
        Whether a missing value is a value of its own, or each test omits the rows that have one
        in the columns it involves.
    correction : {"bonferroni", None}, default="bonferroni"
        With None, alpha is the level of each single test.
    leaks : {"warn", "drop"}, default="warn"
        What to do about a column that alone gives the target almost without error, and far better
        than all the others together. Both warn, and "drop" selects from the other columns. One in
        `always_include` stays.
    max_tests : int, default=1_000_000
        The budget for the whole fit. A pass over all columns is charged at most 4,096 tests. At
        the budget, the search skips its remaining steps, and keeps what it has not ruled out.
    random_state : int, RandomState or None, default=0
        Seeds the graphs that the default search samples.
    cache : FitCache, optional
        Shares work between fits on the same data.
    n_jobs : int, optional
        Threads for encoding and testing. They do not change the result.
    verbose : int, default=0
        Show a progress bar, if tqdm is installed.
    algorithm : str, default="auto"
        One of "auto", "stmb", "stmb-paper", "ipcmb", "pcmb", "hiton", "mmmb", "gs", "iamb",
        "inter-iamb", "fast-iamb", "kiamb" and "ks".
    symmetry : {"and", "or"}, default="and"
        For "ipcmb" and "pcmb": whether both columns' searches must find a link, or either.
    interactions : "auto" or bool, default="auto"
        Whether to look for columns that matter only together, as in a product or XOR. "auto"
        screens pairs and triples in bulk, with the default algorithm and test, and is
        otherwise False. True does so with any algorithm and test.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns are selected.
    blanket_ : Blanket
        What the search found, without forced, undecided or padding columns.
    probabilities_ : ndarray of float
        Each column's probability of being in the blanket; only with the default search and test.
        Copies and near-copies share theirs. It is NaN for a forced column, and for all if the
        budget ran out before they were found. For several targets it is the highest.
    ranking_ : ndarray of int
        Each column's place, from 1. The first k are the best k that the selector can name, and
        the selected columns come first. The columns of a feature group share a place.
    scores_ : ndarray of float
        What each column adds to those ranked before it, in bits, net of chance. It is 0 from a
        few places past the selection, and where the rows are too few to measure it.
    equivalents_ : dict
        For each selected column, the dropped ones that tell the same about the target.
    n_tests_ : int
        How many tests the search used, as in `Blanket`.
    is_categorical_ : ndarray of bool
        Which columns were read as categories.
    target_type_ : str
        "binary", "multiclass", "continuous", "survival" or "multi-output".
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect import MarkovBlanketSelector
    >>> X = np.random.default_rng(0).normal(size=(2000, 6))
    >>> y = X[:, 1] + X[:, 4] ** 2 + X[:, 5] > 1
    >>> MarkovBlanketSelector().fit(X[:, :5], y).get_support(indices=True).tolist()
    [1, 4]
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        fdr: float | None = None,
        ci_test: Any = "auto",
        max_conditioning_size: int | None = 3,
        algorithm: str = "auto",
        symmetry: str = "and",
        interactions: bool | str = "auto",
        categorical_features: Any = "auto",
        target_type: str = "auto",
        always_include: Any = None,
        min_features_to_select: int = 1,
        max_features: int | None = None,
        min_effect: float | str = "auto",
        feature_groups: Mapping[Hashable, Any] | None = None,
        missing: str = "level",
        correction: str | None = "bonferroni",
        leaks: str = "warn",
        max_tests: int = 1_000_000,
        random_state: Any = 0,
        cache: FitCache | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.fdr = fdr
        self.ci_test = ci_test
        self.max_conditioning_size = max_conditioning_size
        self.algorithm = algorithm
        self.symmetry = symmetry
        self.interactions = interactions
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.always_include = always_include
        self.min_features_to_select = min_features_to_select
        self.max_features = max_features
        self.min_effect = min_effect
        self.feature_groups = feature_groups
        self.missing = missing
        self.correction = correction
        self.leaks = leaks
        self.max_tests = max_tests
        self.random_state = random_state
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _algorithm(self) -> str:
        return self.algorithm


class STMBSelector(BlanketSelector):
    """Select the target's Markov blanket with STMB (Gao and Ji 2017).

    Parameters
    ----------
    alpha, ci_test, max_conditioning_size, categorical_features, target_type, always_include
        As in `MarkovBlanketSelector`.
    min_features_to_select, max_features, min_effect, feature_groups
        As in `MarkovBlanketSelector`.
    missing, correction, leaks, max_tests, cache, n_jobs, verbose
        As in `MarkovBlanketSelector`.
    variant : {"corrected", "paper"}, default="corrected"
        "paper" is Algorithm 2 as printed, which is neither sound nor complete, with no correction
        for multiple tests.

    Attributes
    ----------
    support_, blanket_, ranking_, scores_, equivalents_, n_tests_, is_categorical_, target_type_
        As in `MarkovBlanketSelector`.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect import STMBSelector
    >>> X = np.random.default_rng(0).normal(size=(2000, 6))
    >>> y = X[:, 1] + X[:, 4] ** 2 + X[:, 5] > 1
    >>> STMBSelector().fit(X[:, :5], y).get_support(indices=True).tolist()
    [1, 4]
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        ci_test: Any = "auto",
        max_conditioning_size: int | None = 3,
        variant: str = "corrected",
        categorical_features: Any = "auto",
        target_type: str = "auto",
        always_include: Any = None,
        min_features_to_select: int = 1,
        max_features: int | None = None,
        min_effect: float | str = "auto",
        feature_groups: Mapping[Hashable, Any] | None = None,
        missing: str = "level",
        correction: str | None = "bonferroni",
        leaks: str = "warn",
        max_tests: int = 1_000_000,
        cache: FitCache | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.ci_test = ci_test
        self.max_conditioning_size = max_conditioning_size
        self.variant = variant
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.always_include = always_include
        self.min_features_to_select = min_features_to_select
        self.max_features = max_features
        self.min_effect = min_effect
        self.feature_groups = feature_groups
        self.missing = missing
        self.correction = correction
        self.leaks = leaks
        self.max_tests = max_tests
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _algorithm(self) -> str:
        check_choice("variant", self.variant, ("corrected", "paper"))
        return "stmb" if self.variant == "corrected" else "stmb-paper"


class IPCMBSelector(BlanketSelector):
    """Select the target's Markov blanket with IPCMB (Fu and Desmarais 2008).

    Parameters
    ----------
    alpha, ci_test, max_conditioning_size, categorical_features, target_type, always_include
        As in `MarkovBlanketSelector`.
    min_features_to_select, max_features, min_effect, feature_groups
        As in `MarkovBlanketSelector`.
    missing, correction, leaks, max_tests, cache, n_jobs, verbose
        As in `MarkovBlanketSelector`.

    Attributes
    ----------
    support_, blanket_, ranking_, scores_, equivalents_, n_tests_, is_categorical_, target_type_
        As in `MarkovBlanketSelector`.

    Examples
    --------
    >>> import numpy as np
    >>> from mbselect import IPCMBSelector
    >>> X = np.random.default_rng(0).normal(size=(2000, 6))
    >>> y = X[:, 1] + X[:, 4] ** 2 + X[:, 5] > 1
    >>> IPCMBSelector().fit(X[:, :5], y).get_support(indices=True).tolist()
    [1, 4]
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        ci_test: Any = "auto",
        max_conditioning_size: int | None = 3,
        categorical_features: Any = "auto",
        target_type: str = "auto",
        always_include: Any = None,
        min_features_to_select: int = 1,
        max_features: int | None = None,
        min_effect: float | str = "auto",
        feature_groups: Mapping[Hashable, Any] | None = None,
        missing: str = "level",
        correction: str | None = "bonferroni",
        leaks: str = "warn",
        max_tests: int = 1_000_000,
        cache: FitCache | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.ci_test = ci_test
        self.max_conditioning_size = max_conditioning_size
        self.categorical_features = categorical_features
        self.target_type = target_type
        self.always_include = always_include
        self.min_features_to_select = min_features_to_select
        self.max_features = max_features
        self.min_effect = min_effect
        self.feature_groups = feature_groups
        self.missing = missing
        self.correction = correction
        self.leaks = leaks
        self.max_tests = max_tests
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _algorithm(self) -> str:
        return "ipcmb"
