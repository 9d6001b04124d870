"""Dropped columns that could stand in for a selected one (after Statnikov et al. 2013)."""

import math

import numpy as np

from .._stats.ties import rounded
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P
from .judge import Judge, Screen
from .nodes import Node, Nodes
from .steps import Found

# Each column must add nothing to the other even at this lenient level, whatever alpha is.
_LOG_LEVEL = math.log(0.05)


def find_equivalents(
    judge: Judge, target: Node, found: Found, selected: list[Node]
) -> dict[Node, list[Node]]:
    """Return, for each member, the dropped columns that tell what it tells about the target."""
    contexts, dropped = _contexts(judge, target, found), judge.outside(target, selected)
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
            results = judge.looks_at(screens) if is_look else [judge.results(*s) for s in screens]
            rivals = {x: rivals[x][_adds_nothing(r)] for x, r in zip(rivals, results, strict=True)}
    return {member: sorted(judge.dependent(nodes, member)) for member, nodes in rivals.items()}


def _contexts(judge: Judge, target: Node, found: Found) -> dict[Node, Nodes]:
    """Give each spouse its likeliest child, since it tells nothing but beside that."""
    contexts: dict[Node, Nodes] = dict.fromkeys(found.members, ())
    if found.direct and not judge.exhausted:
        children = np.array(found.direct)[:, None]
        by_spouse = judge.looks_at([(x, target, children) for x in found.spouses])
        for x, looks in zip(found.spouses, by_spouse, strict=True):
            contexts[x] = (found.direct[rounded(looks[:, LOG_P]).argmin()],)
    return contexts


def _adds_nothing(results: Floats) -> Bools:
    return (results[:, LOG_P] > _LOG_LEVEL) & (results[:, HAS_POWER] > 0)
