"""Forward selection by joint mutual information (Yang and Moody 1999)."""

import numpy as np

from .._data.summary import Wanted
from .._typing import Floats, Ints
from ..ci import Queries, Table
from .tests import Node, rounded


def jmi(table: Table, target: Node, n_wanted: int, forced: list[Node]) -> list[Node]:
    """Return columns in the order chosen, each with the greatest sum of I(x, chosen; target).

    I(x, s; t) = I(s; t) + I(x; t | s), whose first term is the same for every x; and the second
    is the G statistic, up to a constant factor.
    """
    left = table._schema.usable(besides=[target, *forced])
    chosen, scores = list(forced), np.zeros(len(left))
    for column in forced[:-1]:
        scores += _information(table, left, target, [column])
    while len(chosen) < n_wanted and len(left):
        if chosen:
            scores += _information(table, left, target, chosen[-1:])
        best = _best(table, left, scores if chosen else _information(table, left, target, []))
        chosen.append(int(left[best]))
        left, scores = np.delete(left, best), np.delete(scores, best)
    return chosen


def _information(table: Table, columns: Ints, target: Node, given: list[Node]) -> Floats:
    return table._summarise(Queries.of(columns, target, given), Wanted.G).statistic


def _best(table: Table, columns: Ints, scores: Floats) -> int:
    tied = np.flatnonzero(scores >= scores.max() * (1 - 1e-9))
    return int(
        tied[0] if len(tied) == 1 else tied[rounded(table._signatures(columns[tied])).argmin()]
    )
