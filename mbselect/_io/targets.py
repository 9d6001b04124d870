"""Targets of more than one column: survival times, and several targets side by side."""

import re
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._typing import Array, Bools, Floats, Ints
from .reading import as_array, frame_labels, is_dask, is_pandas, read_target

SURVIVAL, MULTI_OUTPUT = "survival", "multi-output"
_SURVIVAL_NAMES = "event|status|censor|dea[dt]|died", "time|duration|days|weeks|months|years"


class Survival(NamedTuple):
    """For each row, whether its event was seen, and the time of that event or of its censoring."""

    event: Bools
    time: Floats

    def take(self, rows: Ints | Bools) -> "Survival":
        """Keep only some rows."""
        return Survival(self.event[rows], self.time[rows])

    def log_rank_scores(self, weights: Floats | None) -> Floats:
        """Return the events expected by each row's time, less the one seen: more is a longer life.

        Their mean is 0 wherever the hazard is the common one, however the rows are censored.
        """
        weights = np.ones(len(self.time)) if weights is None else weights
        moments = np.unique(self.time, return_inverse=True)[1]
        at_risk = np.bincount(moments, weights)[::-1].cumsum()[::-1]
        hazards = np.bincount(moments, weights * self.event) / at_risk
        scores: Floats = hazards.cumsum()[moments] - self.event
        return scores


def columns_of(y: Any) -> dict[Hashable, Any]:
    """Return the columns of a frame, a matrix or a record array, by name; none for a vector."""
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
    """Tell whether `y` is declared a survival target, or is records of a boolean and a time."""
    fields = getattr(getattr(y, "dtype", None), "fields", None) or {}
    kinds = sorted(dtype.kind for dtype, *_ in fields.values())
    is_records = kinds in (["b", kind] for kind in "fiumMO")
    return target_type == SURVIVAL or (is_records and target_type != MULTI_OUTPUT)


def resembles_survival(names: Collection[Hashable]) -> bool:
    """Tell whether two columns are named as an event and its time usually are."""
    words = " ".join(map(str, names)).lower()
    return len(names) == 2 and all(re.search(pattern, words) for pattern in _SURVIVAL_NAMES)


def read_survival(y: Any) -> Survival:
    """Read (event, time) pairs. Where only the second column is boolean, that is the event."""
    columns = list(columns_of(y).items())
    if len(columns) != 2:
        raise ValueError(
            f"A survival target has two columns, the event and the time, but y has "
            f"{max(len(columns), 1)}. Pass both, in that order."
        )
    kinds = [getattr(getattr(values, "dtype", None), "kind", "") for _, values in columns]
    if kinds[1] == "b" != kinds[0]:
        columns.reverse()
    event, time = (_numbers(values, name) for name, values in columns)
    if not np.isin(event, (0, 1)).all():
        raise ValueError(
            f"The event column {columns[0][0]!r} holds {event[~np.isin(event, (0, 1))][0]:g}. It "
            "comes before the time, and must be true or 1 for an event, and false or 0 if censored."
        )
    if (time < 0).any() or np.isinf(time).any():
        problem = "a negative time" if (time < 0).any() else "an infinite time"
        raise ValueError(
            f"The time column {columns[1][0]!r} holds {problem}. Count times from the start of "
            "follow-up; a censored row has the last time at which it was seen."
        )
    return Survival(event == 1, time)


def check_events(survival: Survival) -> None:
    """Raise unless some event can be compared with a row that outlasted it."""
    event, time = survival
    if not event.any():
        raise ValueError(
            "The survival target has no events: every row is censored. Check that the event "
            "column is true, or 1, where the event was seen."
        )
    at_risk = time >= time[event].min()
    if event[at_risk].all() and np.ptp(time[at_risk]) == 0:
        raise ValueError(
            "No row outlasts an event, so survival times cannot be compared. Check the time column."
        )


def _numbers(values: Any, name: Hashable) -> Array:
    column = read_target(values, name)
    if column.categories:
        raise ValueError(
            f"Column {name!r} of the survival target holds text. Pass the event as true or false, "
            "and the time as a number."
        )
    if np.isnan(numbers := column.numbers(0)).any():
        raise ValueError(
            f"Column {name!r} of the survival target has missing values. Drop those rows."
        )
    return numbers
