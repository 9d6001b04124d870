"""Backward elimination with approximate blankets (Koller and Sahami 1996).

Each column's blanket is approximated by the few remaining columns that it depends on most. The
column that is most nearly independent of the target, given those, is dropped first.
"""

from itertools import islice

from .._stats.ties import rounded
from ..ci._base import LOG_P
from .nodes import Node
from .steps import Found, assign_roles
from .tester import CITester


def koller_sahami(tester: CITester, target: Node) -> Found:
    """Drop the column that adds least to the few most like it, until each adds something.

    The original stops at a given number of columns; this stops by the test. It is sound only
    if the size of conditioning sets has no cap.
    """
    members = tester.ranked(tester.outside(target), target)
    if not tester.questions.budget.allows(len(members) ** 2 // 2):
        return Found(members, [])
    among, left = len(members), set(members)
    size = tester.rules.sizes(among)[-1]
    alike = {x: tester.ranked([z for z in members if z != x], x) for x in members}
    covers: dict[Node, list[Node]] = {}
    log_p: dict[Node, float] = {}

    while members:
        for x in members:
            if x not in covers or not left.issuperset(covers[x]):
                covers[x] = list(islice((z for z in alike[x] if z in left), size))
                log_p[x] = rounded(tester.questions.additive(x, target, covers[x])[:, LOG_P])[0]
        by_redundancy = sorted(members, key=log_p.__getitem__)[::-1]
        dropped = next(
            (x for x in by_redundancy if tester.separated(x, target, covers[x], among)), None
        )
        if dropped is None:
            break
        members.remove(dropped)
        left.remove(dropped)
    return assign_roles(tester, target, members)
