"""Three searches for a target's parents and children: RecognizePC, HITON-PC and max-min PC.

Under faithfulness, x is adjacent to the target exactly when no set separates them. Each search
tries only subsets of its own candidates, so it may also keep a descendant whose separators all
need a spouse. The searches differ in the order in which they admit and prune.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._runtime.progress import announce
from ..ci._base import LOG_P
from .nodes import Node, without
from .steps import Neighbours, prune
from .tester import CITester, subsets

Search: TypeAlias = Callable[[CITester, Node], Neighbours]


def recognize_pc(tester: CITester, target: Node) -> Neighbours:
    """Prune the dependent columns with ever larger sets (Fu and Desmarais 2008)."""
    found = Neighbours(tester.dependent(tester.outside(target), target))
    for size in tester.rules.sizes(len(found.members) - 1, least=1):
        announce(f"pruning {len(found.members)} candidates with sets of {size}")
        found.separators |= prune(tester, target, found.members, [size])
    return found


def hiton_pc(tester: CITester, target: Node) -> Neighbours:
    """Admit columns in order of association, and prune after each (Aliferis et al. 2003)."""
    found = Neighbours([])
    for x in tester.dependent(tester.outside(target), target):
        found.members.append(x)
        found.separators |= prune(
            tester, target, found.members, tester.rules.sizes(len(found.members) - 1, least=1)
        )
    return found


def max_min_pc(tester: CITester, target: Node, interleaved: bool = False) -> Neighbours:
    """Admit the column whose weakest association is strongest (Tsamardinos et al. 2003)."""
    found, waiting = Neighbours([]), tester.dependent(tester.outside(target), target)
    while waiting and not tester.exhausted:
        sizes = tester.rules.sizes(len(found.members), least=1)
        for x in list(waiting):
            separator = tester.separator(
                x, target, found.members, sizes, len(waiting) + len(found.members)
            )
            if separator is not None:
                found.separators[x] = separator
                waiting.remove(x)
        if waiting and not tester.exhausted:
            best = min(
                waiting, key=lambda x: _weakest_association(tester, x, target, found.members)
            )
            found.members, waiting = [*found.members, best], without(waiting, best)
        if interleaved or not waiting:
            found.separators |= prune(
                tester, target, found.members, tester.rules.sizes(len(found.members) - 1, least=1)
            )
    found.members += waiting
    return found


def get_pcd(tester: CITester, target: Node) -> Neighbours:
    """Run the max-min search, pruning after each admission (Peña et al. 2007)."""
    return max_min_pc(tester, target, interleaved=True)


def _weakest_association(tester: CITester, x: Node, target: Node, pool: list[Node]) -> float:
    batches = (sets for size in tester.rules.sizes(len(pool)) for sets in subsets(pool, size))
    log_p = max(tester.questions.additive(x, target, sets)[:, LOG_P].max() for sets in batches)
    return float(np.float32(log_p))  # rounded, so that ties fall to the order of marginal strength
