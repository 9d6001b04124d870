"""What the flags ask to be predicted, and from which columns of the file."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._data.reading.cells import as_text
from .._data.reading.frames import read_target, take_rows
from .._typing import Bools, Ints
from .reading import read_file
from .reading.layout import Sheet, find_name, name_rows
from .terminal import note

_EVENTS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "t"), True)
_EVENTS |= dict.fromkeys(("0", "0.0", "false", "no", "n", "f"), False)
_HELD_BACK = 0.25


class Latest(NamedTuple):
    """The rows that are held back, and the column of times that picked them."""

    rows: Bools
    name: str


class Task(NamedTuple):
    """The features and the target, as a selector takes them."""

    X: Any
    y: Any
    groups: Any  # None if the rows are independent
    name: str  # of the target
    carried: Any  # the columns behind `y` and `groups`, which a reduced table keeps
    latest: Latest | None = None
    environments: Any = None

    def on(self, rows: Ints) -> "Task":
        """Return the task on some rows, with none held back."""
        groups = None if self.groups is None else self.groups.iloc[rows]
        environments = None if self.environments is None else self.environments.iloc[rows]
        y = take_rows(self.y, rows)
        return Task(self.X.iloc[rows], y, groups, self.name, None, None, environments)

    @property
    def metadata(self) -> dict[str, Any]:
        """The keywords for a selector's ``fit``."""
        given = {"groups": self.groups, "environments": self.environments}
        return {name: labels for name, labels in given.items() if labels is not None}

    def fit(self, selector: Any) -> Any:
        """Fit a selector on all of the task's rows."""
        return selector.fit(self.X, self.y, **self.metadata)


def read_task(flags: Namespace, sheet: Sheet | None = None) -> Task:
    """Read the file, unless its `sheet` is given, and take out the target and the groups."""
    time, event = getattr(flags, "time", None), getattr(flags, "event", None)
    target = flags.target if time is None else time
    labels = {"--group": flags.group, "--environment": getattr(flags, "environment", None)}
    verbatim = flags.text + [name for name in labels.values() if name is not None]
    X, y = read_file(Namespace(**vars(flags) | {"target": target, "text": verbatim}), sheet)
    names = [*X, y.name]
    roles = labels | {"--event": event, "--entry": getattr(flags, "entry", None)}
    roles["--hold-out-by"] = getattr(flags, "hold_out_by", None)
    taken = {flag: find_name(names, name) for flag, name in roles.items() if name is not None}
    if len({y.name, *taken.values()}) <= len(taken):
        raise ValueError(
            f"{' and '.join(taken)} must name columns of their own, apart from the target."
        )
    carried, X = X[list(taken.values())].join(y), X.drop(columns=list(taken.values()))
    if not X.shape[1]:
        raise ValueError("The table has no column left to select from.")
    if event is not None and (is_blank := carried[taken["--event"]].isna()).any():
        note(f"Left out {name_rows(X.index[is_blank])}, with no value for {taken['--event']!r}.")
        X, y, carried = X[~is_blank], y[~is_blank], carried[~is_blank]

    groups, environments = (carried[taken[flag]] if flag in taken else None for flag in labels)
    for column, noun in ((groups, "group"), (environments, "environment")):
        if column is not None and column.hasnans:
            raise ValueError(
                f"{column.name!r} is missing in {name_rows(column.index[column.isna()])}. Give "
                f"every row its {noun}, or pass --skip-row."
            )
    latest = _latest(carried[taken["--hold-out-by"]]) if "--hold-out-by" in taken else None
    if event is None:
        return Task(X, y, groups, y.name, carried, latest, environments)
    times = [carried[taken["--entry"]], y] if "--entry" in taken else [y]
    for column in times:
        if column.dtype.kind not in "iuf":
            raise ValueError(f"{column.name!r} must hold numbers: the time since some start.")
    # The selector would name such rows by their position, which is not their place in the file.
    if len(times) > 1 and len(rows := y.index[~(times[0] < y).to_numpy(bool, na_value=False)]):
        raise ValueError(
            f"{y.name!r} is not after {times[0].name!r}, or that is blank, in {name_rows(rows)}. "
            "Correct the times, or pass --skip-row."
        )
    columns = {taken["--event"]: _as_events(carried[taken["--event"]])}
    columns |= {column.name: column.to_numpy(np.float64) for column in times}
    records = np.empty(len(y), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return Task(X, records, groups, "survival", carried, latest)


def _latest(times: Any) -> Latest:
    """Pick about the last quarter of the rows, and part none that have the same time."""
    if times.hasnans:
        raise ValueError(
            f"{times.name!r} is missing in {name_rows(times.index[times.isna()])}. Give every row "
            "its time, or pass --skip-row."
        )
    if (column := read_target(times, times.name)).categories:
        raise ValueError(
            f"{times.name!r} holds text that is neither numbers nor dates, such as "
            f"{times.iloc[0]!r}. Write the times as numbers, or as dates like 2024-01-31."
        )
    _, places, counts = np.unique(column.numbers(0), return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise ValueError(f"All rows have the same {times.name!r}. Name another column of times.")
    first = 1 + np.abs(counts.cumsum()[:-1] / len(times) - (1 - _HELD_BACK)).argmin()
    return Latest(places >= first, times.name)


def _as_events(column: Any) -> Any:
    words = column.astype(object).map(as_text).str.strip().str.lower()
    if len(unknown := column[~words.isin(list(_EVENTS))]):
        raise ValueError(
            f"{column.name!r} holds {as_text(unknown.iloc[0])!r}. Write 1, true or yes where the "
            "event was seen, and 0, false or no where the row is censored. Among competing risks, "
            "write 1 for the one of interest, and 0 for the others."
        )
    return words.map(_EVENTS).to_numpy(bool)
