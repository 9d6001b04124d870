"""Dropped columns that could stand in for a selected one (after Statnikov et al. 2013)."""

import math

import numpy as np

from .._typing import Bools, Floats
from ..ci._base import HAS_POWER, LOG_P
from .tests import Node, Nodes, Tests

# Each column must add nothing to the other even at this lenient level, whatever alpha is.
_LOG_LEVEL = math.log(0.05)


def find_equivalents(
    tests: Tests, target: Node, member: Node, context: Nodes, selected: list[Node]
) -> list[Node]:
    """Return dropped columns that tell what `member` tells about the target, given `context`."""
    candidates = np.array(
        tests.dependent(tests.outside(target, [*selected, *context]), target, context), np.int64
    )
    if len(candidates):
        candidates = candidates[
            _adds_nothing(tests.results(candidates, target, [*context, member]))
        ]
    if len(candidates):
        sets = np.column_stack([np.tile(context, (len(candidates), 1)), candidates])
        candidates = candidates[_adds_nothing(tests.results(member, target, sets))]
    return sorted(tests.dependent(candidates, member))


def _adds_nothing(results: Floats) -> Bools:
    return (results[:, LOG_P] > _LOG_LEVEL) & (results[:, HAS_POWER] > 0)
