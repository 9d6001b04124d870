"""How well the chosen columns predict rows that had no part in the choice."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold

from ..._io.reading import take_rows
from ..._io.targets import SURVIVAL, Survival, read_survival
from ..._stats.concordance import concordance
from ..._typing import Floats
from ..task import Task

_FOLDS, _ENOUGH_TEST_ROWS = 4, 1000  # on which a score is good to a few points


def held_out(selector: Any, task: Task) -> str:
    """Say how the selection and all columns score on rows that both were fitted without."""
    (chosen, every), n_rows = _scores(selector, task)
    opening = f"As a check, the choice was made again with rows held back, {n_rows:,} in all."
    if selector.target_type == SURVIVAL:
        return (
            f"{opening} Of two such rows, a prediction from the chosen columns tells whose event "
            f"comes first {chosen:.0%} of the time, and one from all columns {every:.0%}. A guess "
            "is right half of the time."
        )
    return (
        f"{opening} On those rows, predictions from the chosen columns score {100 * chosen:.0f}, "
        f"and predictions from all columns {100 * every:.0f}, where 100 is perfect and 0 is no "
        "better than knowing only the average."
    )


def _scores(selector: Any, task: Task) -> tuple[Floats, int]:
    from ..._default_model import DefaultModel  # the trees are slow to import

    X, y, groups = task[:3]
    if survival := read_survival(y) if selector.target_type == SURVIVAL else None:
        model, guess = DefaultModel(X, survival.log_rank_scores(None), "continuous"), 0.5
    else:
        model, guess = DefaultModel(X, y, selector.target_type), 0.0
    splitter = (KFold if groups is None else GroupKFold)(_FOLDS, shuffle=True, random_state=0)
    scores, n_rows = [], 0
    for train, test in splitter.split(X, groups=groups):
        own_groups = None if groups is None else groups.iloc[train]
        support = (
            clone(selector).fit(X.iloc[train], take_rows(y, train), groups=own_groups).support_
        )
        scorer = partial(_concordance, survival.take(test)) if survival else None
        chosen = model.score(support, train, test, scorer) if support.any() else guess
        scores.append([chosen, model.score(np.ones_like(support), train, test, scorer)])
        if (n_rows := n_rows + len(test)) >= _ENOUGH_TEST_ROWS:
            break
    return np.mean(scores, axis=0), n_rows


def _concordance(survival: Survival, model: Any, cells: Floats, _: Any) -> float:
    """Score a model of lifetimes. With no pair to compare, it does as well as a guess."""
    score = concordance(-model.predict(cells), *survival, np.ones(len(cells)))
    return float(np.nan_to_num(score, nan=0.5))
