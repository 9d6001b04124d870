"""Choose a size or a budget by cross-validation, along a path of sets from the least to all.

Sizes form a geometric series. The choice is the first set whose mean score is within a tolerance of
the best, as in the one-standard-error rule. With costs the path is long, so a few of its sets are
scored, and then the gap below the first good one is bisected.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Bools, Floats, Ints

# The ratio of each size or budget to the one before. Scores change slowly with size, and at this
# ratio the whole path costs under three fits on all columns.
_RATIO = 1.6

# Of the best score. The usual standard error would give away several points on a small table. On
# the benchmark's tuning tables, skill is flat from 0 to twice this, and then falls.
_AUTO_TOLERANCE = 0.005
# With costs, nothing is bought for a gain of fewer standard errors, unless it is this share of the
# score; noisy folds would otherwise give several points away.
_ERRORS_PAID_FOR, _MOST_TOLERANCE = 2, 0.05


class SetPath(NamedTuple):
    """Sets in the order of their budgets, which are numbers of columns or costs."""

    budgets: Floats
    sets: list[Bools]
    is_priced: bool = False
    rising: Sequence[int] = ()  # the places of sets that are each better than the last

    def at(self, budget: float) -> Bools:
        """Return the last set within a budget, or else the first."""
        return self.sets[max(int(self.budgets.searchsorted(budget * (1 + 1e-12), "right")) - 1, 0)]


def first_columns(ranking: Ints, count: int) -> Bools:
    """Mark at most `count` columns from the top, with no tie split, but never none."""
    ends = np.sort(ranking).searchsorted(ranking, "right")
    first: Bools = (ends <= count) | (ranking == ranking.min())
    return first


def sizes_to_try(n_columns: int, least: int, most: int, marked: Iterable[int]) -> Ints:
    """Return sizes in a geometric series between two bounds, with some others and that of all."""
    marked = {*marked, least, most, n_columns}
    steps = np.rint(n_columns / _RATIO ** np.arange(math.log(n_columns, _RATIO))).astype(int)
    # A size next to a marked size would tell nothing new.
    sizes = marked | {k for k in steps.tolist() if all(abs(k - m) > 0.15 * k for m in marked)}
    return np.array(sorted(k for k in sizes if least <= k <= most or k == n_columns))


def lowest_good_enough(
    path: SetPath, is_allowed: Bools, score: Callable[[list[int]], Floats], tolerance: float | str
) -> tuple[int, dict[int, Floats]]:
    """Score a few sets, and then bisect below the lowest good one. Return it, and the scores."""
    scores: dict[int, Floats] = {}
    rising = [at for at in path.rising if is_allowed[at]]
    wanted = sorted({*range(len(path.sets))} - {*rising})
    wanted += [rising[at] for at in far_apart(path.budgets[rising])] if rising else []
    while wanted:
        scores |= zip(wanted, score(wanted).T, strict=True)
        steps = [at for at in sorted(scores) if is_allowed[at]]
        by_fold = np.array([scores[at] for at in steps])
        chosen = steps[_first_within(by_fold, tolerance, path.is_priced)]
        below = max((at for at in rising if at < chosen and at in scores), default=-1)
        between = [at for at in rising if below < at < chosen]
        wanted = between[len(between) // 2 :][:1]
    return chosen, dict(sorted(scores.items()))


def far_apart(budgets: Floats) -> list[int]:
    """Return the places of the largest budget, and of those below it in a geometric series."""
    places = [len(budgets) - 1]
    for at in reversed(range(places[0])):
        if _RATIO * budgets[at] <= budgets[places[-1]]:
            places.append(at)
    return places


def _first_within(by_fold: Floats, tolerance: float | str, is_priced: bool) -> int:
    """Return the first row whose mean score is near enough the best."""
    if np.isnan(scores := by_fold.mean(axis=1)).all():
        raise ValueError(
            "The score is NaN on some fold at every size. Use fewer folds, or another scoring."
        )
    best = np.nanargmax(scores)
    allowed = _AUTO_TOLERANCE * abs(scores[best]) if isinstance(tolerance, str) else tolerance
    if is_priced and isinstance(tolerance, str) and (n_folds := by_fold.shape[1]) > 1:
        errors = (by_fold - by_fold[best]).std(axis=1) / math.sqrt(n_folds - 1)
        allowed = np.minimum(
            allowed + _ERRORS_PAID_FOR * errors, _MOST_TOLERANCE * abs(scores[best])
        )
    return int(np.argmax(scores >= scores[best] - allowed))
