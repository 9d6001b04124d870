"""Compare selectors by the error of a model on the columns that each keeps."""

import re
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import (
    get_scorer,
    get_scorer_names,
    make_scorer,
    root_mean_squared_error,
    zero_one_loss,
)
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from ._checks import check_count
from ._data.reading.frames import take_rows
from ._data.reading.raw import RawTable
from ._data.reading.source import MemorySource
from ._data.reading.targets import columns_of, is_survival
from ._evaluation.classes import Labelled, class_labels
from ._evaluation.resampling import (
    Split,
    commonest,
    open_for_splitting,
    read_outcome,
    read_splits,
    row_weights,
)
from ._evaluation.routing import metadata_for, on_rows, present, weights_for
from ._selectors.blanket import IPCMBSelector, STMBSelector
from ._selectors.jmi import JMISelector
from ._typing import Array, Bools, Floats, Ints
from .exceptions import BudgetWarning, EmptyBlanketWarning

ALL_COLUMNS = "All columns"
NEIGHBOURS = 3
MOST_INDICATORS = 100  # for one column of text, lest an identifier become a square matrix
_OF_DISTANCES = re.compile("error|deviance|variance|r2")  # in the names of scorers for numbers


@dataclass(frozen=True)
class SizedLike:
    """A selector that keeps as many columns as the most generous of `others` did on the split."""

    others: tuple[str, ...]
    selector: Any
    parameter: str = "n_features_to_select"


@dataclass(frozen=True)
class Score:
    """How one model did after one selector. The errors and selections are listed by split."""

    selector: str
    model: str
    metric: str  # "error rate", from 0 to 1; "RMSE", in the target's units; or a scorer's name
    errors: Floats
    supports: Bools
    n_tests: float  # the mean; NaN for a selector that runs none
    seconds: float  # the median time to select, which leaves out a first fit's compilation
    n_empty: int  # on how many splits the selector found nothing, before any padding
    n_stopped: int = 0  # on how many its search stopped at the budget of tests

    @property
    def error(self) -> float:
        """The mean error."""
        return float(self.errors.mean())

    @property
    def standard_error(self) -> float:
        """The mean error's uncertainty from the choice of splits; NaN for a single split."""
        n_splits = len(self.errors)
        return float(self.errors.std(ddof=1) / np.sqrt(n_splits)) if n_splits > 1 else np.nan

    @property
    def n_columns(self) -> float:
        """The mean number of columns kept."""
        return float(self.supports.sum(axis=1).mean())


class _Selection(NamedTuple):
    support: Bools
    n_tests: float = np.nan
    seconds: float = 0.0
    is_empty: bool = False
    stopped: bool = False
    warned: tuple[Warning | str, ...] = ()


def default_selectors(**parameters: Any) -> dict[str, Any]:
    """Return the line-up of Gao and Ji's Table III, with parameters that all three take."""
    return {
        "JMI": SizedLike(("IPCMB", "STMB"), JMISelector(**parameters)),
        "IPCMB": IPCMBSelector(**parameters),
        "STMB": STMBSelector(**parameters),
        ALL_COLUMNS: None,
    }


def compare(
    X: Any,
    y: Any,
    splits: int | Iterable[Split] = 10,
    selectors: Mapping[str, Any] | None = None,
    *,
    models: Mapping[str, Any] | None = None,
    scoring: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    target_type: str = "auto",
    transformer: Any = None,
    random_state: int = 0,
    report: Callable[[int], object] = lambda _: None,
) -> list[Score]:
    """Select inside each training split, and score models on the test rows.

    Parameters
    ----------
    X, y : table and target
        As a selector takes them, in memory.
    splits : int or iterable of (training rows, test rows)
        A number asks for that many 50/50 splits, stratified if the target has classes.
    selectors : mapping from name to selector, optional
        A selector has ``fit`` and ``get_support``, or is a `SizedLike`, or None for all columns.
        By default, `default_selectors`.
    models : mapping from name to estimator, optional
        By default, 3-NN. They see the selected columns as `encode` returns them.
    scoring : str, optional
        The name of a scikit-learn scorer, to stand in place of the error. Of two classes, the
        rarer is the positive one. A scorer for numbers measures classes by their own labels.
    sample_weight, groups : arrays of shape (n_rows,), optional
        Passed to the selectors. Weights also go to the models that take them, and to the score.
        The splits that are drawn here keep each group whole.
    target_type : str
        As in the selectors.
    transformer : scikit-learn transformer, optional
        Replaces `encode`. It is fitted on the training rows and must keep the columns one for
        one; both the selectors and the models see its output.
    random_state : int
        Seeds the splits.
    report : callable
        Called with 1 after each split.

    Returns
    -------
    list of Score
        One for each selector and model, in their order.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> scores = compare(*load_wine(return_X_y=True), splits=2)
    >>> [score.selector for score in scores]
    ['JMI', 'IPCMB', 'STMB', 'All columns']
    >>> scores[-1].n_columns, scores[-1].error < 0.1
    (13.0, True)
    """
    source, target, is_regression = _read(X, y, target_type, sample_weight, groups)
    raw = source.raw
    weights = None if sample_weight is None else row_weights(sample_weight, len(target))
    scorer = _scorer(scoring, target, is_regression)
    if scoring and not is_regression and target.max() == 1 and target.mean() > 0.5:
        target = 1 - target
    if scoring and not is_regression and _OF_DISTANCES.search(scoring):
        scorer = _by_labels(scorer, scoring, y, target)
    if selectors is None:
        selectors = default_selectors(target_type="continuous" if is_regression else "multiclass")
    if models is None:
        nearest = KNeighborsRegressor if is_regression else KNeighborsClassifier
        models = {f"{NEIGHBOURS}-NN": nearest(NEIGHBOURS)}
    if not isinstance(splits, Iterable):
        splits = half_splits(target, splits, not is_regression, random_state, source.groups)

    n_columns = len(raw.labels) - 1
    selections: list[dict[str, _Selection]] = []
    errors: dict[tuple[str, str], list[float]] = {(s, m): [] for s in selectors for m in models}
    # One split at a time, since a selection serves every model and may size another selector.
    for train, test in read_splits(splits, len(target)):
        if transformer is None:
            seen, (numbers, owners) = take_rows(X, train), encode(raw, train, n_columns)
        else:
            numbers = np.asarray(clone(transformer).fit(take_rows(X, train)).transform(X))
            seen, owners = numbers[train], np.arange(n_columns)
        metadata = on_rows({"sample_weight": weights, "groups": source.groups}, train, len(target))
        selections.append(_select_all(selectors, seen, target[train], n_columns, metadata))
        for (name, model), so_far in errors.items():
            kept = numbers[:, selections[-1][name].support[owners]]
            fallback = DummyRegressor() if is_regression else DummyClassifier()
            fitting = models[model] if kept.shape[1] else fallback
            so_far.append(_score(fitting, scorer, kept, target, weights, (train, test)))
        report(1)
    if not selections:
        raise ValueError("There are no splits. Pass at least one, or their number.")
    raised = {str(w): w for made in selections for one in made.values() for w in one.warned}
    for warning in raised.values():  # once, rather than for each split and selector
        warnings.warn(warning, stacklevel=2)

    metric = scoring or ("RMSE" if is_regression else "error rate")
    scores = []
    for (name, model), so_far in errors.items():
        by_split = (made[name] for made in selections)
        supports, n_tests, seconds, empty, stopped, _ = zip(*by_split, strict=True)
        costs = float(np.mean(n_tests)), float(np.median(seconds)), sum(empty), sum(stopped)
        scores.append(Score(name, model, metric, np.array(so_far), np.array(supports), *costs))
    return scores


def half_splits(
    y: Array, n_splits: int, stratify: bool, random_state: int = 0, groups: Ints | None = None
) -> list[Split]:
    """Draw 50/50 splits. They cannot be stratified with groups, or a class of one row."""
    check_count("The number of splits", n_splits, 1)
    if len(y) < 2 * NEIGHBOURS:
        raise ValueError(f"A comparison needs at least {2 * NEIGHBOURS} rows, not {len(y)}.")
    if groups is not None:
        return list(
            GroupShuffleSplit(n_splits, test_size=0.5, random_state=random_state).split(
                y, y, groups
            )
        )
    stratify = stratify and np.unique(y, return_counts=True)[1].min() > 1
    splitter = StratifiedShuffleSplit if stratify else ShuffleSplit
    return list(splitter(n_splits, test_size=0.5, random_state=random_state).split(y, y))


def encode(raw: RawTable, train: Ints, n_columns: int) -> tuple[Floats, Ints]:
    """Turn the first columns into a matrix, and say which column each of its own came from.

    Numbers are standardised, with the mean for a missing value. Text is one-hot, with missing as
    a level. Every row is encoded, but all that is learnt comes from the rows `train`.
    """
    cells = np.array([raw.column(column) for column in range(n_columns)], np.float64).T
    cells[np.isinf(cells)] = np.nan
    text = np.array(sorted(column for column in raw.categories if column < n_columns), int)
    numeric = np.setdiff1d(np.arange(n_columns), text)
    varies = np.fmin.reduce(cells[train]) < np.fmax.reduce(cells[train])
    cells[:, numeric[~varies[numeric]]] = 0  # such a column has no scale for the other rows

    levels = [commonest(cells[train, column], MOST_INDICATORS) for column in text]
    # Scaling to 1 comes first, so that no square overflows.
    standardise = make_pipeline(
        MaxAbsScaler(), StandardScaler(), SimpleImputer(strategy="constant")
    )
    one_hot = OneHotEncoder(categories=levels, handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((standardise, numeric), (one_hot, text)).fit(cells[train])
    owners = np.concatenate([numeric, np.repeat(text, [len(each) for each in levels])])
    order = np.argsort(owners, kind="stable")
    return encoder.transform(cells)[:, order], owners[order]


def _read(
    X: Any, y: Any, target_type: str, sample_weight: Any, groups: Any
) -> tuple[MemorySource, Array, bool]:
    """Return the table with the target last, the target as numbers, and if it is continuous."""
    if y is None:
        raise ValueError("A comparison needs a target, but y is None.")
    source = open_for_splitting(X, y, target_type, sample_weight, groups, "A comparison")
    if is_survival(y, target_type) or len(columns_of(y)) > 1:
        raise ValueError(
            "A comparison needs a target of one column. For others, use cross_validate on a "
            "Pipeline with a model that takes them."
        )
    return source, *read_outcome(source, target_type)


def _scorer(scoring: str | None, y: Array, is_regression: bool) -> Any:
    if scoring is None:
        return make_scorer(root_mean_squared_error if is_regression else zero_one_loss)
    if scoring not in get_scorer_names():
        nearest = get_close_matches(scoring, get_scorer_names(), n=1, cutoff=0.4)
        raise ValueError(
            f"There is no metric {scoring!r}. Use the name of a scikit-learn scorer, such as "
            f"{(nearest or ['r2' if is_regression else 'roc_auc'])[0]!r}."
        )
    has_many_classes = not is_regression and y.max() > 1
    return get_scorer("roc_auc_ovr" if scoring == "roc_auc" and has_many_classes else scoring)


def _by_labels(scorer: Any, scoring: str, y: Any, classes: Ints) -> Any:
    """Return a scorer that measures numbered classes by the numbers that they stand for."""
    labels = class_labels(y, classes)
    try:
        labels = labels.astype(np.float64)
    except ValueError:
        if len(labels) == 2:  # as 0 and 1, either way round gives the same distances
            return scorer
        raise ValueError(
            f"The metric {scoring!r} is for numbers, but the target's classes are text. Use one "
            "for classes, such as 'accuracy', or give each class its number."
        ) from None
    return lambda model, X, y, **params: scorer(Labelled(model, labels), X, labels[y], **params)


def _select_all(
    selectors: Mapping[str, Any], X: Any, y: Array, n_columns: int, metadata: dict[str, Any]
) -> dict[str, _Selection]:
    made: dict[str, _Selection] = {}
    for name in sorted(selectors, key=lambda name: isinstance(selectors[name], SizedLike)):
        selector = selectors[name]
        if isinstance(selector, SizedLike):
            size = max(1, *(int(made[other].support.sum()) for other in selector.others))
            selector = clone(selector.selector).set_params(**{selector.parameter: size})
        made[name] = (
            _Selection(np.ones(n_columns, bool))
            if selector is None
            else _select(selector, X, y, metadata)
        )
    return made


def _by_usual_names() -> Any:
    return config_context(enable_metadata_routing=False)


def _select(selector: Any, X: Any, y: Array, metadata: dict[str, Any]) -> _Selection:
    selector, start = clone(selector), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught, _by_usual_names():
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", EmptyBlanketWarning)  # it is counted
        selector.fit(X, y, **metadata_for(selector, **metadata))
    seconds, support = time.perf_counter() - start, selector.get_support()
    found = selector.blanket_.members if hasattr(selector, "blanket_") else support.any()
    n_tests, warned = getattr(selector, "n_tests_", np.nan), tuple(w.message for w in caught)
    stopped = any(isinstance(warning, BudgetWarning) for warning in warned)
    return _Selection(support, n_tests, seconds, not found, stopped, warned)


def _score(
    model: Any, scorer: Any, X: Floats, y: Array, weights: Floats | None, split: Split
) -> float:
    (train, test), model = split, clone(model)
    with _by_usual_names():
        model.fit(X[train], y[train], **on_rows(weights_for(model, weights, False), train, len(y)))
        return float(
            scorer(model, X[test], y[test], **on_rows(present(sample_weight=weights), test, len(y)))
        )
