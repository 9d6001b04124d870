"""Three searches for a target's parents and children. Each may also keep some descendants."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..ci._base import LOG_P
from .steps import Neighbours, prune, without
from .subsets import subsets
from .tests import Node, Tests

Search: TypeAlias = Callable[[Tests, Node], Neighbours]


def recognize_pc(tests: Tests, target: Node) -> Neighbours:
    """Prune the dependent columns with ever larger sets (Fu and Desmarais 2008)."""
    found = Neighbours(tests.dependent(tests.outside(target), target))
    for size in tests.sizes(len(found.members) - 1, least=1):
        found.separators |= prune(tests, target, found.members, [size])
    return found


def hiton_pc(tests: Tests, target: Node) -> Neighbours:
    """Admit columns in order of association, and prune after each (Aliferis et al. 2003)."""
    found = Neighbours([])
    for x in tests.dependent(tests.outside(target), target):
        found.members.append(x)
        found.separators |= prune(
            tests, target, found.members, tests.sizes(len(found.members) - 1, least=1)
        )
    return found


def max_min_pc(tests: Tests, target: Node, interleaved: bool = False) -> Neighbours:
    """Admit the column whose weakest association is strongest (Tsamardinos et al. 2003)."""
    found, waiting = Neighbours([]), tests.dependent(tests.outside(target), target)
    while waiting and not tests.exhausted:
        sizes = tests.sizes(len(found.members), least=1)
        for x in list(waiting):
            separator = tests.separator(
                x, target, found.members, sizes, len(waiting) + len(found.members)
            )
            if separator is not None:
                found.separators[x] = separator
                waiting.remove(x)
        if waiting and not tests.exhausted:
            best = min(waiting, key=lambda x: _weakest_association(tests, x, target, found.members))
            found.members, waiting = [*found.members, best], without(waiting, best)
        if interleaved or not waiting:
            found.separators |= prune(
                tests, target, found.members, tests.sizes(len(found.members) - 1, least=1)
            )
    found.members += waiting
    return found


def get_pcd(tests: Tests, target: Node) -> Neighbours:
    """Run the max-min search, pruning after each admission (Peña et al. 2007)."""
    return max_min_pc(tests, target, interleaved=True)


def _weakest_association(tests: Tests, x: Node, target: Node, pool: list[Node]) -> float:
    batches = (sets for size in tests.sizes(len(pool)) for sets in subsets(pool, size))
    log_p = max(tests.results(x, target, sets)[:, LOG_P].max() for sets in batches)
    return float(np.float32(log_p))  # rounded, so that ties fall to the order of marginal strength


def neighbours(tests: Tests, search: Search, node: Node) -> Neighbours:
    """Run a search once for each node."""
    if (search, node) not in tests.found:
        tests.found[search, node] = search(tests, node)
    found: Neighbours = tests.found[search, node]
    return found
