"""What the caller passed: a table, and perhaps a target, weights and groups."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from ..._runtime.progress import warn
from ..._typing import Array, Floats, Ints
from ...exceptions import DataWarning
from .frames import (
    as_array,
    cells_of,
    frame_labels,
    is_dask,
    is_dask_array,
    read_table,
    read_target,
    take_cells,
    take_rows,
)
from .raw import MISSING_CATEGORY, RawTable
from .targets import (
    SURVIVAL,
    Survival,
    check_events,
    columns_of,
    is_survival,
    read_survival,
    resembles_survival,
)
from .tied_times import warn_of_ties
from .whole_columns import with_long_integers_measured, without_row_index


class Source:
    """The caller's table and target, opened but not yet typed.

    Attributes
    ----------
    labels : list
        Every column's label.
    n_features : int
        How many columns the caller's table has. They come first.
    target : int or None
        The position of a target that was passed by itself.
    n_copies : int
        How many rows were merged into others that they were copies of.
    groups : ndarray of int or None
        Each row's group, unless the rows are independent.
    survival : Survival or None
        The events and times, if the target's column holds their log-rank scores.
    """

    n_copies = 0
    groups: Ints | None = None
    survival: Survival | None = None

    def __init__(self, features: list[Hashable], y: Any, name: Hashable = None) -> None:
        self.labels, self.n_features = list(features), len(features)
        self.target = None if y is None else len(features)
        if y is not None:
            self.labels.append(_unused(_own_name(y) if name is None else name, features))

    @property
    def features(self) -> list[Hashable]:
        """The labels of the caller's table."""
        return self.labels[: self.n_features]


class MemorySource(Source):
    """A source whose rows are at hand, as ``raw`` columns with their ``weights``.

    A caller that has read the table already passes that as `raw`.
    """

    _given_rows: Ints | None = None  # their places in the caller's table, unless it has no others

    def __init__(
        self,
        data: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        name: Hashable = None,
        raw: RawTable | None = None,
    ) -> None:
        self.raw = raw or (data if isinstance(data, RawTable) else read_table(data))
        self._data, self._y = data, y
        super().__init__(self.raw.labels, y, name)
        n_rows, label = self.raw.n_rows, self.labels[-1]
        self._n_given = n_rows
        self.weights = read_weights(sample_weight, n_rows)
        self.groups = None if groups is None else read_groups(groups, n_rows)
        if isinstance(y, Survival):
            _check_length(len(y.time), n_rows)
            self.survival = y
        elif y is not None:
            target = read_target(y, label)
            _check_length(target.n_rows, n_rows)
            self.raw = self.raw.beside(target)

        if self.weights is not None and not self.weights.all():
            rows = np.flatnonzero(self.weights)
            self.keep(self.raw.take(rows), rows)
        if self.survival:
            check_events(self.survival)
            scores = self.survival.log_rank_scores(self.weights)
            self.raw = self.raw.beside(read_target(scores, label))
        if self.weights is None and self.groups is not None and self.groups[-1] == n_rows - 1:
            self.groups = None  # each row is a group of its own

    def part(self, columns: Sequence[int], rows: Ints, has_cells: bool = False) -> "MemorySource":
        """Copy some rows of some columns, and of the target; for `cells`, the caller's too."""
        part = copy(self)
        part.keep(self.raw.part([*columns, self.n_features], rows), rows)
        part.labels, part.n_features, part.target = part.raw.labels, len(columns), len(columns)
        if has_cells:
            given, part._given_rows = self._as_given(rows), None
            part._data = take_cells(self._data, given, np.array(columns))
            part._y = None if self.survival else take_rows(self._y, given)
        return part

    def without(self, reasons: Mapping[int, str]) -> "MemorySource":
        """Return a source in which some columns are set aside, each for its reason."""
        rest = copy(self)
        rest.raw = self.raw.without(reasons)
        return rest

    def cells(self, rows: Mapping[int, Ints]) -> dict[int, list[Any]]:
        """Return some rows of each of some columns as the caller has them: a date as a date."""
        if not rows:
            return {}
        needed = np.unique(np.concatenate(list(rows.values())))
        table = take_rows(self._data, self._as_given(needed))
        return {at: cells_of(table, at, needed.searchsorted(own)) for at, own in rows.items()}

    def target_cells(self, rows: Ints) -> list[Any]:
        """Do the same for a target of one column."""
        cells: list[Any] = as_array(take_rows(self._y, self._as_given(rows))).ravel().tolist()
        return cells

    def of_kept_rows(self, read: Callable[[int], Ints]) -> Ints:
        """Read a value for each of the caller's rows, given their number; keep this source's."""
        return read(self._n_given)[self._as_given(np.arange(self.raw.n_rows))]

    def _as_given(self, rows: Ints) -> Ints:
        return rows if self._given_rows is None else self._given_rows[rows]

    def keep(self, raw: RawTable, rows: Ints) -> None:
        """Keep only some rows, whose columns are `raw`."""
        self.raw, self._given_rows = raw, self._as_given(rows)
        self.weights = None if self.weights is None else self.weights[rows]
        self.groups = None if self.groups is None else renumbered(self.groups[rows])
        self.survival = self.survival and self.survival.take(rows)


def open_source(
    data: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, name: Hashable = None
) -> Source:
    """Read data that is in memory, or prepare to read a Dask collection."""
    if is_dask(data) or is_dask(y):
        from .partitions import PartitionedSource

        if groups is not None:
            raise ValueError(
                "groups cannot be used with Dask input, since the tests need each group's "
                "residuals. Call compute() on a sample of whole groups."
            )
        return PartitionedSource(data, y, sample_weight, name)
    return MemorySource(data, y, sample_weight, groups, name)


def open_targets(
    X: Any, y: Any, target_type: str, sample_weight: Any = None, groups: Any = None
) -> list[Source]:
    """Return a source for each target that `y` holds. The table is read once."""
    is_lazy = is_dask(X) or is_dask(y)
    targets: dict[Hashable, Any]
    if is_survival(y, target_type):
        if is_lazy:
            raise ValueError(
                "A survival target cannot be used with Dask input, since its rows must be sorted "
                "by time. Call compute() on the table, or on a sample of it."
            )
        targets = {SURVIVAL: read_survival(y)}
    else:
        targets = columns_of(y)
        if target_type == "auto" and resembles_survival(targets):
            warn(
                f"{list(targets)} are read as {len(targets)} separate targets. If they are (event, "
                "time) or (event, entry, exit), pass target_type='survival', with the columns in "
                "that order; if not, 'multi-output'.",
                DataWarning,
            )
        targets = _without_constants(targets) if len(targets) > 1 else {None: y}
    if is_lazy:
        return [open_source(X, own, sample_weight, groups, name) for name, own in targets.items()]
    raw = with_long_integers_measured(without_row_index(read_table(X)))
    sources = [
        MemorySource(X, own, sample_weight, groups, name, raw) for name, own in targets.items()
    ]
    if survival := sources[0].survival:
        warn_of_ties(survival, sources[0].weights, sources[0].groups)
    return [*sources]


def _without_constants(targets: dict[Hashable, Any]) -> dict[Hashable, Any]:
    """Leave out targets with one value, as a rare label has in some folds, unless all have."""

    def is_constant(name: Hashable) -> bool:
        return (
            not is_dask(targets[name]) and np.ptp(read_target(targets[name], name).numbers(0)) == 0
        )

    constant = list(filter(is_constant, targets))
    if not 0 < len(constant) < len(targets):
        return targets
    warn(f"No column is selected for {constant}, since y has one value there.", DataWarning)
    return {name: values for name, values in targets.items() if name not in constant}


def _own_name(y: Any) -> Hashable:
    if columns := frame_labels(y):
        return columns[0]
    return None if is_dask_array(y) else getattr(y, "name", None)  # an array's is only a key


def _unused(name: Hashable, labels: list[Hashable]) -> Hashable:
    """Call a separate target by its name, or "y", but never as one of the columns."""
    label: Hashable = "y" if name is None or name == "" else name
    while label in labels:
        label = f"{label} (target)"
    return label


def _check_length(length: int, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but y has {length}: inconsistent numbers of samples. Pass one "
            "target value for each row."
        )


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Read weights as numbers of rows. Fractional ones are scaled to their effective number."""
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            "sample_weight must hold a number for each row. To weight classes, pass the result "
            "of sklearn.utils.class_weight.compute_sample_weight."
        ) from None
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Pass one for each of the {n_rows} rows."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError(
            "sample_weight has negative, missing or infinite values. Use numbers from 0 up."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least two rows a positive weight.")
    if (weights % 1).any():
        weights = weights / weights.max()  # Arrow lends its buffer, even if asked for a copy
        weights *= weights.sum() / (weights**2).sum()
    return None if (weights == 1).all() else weights


def read_groups(groups: Any, n_rows: int) -> Ints:
    """Give each row its group's number, from 0, in the order of the groups' first rows."""
    return renumbered(_read_labels(groups, n_rows, "groups", "X['patient']"))


def read_environments(environments: Any, n_rows: int) -> Ints:
    """Give each row its environment's number, from 0."""
    labels = _read_labels(environments, n_rows, "environments", "X['site']")
    numbers: Ints = np.unique(labels, return_inverse=True)[1]
    return numbers


def _read_labels(given: Any, n_rows: int, name: str, example: str) -> Array:
    if is_dask(given):
        raise TypeError(f"{name} is a Dask collection. Call compute() on it, and on the table.")
    if isinstance(given, str) or np.ndim(given) == 0 or len(columns_of(given)) > 1:
        raise TypeError(
            f"{name} must be one column, with a label for each row, such as {example}. Join "
            "several columns into one label."
        )
    column = read_target(given, name, keep_text=True)
    if column.n_rows != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but {name} has {column.n_rows}. Pass one label for each row."
        )
    labels = column.column(0)
    is_missing = labels == MISSING_CATEGORY if column.categories else np.isnan(labels)
    if is_missing.any():
        raise ValueError(
            f"{name} has a missing value at position {is_missing.argmax()}. Give that row a label, "
            "which may be one of its own, or drop it."
        )
    return labels


def renumbered(labels: Any) -> Ints:
    """Return numbers by first appearance, so that the labels' type and spelling do not matter."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        raise ValueError(
            "All rows are in one group, which leaves nothing to compare it with. Pass at least two "
            "groups, and better twenty; cut a single series into blocks of time."
        )
    numbers: Ints = firsts.argsort().argsort()[codes]
    return numbers
