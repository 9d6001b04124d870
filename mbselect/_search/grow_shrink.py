"""Grow-Shrink and the IAMB family: forward selection by tests, then backward elimination.

Each test is given the whole blanket so far. So they need few tests, but a table of counts needs
rows that grow exponentially with the blanket. They differ in which dependent node they admit next.
"""

import math
from collections.abc import Callable

import numpy as np

from ..ci._base import HAS_POWER
from .nodes import Node, union
from .steps import Found, assign_roles, shrink, still_dependent
from .tester import CITester

_KIAMB_SHARE = 0.8  # the authors' recommended K


def grow_shrink(tester: CITester, target: Node) -> Found:
    """GS (Margaritis and Thrun 1999): admit the first dependent column in one fixed order."""
    order = {x: place for place, x in enumerate(tester.ranked(tester.outside(target), target))}
    return _grow_and_shrink(
        tester, target, lambda dependent, _: [min(dependent, key=order.__getitem__)]
    )


def iamb(tester: CITester, target: Node) -> Found:
    """IAMB (Tsamardinos et al. 2003): admit the column that is strongest given those admitted."""
    return _grow_and_shrink(tester, target, lambda dependent, _: dependent[:1])


def inter_iamb(tester: CITester, target: Node) -> Found:
    """Inter-IAMB: shrink after each admission, to keep the conditioning set small."""
    return _grow_and_shrink(tester, target, lambda dependent, _: dependent[:1], interleaved=True)


def fast_iamb(tester: CITester, target: Node) -> Found:
    """Fast-IAMB (Yaramakala and Margaritis 2005): admit columns while tests still have power."""

    def admit(dependent: list[Node], members: list[Node]) -> list[Node]:
        count = 1
        while count < len(dependent):
            if not tester.questions.additive(dependent[count], target, members + dependent[:count])[
                0, HAS_POWER
            ]:
                break
            count += 1
        return dependent[:count]

    return _grow_and_shrink(tester, target, admit, interleaved=True)


def kiamb(tester: CITester, target: Node) -> Found:
    """KIAMB (Peña et al. 2007): admit the strongest of a seeded random share of the dependent."""
    random = np.random.default_rng(0)

    def admit(dependent: list[Node], _: list[Node]) -> list[Node]:
        drawn = random.permutation(len(dependent))[
            : max(1, math.floor(_KIAMB_SHARE * len(dependent)))
        ]
        return [dependent[drawn.min()]]

    return _grow_and_shrink(tester, target, admit)


def _grow_and_shrink(
    tester: CITester,
    target: Node,
    admit: Callable[[list[Node], list[Node]], list[Node]],
    interleaved: bool = False,
) -> Found:
    members: list[Node] = []
    dependent: list[Node] = []
    visited = set()  # on finite data, interleaving can go round in a circle
    while frozenset(members) not in visited:
        visited.add(frozenset(members))
        if tester.exhausted and members:
            return Found(union(members, dependent), [])
        if dependent := still_dependent(tester, target, members, dependent):
            members += admit(dependent, members)
        if interleaved:
            members = shrink(tester, target, members)
    return assign_roles(tester, target, shrink(tester, target, members))
