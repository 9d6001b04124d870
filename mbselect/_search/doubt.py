"""The benefit of the doubt: on few rows, keep columns that have not been shown to be negligible.

A test that fails to reject on a hundred rows rules out very little, so a strict blanket predicts
badly from small tables of weak, correlated columns. From about 500 rows this adds next to nothing.
"""

import math

import numpy as np
from scipy.special import ndtri

from .._stats.ties import rounded
from .._typing import Bools, Floats
from ..ci._base import DOF, EFFECT_SIZE, HAS_POWER, LOG_P, N_ROWS
from .judge import Judge
from .nodes import Node
from .steps import Found

_NEGLIGIBLE_BITS = 0.03  # a partial correlation of 0.2
_FEW_ROWS = 500  # with more, a smaller set than the whole blanket has had the power to decide
_ONE_SIDED_Z = 1.645
_ROWS_FOR_ONE_STRAY = 50  # the unrelated columns let in average (this / rows) ** 2


def add_doubtful(judge: Judge, target: Node, found: Found, n_rows: float) -> Found:
    """Add the columns that earn the benefit of the doubt."""
    doubtful = _doubtful(judge, target, found, n_rows)
    judge.note(
        doubtful,
        "is related to the target, and there are too few rows to show that it adds "
        "nothing to the other selected columns",
    )
    return Found(found.direct + doubtful, found.spouses)


def _doubtful(judge: Judge, target: Node, found: Found, n_rows: float) -> list[Node]:
    """Return related columns, most complementary first, that might still add to the blanket."""
    members = found.members
    added: list[Node] = []
    room = int(math.log2(n_rows)) - 1 - len(members)  # each column at least halves the strata
    outside = judge.outside(target, members)
    if room <= 0 or not len(outside):
        return []
    level = (_ROWS_FOR_ONE_STRAY / n_rows) ** 2 / len(outside)
    related = outside[judge.results(outside, target)[:, LOG_P] <= math.log(level)]
    candidates = np.array(judge.ranked(related, target), np.int64)
    gains, unseen = np.zeros(len(candidates)), list(members)

    while len(added) < room and len(candidates):
        for given in [[x] for x in unseen] + [members + added] * bool(unseen):
            results = judge.results(candidates, target, given)
            if len(given) == 1:
                gains += results[:, EFFECT_SIZE]
            doubtful = ~_is_negligible(results)
            candidates, gains = candidates[doubtful], gains[doubtful]
            if not len(candidates):
                return added
        best = rounded(gains).argmax()
        added.append(int(candidates[best]))
        candidates, gains, unseen = np.delete(candidates, best), np.delete(gains, best), added[-1:]
    return added


def _is_negligible(results: Floats) -> Bools:
    """Tell where the 95% upper bound on the effect is small, or the column is determined.

    On few rows, a test without power shows neither.
    """
    z = -ndtri(np.exp(results[:, LOG_P]) / 2)
    bound = (z + _ONE_SIDED_Z) ** 2 / (2 * math.log(2) * results[:, N_ROWS])
    may_matter: Bools = (bound >= _NEGLIGIBLE_BITS) & (results[:, DOF] > 0)
    is_unheard: Bools = (results[:, HAS_POWER] == 0) & (results[:, N_ROWS] < _FEW_ROWS)
    return ~(may_matter | is_unheard)
