"""Compare selectors by the error of a model on the columns that each keeps."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import make_scorer, root_mean_squared_error, zero_one_loss
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from ._checks import check_count
from ._encoding import encode as encode_table
from ._encoding.declared import check_target, declared_types
from ._encoding.kinds import Options
from ._io.raw import RawTable
from ._io.reading import is_dask, take_rows
from ._io.source import MemorySource
from ._selectors.jmi import JMISelector
from ._selectors.searches import IPCMBSelector, STMBSelector
from ._typing import Array, Bools, Floats, Ints
from .exceptions import BudgetWarning, EmptyBlanketWarning

ALL_COLUMNS = "All columns"
NEIGHBOURS = 3
MOST_INDICATORS = 100  # for one column of text, lest an identifier become a square matrix

Split = tuple[Ints, Ints]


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
    metric: str  # "error rate", from 0 to 1, or "RMSE", in the target's units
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
    raw, target, is_regression = _read(X, y, target_type)
    if selectors is None:
        selectors = default_selectors(target_type="continuous" if is_regression else "multiclass")
    if models is None:
        nearest = KNeighborsRegressor if is_regression else KNeighborsClassifier
        models = {f"{NEIGHBOURS}-NN": nearest(NEIGHBOURS)}
    if not isinstance(splits, Iterable):
        splits = half_splits(target, splits, not is_regression, random_state)

    n_columns = len(raw.labels) - 1
    selections: list[dict[str, _Selection]] = []
    errors: dict[tuple[str, str], list[float]] = {(s, m): [] for s in selectors for m in models}
    # One split at a time, since a selection serves every model and may size another selector.
    for train, test in splits:
        if transformer is None:
            seen, (numbers, owners) = take_rows(X, train), encode(raw, train, n_columns)
        else:
            numbers = np.asarray(clone(transformer).fit(take_rows(X, train)).transform(X))
            seen, owners = numbers[train], np.arange(n_columns)
        selections.append(_select_all(selectors, seen, target[train], n_columns))
        for (name, model), so_far in errors.items():
            kept = numbers[:, selections[-1][name].support[owners]]
            so_far.append(_error(models[model], kept, target, (train, test), is_regression))
        report(1)
    if not selections:
        raise ValueError("There are no splits. Pass at least one, or their number.")
    raised = {str(w): w for made in selections for one in made.values() for w in one.warned}
    for warning in raised.values():  # once, rather than for each split and selector
        warnings.warn(warning, stacklevel=2)

    metric = "RMSE" if is_regression else "error rate"
    scores = []
    for (name, model), so_far in errors.items():
        by_split = (made[name] for made in selections)
        supports, n_tests, seconds, empty, stopped, _ = zip(*by_split, strict=True)
        costs = float(np.mean(n_tests)), float(np.median(seconds)), sum(empty), sum(stopped)
        scores.append(Score(name, model, metric, np.array(so_far), np.array(supports), *costs))
    return scores


def half_splits(y: Array, n_splits: int, stratify: bool, random_state: int = 0) -> list[Split]:
    """Draw 50/50 splits. They cannot be stratified if some class has a single row."""
    check_count("The number of splits", n_splits, 1)
    if len(y) < 2 * NEIGHBOURS:
        raise ValueError(f"A comparison needs at least {2 * NEIGHBOURS} rows, not {len(y)}.")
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

    levels = [_commonest(cells[train, column]) for column in text]
    # Scaling to 1 comes first, so that no square overflows.
    standardise = make_pipeline(
        MaxAbsScaler(), StandardScaler(), SimpleImputer(strategy="constant")
    )
    one_hot = OneHotEncoder(categories=levels, handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((standardise, numeric), (one_hot, text)).fit(cells[train])
    owners = np.concatenate([numeric, np.repeat(text, [len(each) for each in levels])])
    order = np.argsort(owners, kind="stable")
    return encoder.transform(cells)[:, order], owners[order]


def _commonest(codes: Floats) -> Floats:
    levels, counts = np.unique(codes, return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_INDICATORS]])


def _read(X: Any, y: Any, target_type: str) -> tuple[RawTable, Array, bool]:
    """Return the table with the target last, the target as numbers, and if it is continuous."""
    if is_dask(X) or is_dask(y):
        raise TypeError("A comparison needs its data in memory. Call compute() on a sample first.")
    if y is None:
        raise ValueError("A comparison needs a target, but y is None.")
    source = MemorySource(X, y)
    position = source.target
    assert position is not None
    declared = declared_types(source, "auto", position, target_type)
    table = encode_table(source, Options(declared, position))
    check_target(table, position, target_type)
    values = source.raw.numbers(position)
    if table.is_continuous(position):
        return source.raw, values, True
    return source.raw, np.unique(values, return_inverse=True)[1], False


def _select_all(
    selectors: Mapping[str, Any], X: Any, y: Array, n_columns: int
) -> dict[str, _Selection]:
    made: dict[str, _Selection] = {}
    for name in sorted(selectors, key=lambda name: isinstance(selectors[name], SizedLike)):
        selector = selectors[name]
        if isinstance(selector, SizedLike):
            size = max(1, *(int(made[other].support.sum()) for other in selector.others))
            selector = clone(selector.selector).set_params(**{selector.parameter: size})
        made[name] = (
            _Selection(np.ones(n_columns, bool)) if selector is None else _select(selector, X, y)
        )
    return made


def _select(selector: Any, X: Any, y: Array) -> _Selection:
    selector, start = clone(selector), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", EmptyBlanketWarning)  # it is counted
        selector.fit(X, y)
    seconds, support = time.perf_counter() - start, selector.get_support()
    found = selector.blanket_.members if hasattr(selector, "blanket_") else support.any()
    n_tests, warned = getattr(selector, "n_tests_", np.nan), tuple(w.message for w in caught)
    stopped = any(isinstance(warning, BudgetWarning) for warning in warned)
    return _Selection(support, n_tests, seconds, not found, stopped, warned)


def _error(model: Any, X: Floats, y: Array, split: Split, is_regression: bool) -> float:
    if not X.shape[1]:
        model = DummyRegressor() if is_regression else DummyClassifier()
    loss = make_scorer(root_mean_squared_error if is_regression else zero_one_loss)
    return float(cross_val_score(model, X, y, cv=[split], scoring=loss, error_score="raise")[0])
