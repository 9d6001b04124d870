"""Order nodes by the strength of their results. Ties go by content, and not by position."""

import numpy as np

from .._stats.ties import rounded
from .._typing import Floats, Ints
from ..ci._base import LOG_P, STATISTIC
from .nodes import Node
from .questions import Questions


def strongest_first(questions: Questions, nodes: Ints, results: Floats) -> list[Node]:
    """Sort nodes by their p-values, and then by their statistics."""
    if len(nodes) < 2:
        return [int(node) for node in nodes]
    keys = rounded(results[:, [STATISTIC, LOG_P]] * (-1, 1))
    order = np.lexsort((nodes, *keys.T))
    same = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
    if same.any():
        tied = np.union1d(order[1:][same], order[:-1][same])
        signatures = np.zeros(len(nodes))
        signatures[tied] = questions.signatures(nodes[tied])
        order = np.lexsort((nodes, signatures, *keys.T))
    ordered: list[Node] = nodes[order].tolist()
    return ordered
