"""Dropped columns that could stand in for a selected one (after Statnikov et al. 2013)."""

import math

import numpy as np

from .._stats.ties import rounded
from .._typing import Bools, Floats
from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge
from .nodes import Node, Nodes
from .steps import Found

# Each column must add nothing to the other even at this lenient level, whatever alpha is.
_LOG_LEVEL = math.log(0.05)


def find_equivalents(
    judge: Judge, target: Node, found: Found, selected: list[Node]
) -> dict[Node, list[Node]]:
    """Return, for each member, the dropped columns that could stand in for it."""
    equivalents = {}
    for member in found.members:
        context: Nodes = ()
        if member in found.spouses and found.direct:  # it tells nothing but beside its child
            results = judge.results(member, target, np.array(found.direct)[:, None])
            context = (found.direct[rounded(results[:, LOG_P]).argmin()],)
        equivalents[member] = _equivalents_of(judge, target, member, context, selected)
    return equivalents


def _equivalents_of(
    judge: Judge, target: Node, member: Node, context: Nodes, selected: list[Node]
) -> list[Node]:
    """Return dropped columns that tell what `member` tells about the target, given `context`."""
    candidates = np.array(
        judge.dependent(judge.outside(target, [*selected, *context]), target, context), np.int64
    )
    if len(candidates):
        candidates = candidates[
            _adds_nothing(judge.results(candidates, target, [*context, member]))
        ]
    if len(candidates):
        sets = np.column_stack([np.tile(context, (len(candidates), 1)), candidates])
        candidates = candidates[_adds_nothing(judge.results(member, target, sets))]
    return sorted(judge.dependent(candidates, member))


def _adds_nothing(results: Floats) -> Bools:
    return (results[:, LOG_P] > _LOG_LEVEL) & (results[:, HAS_POWER] > 0)
