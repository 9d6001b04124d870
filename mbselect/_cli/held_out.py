"""How well the chosen columns predict rows that had no part in the choice."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold

from .._data.reading.targets import SURVIVAL, Survival, read_survival
from .._selectors.blanket import fit_to_choose
from .._stats.concordance import concordance
from .._typing import Bools, Floats, Ints
from .task import Task

_FOLDS, _ENOUGH_TEST_ROWS = 4, 1000  # on which a score is good to a few points


class Check(NamedTuple):
    """Scores on rows that were held back."""

    chosen: float
    every: float  # of all columns, but for those that were set aside as leaks
    n_rows: int
    target_type: str
    latest_by: str | None = None  # the column of times, unless the rows were drawn at random

    def __str__(self) -> str:
        opening = f"The latest {self.n_rows:,} rows by {self.latest_by} were held back, as a check."
        if self.latest_by is None:
            opening = "As a check, the choice was made again with rows held back"
            opening += f", a quarter at a time, until {self.n_rows:,} had been scored."
        if self.target_type == SURVIVAL:
            return (
                f"{opening} Of two such rows, a prediction from the chosen columns tells whose "
                f"event comes first {self.chosen:.0%} of the time, and one from all columns "
                f"{self.every:.0%}. A guess is right half of the time."
            )
        return (
            f"{opening} On those rows, predictions from the chosen columns score "
            f"{100 * self.chosen:.0f}, and predictions from all columns {100 * self.every:.0f}, "
            "where 100 is perfect and 0 is no better than knowing only the average."
        )


def on_latest_rows(support: Bools, allowed: Bools, task: Task, target_type: str) -> Check:
    """Score the columns that were chosen on a task's earlier rows."""
    assert task.latest
    split = np.flatnonzero(~task.latest.rows), np.flatnonzero(task.latest.rows)
    check = _check([(support, *split)], allowed, task, target_type)
    return check._replace(latest_by=task.latest.name)


def on_random_rows(selector: Any, allowed: Bools, task: Task, target_type: str) -> Check:
    """Choose again without some rows, and score those."""
    splitter = (KFold if task.groups is None else GroupKFold)(_FOLDS, shuffle=True, random_state=0)

    def choose(train: Ints) -> Bools:
        part = task.on(train)
        support: Bools = fit_to_choose(clone(selector), part.X, part.y, **part.metadata).support_
        return support

    splits = splitter.split(task.X, groups=task.groups)
    return _check(((choose(a), a, b) for a, b in splits), allowed, task, target_type)


def _check(
    splits: Iterable[tuple[Bools, Ints, Ints]], allowed: Bools, task: Task, target_type: str
) -> Check:
    from .._evaluation.default_model import DefaultModel  # the trees are slow to import

    if survival := read_survival(task.y) if target_type == SURVIVAL else None:
        model, guess = DefaultModel(task.X, survival.log_rank_scores(None), "continuous"), 0.5
    else:
        model, guess = DefaultModel(task.X, task.y, target_type), 0.0
    scores, n_rows = [], 0
    for support, train, test in splits:
        scorer = partial(_concordance, survival.take(test)) if survival else None
        sets = support, allowed
        scores.append(
            [model.score(own, train, test, scorer) if own.any() else guess for own in sets]
        )
        if (n_rows := n_rows + len(test)) >= _ENOUGH_TEST_ROWS:
            break
    chosen, every = np.mean(scores, axis=0).tolist()
    return Check(chosen, every, n_rows, target_type)


def _concordance(survival: Survival, model: Any, cells: Floats, _: Any) -> float:
    """Score a model of lifetimes. With no pair to compare, it does as well as a guess."""
    score = concordance(-model.predict(cells), *survival, np.ones(len(cells)))
    return float(np.nan_to_num(score, nan=0.5))
