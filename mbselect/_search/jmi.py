"""Forward selection by joint mutual information (Yang and Moody 1999).

With S chosen and T the target, the next column is the x with the greatest sum of I(x, s; T) over
s in S. Each step adds one pass of three-way tables to a running sum.
"""

import numpy as np

from .._stats.information import Information
from .._typing import Floats, Ints
from .nodes import Node


def jmi(information: Information, n_wanted: int, forced: list[Node]) -> list[Node]:
    """Return columns in the order chosen, each with the greatest sum of I(x, chosen; target).

    I(x, s; t) = I(s; t) + I(x; t | s), whose first term is the same for every x.
    """
    left = np.setdiff1d(information.columns, np.array(forced, np.int64))
    chosen, scores = list(forced), np.zeros(len(left))
    for column in forced[:-1]:
        scores += information.given(left, [column])
    while len(chosen) < n_wanted and len(left):
        if chosen:
            scores += information.given(left, chosen[-1:])
        best = _best(information, left, scores if chosen else information.given(left, []))
        chosen.append(int(left[best]))
        left, scores = np.delete(left, best), np.delete(scores, best)
    return chosen


def jmi_scores(information: Information, chosen: list[Node]) -> Floats:
    """Return the bits that each column adds to one chosen before it, on average, net of chance."""
    later, earlier = np.tril_indices(len(chosen), -1)
    columns = np.array(chosen, np.int64)
    sums = np.bincount(later, information.bits(columns[later], columns[earlier, None]), len(chosen))
    scores = sums / np.maximum(np.arange(len(chosen)), 1)
    scores[:1] = information.bits(columns[:1], [])
    return np.maximum(scores, 0)


def _best(information: Information, columns: Ints, scores: Floats) -> int:
    tied = np.flatnonzero(scores >= scores.max() - 1e-9 * abs(scores.max()))
    return int(tied[0] if len(tied) == 1 else tied[information.signatures(columns[tied]).argmin()])
