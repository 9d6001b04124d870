"""Searches that grow a superset of the blanket, always given all of it, and then shrink it."""

import math
from collections.abc import Callable

import numpy as np

from ..ci._base import HAS_POWER
from .steps import Found, assign_roles, shrink, still_dependent
from .tests import Node, Tests

_KIAMB_SHARE = 0.8  # the authors' recommended K


def grow_shrink(tests: Tests, target: Node) -> Found:
    """GS (Margaritis and Thrun 1999): admit the first dependent column in one fixed order."""
    order = {x: place for place, x in enumerate(tests.ranked(tests.outside(target), target))}
    return _grow_and_shrink(
        tests, target, lambda dependent, _: [min(dependent, key=order.__getitem__)]
    )


def iamb(tests: Tests, target: Node) -> Found:
    """IAMB (Tsamardinos et al. 2003): admit the column that is strongest given those admitted."""
    return _grow_and_shrink(tests, target, lambda dependent, _: dependent[:1])


def inter_iamb(tests: Tests, target: Node) -> Found:
    """Inter-IAMB: shrink after each admission, to keep the conditioning set small."""
    return _grow_and_shrink(tests, target, lambda dependent, _: dependent[:1], interleaved=True)


def fast_iamb(tests: Tests, target: Node) -> Found:
    """Fast-IAMB (Yaramakala and Margaritis 2005): admit columns while tests still have power."""

    def admit(dependent: list[Node], members: list[Node]) -> list[Node]:
        count = 1
        while count < len(dependent):
            if not tests.results(dependent[count], target, members + dependent[:count])[
                0, HAS_POWER
            ]:
                break
            count += 1
        return dependent[:count]

    return _grow_and_shrink(tests, target, admit, interleaved=True)


def kiamb(tests: Tests, target: Node) -> Found:
    """KIAMB (Peña et al. 2007): admit the strongest of a seeded random share of the dependent."""
    random = np.random.default_rng(0)

    def admit(dependent: list[Node], _: list[Node]) -> list[Node]:
        drawn = random.permutation(len(dependent))[
            : max(1, math.floor(_KIAMB_SHARE * len(dependent)))
        ]
        return [dependent[drawn.min()]]

    return _grow_and_shrink(tests, target, admit)


def _grow_and_shrink(
    tests: Tests,
    target: Node,
    admit: Callable[[list[Node], list[Node]], list[Node]],
    interleaved: bool = False,
) -> Found:
    members: list[Node] = []
    dependent: list[Node] = []
    visited = set()  # on finite data, interleaving can go round in a circle
    while frozenset(members) not in visited:
        visited.add(frozenset(members))
        if dependent := still_dependent(tests, target, members, dependent):
            members += admit(dependent, members)
        if interleaved:
            members = shrink(tests, target, members)
    return assign_roles(tests, target, shrink(tests, target, members))
