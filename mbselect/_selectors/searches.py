"""The blanket selectors: each names a search and lists its parameters."""

from collections.abc import Hashable, Mapping
from typing import Any

from .._checks import check_choice
from .._engine.cache import FitCache
from .blanket import BlanketSelector


class MarkovBlanketSelector(BlanketSelector):
    """Select the target's Markov blanket, by default with the most accurate search we have.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        At each step of the search, the chance of keeping any column that does not belong. With the
        default search, a smaller one never keeps more. "auto" is 0.01, and with the default test
        also keeps, as "undecided", more columns until the rest are worth little to a model.
    fdr : float, optional
        Keep the likeliest columns, as many as hold the expected share of false ones to this. They
        are then ``blanket_``, and none is undecided. It needs the default alpha, search and test.
    ci_test : str or CITest, default="auto"
        The test of independence: "auto", "pooled", "g", "chi2", "cmi", "regression", "fisher-z",
        "permutation", or an object from `mbselect.ci`.
    max_conditioning_size : int or None, default=3
        The largest subset that a search conditions on. It does not bound the final shrink.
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
        The budget for the whole fit. At it, the search keeps what it has not ruled out.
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
        The chance that each column is in the blanket; only with the default search and test.
        Copies and near-copies share theirs. It is NaN for a forced column, and for all if the
        search ran out of budget. For several targets it is the highest.
    ranking_ : ndarray of int
        Each column's place, from 1. The first k are the best k that the selector can name, and
        the selected columns come first. The columns of a feature group share a place.
    scores_ : ndarray of float
        What each column adds to those ranked before it, in bits, net of chance. It is 0 from a
        few places past the selection, and where the rows are too few to measure it.
    equivalents_ : dict
        For each selected column, the dropped ones that tell the same about the target.
    n_tests_ : int
        How many distinct tests the search used.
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
