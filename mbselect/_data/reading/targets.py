"""Targets of more than one column: survival times, and several targets side by side."""

import re
from collections.abc import Hashable, Mapping
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..._typing import Array, Bools, Floats, Ints
from .frames import as_array, frame_labels, is_dask, is_pandas, read_target
from .risk_sets import RiskSets

SURVIVAL, MULTI_OUTPUT = "survival", "multi-output"
_SURVIVAL_NAMES = (
    "event|status|censor|dea[dt]|died",
    "time|duration|days|weeks|months|years|exit|stop",
)
_WIDTHS = 2, 3  # the event and the time, with or without the entry
_DATES = "M", "date", "datetime", "Timestamp"  # as `_kind` names them
_OTHERWISE = "If these are separate targets, pass target_type='multi-output'."


class Survival(NamedTuple):
    """For each row, whether its event was seen, and the time of that event or of its censoring.

    With an `entry`, the row is at risk only after that time.
    """

    event: Bools
    time: Floats
    entry: Floats | None = None

    def take(self, rows: Ints | Bools | slice) -> "Survival":
        """Keep only some rows."""
        entry = None if self.entry is None else self.entry[rows]
        return Survival(self.event[rows], self.time[rows], entry)

    def risk_sets(self, weights: Floats | None = None) -> RiskSets:
        """Return who is at risk at each event that has any weight."""
        event = self.event if weights is None else self.event & (weights > 0)
        return RiskSets(event, self.time, self.entry)

    def log_rank_scores(self, weights: Floats | None) -> Floats:
        """Return the events expected of each row, less the one seen: more is a longer life.

        Their mean is 0 wherever the hazard is the common one, however rows enter or are censored.
        """
        sets = self.risk_sets(weights)
        weights = np.ones(len(self.time)) if weights is None else weights[sets.order]
        hazards = weights[sets.at_events] / sets.totals(weights)
        scores: Floats = sets.endured(hazards)[sets.places] - self.event
        return scores


def columns_of(y: Any) -> dict[Hashable, Any]:
    """Return the columns of a frame, a matrix or a record array, by name; none for a vector."""
    series = None if is_dask(y) else nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(series, nw.Series) and not is_pandas(y) and isinstance(series.dtype, nw.Struct):
        return {at.name: series.struct.field(at.name).to_native() for at in series.dtype.fields}
    if (labels := frame_labels(y)) is not None:
        if len(set(labels)) < len(labels):
            raise ValueError("Two columns of y have the same name. Give each its own.")
        if is_pandas(y) or is_dask(y):
            return {label: y[label] for label in labels}
        return {column.name: column.to_native() for column in nw.from_native(y).iter_columns()}
    if sparse.issparse(y):
        y = y.toarray()
    elif isinstance(y, list | tuple):
        y = as_array(y)
    if names := getattr(getattr(y, "dtype", None), "names", None):
        return {name: y[name] for name in names}
    return {f"y{at}": y[:, at] for at in range(y.shape[1])} if getattr(y, "ndim", 1) == 2 else {}


def is_survival(y: Any, target_type: str) -> bool:
    """Tell whether `y` is declared a survival target, or is records of a boolean and its times."""
    dtype = getattr(y, "dtype", None)
    fields: Mapping[str, Any] = (dtype.fields if isinstance(dtype, np.dtype) else None) or {}
    others = [dtype.kind for dtype, *_ in fields.values() if dtype.kind != "b"]
    has_one_flag = len(fields) in _WIDTHS and len(others) == len(fields) - 1
    is_records = has_one_flag and set(others) <= set("fiumMO")
    return target_type == SURVIVAL or (is_records and target_type != MULTI_OUTPUT)


def resembles_survival(columns: Mapping[Hashable, Any]) -> bool:
    """Tell whether columns are named as an event and its time are, or hold a flag and times."""
    words = " ".join(map(str, columns)).lower()
    if len(columns) > 1 and all(re.search(pattern, words) for pattern in _SURVIVAL_NAMES):
        return True
    if len(columns) not in _WIDTHS:
        return False
    n_flags = n_times = 0
    for name, values in columns.items():
        if not len(values := values.partitions[0].compute() if is_dask(values) else values):
            return False
        column = read_target(values, name)
        known = (numbers := column.numbers(0))[~np.isnan(numbers)]
        if len(np.unique(known)) <= 2:
            n_flags += 1
        elif not column.categories and known.min() >= 0:
            n_times += 1
    # Entries may have as few values as a flag, as where a study recruits in two waves.
    return n_flags > 0 and n_times > 0 and n_flags + n_times == len(columns)


def read_survival(y: Any) -> Survival:
    """Read (event, time) or (event, entry, exit). A lone boolean is the event, anywhere."""
    columns = columns_of(y)
    if len(columns) not in _WIDTHS:
        raise ValueError(
            "A survival target has two columns, (event, time), or three, (event, entry, exit), "
            f"but y has {max(len(columns), 1)}. Pass them in that order."
        )
    numbers = {name: _numbers(values, name) for name, values in columns.items()}
    kinds = {name: _kind(values) for name, values in columns.items()}
    flag, *times = sorted(columns, key=lambda name: kinds[name] != "b")
    if len(odd := numbers[flag][~np.isin(numbers[flag], (0, 1))]):
        raise ValueError(
            f"The event column {flag!r} holds {odd[0]:g}. It comes before the time, and must be "
            "true or 1 for an event, and false or 0 if censored."
        )
    if all(kinds[name] in _DATES for name in times):  # which count from 1970, and not from a start
        start = min(numbers[name].min() for name in times)
        numbers |= {name: numbers[name] - min(start, 0) for name in times}
    for name in times:
        if (is_negative := (numbers[name] < 0).any()) or np.isinf(numbers[name]).any():
            raise ValueError(
                f"The time column {name!r} holds {'a negative' if is_negative else 'an infinite'} "
                "time. Count times from a start before them all; a censored row has the last time "
                f"at which it was seen. {_OTHERWISE}"
            )
    event, time = numbers[flag] == 1, numbers[times[-1]]
    if len(times) == 1:
        return Survival(event, time)
    if kinds[times[0]] != kinds[times[1]]:
        raise ValueError(
            f"The entry {times[0]!r} and the exit {times[1]!r} are of different types. Pass both "
            f"as numbers in one unit, as durations, or as dates. {_OTHERWISE}"
        )
    entry = numbers[times[0]]
    if len(rows := np.flatnonzero(time <= entry)):
        raise ValueError(
            f"The exit {times[1]!r} is not after the entry {times[0]!r} in row {rows[0]}, counting "
            f"from 0{f', and in {len(rows) - 1:,} more' * (len(rows) > 1)}. Pass the entry before "
            f"the exit, and correct or drop rows that were never at risk. {_OTHERWISE}"
        )
    return Survival(event, time, entry)


def check_events(survival: Survival) -> None:
    """Raise unless some event can be compared with a row that outlasted it."""
    if not survival.event.any():
        raise ValueError(
            "The survival target has no events: every row is censored. Check that the event "
            "column is true, or 1, where the event was seen."
        )
    sets = survival.risk_sets()
    at_risk = sets.totals(np.ones(len(survival.time)))
    if (at_risk == sets.over_ties(np.ones(len(at_risk)))).all():
        raise ValueError(
            "No row outlasts an event while at risk, so survival times cannot be compared. Check "
            "the times."
        )


def _kind(values: Any) -> str:
    """Name what a column holds, in any container: "b" for booleans, and "f" for any numbers."""
    cells = np.asarray(values)
    if cells.dtype.kind != "O":
        return "f" if cells.dtype.kind in "iu" else cells.dtype.kind
    if isinstance(cells[0], bool | np.bool_):
        return "b"
    return "f" if isinstance(cells[0], Number) else type(cells[0]).__name__


def _numbers(values: Any, name: Hashable) -> Array:
    column = read_target(values, name)
    if column.categories:
        raise ValueError(
            f"Column {name!r} of the survival target holds text. Pass the event as true or false, "
            f"and the time as a number. {_OTHERWISE}"
        )
    if np.isnan(numbers := column.numbers(0)).any():
        raise ValueError(
            f"Column {name!r} of the survival target has missing values. Drop those rows."
        )
    return numbers
