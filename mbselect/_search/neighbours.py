"""Three searches for a target's parents and children. Each may also keep some descendants."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._runtime.progress import announce
from ..ci._base import LOG_P
from .judge import Judge
from .nodes import Node, without
from .steps import Neighbours, prune
from .subsets import subsets

Search: TypeAlias = Callable[[Judge, Node], Neighbours]


def recognize_pc(judge: Judge, target: Node) -> Neighbours:
    """Prune the dependent columns with ever larger sets (Fu and Desmarais 2008)."""
    found = Neighbours(judge.dependent(judge.outside(target), target))
    for size in judge.rules.sizes(len(found.members) - 1, least=1):
        announce(f"pruning {len(found.members)} candidates with sets of {size}")
        found.separators |= prune(judge, target, found.members, [size])
    return found


def hiton_pc(judge: Judge, target: Node) -> Neighbours:
    """Admit columns in order of association, and prune after each (Aliferis et al. 2003)."""
    found = Neighbours([])
    for x in judge.dependent(judge.outside(target), target):
        found.members.append(x)
        found.separators |= prune(
            judge, target, found.members, judge.rules.sizes(len(found.members) - 1, least=1)
        )
    return found


def max_min_pc(judge: Judge, target: Node, interleaved: bool = False) -> Neighbours:
    """Admit the column whose weakest association is strongest (Tsamardinos et al. 2003)."""
    found, waiting = Neighbours([]), judge.dependent(judge.outside(target), target)
    while waiting and not judge.exhausted:
        sizes = judge.rules.sizes(len(found.members), least=1)
        for x in list(waiting):
            separator = judge.separator(
                x, target, found.members, sizes, len(waiting) + len(found.members)
            )
            if separator is not None:
                found.separators[x] = separator
                waiting.remove(x)
        if waiting and not judge.exhausted:
            best = min(waiting, key=lambda x: _weakest_association(judge, x, target, found.members))
            found.members, waiting = [*found.members, best], without(waiting, best)
        if interleaved or not waiting:
            found.separators |= prune(
                judge, target, found.members, judge.rules.sizes(len(found.members) - 1, least=1)
            )
    found.members += waiting
    return found


def get_pcd(judge: Judge, target: Node) -> Neighbours:
    """Run the max-min search, pruning after each admission (Peña et al. 2007)."""
    return max_min_pc(judge, target, interleaved=True)


def _weakest_association(judge: Judge, x: Node, target: Node, pool: list[Node]) -> float:
    batches = (sets for size in judge.rules.sizes(len(pool)) for sets in subsets(pool, size))
    log_p = max(judge.questions.additive(x, target, sets)[:, LOG_P].max() for sets in batches)
    return float(np.float32(log_p))  # rounded, so that ties fall to the order of marginal strength
