"""The default search: tests find the neighbourhood, and scores settle who is in the blanket.

Scores weigh whole graphs against each other, which finds weak spouses and rejects stand-ins better
than tests taken one at a time. Tests have the last word: the blanket is grown until no other node
depends on the target, and then shrunk. So it is exact under a perfect test, whatever the score.
"""

import math
from itertools import compress

import numpy as np

from .._progress import announce
from .._scores import Score
from ..ci._base import DOF, HAS_POWER, LOG_P, STATISTIC
from .averaging import MOST_MEAN_PARENTS, THOROUGH, Effort, Votes, average_graphs
from .judge import Judge
from .nodes import Node, pad, union, without
from .reasons import LOG_P_OF_A_HINT
from .steps import Found, assign_roles, grow, shrink
from .stmb import stmb

_REGION = 48  # nodes; the cost of scoring grows as the square of this
_MOST_NEAR = 8  # relatives of each likely neighbour that may widen a region
_MOST_ROUNDS = 3  # of widening, which reach the spouses' own parents
_LIKELY_SHARE = 0.2  # of the graphs; well under half, since a region may still lack a witness
# With more members, a region has no room for the relatives that show which of them are children.
_MOST_SCORED_MEMBERS = _REGION // 3 + 2


def auto(
    judge: Judge, target: Node, score: Score | None = None, effort: Effort = THOROUGH
) -> Found:
    """Average graphs over the target's neighbourhood, and let tests complete the blanket."""
    if score is None:
        return _by_tests(judge, target)
    dependent = judge.dependent(judge.outside(target), target)
    if not dependent or judge.exhausted:  # so noise gives a member no more often than alpha
        return Found(dependent, [])
    score = score.suited_to([target, *dependent[:_REGION]])
    if score.is_additive:
        # A regression bears a large set, so growing shows at once where the blanket lies.
        grown = grow(judge, target, [], dependent, glancing=True)
        votes = _vote_around(judge, target, score, grown, effort)
        return settle(judge, target, score, votes, grown)
    return settle(judge, target, score, _vote_ever_wider(judge, target, score, dependent))


def vote(judge: Judge, score: Score, region: list[Node], effort: Effort = THOROUGH) -> Votes:
    """Average graphs over the nodes of a region that the score supports."""
    n_nodes = max(len(judge.nodes) if judge.rules.correction else 0, score.fewest_rivals)
    # Minus the log prior odds of an edge: at alpha 0.01, a node expects two parents.
    penalty = max(math.log(n_nodes / (200 * judge.rules.alpha)), 1.0)
    nodes = [x for x in union(region, judge.forced) if score.supports([x])]
    announce(f"averaging graphs over {len(nodes)} columns")
    return average_graphs(score, [] if judge.exhausted else nodes, penalty, effort)


def settle(
    judge: Judge, target: Node, score: Score, votes: Votes, grown: list[Node] | None = None
) -> Found:
    """Take the graphs' blanket, grow it while some node depends on the target, and shrink it."""
    direct, spouses = (without(nodes, *judge.forced) for nodes in votes.blanket(target))
    voted = direct + spouses
    if judge.forced and voted:  # the graphs may have chosen a forced node's copy in its place
        voted = list(compress(voted, judge.looks(voted, target)[:, DOF] != 0))
    if votes.mean_parents([target, *voted]) > MOST_MEAN_PARENTS:
        votes, voted, spouses = Votes(), [], []
    for x in votes.joined[target]:
        share = votes.share(target, x)
        how_often = f"{'' if x in voted else 'only '}{share:.0%}"
        judge.note([x], f"is in the blanket in {how_often} of the graphs that fit best")

    if score.is_additive:
        voted = without(voted, *_screened_off(judge, target, votes, voted))
    suspects = judge.suspects(judge.outside(target), target)
    members = voted or grown or []
    members = members + grow(judge, target, members, suspects, glancing=True)
    members = _shrink_unvoted(judge, target, score, members, votes, voted)
    # The tests see more than first looks do, and they give the dropped nodes their reasons.
    if judge.has_first_look and (missed := grow(judge, target, members, [])):
        members = _shrink_unvoted(judge, target, score, members + missed, votes, voted)
    if judge.exhausted:
        return Found(union(members, suspects), [])
    if not voted:
        return assign_roles(judge, target, members, glancing=True)
    # Among graphs that fit alike, one may draw an edge where the nodes are plainly independent.
    adjacent = without(members, *spouses)
    linked = judge.dependent(adjacent, target, among=1) or adjacent
    return Found(linked, without(members, *linked))


def _screened_off(judge: Judge, target: Node, votes: Votes, voted: list[Node]) -> list[Node]:
    """Return the members whose neighbours close their link to the target, where a child opens it.

    Such nodes come with a parent that the graphs took for a child.
    """
    if len(voted) < 2 or judge.exhausted:
        return []
    others = [without(voted, x) for x in voted]
    strangers = [without(voted, x, *votes.neighbours(x)) for x in voted]
    closed, opened = (
        judge.looks(voted, target, pad(sets))[:, LOG_P] for sets in (others, strangers)
    )
    # The first level is lenient, since the graphs speak for the member.
    return list(
        compress(voted, (closed > LOG_P_OF_A_HINT) & (opened < judge.log_level(len(voted))))
    )


def _shrink_unvoted(
    judge: Judge, target: Node, score: Score, members: list[Node], votes: Votes, voted: list[Node]
) -> list[Node]:
    """Shrink the members that tests brought in; of the graphs' own, drop only the idle."""
    is_trusted = score.supports([target, *members]) and not score.needs_confirming(
        [target, *members]
    )
    # The graphs spoke for a node and its near-copies together, so beside one it has no vote.
    for x in sorted({votes.original_of.get(x, -1) for x in [*members, *judge.forced]} & {*members}):
        if judge.separated(x, target, without(members, x), among=len(judge.nodes)):
            members = without(members, x)
    trusted = [x for x in members if x in voted and is_trusted and not score.is_fragile(x)]
    unproven = without(members, *trusted)
    trusted = _drop_idle(judge, target, trusted, unproven)
    return trusted + shrink(judge, target, unproven, trusted)


def _drop_idle(judge: Judge, target: Node, voted: list[Node], others: list[Node]) -> list[Node]:
    """Drop each of the graphs' members that adds exactly nothing, or less than the least effect.

    No test of significance is asked for, since a weak spouse would fail it.
    """
    left = list(voted)
    while left and not judge.exhausted:
        looks = judge.looks(left, target, [[*others, *without(left, x)] for x in left])
        # Without degrees of freedom, the others merely happen to fix it on these rows.
        is_idle = ((looks[:, STATISTIC] == 0) & (looks[:, DOF] != 0)) | judge.is_negligible(looks)
        if not len(idle := np.flatnonzero(is_idle & (looks[:, HAS_POWER] > 0))):
            break
        left.pop(idle[-1])
    return left


def _vote_around(
    judge: Judge, target: Node, score: Score, members: list[Node], effort: Effort
) -> Votes:
    """Score the members together with the nearest relatives of each, and of the target."""
    if len(members) > _MOST_SCORED_MEMBERS or not score.supports([target, *members]):
        return Votes()
    outside = judge.outside(target, members)
    screens = [(outside, target, members), (outside, target, [])]
    nearest = judge.nearest(screens + [(outside, x, [target]) for x in members], _REGION)
    region = union([target], members, *zip(*nearest, strict=True))
    size = _REGION if effort is THOROUGH else min(_REGION, _REGION // 2 + 2 * len(members))
    return vote(judge, score, region[:size], effort)


def _vote_ever_wider(judge: Judge, target: Node, score: Score, dependent: list[Node]) -> Votes:
    """Score the dependent nodes, and widen the region around those that the graphs favour."""
    region = [target, *dependent[:_REGION]]
    explored: list[Node] = []
    for _ in range(_MOST_ROUNDS):
        votes = vote(judge, score, region)
        likely = votes.blanket(target, _LIKELY_SHARE).direct + dependent[:1]
        likely = without(likely, *explored, *judge.forced)
        wider = union(region, *(_near(judge, target, x) for x in likely if not judge.exhausted))
        if len(wider) == len(region):
            break
        region, explored = wider, explored + likely
    return votes


def _near(judge: Judge, target: Node, neighbour: Node) -> list[Node]:
    """Return nodes that may be the neighbour's other parents, or explain it away."""
    outside = judge.outside(target, [neighbour])
    screens = [
        (outside, neighbour, []),
        (outside, neighbour, [target]),
        (outside, target, [neighbour]),
    ]
    return union(*(found[:_MOST_NEAR] for found in judge.dependent_in(screens)))


def _by_tests(judge: Judge, target: Node) -> Found:
    """Run STMB, then add what its small sets hid: among many parents, each one is weak."""
    found = stmb(judge, target)
    missed = grow(judge, target, found.members, judge.suspects(judge.outside(target), target))
    if not missed:
        return found
    members = shrink(judge, target, found.direct + missed + found.spouses)
    return assign_roles(judge, target, members, found.spouses)
