"""Information-equivalent columns (after Statnikov et al. 2013).

A dropped x is equivalent to a member m if both depend on the target T, while x is independent of T
given m, and m given x. Absence of evidence is not enough: a one-sided 95% bound must show that x
holds most of what m tells. Two continuous columns that differ as by rounding are equivalent too.
"""

from collections.abc import Sequence

import numpy as np

from .._data.tables.queries import Queries
from .._regression.subsets import Subsets
from .._stats.significance import LOG_P_OF_A_HINT
from .._typing import Bools, Floats, Ints
from ..ci._base import HAS_POWER, LOG_P, net_effects, upper_bounds
from .nodes import Node, Nodes, without
from .questions import Screen
from .tester import CITester

# An equivalent must be shown to hold at least this share of what the member tells. On few rows a
# noisy proxy would otherwise pass, merely because no test can show its loss.
_LEAST_HELD = 0.75
_SLACK = 2.5  # standard errors, by which chance may part two columns' z statistics
# Of a column's variance: what rounding to a fifth of its standard deviation changes.
_LOST_TO_ROUNDING = 0.2**2 / 12
_MOST_COMPARED = 64  # of the undecided, the first; the work grows with their square


def find_equivalents(
    tester: CITester,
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
    if not len(dropped := tester.outside(target, sure)) or tester.exhausted:
        return {}
    undecided = undecided[:_MOST_COMPARED]
    tested, kept = _tell_the_same(tester, target, contexts, dropped), [*sure, *undecided]
    copies = _near_copies(tester, target, [*contexts, *undecided], dropped, kept)
    equivalents: dict[Node, list[Node]] = {}
    for x in [*contexts, *undecided]:
        if not any(x in found for found in equivalents.values()):
            equivalents[x] = sorted({*tested.get(x, ()), *without(copies[x], *equivalents)})
    return equivalents


def _near_copies(
    tester: CITester, target: Node, nodes: list[Node], dropped: Ints, kept: list[Node]
) -> dict[Node, list[Node]]:
    """Return the dropped continuous columns that differ from each node only as by rounding."""
    questions, copies = tester.questions, {x: list[Node]() for x in nodes}
    if not (nodes and questions.regresses and questions.subsets):
        return copies
    subsets = Subsets(questions.subsets().design)  # which keeps products of these few columns alone
    is_continuous = subsets.design.table.schema.continuous.copy()
    is_continuous[questions.spans.nodes()] = False
    # Copies tell about as much, which leaves few pairs to compare.
    first, second = np.array(nodes), dropped[is_continuous[dropped]]
    z = [np.sqrt(-questions.additive(own, target)[:, LOG_P]) for own in (first, second)]
    i, k = (np.abs(z[0][:, None] - z[1]) < 0.12 + 0.02 * z[1]).nonzero()
    is_pair = is_continuous[first[i]] & (first[i] != second[k])
    if len(pairs := Queries.of(second[k], first[i])[is_pair]):
        alone = subsets.unshared(pairs)
        for x, other, share in zip(pairs.y.tolist(), pairs.x.tolist(), alone, strict=True):
            # Rounding error is noise. Neighbouring wavelengths are as close, but what parts them
            # is signal, of which the other kept columns hold more.
            if share < _LOST_TO_ROUNDING:
                beside = Queries.of(x, other, questions.spans.columns(without(kept, x, other)))
                copies[x] += [other] * bool(subsets.unshared(beside)[0] > share / 2)
    return copies


def _tell_the_same(
    tester: CITester, target: Node, contexts: dict[Node, Nodes], dropped: Ints
) -> dict[Node, list[Node]]:
    candidates = {}
    for context in dict.fromkeys(contexts.values()):
        members = [x for x in contexts if contexts[x] == context]
        telling = np.array(tester.dependent(dropped, target, context, additive=True), np.int64)
        if len(telling):
            log_p = tester.questions.additive([*members, *telling], target, context)[:, LOG_P]
            own, z = np.split(np.sqrt(-2 * log_p.clip(-1e300)), [len(members)])
            for x, top in zip(members, own, strict=True):  # an equivalent tells about as much
                candidates[x] = telling[(z > _LEAST_HELD * top - _SLACK) & (z < 1.1 * top + _SLACK)]

    def adding_to_member(member: Node, nodes: Ints) -> Screen:
        return nodes, target, [*contexts[member], member]

    def member_adding(member: Node, nodes: Ints) -> Screen:
        return member, target, np.column_stack([np.tile(contexts[member], (len(nodes), 1)), nodes])

    for question in (adding_to_member, member_adding):
        candidates = {
            x: nodes for x, nodes in candidates.items() if len(nodes) and not tester.exhausted
        }
        results = tester.questions.additive_in([question(*pair) for pair in candidates.items()])
        candidates = {
            x: candidates[x][_adds_nothing(r)] for x, r in zip(candidates, results, strict=True)
        }
    equivalents = {}
    for member, nodes in candidates.items():
        if len(nodes):
            told = net_effects(tester.questions.additive(member, target, contexts[member]))
            lost = upper_bounds(tester.questions.additive(*member_adding(member, nodes)))
            close = nodes[~(lost > (1 - _LEAST_HELD) * told)]
            equivalents[member] = tester.dependent(close, member, additive=True)
    return equivalents


def _adds_nothing(results: Floats) -> Bools:
    """Tell which tests find nothing even at a lenient level, whatever alpha is."""
    return (results[:, LOG_P] > LOG_P_OF_A_HINT) & (results[:, HAS_POWER] > 0)
