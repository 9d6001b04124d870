"""Searches that grow a superset of the blanket, always given all of it, and then shrink it."""

import math
from collections.abc import Callable

import numpy as np

from ..ci._base import HAS_POWER
from .judge import Judge
from .nodes import Node, union
from .steps import Found, assign_roles, shrink, still_dependent

_KIAMB_SHARE = 0.8  # the authors' recommended K


def grow_shrink(judge: Judge, target: Node) -> Found:
    """GS (Margaritis and Thrun 1999): admit the first dependent column in one fixed order."""
    order = {x: place for place, x in enumerate(judge.ranked(judge.outside(target), target))}
    return _grow_and_shrink(
        judge, target, lambda dependent, _: [min(dependent, key=order.__getitem__)]
    )


def iamb(judge: Judge, target: Node) -> Found:
    """IAMB (Tsamardinos et al. 2003): admit the column that is strongest given those admitted."""
    return _grow_and_shrink(judge, target, lambda dependent, _: dependent[:1])


def inter_iamb(judge: Judge, target: Node) -> Found:
    """Inter-IAMB: shrink after each admission, to keep the conditioning set small."""
    return _grow_and_shrink(judge, target, lambda dependent, _: dependent[:1], interleaved=True)


def fast_iamb(judge: Judge, target: Node) -> Found:
    """Fast-IAMB (Yaramakala and Margaritis 2005): admit columns while tests still have power."""

    def admit(dependent: list[Node], members: list[Node]) -> list[Node]:
        count = 1
        while count < len(dependent):
            if not judge.questions.additive(dependent[count], target, members + dependent[:count])[
                0, HAS_POWER
            ]:
                break
            count += 1
        return dependent[:count]

    return _grow_and_shrink(judge, target, admit, interleaved=True)


def kiamb(judge: Judge, target: Node) -> Found:
    """KIAMB (Peña et al. 2007): admit the strongest of a seeded random share of the dependent."""
    random = np.random.default_rng(0)

    def admit(dependent: list[Node], _: list[Node]) -> list[Node]:
        drawn = random.permutation(len(dependent))[
            : max(1, math.floor(_KIAMB_SHARE * len(dependent)))
        ]
        return [dependent[drawn.min()]]

    return _grow_and_shrink(judge, target, admit)


def _grow_and_shrink(
    judge: Judge,
    target: Node,
    admit: Callable[[list[Node], list[Node]], list[Node]],
    interleaved: bool = False,
) -> Found:
    members: list[Node] = []
    dependent: list[Node] = []
    visited = set()  # on finite data, interleaving can go round in a circle
    while frozenset(members) not in visited:
        visited.add(frozenset(members))
        if judge.exhausted and members:
            return Found(union(members, dependent), [])
        if dependent := still_dependent(judge, target, members, dependent):
            members += admit(dependent, members)
        if interleaved:
            members = shrink(judge, target, members)
    return assign_roles(judge, target, shrink(judge, target, members))
