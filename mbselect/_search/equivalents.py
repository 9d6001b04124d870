"""Dropped columns that could stand in for a selected one (after Statnikov et al. 2013)."""

from collections.abc import Sequence

import numpy as np

from .._stats.power import LOG_P_OF_A_HINT
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, net_effects, upper_bounds
from .judge import Judge
from .nodes import Node, Nodes
from .questions import Screen

# A stand-in must be shown to hold at least this share of what the member tells. On few rows a
# noisy proxy would otherwise pass, merely because no test can show its loss.
_LEAST_HELD = 0.75


def find_equivalents(
    judge: Judge,
    target: Node,
    contexts: dict[Node, Nodes],
    undecided: Sequence[Node],
    others: Sequence[Node] = (),
) -> dict[Node, list[Node]]:
    """Return, for each kept node, the nodes that tell what it tells about the target.

    Those in `contexts` are tested, each given its own: a spouse tells nothing without its child.
    The `undecided` have only copies, and are not kept if they are equivalents themselves.
    """
    sure = [*contexts, *others]
    if not len(dropped := judge.outside(target, sure)) or judge.exhausted:
        return {}
    tested, kept = _tell_the_same(judge, target, contexts, dropped), [*sure, *undecided]
    equivalents: dict[Node, list[Node]] = {}
    for x in [*contexts, *undecided]:
        if not any(x in found for found in equivalents.values()):
            left = judge.outside(target, [*sure, *equivalents, x])
            equivalents[x] = sorted({*tested.get(x, ()), *judge.questions.copies(left, x, kept)})
    return equivalents


def _tell_the_same(
    judge: Judge, target: Node, contexts: dict[Node, Nodes], dropped: Ints
) -> dict[Node, list[Node]]:
    telling = {
        context: np.array(
            [] if judge.exhausted else judge.suspects(dropped, target, context), np.int64
        )
        for context in dict.fromkeys(contexts.values())
    }
    rivals = {member: telling[context] for member, context in contexts.items()}

    def adding_to_member(member: Node, nodes: Ints) -> Screen:
        return nodes, target, [*contexts[member], member]

    def member_adding(member: Node, nodes: Ints) -> Screen:
        return member, target, np.column_stack([np.tile(contexts[member], (len(nodes), 1)), nodes])

    # First looks leave few pairs for the tests.
    for is_look in (True, False):
        for question in (adding_to_member, member_adding):
            rivals = {x: nodes for x, nodes in rivals.items() if len(nodes) and not judge.exhausted}
            screens = [question(*pair) for pair in rivals.items()]
            results = (
                judge.questions.looks_at(screens)
                if is_look
                else [judge.questions.results(*s) for s in screens]
            )
            rivals = {x: rivals[x][_adds_nothing(r)] for x, r in zip(rivals, results, strict=True)}

    equivalents = {}
    for member, nodes in rivals.items():
        if len(nodes):
            told = net_effects(judge.questions.results(member, target, contexts[member]))
            lost = upper_bounds(judge.questions.results(*member_adding(member, nodes)))
            equivalents[member] = judge.dependent(nodes[~(lost > (1 - _LEAST_HELD) * told)], member)
    return equivalents


def _adds_nothing(results: Floats) -> Bools:
    """Tell which tests find nothing even at a lenient level, whatever alpha is."""
    return (results[:, LOG_P] > LOG_P_OF_A_HINT) & (results[:, HAS_POWER] > 0)
